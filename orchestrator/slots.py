"""Finding, listing, archiving and restoring slots."""

from pathlib import Path
from typing import NamedTuple

from ..verify.places import ATTIC, Place, slot_file, slot_folders
from ..verify.problem import Problem
from ..verify.site import Site
from ..verify.text import command
from . import archive as attic
from .locks import locked
from .status import status
from .worklog import Worklog


def family_of(path: Path) -> Path:
    """The folder that holds `slots/`: the nearest one at or above path, else path itself."""
    path = path.resolve()
    return next((up for up in (path, *path.parents) if any(_slots_in(up))), path)


def _slots_in(family: Path) -> list[Path]:
    return [child for folder in slot_folders(family) for child in folder.iterdir() if slot_file(child)]


def listed(family: Path) -> list[Path]:
    return sorted(_slots_in(family), key=lambda slot: (slot.parent.name == ATTIC, len(slot.name), slot.name))


class Overview(NamedTuple):
    path: Path
    state: str
    branch: str | None = None
    repos: tuple[str, ...] = ()
    error: str = ""


def overview(path: Path) -> list[Overview]:
    def describe(root: Path) -> Overview:
        try:
            site = Site(root)
            state = "archived" if site.place.archived else status(site).state
            return Overview(root, state, site.branch, tuple(site.repos))
        except Problem as problem:
            return Overview(root, "unreadable", error=str(problem))

    return [describe(root) for root in listed(family_of(path))]


def find(name: str) -> Path:
    """A slot by its path, or by its number in the family that we are in."""
    numbered = [slot for slot in listed(family_of(Path())) if slot.name == name]
    place = Place(numbered[0] if len(numbered) == 1 and not Path(name).exists() else Path(name))
    if not place.slot_file:
        raise Problem(f"{name} is not a slot", "`landed slot list` shows them")
    return place.root


def archive(path: Path) -> Path:
    with locked(path):
        site = Site(path)
        if site.record:
            raise Problem("a close is open in this slot", command("landed", "close", site.root))
        if site.place.archived:
            attic.repair(site)
            return site.root
        moved = attic.archive_slot(site)
    Worklog(Site(moved))("archived", to=str(moved))
    return moved


def restore(path: Path) -> Path:
    with locked(path):
        site = Site(path)
        if not site.place.archived:
            raise Problem(f"{site.root} is not in the attic", "`landed slot list` shows which slots are")
        moved = attic.move(site, site.place.home)
    Worklog(Site(moved))("restored", to=str(moved))
    return moved
