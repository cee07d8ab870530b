"""The `promote` step: commit a workspace's documents in the project that it serves."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from landed.orchestrator.publish import push_plan
from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import branch, obstacles
from landed.verify.config.config import Config
from landed.verify.git.run import Oid
from landed.verify.judge import documents
from landed.verify.judge.repo_state import RepoState
from landed.verify.slot import workspace
from landed.verify.support.remedy import argv, discards


class Copy(NamedTuple):
    workspace: str
    source: str
    blob: Oid
    on_disk: bool  # not committed yet
    project: str
    target: str


def _copies(config: Config, repos: Snapshot) -> Iterator[Copy]:
    """The documents whose bytes their project's work does not have yet."""
    for repo_state in repos.values() if config.promote else ():
        served = (repo_state.member.serves or {}).items()
        subfolders = {project: sub for project, sub in served if project in repos}
        written = _written(repo_state) if subfolders else {}
        for source, (blob, on_disk) in written.items():
            place = _place(config, source, subfolders)
            if place and not _has_had(repos[place[0]], place[1], blob):
                yield Copy(repo_state.member.name, source, blob, on_disk, *place)


def _written(repo_state: RepoState) -> dict[str, tuple[Oid, bool]]:
    """The newest blob of each file that this slot wrote, and if it is only on disk."""
    written = {}
    for tip in reversed(repo_state.branch_tips):
        for path, _, new in documents.written(repo_state, tip):
            if new and new.is_file:
                written[path] = (new.id, False)
    for path in repo_state.files.dirty():
        if blob := documents.blob_on_disk(repo_state, path):
            written[path] = (blob, True)
    return written


def _place(
    config: Config, source: str, subfolders: Mapping[str, str]
) -> tuple[str, str] | None:
    """The project that a document goes to, and its path there."""
    for project, subfolder in subfolders.items():
        if target := workspace.promoted_path(source, subfolder, config):
            return project, target
    return None


def _has_had(project: RepoState, path: str, blob: Oid) -> bool:
    """An edit made in the project after promotion is no reason to copy again."""
    return blob in _versions(project, path, project.destination.known_tips)


def _versions(repo_state: RepoState, path: str, also_in: list[Oid]) -> set[Oid]:
    tips = [*(tip.commit for tip in repo_state.branch_tips), *also_in]
    log = ("log", "--format=", "--raw", "--no-abbrev", "--no-renames")
    raw = repo_state.store.git("--literal-pathspecs", *log, *tips, "--", path)
    return {line.split()[3] for line in raw.split("\n") if line}


def uncommitted_but_promoted(workspace_state: RepoState, repos: Snapshot) -> set[str]:
    """Return the workspace's uncommitted files whose bytes a project has, or will."""
    served = (workspace_state.member.serves or {}).items()
    subfolders = {project: sub for project, sub in served if project in repos}
    on_the_base, promoted = documents.Documents(workspace_state), set()
    for source, (blob, on_disk) in _written(workspace_state).items():
        place = _place(workspace_state.slot.config, source, subfolders)
        is_copied = place and _has_had(repos[place[0]], place[1], blob)
        if on_disk and (is_copied or on_the_base.is_saved(source)):
            promoted.add(source)
    return promoted


def is_done(close: Close, repos: Snapshot) -> bool:
    return not any(_copies(close.slot.config, repos))


def promote(close: Close, repos: Snapshot) -> None:
    copies = list(_copies(close.slot.config, repos))
    for project in dict.fromkeys(copy.project for copy in copies):
        # Our commit would conclude someone's merge, or go into their rebase.
        obstacles.refuse_if_unfinished(repos[project].repo)
        branch.switch_to(
            repos[project], push_plan.tip_to_land(close.record, repos[project])
        )
        _commit(repos, project, [copy for copy in copies if copy.project == project])


def _commit(repos: Snapshot, project: str, copies: list[Copy]) -> None:
    repo = repos[project].repo
    for copy in copies:
        _refuse_to_overwrite(repos, copy)
    for copy in copies:
        file = repo.path / copy.target
        file.parent.mkdir(parents=True, exist_ok=True)
        files.replace(file, _content(repos[copy.workspace], copy))
    paths = os.fsencode("\0".join(copy.target for copy in copies))
    named = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git = repo.git.with_env(GIT_LITERAL_PATHSPECS="1")
    git("add", "--force", *named, stdin=paths)
    subject = "docs: promote workspace documents"
    git("commit", "-q", "--only", "-m", subject, *named, stdin=paths)


def _content(source: RepoState, copy: Copy) -> bytes:
    if copy.on_disk:
        return (source.repo.path / copy.source).read_bytes()
    return source.store.read(copy.blob)


def _refuse_to_overwrite(repos: Snapshot, copy: Copy) -> None:
    """Only an earlier version of the same document may be replaced."""
    project, source = repos[copy.project], repos[copy.workspace]
    file = project.repo.path / copy.target
    if file.resolve() != file:
        advice = "map its folder elsewhere under [promote]"
        raise Stuck("PROMOTE_CONFLICT", f"{file} is behind a symbolic link", advice)
    there = documents.blob_on_disk(project, copy.target)
    if file.exists() and there not in {copy.blob, *_versions(source, copy.source, [])}:
        document = source.repo.path / copy.source
        raise Stuck(
            "PROMOTE_CONFLICT",
            f"{file} has content that {document} never had",
            "merge the two documents by hand, and give both files that text",
            discards(f"overwrite {file}", argv("cp", document, file)),
        )
