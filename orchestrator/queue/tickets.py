"""The queue as it is stored: one file for each close that waits, beside each original.

A ticket's name begins with the time at which its close first came, so that every
original has its closes in the same order. A call that is running holds its tickets'
`flock`. Nothing here is believed: a ticket that is lost or damaged costs its place.

An original is named here by its common git folder, and a close by its id.
"""

import contextlib
import fcntl
import json
import math
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Oid

_FOLDER = "landed-queue-1"  # the number is the version of this layout
_TICKET_NAME = re.compile(r"\d{20}-\w[\w-]*")
_FAILED_BATCH = "failed-batch"


class Ticket(NamedTuple):
    """A waiting close's entry in the queue. The field names are stored as JSON keys."""

    slot: str  # the path to call the close with
    tips: dict[str, Oid]  # the work that it asked to land
    pid: int = 0  # of the call that wrote it
    waits_until: float = math.inf  # when that call's `wait` runs out, as a Unix time


def queue_folder(original: Path) -> Path:
    """Return the folder of the tickets, given the original's common git folder."""
    return original / _FOLDER


def ticket_name(close: str, arrived_ns: int) -> str:
    """Return the file name for a close's ticket. Such names sort by time of arrival."""
    return f"{arrived_ns:020}-{close}"


def close_id(name: str) -> str:
    """Return the id of the close that the ticket with this file name belongs to."""
    return name.partition("-")[2]


def ticket_files(originals: Iterable[Path]) -> dict[str, Path]:
    """Map the name of each ticket in these queues to a file of it, first come first."""
    files: dict[str, Path] = {}
    for folder in map(queue_folder, originals):
        with contextlib.suppress(OSError):
            names = filter(_TICKET_NAME.fullmatch, os.listdir(folder))
            files |= {name: folder / name for name in names}
    return dict(sorted(files.items()))


def read(file: Path) -> Ticket | None:
    """Return the ticket in a file, or None if that is gone or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        ticket = Ticket(**json.loads(file.read_bytes()))
        if isinstance(ticket.slot, str):
            return ticket._replace(waits_until=float(ticket.waits_until))
    return None


def write_and_lock(original: Path, name: str, ticket: Ticket) -> int:
    """Write the ticket, and return the file descriptor that holds its lock."""
    folder = queue_folder(original)
    if not folder.is_dir():
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            folder.unlink()
        folder.mkdir(exist_ok=True)
    handle = os.open(folder / name, os.O_WRONLY | os.O_CREAT, 0o666)
    fcntl.flock(handle, fcntl.LOCK_EX)
    os.ftruncate(handle, 0)
    os.write(handle, json.dumps(ticket._asdict()).encode())
    return handle


def remove(originals: Iterable[Path], closes: Collection[str]) -> None:
    """Delete the tickets of these closes from the queues of these originals."""
    for original in originals:
        for name, file in ticket_files([original]).items():
            if close_id(name) in closes:
                with contextlib.suppress(OSError):
                    file.unlink()


def read_failed_batch(original: Path) -> list[str]:
    """List the closes that last failed together, of which one is to blame."""
    with contextlib.suppress(OSError, ValueError):
        return (queue_folder(original) / _FAILED_BATCH).read_text().split()
    return []


def write_failed_batch(original: Path, closes: Sequence[str]) -> None:
    """Store the closes that have failed together, in place of any earlier ones."""
    with contextlib.suppress(OSError):
        (queue_folder(original) / _FAILED_BATCH).write_text("\n".join(closes))
