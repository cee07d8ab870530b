"""The queue as it is stored: one file for each close that waits, beside each original.

A ticket's name begins with the time at which its close first came, so that every
original has its closes in the same order. A call that is running holds its tickets'
`flock`. Nothing here is believed: a ticket that is lost or damaged costs its place.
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
_NAME = re.compile(r"\d{20}-\w[\w-]*")
_FAILED = "failed-batch"


class Ticket(NamedTuple):
    slot: str  # the path to call the close with
    tips: dict[str, Oid]  # the work that it asked to land
    pid: int = 0  # of the call that wrote it
    waits_until: float = math.inf  # when that call's `wait` runs out, as a Unix time


def folder(original: Path) -> Path:
    """Here and below, an original is named by its common git folder."""
    return original / _FOLDER


def name_for(close: str, since: int) -> str:
    return f"{since:020}-{close}"


def close_of(name: str) -> str:
    return name.partition("-")[2]


def listed(originals: Iterable[Path]) -> dict[str, Path]:
    """Each ticket's name and one of its files, first come first."""
    found: dict[str, Path] = {}
    for place in map(folder, originals):
        with contextlib.suppress(OSError):
            names = filter(_NAME.fullmatch, os.listdir(place))
            found |= {name: place / name for name in names}
    return dict(sorted(found.items()))


def read(file: Path) -> Ticket | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        ticket = Ticket(**json.loads(file.read_bytes()))
        if isinstance(ticket.slot, str):
            return ticket._replace(waits_until=float(ticket.waits_until))
    return None


def hold(original: Path, name: str, ticket: Ticket) -> int:
    """Write the ticket, and return the handle that holds its lock."""
    place = folder(original)
    if not place.is_dir():
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            place.unlink()
        place.mkdir(exist_ok=True)
    handle = os.open(place / name, os.O_WRONLY | os.O_CREAT, 0o666)
    fcntl.flock(handle, fcntl.LOCK_EX)
    os.ftruncate(handle, 0)
    os.write(handle, json.dumps(ticket._asdict()).encode())
    return handle


def remove(originals: Iterable[Path], closes: Collection[str]) -> None:
    for original in originals:
        for name, file in listed([original]).items():
            if close_of(name) in closes:
                with contextlib.suppress(OSError):
                    file.unlink()


def failed_batch(original: Path) -> list[str]:
    """The closes that last failed together, and so have a culprit among them."""
    with contextlib.suppress(OSError, ValueError):
        return (folder(original) / _FAILED).read_text().split()
    return []


def note_failed_batch(original: Path, closes: Sequence[str]) -> None:
    with contextlib.suppress(OSError):
        (folder(original) / _FAILED).write_text("\n".join(closes))
