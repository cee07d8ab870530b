"""Finding the slot or repository that a path is in, by the file system alone."""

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
    """Return the folder's `.slot` or older `SLOT.md`, or None if it is no slot.

    `SLOT.md` counts only in a folder directly under `slots`, `worktrees` or `attic`. A
    repository is a slot only if other repositories lie directly in it.
    """
    names = [".slot"]
    if folder.parent.name in (*SLOT_FOLDERS, ATTIC):  # any folder may have a SLOT.md
        names.append("SLOT.md")
    for name in names:
        # A repository can hold a file of either name by accident.
        if os.path.lexists(folder / name) and (
            not is_repo(folder) or list_repos(folder)
        ):
            return folder / name
    return None


def slot_folders(family: Path) -> list[Path]:
    """List the existing folders that hold a family's slots, live and archived."""
    folders = (family / name / sub for name in SLOT_FOLDERS for sub in (".", ATTIC))
    return [folder for folder in folders if folder.is_dir()]


def list_repos(folder: Path) -> list[Path]:
    """List the repositories that lie directly in a folder, sorted by name."""
    children = (child for child in folder.iterdir() if child.name != ".git")
    return sorted(filter(is_repo, children))


def existing_path(path: Path) -> Path:
    """Return the resolved path or, if its slot was archived, its place in the attic.

    Raise if neither exists.
    """
    path = path.resolve()
    if path.exists():
        return path
    for parent in path.parents:
        archived = parent / ATTIC / path.relative_to(parent)
        if archived.exists():
            return archived
    raise LandedError(f"{path} does not exist", "name a slot or a repository")


class Location:
    """The slot that a path is in or, if it is in none, its repository.

    `root` is the top folder of either. `slot_file` is None outside a slot.
    """

    def __init__(self, path: Path) -> None:
        """Search upwards from a path. Raise if it is in no slot and no repository."""
        path = existing_path(path)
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
        """Return whether this is a slot that has been moved to the attic."""
        return bool(self.slot_file) and self.root.parent.name == ATTIC

    @property
    def home(self) -> Path:
        """Return the root as it is when not archived, which identifies the slot."""
        return _unarchived_path(self.root) if self.archived else self.root

    @property
    def family(self) -> Path | None:
        """Return the family root, where a shared `landed.toml` would be, or None.

        For a slot, it is the folder that has its `slots` or `worktrees`. For a
        repository, it is the parent folder if that has `slots`, or is no repository and
        has a `landed.toml` with the same owner as the checkout.
        """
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

    def belongs_to(self, family: Path) -> bool:
        """Return whether this slot is in the family's `slots`, which may be a link."""
        folders = ((family / name).resolve() for name in SLOT_FOLDERS)
        return self.home.parent in folders

    @property
    def state_dir(self) -> Path:
        """Return the folder for a close's files: the slot's root, or the git folder.

        It is never in a working tree.
        """
        return self.root if self.slot_file else Repo(self.root).git_dir


def enclosing_slot_file(repo: Repo) -> Path | None:
    """Return the `.slot` file of the slot that has this checkout, or None.

    A worktree that lies outside any slot counts as in the slot of its main checkout.
    """
    if own := Location(repo.path).slot_file:
        return own
    return Location(repo.common_dir).slot_file if repo.linked else None


def _unarchived_path(slot: Path) -> Path:
    """Return where an archived slot was before: `slots/7` for `slots/attic/7`."""
    return slot.parent.parent / slot.name


def find_home(path: Path) -> Path:
    """Return the root, out of the attic, of the slot or repository that has a path.

    The worklog knows a place by that, so it answers even if the place has been deleted.
    """
    try:
        return Location(path).home
    except LandedError:
        path = path.resolve()
        return _unarchived_path(path) if path.parent.name == ATTIC else path
