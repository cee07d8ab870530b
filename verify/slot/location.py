"""From a path to the slot or repository that it means, by the file system alone."""

import os
from pathlib import Path

from landed.verify.config import CONFIG
from landed.verify.git.repo import Repo, enclosing_repo, is_repo
from landed.verify.support.errors import LandedError

ATTIC = "attic"
SLOT_FOLDERS = ("slots", "worktrees")
PROGRESS = ".close-progress"
OCCUPANTS = ".occupant-pid"


def slot_file(folder: Path) -> Path | None:
    # A repository can hold a file of either name by accident, and any folder a SLOT.md.
    usual = folder.parent.name in (*SLOT_FOLDERS, ATTIC)
    for name in (".slot", "SLOT.md") if usual else (".slot",):
        if os.path.lexists(folder / name) and (not is_repo(folder) or repos_in(folder)):
            return folder / name
    return None


def slot_folders(family: Path) -> list[Path]:
    """Where a family keeps its slots, live and archived."""
    folders = (family / name / sub for name in SLOT_FOLDERS for sub in (".", ATTIC))
    return [folder for folder in folders if folder.is_dir()]


def repos_in(folder: Path) -> list[Path]:
    children = (child for child in folder.iterdir() if child.name != ".git")
    return sorted(filter(is_repo, children))


def existing(path: Path) -> Path:
    """The path itself or, if its slot has been archived, the same path in the attic."""
    path = path.resolve()
    moved = (up / ATTIC / path.relative_to(up) for up in path.parents)
    found = next((each for each in (path, *moved) if each.exists()), None)
    if not found:
        raise LandedError(f"{path} does not exist", "name a slot or a repository")
    return found


class Location:
    """A slot, or a repository that is in none."""

    def __init__(self, path: Path) -> None:
        path = existing(path)
        found = filter(None, map(slot_file, (path, *path.parents)))
        self.slot_file = next(found, None)
        if self.slot_file:
            self.root = self.slot_file.parent
        elif (path / PROGRESS).exists() and not is_repo(path):
            cause = f"{path / '.slot'} is gone, though a close has run here"
            raise LandedError(cause, "put it back")
        else:
            self.root = enclosing_repo(path).path

    @property
    def archived(self) -> bool:
        return bool(self.slot_file) and self.root.parent.name == ATTIC

    @property
    def home(self) -> Path:
        """Where the slot lives when it is not archived: its identity."""
        return _out_of_the_attic(self.root) if self.archived else self.root

    @property
    def family(self) -> Path | None:
        """Return the folder whose `landed.toml`, if it has one, is the family's."""
        above = self.home.parent
        if self.slot_file:
            return above.parent if above.name in SLOT_FOLDERS else None
        if (above / "slots").is_dir():
            return above
        file = above / CONFIG
        if not os.path.lexists(file) or is_repo(above):  # a repository's is its own
            return None
        # The file names commands, and anybody can write to a folder such as /tmp.
        return above if file.lstat().st_uid == self.root.stat().st_uid else None

    def is_kept_by(self, family: Path) -> bool:
        """The family has this slot, if only through a `slots` that is a link."""
        folders = ((family / name).resolve() for name in SLOT_FOLDERS)
        return self.home.parent in folders

    @property
    def state_dir(self) -> Path:
        """Never in a working tree."""
        return self.root if self.slot_file else Repo(self.root).git_dir


def slot_file_over(repo: Repo) -> Path | None:
    """Of the slot that has this checkout, or the clone that it is a worktree of."""
    own = Location(repo.path).slot_file
    return own if own or not repo.linked else Location(repo.common_dir).slot_file


def _out_of_the_attic(slot: Path) -> Path:
    return slot.parent.parent / slot.name


def home_of(path: Path) -> Path:
    """What the worklog calls this place, even if it has been deleted since."""
    try:
        return Location(path).home
    except LandedError:
        path = path.resolve()
        return _out_of_the_attic(path) if path.parent.name == ATTIC else path
