"""Where `landed` keeps files outside any repository, by the XDG convention."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Return our folder for what may be deleted at any time."""
    return _xdg_folder("XDG_CACHE_HOME", ".cache")


def state_folder() -> Path:
    """Return our folder for logs."""
    return _xdg_folder("XDG_STATE_HOME", ".local/state")


def staging_folder() -> Path:
    """Return the folder of the staging areas. Its number is its layout's version."""
    return cache_folder() / "staging-1"


def make_private(folder: Path) -> None:
    """Make a folder that only this user can read, and that git ignores.

    A folder that exists is left as it is. Some people keep their home folder in git.
    """
    if not folder.is_dir():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")


def _xdg_folder(variable: str, default: str) -> Path:
    """Return the folder `landed` inside the one that an environment variable names.

    Unless the variable holds an absolute path, `default` in the home folder is used.
    """
    given = Path(os.environ.get(variable, ""))
    if given.is_absolute():
        return given / "landed"
    return Path.home() / default / "landed"
