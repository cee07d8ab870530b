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
    """Those of the nearest family at or above path: by number, the archived last."""
    path = path.resolve()
    for family in (path, *path.parents):
        children = (
            path for folder in slot_folders(family) for path in folder.iterdir()
        )
        if slots := list(filter(slot_file, children)):
            return sorted(slots, key=_order)
    return []


def _order(slot: Path) -> tuple[bool, int, str]:
    return slot.parent.name == ATTIC, len(slot.name), slot.name


def find(name: str) -> Path:
    """A slot by its path, or by its number in the family that we are in."""
    numbered = [slot for slot in slots_near(Path()) if slot.name == name]
    is_a_number = len(numbered) == 1 and not Path(name).exists()
    location = Location(numbered[0] if is_a_number else Path(name))
    if not location.slot_file:
        raise LandedError(f"{name} is not a slot", _show_slots(location.root))
    return location.root


def _show_slots(near: Path) -> Remedy:
    return local("list the slots", argv("landed", "slot", "list", near))


def archive(path: Path) -> Path:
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
    with locked(path):
        slot = Slot(path)
        if not slot.location.archived:
            raise LandedError(
                f"{slot.root} is not in the attic", _show_slots(slot.root)
            )
        moved = attic.move(slot, slot.location.home)
        (moved / PRUNED).unlink(missing_ok=True)
    Worklog(Slot(moved))("restored", to=str(moved))
    return moved
