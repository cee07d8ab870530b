"""Giving up the task that a revert has undone, as the revert's close completes."""

from pathlib import Path

from landed.orchestrator.close import opening
from landed.orchestrator.state import locks, revert_note, reverting
from landed.orchestrator.state.revert_note import RevertNote
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.slot.location import Location
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.shell import command


def give_up(close: Close, repos: Snapshot) -> None:
    """If this close is of a revert that has undone a task, give that task up.

    Raise `Busy` if a call of that task's close does not end, so that this one is called
    again.
    """
    note = revert_note.read(close.slot.location.state_dir)
    if not note or note.revert_branch != close.slot.branch:
        return
    undone_at = reverting.prove_undone(close, repos, note)
    if undone_at is None:
        return
    try:
        _abandon_if_open(close, note)
    except locks.Busy:
        raise
    except (LandedError, OSError) as error:
        abandon = command("landed", "close", note.slot, "abandon=reverted")
        close.warn(
            f"the close in {note.slot} may still be open: "
            f"{as_landed_error(error).cause}; once that is mended, run {abandon}"
        )
    reverting.record_as_reverted(close, note, undone_at)


def _abandon_if_open(close: Close, note: RevertNote) -> None:
    """Abandon the close whose work was reverted, if it had landed only a part.

    Otherwise its next call would land the rest. Refs keep its commits.
    """
    try:
        location = Location(Path(note.slot))
    except LandedError:  # its folder has gone, so nobody can call it
        return
    if not _is_open(Slot(location.root), note):
        return
    with locks.locked(location.state_dir):
        slot = Slot(location.root)
        if not _is_open(slot, note):  # a call has ended it while we waited
            return
        opening.abandon(Close(slot), f"reverted: {note.reason}")
    close.warn(
        f"the close in {location.root} was still open, and is given up now; "
        "refs under refs/landed/abandoned/ keep its commits"
    )


def _is_open(slot: Slot, note: RevertNote) -> bool:
    """Return whether the slot's open close is the one that the revert undoes."""
    return slot.record is not None and slot.record.close == note.close
