"""Where `landed` keeps files outside any repository, by the XDG convention."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Return our folder for what may be deleted at any time."""
    return _folder("XDG_CACHE_HOME", ".cache")


def state_folder() -> Path:
    """Return our folder for logs."""
    return _folder("XDG_STATE_HOME", ".local/state")


def staging_folder() -> Path:
    """Return the folder of the staging areas. Its number is its layout's version."""
    return cache_folder() / "staging-1"


def make_private(folder: Path) -> None:
    """Make a folder that only this user can read, and that git ignores.

    Some people keep their home folder in git.
    """
    if not folder.is_dir():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")


def _folder(variable: str, default: str) -> Path:
    given = Path(os.environ.get(variable, ""))
    return (given if given.is_absolute() else Path.home() / default) / "landed"
