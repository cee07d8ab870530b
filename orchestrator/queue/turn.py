"""Taking turns: first come first served, among the closes that have a call running.

The turn itself is a `flock` on a folder that every original has, so that no damage to
the queue can give it to two closes. It is taken for all of a slot's originals or for
none, and so no two closes can wait for each other.
"""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.queue import tickets
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.state import locks

_TURN = "refs"
_ARRIVING = "refs/heads"  # calls that have no ticket yet share a lock on this
_HOLDER = "holder"
_UNKNOWN = "another close"
_LOOK_AGAIN = 2  # seconds, for whoever watches. The turn's coming wakes us at once.
_WAIT_FOR_ARRIVALS = 2  # seconds

Watch = Callable[[str, float], None]  # is told whose turn it is, and the seconds waited


class Waiting(NamedTuple):
    ahead: list[str]  # the slots, beginning with the one whose turn it is
    seconds: float
    holder_pid: int | None  # the process that has the turn


class Turn:
    """One call's part in the queue."""

    def __init__(self) -> None:
        self.originals: list[Path] = []
        self._name = ""
        self._tickets: list[int] = []
        self._locks: list[int] = []
        self._arrivals: list[int] = []
        self.has_waited = False  # since it last joined the queue

    def announce(self, originals: Iterable[Path]) -> None:
        """Let the close that has the turn know that this one may soon join it."""
        for original in originals:
            with contextlib.suppress(OSError):
                self._arrivals.append(os.open(original / _ARRIVING, os.O_RDONLY))
                locks.try_to_lock(self._arrivals[-1], fcntl.LOCK_SH)

    def wait_for_arrivals(self, wanted: int) -> None:
        """Give closes that are already running a moment to join the queue.

        It ends when none is on its way, or when `wanted` others are waiting.
        """
        deadline = time.monotonic() + _WAIT_FOR_ARRIVALS
        folders = [original / _ARRIVING for original in self.originals]
        while time.monotonic() < deadline and len(self.others()) < wanted:
            if not any(locks.is_held(folder, even_shared=True) for folder in folders):
                return
            time.sleep(0.02)

    def covers(self, originals: Iterable[Path]) -> bool:
        return bool(self._locks) and set(originals) <= set(self.originals)

    def join(self, originals: Iterable[Path], close: str, ticket: Ticket) -> None:
        """Take a place in the queue. A close that had one keeps it."""
        arrivals, self._arrivals = self._arrivals, []
        self.step_aside()
        self.originals, self.has_waited = sorted(set(originals)), False
        names = tickets.listed(self.originals)
        ours = (name for name in names if tickets.close_of(name) == close)
        self._name = next(ours, tickets.name_for(close, time.time_ns()))
        for original in self.originals:
            with contextlib.suppress(OSError):  # the turn can be had without a place
                self._tickets.append(tickets.hold(original, self._name, ticket))
        for handle in arrivals:
            os.close(handle)

    def wait(self, seconds: float, watch: Watch = lambda *_: None) -> Waiting | None:
        """Wait for the turn, and return where we stand if time runs out.

        The wait also ends, without the turn, once a batch has landed this close.
        """
        began = time.monotonic()
        watched: dict[Path, threading.Event] = {}
        while obstacle := self._running_ahead() or self._take():
            self.has_waited = True
            if obstacle not in watched or watched[obstacle].is_set():
                watched[obstacle] = _when_free(obstacle)
            left = seconds - (time.monotonic() - began)
            is_free = watched[obstacle].wait(max(0, min(left, _LOOK_AGAIN)))
            if self._tickets and self._name not in tickets.listed(self.originals):
                self.step_aside()
                return None
            if is_free:
                continue
            waited = time.monotonic() - began
            ahead = [ticket.slot for ticket in self._ahead()] or [_UNKNOWN]
            if waited >= seconds:
                return Waiting(ahead, waited, self._holder_pid())
            watch(ahead[0], waited)
        return None

    def step_aside(self) -> None:
        """Give up the turn, and keep the place."""
        for handle in (*self._locks, *self._tickets, *self._arrivals):
            os.close(handle)
        self._locks, self._tickets, self._arrivals = [], [], []

    def leave(self, originals: Iterable[Path], close: str) -> None:
        tickets.remove({*self.originals, *originals}, [close])
        self.step_aside()

    def others(self) -> dict[str, Ticket]:
        """The other closes that have a place, first come first."""
        listed = tickets.listed(self.originals).items()
        found = (
            (name, tickets.read(file)) for name, file in listed if name != self._name
        )
        return {tickets.close_of(name): ticket for name, ticket in found if ticket}

    def _running_ahead(self) -> Path | None:
        """Return the ticket of the nearest close ahead that is still waiting.

        Watching only that one means that each close which ends wakes only one other.
        """
        for name, file in reversed(tickets.listed(self.originals).items()):
            if name < self._name and locks.is_held(file):
                ticket = tickets.read(file)
                if not ticket or time.time() < ticket.waits_until:
                    return file
        return None

    def _take(self) -> Path | None:
        """Returns the lock that another close holds, if one does."""
        for original in self.originals:
            self._locks.append(os.open(original / _TURN, os.O_RDONLY))
            if not locks.try_to_lock(self._locks[-1]):
                while self._locks:
                    os.close(self._locks.pop())
                return original / _TURN
        for original in self.originals:
            with contextlib.suppress(OSError):
                (tickets.folder(original) / _HOLDER).write_text(self._name)
        return None

    def _holder_pid(self) -> int | None:
        listed = tickets.listed(self.originals)
        for name in map(_holder, self.originals):
            if name in listed and (ticket := tickets.read(listed[name])):
                return ticket.pid or None
        return None

    def _ahead(self) -> Iterator[Ticket]:
        """Yield the tickets that come before ours, beginning with the holder's."""
        listed = tickets.listed(self.originals)
        earlier = [name for name in listed if name < self._name]
        names = dict.fromkeys([*filter(None, map(_holder, self.originals)), *earlier])
        found = (tickets.read(listed[name]) for name in names if name in listed)
        return (each for each in found if each and os.path.exists(each.slot))


def _holder(original: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        if locks.is_held(original / _TURN):
            return (tickets.folder(original) / _HOLDER).read_text()
    return None


def _when_free(path: Path) -> threading.Event:
    """`flock` has no time limit, so a thread waits in it."""
    freed = threading.Event()

    def wait() -> None:
        with contextlib.suppress(OSError):
            handle = os.open(path, os.O_RDONLY)
            try:
                fcntl.flock(handle, fcntl.LOCK_SH)
            finally:
                os.close(handle)
        freed.set()

    threading.Thread(target=wait, daemon=True).start()
    return freed
