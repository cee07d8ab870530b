"""Proving that a revert has undone a task, and recording that.

The worklog says which commits a task has landed. Only git's objects say whether their
work is still on the base, and `read_remains` is the one place that asks them. The first
task counts as reverted, and so as given up, once nothing remains in any of its repos.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from landed.orchestrator.state import revert_note
from landed.orchestrator.state.left_to_revert import read_remains
from landed.orchestrator.state.revert_note import RepoWork, RevertNote
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close, update_refs
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short_id
from landed.verify.records import pins
from landed.verify.slot.location import existing_path
from landed.verify.support.errors import LandedError
from landed.verify.support.shell import command
from landed.verify.support.text import listing


def commits_left(state: RepoState, work: RepoWork) -> list[Oid]:
    """List the commits whose work is not undone on the base, as the remote has it."""
    tip = state.judge.long_lived_tip(work.base)
    return read_remains(state.store, work.commits, tip).commits


def is_back(work: RepoWork, undone_at: Oid) -> bool:
    """Return whether work has returned since that commit of the base.

    No remote is asked, and it is False if that cannot be told.
    """
    with (
        contextlib.suppress(LandedError),
        RepoState.for_path(existing_path(Path(work.original)), offline=True) as state,
    ):
        tip = state.judge.long_lived_tip(work.base)
        if tip != undone_at and state.store.reaches(tip, undone_at):
            return read_remains(state.store, work.commits, tip).has_an_intact_file
    return False


def _prove_undone_in_repo(work: RepoWork, repos: Snapshot) -> Oid:
    """Return the base's tip, at which the work is undone. Raise if it is not."""
    with contextlib.ExitStack() as stack:
        by_original = {str(each.original.path): each for each in repos.values()}
        state = by_original.get(work.original)
        if not state:
            path = existing_path(Path(work.original))
            state = stack.enter_context(RepoState.for_path(path))
        if left := commits_left(state, work):
            commits = listing([short_id(commit) for commit in left])
            cause = f"the work of {commits} is not undone on {work.base}"
            raise LandedError(cause, "revert it again")
        return state.judge.long_lived_tip(work.base)


def prove_undone(
    close: Close, repos: Snapshot, note: RevertNote
) -> dict[str, Oid] | None:
    """Return each repo's base tip, at which the first task's work is undone.

    If any of the work is left, warn of that and return None.
    """
    undone_at = {}
    for name, work in note.work.items():
        try:
            undone_at[name] = _prove_undone_in_repo(work, repos)
        except LandedError as error:
            task = note.branch or note.slot
            again = command("landed", "revert", task, "--reason", note.reason)
            close.warn(
                f"{name}: {task} does not count as reverted: {error.cause}; "
                f"remedy: {again}"
            )
    if len(undone_at) < len(note.work):
        return None
    return undone_at


def record_as_reverted(
    close: Close, note: RevertNote, undone_at: Mapping[str, Oid]
) -> None:
    """Log the first task as reverted, keep its tips under refs, and delete the note."""
    refs = []
    for tip in note.tips:
        with contextlib.suppress(LandedError):  # its folder has been deleted since
            repo = Repo(existing_path(Path(tip.repo)))
            if is_repo(repo.path):
                ref = pins.pin_ref_name(
                    repo, "abandoned", close.record.close, tip.branch, tip.commit
                )
                update_refs(repo, {ref: tip.commit})
                refs.append(ref)
    close.log(
        "reverted",
        slot=note.slot,
        close=note.close,
        branch=note.branch,
        reason=note.reason,
        originals=note.originals,
        refs=refs,
        undone=note.work,
        undone_at=undone_at,
        shared=note.shared,
        by=str(close.slot.location.home),
    )
    revert_note.delete(close.slot.location.state_dir)
