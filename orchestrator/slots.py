"""Making, listing, archiving and restoring slots."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ..verify import config, destination
from ..verify.places import ATTIC, CONFIG, SLOT_FOLDERS, Place, slot_file
from ..verify.problem import Problem
from ..verify.repo import Repo, is_repo
from ..verify.site import Site, match
from ..verify.slotfile import parse_covers
from ..verify.store import Store
from ..verify.text import command, did_you_mean
from . import archive as attic
from .locks import locked
from .status import status
from .worklog import Worklog


def family_of(path: Path) -> Path:
    """The folder that holds `slots/`: the nearest one at or above path, else path itself."""
    path = path.resolve()
    return next((up for up in (path, *path.parents) if any(_slots_in(up))), path)


def _slots_in(family: Path) -> list[Path]:
    folders = (family / name / sub for name in SLOT_FOLDERS for sub in (".", ATTIC))
    return [child for folder in folders if folder.is_dir() for child in folder.iterdir() if slot_file(child)]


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


def new(
    originals: Sequence[Path],
    branch: str,
    issue: str | None,
    covers: str | None,
    family: Path | None,
    equip: Callable[[Repo], object],
) -> Path:
    """All or nothing. `equip` is given each clone once it is in its place."""
    repos = [Repo(path.resolve()) for path in originals]
    names = [repo.path.name for repo in repos]
    for repo in repos:
        if not is_repo(repo.path):
            raise Problem(f"{repo.path} is not a git repository", "name the folders of the originals")
        if names.count(repo.path.name) > 1 or not re.fullmatch(
            r"[^,;:#()\n]*[^\d,;:#()\n][^,;:#()\n]*", repo.path.name
        ):
            raise Problem(f"the name {repo.path.name} would be ambiguous in a .slot file", "rename that folder")
    text = _describe(names, branch, issue, covers)
    family = (family or repos[0].path.parent).resolve()
    settings = config.read(
        next((file for folder in (family, repos[0].path) if (file := folder / CONFIG).exists()), None)
    )
    with locked(family):
        slots = family / "slots"
        made = slots if not slots.exists() else None
        taken = [
            child.name for name in SLOT_FOLDERS for sub in (".", ATTIC) for child in (family / name / sub).glob("*")
        ]
        number = 1 + max((int(name) for name in taken if name.isdecimal()), default=0)
        # Under a name that no command takes for a slot, until it is whole.
        root = slots / f".new-{number}-{os.urandom(3).hex()}"
        try:
            root.mkdir(parents=True)
            for repo in repos:
                _clone(repo, root / repo.path.name, branch, settings)
            root = root.rename(slots / str(number))
            for name in names:
                equip(Repo(root / name))
            (root / ".slot").write_text(f"# Slot {number}\n{text}", "utf-8")
        except BaseException:
            shutil.rmtree(made or root, ignore_errors=True)
            raise
    Worklog(Site(root))("slot-created", repos=names)
    return root


def _describe(names: list[str], branch: str, issue: str | None, covers: str | None) -> str:
    named = re.fullmatch(r"([\w.-]+/[\w.-]+)?#?(\d+)", issue) if issue else None
    if issue and not named:
        raise Problem(f"{issue} is not an issue", "give a number, or owner/repo#number")
    for cover in parse_covers(covers or ""):
        if cover.repo and not match(cover.repo, names):
            raise Problem(
                f"--covers names {cover.repo}{did_you_mean(cover.repo, names)}", f"name one of: {', '.join(names)}"
            )
    # The issue belongs to the first repo; in another, the same number would be some other issue.
    default = [f"{names[0]}:{named[2]}" if named else names[0], *names[1:]]
    scope = " ".join(covers.split()) if covers else ",".join(default)
    lines = [
        f"slug: {branch}",
        "",
        "## Issue",
        *([issue] if issue and named and named[1] else []),
        f"Covers: {scope}",
        "",
    ]
    lines += ["## Repos", f"- {names[0]} (primary)", *(f"- {name}" for name in names[1:]), ""]
    return "\n".join([*lines, "## State", "state: active", "", "## Created", f"{date.today()}, branch: {branch}", ""])


def _clone(original: Repo, path: Path, branch: str, settings: config.Config) -> None:
    if original.git.call("check-ref-format", "--branch", branch, ok=(0, 128)).returncode or branch.startswith("@"):
        raise Problem(f"{branch} is not a valid branch name", "choose another")
    with Store(original) as store:
        base = destination.find(original, settings, store).base
    if branch == base:
        raise Problem(f"{branch} is the base branch of {original.path}", "choose a name for the work's own branch")
    # Hard links, not --shared: a clone that borrows objects breaks when its original prunes them.
    original.git("clone", "-q", "--origin", "local", "--branch", base, "--", str(original.path), str(path))
    clone = Repo(path)
    for name in ("origin", "upstream"):
        if url := original.remotes.get(name):
            clone.git("remote", "add", "--", name, str(destination.local_path(original, url) or url))
    for key in ("user.name", "user.email", "user.signingkey", "commit.gpgsign"):
        if key in original.config and original.config[key] != clone.config.get(key):
            clone.git("config", "--", key, original.config[key])
    clone.git("switch", "-q", "--no-track", "-c", branch)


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
