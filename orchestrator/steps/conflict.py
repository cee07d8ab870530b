"""Giving the user git's own conflict in their checkout, and going on from it.

The close never aborts or resets there. While git runs, a file in its folder says so.
If that file is still there afterwards, git was cut short, and only `landed recover`,
which the user has to ask for, clears up.
"""

import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from landed.orchestrator.publish import outgoing
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.staging.rebase import (
    ANY_EXIT_STATUS,
    Conflict,
    as_git_error,
    stopped_at_a_conflict,
)
from landed.orchestrator.state import files, pinning
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.stored import Close, update_refs
from landed.orchestrator.steps import (
    branch,
    left_out,
    obstacles,
    original,
    rebase,
    uncommitted,
)
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid, encode_lines
from landed.verify.git.status import FileStatus
from landed.verify.git.store import Change, Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.records import pins
from landed.verify.records.pins import Record
from landed.verify.remedies import interrupted
from landed.verify.remedies.uncommitted import uncommitted_file_remedies
from landed.verify.support.programs import Completed
from landed.verify.support.text import listing

# Where git notes the commit that a stopped rebase or merge was given.
_ONTO_FILES = {"rebase": "rebase-merge/onto", "merge": "MERGE_HEAD"}


class _CheckoutReading(NamedTuple):
    """The state of a checkout, which changes once a rebase or merge does anything."""

    head: Oid | None
    branch: str | None
    unfinished_command: str | None
    picks_done: str
    files: list[FileStatus]


def reproduce_in_the_checkout(close: Close, plan: PushPlan, conflict: Conflict) -> None:
    """Run in the user's checkout the rebase or merge that conflicted in staging."""
    repo_state, tip, onto = plan.repo_state, plan.tip, plan.onto
    outgoing.ask_about_branch(
        close, plan
    )  # while the branch is still as the user made it
    uncommitted.refuse_edits(repo_state)
    repo = branch.switch_to(repo_state, tip)
    original.fetch_commit(onto, repo_state.original, repo)
    changes = [
        *repo_state.store.changes(tip.commit, onto),
        *_changes_made_by(repo_state.store, plan.commits),
    ]
    paths = conflict.written_paths | {change.path for change in changes}
    obstacles.refuse_to_overwrite_untracked(
        repo, repo_state.store, changes, conflict.written_paths
    )

    start = tip.commit
    if left_out.committed_state_files(plan):
        start = left_out.rewrite_without_state_files(plan)
        close.keep_rewritten(repo, tip.name, tip.commit)
        branch.set_and_check_out(
            repo_state, repo, tip.name, start, "landed: leave state files out"
        )
        reopened = repo_state.member._replace(repo=Repo(repo.path))
        with RepoState(repo_state.slot, reopened) as new_state:
            pinning.update_pins(close, new_state)
    pinning.expect_rebase(close, plan.name, start, onto, *plan.left_behind)
    job = rebase.plan_job(plan, start, onto)
    # Only state files can be edited by now, and git puts them back when it has ended.
    has_edits = any(
        not file.is_untracked and not file.is_submodule for file in repo.status()
    )
    options = ["--autostash"] if has_edits else []
    _run_recorded(repo, paths, lambda: job.run(repo.git, *options))


def _stopped_command(record: Record, name: str, repo: Repo) -> str | None:
    """Return "rebase" or "merge" if the close's own has stopped here, and else None."""
    expected_rebase = record.replays.get(name)
    if not expected_rebase:
        return None
    verb = repo.unfinished_command()
    if verb not in _ONTO_FILES:
        return None
    _, expected_onto, *_ = expected_rebase
    onto = files.read_or_empty(repo.git_dir / _ONTO_FILES[verb]).strip()
    return verb if onto == expected_onto else None


def question_if_stopped(record: Record, name: str, repo: Repo) -> Ask | None:
    """Return the question `rebase_conflict` if our rebase or merge has stopped here.

    Otherwise return None. `name` is that of the repo in the slot.
    """
    verb = _stopped_command(record, name, repo)
    if not verb:
        return None
    paths = listing(_unmerged_paths(repo))
    todo = "No conflict is left in it."
    if paths:
        todo = f"Settle the conflicts in {paths}, and `git add` them."
    prompt = f"The {verb} in {repo.path} has stopped. {todo}"
    return Ask(f"rebase:{name}", prompt, {"CONFLICTS": paths}, "rebase_conflict")


