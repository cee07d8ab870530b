"""A staging area: a folder of ours with a checkout of each repo, side by side.

An area is kept between closes, so that builds stay warm. Nothing in it is anybody's
work, and it may be deleted at any time. Its name begins with a digest of the originals
that it serves and ends in random letters, so that a deleted one is never made again
under a run that still uses the path.
"""

import contextlib
import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.state import files, locks
from landed.verify.git.repo import Repo
from landed.verify.support import folders, process
from landed.verify.support.errors import LandedError

T = TypeVar("T")

_KEPT_FOR = 30 * 24 * 60 * 60  # seconds since an area was last used
_TRIES = 3  # of a job whose area is deleted under it
_COMMAND_PID = ".landed-command"


class StagingArea:
    """A folder with a checkout of each repo, which this process has locked."""

    def __init__(self, path: Path, lock: int, originals: Mapping[str, Repo]) -> None:
        """Wrap the area at `path`, which the file descriptor `lock` has locked.

        `originals` has the original of each checkout, by the name of its folder.
        """
        self.path = path
        self._lock = lock
        self._originals = originals
        self._used: set[str] = set()

    def checkout(self, folder: str, work_repo: Repo) -> StagingCheckout:
        """Return the checkout in that folder, with the settings of `work_repo`.

        Nothing is checked out there until its `reset` is called.
        """
        self._used.add(folder)
        nested = [
            name.removeprefix(f"{folder}/")
            for name in self._originals
            if name.startswith(f"{folder}/")
        ]
        if not self.path.is_dir():
            raise LandedError(f"the staging area {self.path} was deleted")
        original = self._originals[folder]
        return StagingCheckout(self.path / folder, work_repo, original, nested)

    def remove_stray_files(self) -> None:
        """Delete whatever an earlier command left beside the checkouts."""
        wanted = {Path(folder).parts[0] for folder in self._originals}
        for entry in self.path.iterdir():
            if entry.name not in wanted:
                files.delete(entry)

    def record_command_pid(self, pid: int) -> None:
        """Record the process that runs here. If we are killed, it may outlive us."""
        with contextlib.suppress(OSError):
            (self.path / _COMMAND_PID).write_text(str(pid))

    def is_intact(self) -> bool:
        """Return whether the area, and each checkout that was used, is still there."""
        heads = (self.path / folder / ".git/HEAD" for folder in self._used)
        return self.path.is_dir() and all(head.is_file() for head in heads)

    def release(self) -> None:
        """Let others use the area, and count this moment as its last use."""
        with contextlib.suppress(OSError):
            (self.path / _COMMAND_PID).unlink(missing_ok=True)
            os.utime(self.path)
        os.close(self._lock)


def run_in_staging(originals: Mapping[str, Repo], job: Callable[[StagingArea], T]) -> T:
    """Do a job in a free area for these originals, and return its result.

    If the area is deleted meanwhile, the result means nothing, and the job is done
    again in another. The third time that happens, it raises.
    """
    cause = "it was deleted each time"
    for _ in range(_TRIES):
        area = _lock_an_area(originals)
        try:
            result = job(area)
            if area.is_intact():
                return result
        except (LandedError, OSError) as error:
            if area.is_intact():
                raise
            cause = error.cause if isinstance(error, LandedError) else str(error)
        finally:
            area.release()
    raise _staging_error(cause)


def delete_unused() -> None:
    """Delete the areas that have not been used for 30 days."""
    for path in _list_areas("*"):
        with contextlib.suppress(OSError):
            is_old = time.time() - path.stat().st_mtime > _KEPT_FOR
            if is_old and (lock := _try_to_lock(path)) is not None:
                try:
                    files.delete(path)
                finally:
                    os.close(lock)


def _lock_an_area(originals: Mapping[str, Repo]) -> StagingArea:
    """Lock and return the last used free area for these originals, or a new one."""
    served = sorted(
        (name, repo.common_dir.resolve()) for name, repo in originals.items()
    )
    digest = hashlib.sha256(ascii(served).encode()).hexdigest()[:12]
    try:
        while True:
            for path in _list_areas(digest):
                if (lock := _try_to_lock(path)) is not None:
                    return StagingArea(path, lock, originals)
            folders.make_private(folders.staging_folder())
            tempfile.mkdtemp(prefix=f"{digest}-", dir=folders.staging_folder())
    except OSError as error:
        raise _staging_error(str(error)) from None


def _list_areas(digest: str) -> list[Path]:
    """List the areas whose names begin with this digest, the last used first.

    The digest `*` lists them all.
    """
    last_used = {}
    for path in folders.staging_folder().resolve().glob(f"{digest}-*"):
        with contextlib.suppress(OSError):
            last_used[path] = path.stat().st_mtime
    return sorted(last_used, key=last_used.__getitem__, reverse=True)


def _try_to_lock(path: Path) -> int | None:
    """Return a file descriptor that locks the area, or None if it is in use or gone."""
    try:
        lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if locks.try_to_lock(lock) and not _has_orphaned_command(path):
        return lock
    os.close(lock)
    return None


def _has_orphaned_command(path: Path) -> bool:
    """Return whether a command still runs here whose close was killed."""
    pid = files.read_or_empty(path / _COMMAND_PID)
    return pid.isdecimal() and process.is_alive(int(pid))


def _staging_error(cause: str) -> LandedError:
    """Return the error which says that no staging area can be kept, and why."""
    return LandedError(
        f"STAGING_FAILED: no checkout can be kept in {folders.staging_folder()}: "
        + cause,
        "set XDG_CACHE_HOME to a folder that has room and that you may write to",
    )
