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
_HOLDER = "holder"
_UNKNOWN = "another close"
_LOOK_AGAIN = 2  # seconds, for whoever watches. The turn's coming wakes us at once.

Watch = Callable[[str, float], None]  # is told whose turn it is, and the seconds waited


class Waiting(NamedTuple):
    ahead: list[str]  # the slots, beginning with the one whose turn it is
    seconds: float


class Turn:
    """One call's part in the queue."""

    def __init__(self) -> None:
        self.originals: list[Path] = []
        self._name = ""
        self._tickets: list[int] = []
        self._locks: list[int] = []

    def covers(self, originals: Iterable[Path]) -> bool:
        return bool(self._locks) and set(originals) <= set(self.originals)

    def join(self, originals: Iterable[Path], close: str, ticket: Ticket) -> None:
        """A close that has been here before keeps its place."""
        self.step_aside()
        self.originals = sorted(set(originals))
        names = tickets.listed(self.originals)
        ours = (name for name in names if tickets.close_of(name) == close)
        self._name = next(ours, tickets.name_for(close, time.time_ns()))
        for original in self.originals:
            with contextlib.suppress(OSError):  # the turn can be had without a place
                self._tickets.append(tickets.hold(original, self._name, ticket))

    def wait(self, seconds: float, watch: Watch = lambda *_: None) -> Waiting | None:
        """None once the turn is ours."""
        began = time.monotonic()

        def waited() -> float:
            return time.monotonic() - began

        while obstacle := self._running_ahead() or self._take():
            freed = _when_free(obstacle)
            while not freed.wait(max(0, min(seconds - waited(), _LOOK_AGAIN))):
                if waited() >= seconds:
                    return Waiting(list(self._ahead()) or [_UNKNOWN], waited())
                watch(next(self._ahead(), _UNKNOWN), waited())
        return None

    def step_aside(self) -> None:
        """Give up the turn, and keep the place."""
        for handle in (*self._locks, *self._tickets):
            os.close(handle)
        self._locks, self._tickets = [], []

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
        """The nearest, so that each close that ends wakes only one other."""
        listed = tickets.listed(self.originals)
        earlier = (file for name, file in reversed(listed.items()) if name < self._name)
        return next(filter(locks.is_held, earlier), None)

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

    def _ahead(self) -> Iterator[str]:
        listed = tickets.listed(self.originals)
        earlier = [name for name in listed if name < self._name]
        names = dict.fromkeys([*filter(None, map(_holder, self.originals)), *earlier])
        found = (tickets.read(listed[name]) for name in names if name in listed)
        return (each.slot for each in found if each and os.path.exists(each.slot))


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
