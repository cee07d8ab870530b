"""The output of the commands that a close runs. Only that of a failure is kept."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from landed.verify.git.run import last_words
from landed.verify.support import folders

KEPT_AT_EACH_END = 5 << 20  # bytes
_KEPT_FOR = 30 * 24 * 60 * 60  # seconds
_CUT = b"\n[landed left out the middle of this output]\n"
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[A-Za-z]")


def path_for(close: str, step: str) -> Path:
    """Return the file for the latest run of one step of a close."""
    digest = hashlib.sha256(os.fsencode(step)).hexdigest()[:6]
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", step)[:60]
    return _folder() / f"{close}-{name}-{digest}.log"


class OutputLog:
    """A log that is being written. A full disk costs output, and fails no command."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file = file
        self._end = b""

    def write(self, chunk: bytes) -> None:
        self._end = (self._end + chunk[-4000:])[-4000:]
        if self._file:
            with contextlib.suppress(OSError):
                self._file.write(chunk)
                if self._file.tell() > 8 * KEPT_AT_EACH_END:
                    _cut_out_the_middle(self._file)

    def last_lines(self) -> str:
        return last_words(_COLOUR.sub(b"", self._end))[-800:]


@contextlib.contextmanager
def writing(path: Path) -> Iterator[OutputLog]:
    """Start the log afresh. Of long output, the first and the last 5 MiB stay."""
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
    with contextlib.suppress(OSError):
        path.unlink()


def delete_old() -> None:
    """Delete the logs that were last written more than 30 days ago."""
    for path in _folder().glob("*.log"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


def _cut_out_the_middle(file: BinaryIO) -> None:
    file.seek(-KEPT_AT_EACH_END, os.SEEK_END)
    end = file.read()
    file.seek(KEPT_AT_EACH_END)
    file.write(_CUT + end)
    file.truncate()


def _folder() -> Path:
    return folders.state_folder() / "logs"