def is_settled(record: Record, name: str, repo: Repo) -> bool:
    """Return whether our rebase or merge has stopped here, with no conflict left."""
    return bool(_stopped_command(record, name, repo)) and not _unmerged_paths(repo)


def continue_after_resolution(record: Record, repo_state: RepoState) -> None:
    """Commit the user's resolution, and continue the close's stopped rebase or merge.

    It is for `conflict_resolved=yes`, and does nothing while a path is still unmerged.
    """
    repo, name = repo_state.repo, repo_state.member.name
    verb = _stopped_command(record, name, repo)
    if not verb or _unmerged_paths(repo):
        return
    is_state_file = repo_state.files.is_state_file
    work = repo_state.files.uncommitted()
    edited = [
        file.path
        for file in work
        if file.is_unstaged and not (file.is_untracked or file.is_submodule)
    ]
    if edited:
        cause = f"{repo.path} has changes that are not staged: {listing(edited)}"
        raise Stuck("DIRTY", cause, *uncommitted_file_remedies(repo, work))
    try:
        _stage_edited_state_files(repo, is_state_file)
        _commit_the_resolution(repo, verb)
    except GitFailed as failed:
        raise rebase.as_rebase_error(repo, failed) from None
    if verb == "rebase":
        _, onto, *left_behind = record.replays[name]
        tip = files.read_or_empty(repo.git_dir / "rebase-merge/orig-head").strip()
        picks = repo_state.store.commits(tip, [onto, *left_behind])
        _continue_the_rebase(Repo(repo.path), repo_state.store, picks)
    _take_state_files_from_the_stash(Repo(repo.path), is_state_file)


def _continue_the_rebase(repo: Repo, store: Store, picks: Iterable[Oid]) -> None:
    """Run `git rebase --continue`, or raise if it would overwrite untracked files."""
    changes = _changes_made_by(store, picks)
    obstacles.refuse_to_overwrite_untracked(repo, store, changes)
    paths = {change.path for change in changes}
    git = repo.git.with_config("maintenance.auto=false")
    _run_recorded(
        repo, paths, lambda: git.call("rebase", "--continue", ok=ANY_EXIT_STATUS)
    )


def _stage_edited_state_files(repo: Repo, is_state_file: Callable[[str], bool]) -> None:
    """Stage edited state files, or git would not go on. They are left out later."""
    edited = (file.path for file in repo.status() if not file.is_untracked)
    if paths := list(filter(is_state_file, edited)):
        repo.git("update-index", "--add", "--remove", "--", *paths)


def _take_state_files_from_the_stash(
    repo: Repo, is_state_file: Callable[[str], bool]
) -> None:
    """Keep the user's version of state files that git's autostash could not put back.

    The stash is then dropped. Nothing is done if any other file is in conflict.
    """
    if repo.unfinished_command():
        return
    paths = _unmerged_paths(repo)
    if paths and all(map(is_state_file, paths)):
        git = repo.git.with_env(GIT_LITERAL_PATHSPECS="1")
        git("checkout", "-q", "--theirs", "--", *paths)
        git("reset", "-q", "--", *paths)
        git("stash", "drop", "-q")


def refuse_if_cut_short(repo: Repo, may_write: bool = True) -> None:
    """Raise if a rebase or merge of ours was cut short, and left anything behind.

    If it left nothing, its record is deleted, provided that we `may_write`.
    """
    if not _has_rebase_record(repo):
        return
    if not repo.unfinished_command() and _recorded_paths(repo).isdisjoint(
        repo.dirty_paths()
    ):
        if may_write:
            files.delete(repo.git_dir / pins.REBASE_FILE)
    elif error := interrupted.find_interrupted_change(repo):
        raise Stuck("DIRTY", error.cause, *error.remedies)


