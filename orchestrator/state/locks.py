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
_PATIENCE = 60


class Busy(LandedError):
    pass


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _PATIENCE
        while not try_to_lock(handle):
            if time.monotonic() > deadline:
                cause = f"another landed is at work in {folder}"
                raise Busy(cause, "call again once it has finished")
            time.sleep(0.05)
        yield
    finally:
        os.close(handle)


@contextmanager
def base_of(originals: Iterable[Path]) -> Iterator[None]:
    """Held while a close moves these originals' bases. Earlier releases take it too."""
    with ExitStack() as stack:
        for git_folder in originals:
            stack.enter_context(locked(git_folder / "objects"))
        yield


def try_to_lock(handle: int, how: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(handle, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(path: Path, even_shared: bool = False) -> bool:
    """Return whether some process has an exclusive lock on path, or else any lock."""
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return not try_to_lock(handle, fcntl.LOCK_EX if even_shared else fcntl.LOCK_SH)
    finally:
        os.close(handle)
