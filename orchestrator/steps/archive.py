"""The `archive` step: move a slot to the attic, unless work or a person is in it."""

from collections.abc import Iterator
from pathlib import Path

from landed.orchestrator.state import occupants
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import attic
from landed.verify.slot import queue
from landed.verify.slot.location import ATTIC, OCCUPANTS
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.verification.verifier import verify_path


def find_obstacles(slot: Slot) -> Iterator[LandedError]:
    """Yield an error for each thing that keeps the slot from being archived.

    That may be a failed check, an issue that it has queued, or a process at work in it.
    """
    for check in verify_path(slot.root).checks:
        if check.holds_archive:
            yield LandedError(str(check), *check.remedies)
    if unfinished := queue.unfinished_queue_error(slot):
        yield unfinished
    for pid in occupants.recorded_pids(slot.root):
        yield LandedError(
            f"process {pid} of {OCCUPANTS} still works here, so the archive waits",
            f"let that session end, and then run: {_remedy_by_archiving(slot)}",
        )


def _remedy_by_archiving(slot: Slot) -> Remedy:
    """Return the remedy that runs `landed slot archive` on this slot."""
    words = argv("landed", "slot", "archive", slot.root)
    return local("archive the slot once nothing is in the way", words)


def archive_slot(slot: Slot) -> Path:
    """Move the slot to the attic and return its new path. Raise at any obstacle."""
    if obstacle := next(find_obstacles(slot), None):
        remedies = (*obstacle.remedies, _remedy_by_archiving(slot))
        raise Stuck("NOT_ARCHIVED", obstacle.cause, *remedies)
    return attic.move(slot, slot.root.parent / ATTIC / slot.root.name)


def is_done(close: Close, repos: Snapshot) -> bool:
    """Return whether the slot is in the attic, with its worktrees repaired."""
    return close.slot.location.archived and not attic.moved_worktrees(close.slot)


def archive(close: Close) -> None:
    """Move the close's slot to the attic or, if it is there, repair its worktrees."""
    if close.slot.location.archived:
        attic.repair(close.slot)
        return
    moved = archive_slot(close.slot)
    close.slot = Slot(moved)
    close.log("archived", to=str(moved))
