"""The `promote` step: commit a workspace's documents in the project that it serves."""

import os
from collections.abc import Iterator, Mapping, Sequence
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


class _WorkspaceFile(NamedTuple):
    """The newest version of a file that the slot has written in a workspace."""

    workspace: str  # the repo's name
    path: str
    blob: Oid
    is_uncommitted: bool


class _Promotion(NamedTuple):
    """A workspace's document, and where a project is to have a copy of it."""

    source: _WorkspaceFile
    project: str  # the repo's name
    target: str  # the path there


def is_done(close: Close, repos: Snapshot) -> bool:
    """Return whether the projects have every document that is to be promoted."""
    return not any(_pending_promotions(close.slot.config, repos))


def promote(close: Close, repos: Snapshot) -> None:
    """Commit, on each project's branch, the workspaces' documents that it lacks."""
    by_project: dict[str, list[_Promotion]] = {}
    for promotion in _pending_promotions(close.slot.config, repos):
        by_project.setdefault(promotion.project, []).append(promotion)
    for name, promotions in by_project.items():
        project = repos[name]
        # Our commit would conclude someone's merge, or go into their rebase.
        obstacles.refuse_if_unfinished(project.repo)
        branch.switch_to(project, push_plan.require_tip_to_land(close.record, project))
        _copy_and_commit(repos, name, promotions)


def uncommitted_but_promoted(workspace_state: RepoState, repos: Snapshot) -> set[str]:
    """Return the workspace's uncommitted files whose bytes a project has, or will."""
    config = workspace_state.slot.config
    subfolders = _subfolders_by_project(workspace_state, repos)
    on_the_base = documents.Documents(workspace_state)
    promoted = set()
    for file in _written_files(workspace_state):
        if not file.is_uncommitted:
            continue
        promotion = _find_promotion(config, file, subfolders)
        is_copied = promotion and _was_copied(promotion, repos[promotion.project])
        if is_copied or on_the_base.is_promoted(file.path):
            promoted.add(file.path)
    return promoted


def _pending_promotions(config: Config, repos: Snapshot) -> Iterator[_Promotion]:
    """Yield the documents whose bytes their project's work does not have yet."""
    if not config.promote:
        return
    for repo_state in repos.values():
        subfolders = _subfolders_by_project(repo_state, repos)
        if not subfolders:
            continue
        for file in _written_files(repo_state):
            promotion = _find_promotion(config, file, subfolders)
            if promotion and not _was_copied(promotion, repos[promotion.project]):
                yield promotion


def _subfolders_by_project(repo_state: RepoState, repos: Snapshot) -> dict[str, str]:
    """Map each covered project that this workspace serves to its subfolder for it.

    It is empty for a repo that is no workspace.
    """
    served = repo_state.member.serves or {}
    return {project: folder for project, folder in served.items() if project in repos}


def _written_files(workspace_state: RepoState) -> list[_WorkspaceFile]:
    """List the files that the slot has written in a workspace, committed or not."""
    name = workspace_state.member.name
    newest = {}
    for tip in reversed(workspace_state.branch_tips):
        for path, _, new in documents.written_files(workspace_state, tip):
            if new and new.is_file:
                newest[path] = _WorkspaceFile(name, path, new.id, is_uncommitted=False)
    for path in workspace_state.files.dirty():
        if blob := documents.blob_on_disk(workspace_state, path):
            newest[path] = _WorkspaceFile(name, path, blob, is_uncommitted=True)
    return list(newest.values())


def _find_promotion(
    config: Config, file: _WorkspaceFile, subfolders: Mapping[str, str]
) -> _Promotion | None:
    """Return the project and path that `[promote]` maps a file to, or None if none."""
    for project, subfolder in subfolders.items():
        if target := workspace.promoted_path(file.path, subfolder, config):
            return _Promotion(file, project, target)
    return None


def _was_copied(promotion: _Promotion, project: RepoState) -> bool:
    """Return whether the project's history has had these bytes at the target path.

    An edit made in the project after promotion is no reason to copy again.
    """
    base_tips = project.destination.known_tips
    return promotion.source.blob in _past_blobs(project, promotion.target, base_tips)


def _past_blobs(
    repo_state: RepoState, path: str, other_tips: Sequence[Oid] = ()
) -> set[Oid]:
    """Return each blob that a path has had, on the repo's branches or other tips."""
    tips = [*(tip.commit for tip in repo_state.branch_tips), *other_tips]
    log = ("log", "--format=", "--raw", "--no-abbrev", "--no-renames")
    raw = repo_state.store.git("--literal-pathspecs", *log, *tips, "--", path)
    # Each line is ":<old mode> <new mode> <old blob> <new blob> <status> <path>".
    return {line.split()[3] for line in raw.split("\n") if line}


def _copy_and_commit(
    repos: Snapshot, project: str, promotions: list[_Promotion]
) -> None:
    """Write these documents in the project's checkout, and commit only them."""
    repo = repos[project].repo
    for promotion in promotions:
        _refuse_to_overwrite(repos, promotion)
    for promotion in promotions:
        source, file = promotion.source, repo.path / promotion.target
        file.parent.mkdir(parents=True, exist_ok=True)
        files.replace(file, _read_document(repos[source.workspace], source))
    paths = os.fsencode("\0".join(promotion.target for promotion in promotions))
    named = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git = repo.git.with_env(GIT_LITERAL_PATHSPECS="1")
    git("add", "--force", *named, stdin=paths)
    subject = "docs: promote workspace documents"
    git("commit", "-q", "--only", "-m", subject, *named, stdin=paths)


def _read_document(workspace_state: RepoState, file: _WorkspaceFile) -> bytes:
    """Return a document's bytes: from disk if it is uncommitted, and else from git."""
    if file.is_uncommitted:
        return (workspace_state.repo.path / file.path).read_bytes()
    return workspace_state.store.read(file.blob)


def _refuse_to_overwrite(repos: Snapshot, promotion: _Promotion) -> None:
    """Raise if the target is behind a link, or has text that the document never had.

    Only an earlier version of the same document may be replaced.
    """
    source = promotion.source
    project, workspace_state = repos[promotion.project], repos[source.workspace]
    file = project.repo.path / promotion.target
    if file.resolve() != file:
        advice = "map its folder elsewhere under [promote]"
        raise Stuck("PROMOTE_CONFLICT", f"{file} is behind a symbolic link", advice)
    if not file.exists():
        return
    versions = {source.blob, *_past_blobs(workspace_state, source.path)}
    if documents.blob_on_disk(project, promotion.target) not in versions:
        document = workspace_state.repo.path / source.path
        raise Stuck(
            "PROMOTE_CONFLICT",
            f"{file} has content that {document} never had",
            "merge the two documents by hand, and give both files that text",
            discards(f"overwrite {file}", argv("cp", document, file)),
        )
