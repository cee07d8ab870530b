"""Finding, archiving and restoring slots."""

from pathlib import Path

from landed.orchestrator.state.locks import locked
from landed.orchestrator.state.worklog import Worklog
from landed.orchestrator.steps import attic
from landed.orchestrator.steps.archive import archive_slot
from landed.verify.slot.location import ATTIC, Location, slot_file, slot_folders
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local

PRUNED = ".pruned"  # in an archived slot: which pruning put it there


def slots_near(path: Path) -> list[Path]:
    """List the slots of the nearest family at or above a path. Empty if there is none.

    They come by number, the archived ones last.
    """
    path = path.resolve()
    for family in (path, *path.parents):
        children = (
            child for folder in slot_folders(family) for child in folder.iterdir()
        )
        if slots := list(filter(slot_file, children)):
            live = [slot for slot in slots if slot.parent.name != ATTIC]
            archived = [slot for slot in slots if slot.parent.name == ATTIC]
            return sorted(live, key=_numeric_order) + sorted(
                archived, key=_numeric_order
            )
    return []


def _numeric_order(slot: Path) -> tuple[int, str]:
    """Return a key that sorts slots by their numbers, so that 9 comes before 10."""
    return len(slot.name), slot.name


def find_slot(name: str) -> Path:
    """Return the root of the slot that a path or a number names. Raise if none does.

    A number means a slot of the family that we are in.
    """
    numbered = [slot for slot in slots_near(Path()) if slot.name == name]
    is_a_number = len(numbered) == 1 and not Path(name).exists()
    location = Location(numbered[0] if is_a_number else Path(name))
    if not location.slot_file:
        raise LandedError(f"{name} is not a slot", _remedy_to_list_slots(location.root))
    return location.root


def _remedy_to_list_slots(near: Path) -> Remedy:
    """Return the remedy that runs `landed slot list` at this path."""
    return local("list the slots", argv("landed", "slot", "list", near))


def archive(path: Path) -> Path:
    """Move a slot to the attic, and return its path there.

    Raise if a close is open in it, or if work or a person is still there. A slot that
    is in the attic already only has its links repaired.
    """
    with locked(path):
        slot = Slot(path)
        if slot.record:
            look = local("see where it stands", argv("landed", "status", slot.root))
            raise LandedError("a close is open in this slot", look)
        if slot.location.archived:
            attic.repair(slot)
            return slot.root
        moved = archive_slot(slot)
    Worklog(Slot(moved))("archived", to=str(moved))
    return moved


def restore(path: Path) -> Path:
    """Move a slot back from the attic, and return its path. Raise if not archived."""
    with locked(path):
        slot = Slot(path)
        if not slot.location.archived:
            raise LandedError(
                f"{slot.root} is not in the attic", _remedy_to_list_slots(slot.root)
            )
        moved = attic.move(slot, slot.location.home)
        (moved / PRUNED).unlink(missing_ok=True)
    Worklog(Slot(moved))("restored", to=str(moved))
    return moved