def abort_if_cut_short(repo: Repo) -> list[str]:
    """Abort a rebase or merge of ours that was cut short, and go back to the branch.

    Every changed file is stashed first, and a ref keeps the commits made so far. Return
    a sentence for each thing that was kept.
    """
    if not _has_rebase_record(repo):
        return []
    _require_unlocked_refs(repo)
    kept = []
    written, changed = _recorded_paths(repo), repo.status()
    to_add = [
        file.path
        for file in changed
        if file.unmerged or (file.is_untracked and file.path in written)
    ]
    flags = ("--add", "--remove", "--replace", "-z", "--stdin")
    repo.git("update-index", *flags, stdin=os.fsencode("\0".join(to_add)))
    if to_add or any(not file.is_untracked for file in changed):
        repo.git("stash", "push", "-q", "-m", "landed: a rebase that was cut short")
        kept.append(f"The files that had changed are in the stash of {repo.path}.")
    if repo.head and not repo.branch:
        ref = pins.pin_ref_name(repo, "rewritten", "recovered", "HEAD", repo.head)
        update_refs(repo, {ref: repo.head})
        kept.append(f"The commits that the rebase had made are at {ref}.")
    if verb := Repo(repo.path).unfinished_command():
        # Git cannot abort a rebase that had not written down where it began.
        has_begun = verb != "rebase" or not repo.branch
        repo.git(verb, "--abort" if has_begun else "--quit")
    files.delete(repo.git_dir / pins.REBASE_FILE)
    return kept


def _require_unlocked_refs(repo: Repo) -> None:
    """Raise if HEAD or the branch is locked. An abort would then stop half-way."""
    branch = files.read_or_empty(repo.git_dir / "rebase-merge/head-name").strip()
    tips = {}
    if repo.head:
        tips["HEAD"] = repo.head
    if branch in repo.refs:
        tips[branch] = repo.refs[branch].id
    for ref, tip in tips.items():
        verify = encode_lines([f"verify {ref} {tip}"])
        repo.git("update-ref", "--no-deref", "--stdin", stdin=verify)


def _run_recorded(
    repo: Repo, paths: Collection[str], run: Callable[[], Completed]
) -> None:
    """Run a rebase or merge, and raise if it fails for another reason than a conflict.

    The paths that it may write are recorded while it runs. That record stays if git
    fails after it has changed something.
    """
    before = _read_checkout(repo)
    files.replace(repo.git_dir / pins.REBASE_FILE, json.dumps(sorted(paths)).encode())
    done = run()
    has_failed = done.returncode and not stopped_at_a_conflict(done)
    if not has_failed or _read_checkout(repo) == before:
        files.delete(repo.git_dir / pins.REBASE_FILE)
    if has_failed:
        failed = rebase.as_rebase_error(repo, as_git_error(done))
        if cut_short := interrupted.find_interrupted_change(repo):
            failed.remedies = cut_short.remedies
        raise failed


def _read_checkout(repo: Repo) -> _CheckoutReading:
    """Return HEAD, the status and a rebase's progress, to tell later if git acted."""
    now = Repo(repo.path)
    picks_done = files.read_or_empty(now.git_dir / "rebase-merge/done")
    return _CheckoutReading(
        now.head, now.branch, now.unfinished_command(), picks_done, now.status()
    )


def _commit_the_resolution(repo: Repo, verb: str) -> None:
    """Commit what is staged for the stopped rebase or merge, under its own message.

    Left to git, its editor would strip a subject such as `#12`.
    """
    commit = ("commit", "-q", "--no-verify")
    if verb == "merge":
        repo.git(*commit, "--no-edit", "--cleanup=strip")
    elif repo.resolve("REBASE_HEAD") and any(file.is_staged for file in repo.status()):
        repo.git(
            *commit, "--cleanup=verbatim", "--allow-empty-message", "-CREBASE_HEAD"
        )


def _changes_made_by(store: Store, picks: Iterable[Oid]) -> list[Change]:
    """List the changes that each of these commits makes to its first parent."""
    return [change for commit in picks for change in store.commit_changes(commit)]


def _unmerged_paths(repo: Repo) -> list[str]:
    """List the paths that are still in conflict."""
    return [file.path for file in repo.status() if file.unmerged]


def _has_rebase_record(repo: Repo) -> bool:
    """Return whether the file is there which says that we are running a rebase here."""
    return os.path.lexists(repo.git_dir / pins.REBASE_FILE)


def _recorded_paths(repo: Repo) -> set[str]:
    """Return the paths that our rebase may have written. Empty with no record."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return set(json.loads((repo.git_dir / pins.REBASE_FILE).read_bytes()))
    return set()
