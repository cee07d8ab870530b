"""Locks on folders.

They leave no file behind, follow a slot into the attic, and die with the process.
"""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from landed.verify.support.errors import LandedError

# Seconds: enough for another close to push, and too short to look like a hang.
_LONGEST_WAIT = 60


class Busy(LandedError):
    """Another process kept a lock for as long as we were willing to wait."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold an exclusive lock on a folder. Raise `Busy` after a minute's wait."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _LONGEST_WAIT
        while not try_to_lock(handle):
            if time.monotonic() > deadline:
                cause = f"another landed is at work in {folder}"
                raise Busy(cause, "call again once it has finished")
            time.sleep(0.05)
        yield
    finally:
        os.close(handle)


@contextmanager
def bases_locked(git_folders: Iterable[Path]) -> Iterator[None]:
    """Hold the lock on the base branch of each original, given by its git folder.

    A close holds these while it moves those branches.
    """
    with ExitStack() as stack:
        for git_folder in git_folders:
            stack.enter_context(locked(git_folder / "objects"))
        yield


def try_to_lock(handle: int, how: int = fcntl.LOCK_EX) -> bool:
    """Lock an open file or folder without waiting, and return whether that worked."""
    try:
        fcntl.flock(handle, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(path: Path, even_shared: bool = False) -> bool:
    """Return whether some process has an exclusive lock on a path.

    With `even_shared`, a shared lock counts too.
    """
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return not try_to_lock(handle, fcntl.LOCK_EX if even_shared else fcntl.LOCK_SH)
    finally:
        os.close(handle)
