"""The output of the commands that a close runs. Only that of a failure is kept."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from landed.verify.git.run import summarise_output
from landed.verify.support import folders

KEPT_AT_EACH_END = 5 << 20  # bytes
_KEPT_FOR = 30 * 24 * 60 * 60  # seconds
_CUT = b"\n[landed left out the middle of this output]\n"
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[A-Za-z]")


def log_path(close: str, step: str) -> Path:
    """Return the log file of a step's latest run, by the close's id and step's key."""
    digest = hashlib.sha256(os.fsencode(step)).hexdigest()[:6]
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", step)[:60]
    return _log_folder() / f"{close}-{name}-{digest}.log"


class OutputLog:
    """A log that is being written. A full disk costs output, and fails no command."""

    def __init__(self, file: BinaryIO | None) -> None:
        """Write to an open file. With None, only the last lines are kept, in memory."""
        self._file = file
        self._last_bytes = b""

    def write(self, chunk: bytes) -> None:
        """Append a command's output, and cut out the middle if it gets too long."""
        self._last_bytes = (self._last_bytes + chunk[-4000:])[-4000:]
        if self._file:
            with contextlib.suppress(OSError):
                self._file.write(chunk)
                if self._file.tell() > 8 * KEPT_AT_EACH_END:
                    _cut_out_the_middle(self._file)

    def last_lines(self) -> str:
        """Return the end of the output, without colours, to quote in an error."""
        return summarise_output(_COLOUR.sub(b"", self._last_bytes))[-800:]


@contextlib.contextmanager
def writing(path: Path) -> Iterator[OutputLog]:
    """Open a log afresh, to write to. Of long output, the first and last 5 MiB stay."""
    with contextlib.ExitStack() as stack:
        file = None
        with contextlib.suppress(OSError):
            folders.make_private(path.parent)
            file = stack.enter_context(path.open("w+b", buffering=0))
        try:
            yield OutputLog(file)
        finally:
            if file and file.tell() > 2 * KEPT_AT_EACH_END + len(_CUT):
                with contextlib.suppress(OSError):
                    _cut_out_the_middle(file)


def remove(path: Path) -> None:
    """Delete a log, and ignore any failure to do so."""
    with contextlib.suppress(OSError):
        path.unlink()


@contextlib.contextmanager
def set_aside(path: Path) -> Iterator[None]:
    """Move a log away during the block, and then put it back over any new one."""
    aside = path.with_suffix(".aside")
    with contextlib.suppress(OSError):
        path.replace(aside)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            aside.replace(path)


def delete_old() -> None:
    """Delete the logs that were last written more than 30 days ago."""
    for path in _log_folder().glob("[!.]*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


def _cut_out_the_middle(file: BinaryIO) -> None:
    """Shorten an open log to its first and last 5 MiB, with a notice between them."""
    file.seek(-KEPT_AT_EACH_END, os.SEEK_END)
    end = file.read()
    file.seek(KEPT_AT_EACH_END)
    file.write(_CUT + end)
    file.truncate()


def _log_folder() -> Path:
    """Return the folder of all the logs, which is in the user's state folder."""
    return folders.state_folder() / "logs"
