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
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.queue import tickets
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.state import locks

_TURN_LOCK = "refs"  # whoever has the turn has locked this folder of the original's
_ARRIVAL_LOCK = "refs/heads"  # calls that have no ticket yet share a lock on this
_HOLDER_FILE = "holder"  # has the name of the ticket that last got the turn
_UNKNOWN_SLOT = "another close"
_LOOK_AGAIN = 2  # seconds, for whoever watches. The turn's coming wakes us at once.
_WAIT_FOR_ARRIVALS = 2  # seconds

Watch = Callable[[str, float], None]  # is told whose turn it is, and the seconds waited


class Waiting(NamedTuple):
    """Where a close stands in the queue when its wait for the turn has run out."""

    ahead: list[str]  # the slots, beginning with the one whose turn it is
    seconds: float  # how long it has waited
    holder_pid: int | None  # the process that has the turn, if that is known


class Turn:
    """One call's place in the queue, and its hold on the turn once it has that."""

    def __init__(self) -> None:
        """Begin outside the queue, with no ticket and no lock."""
        self.originals: list[Path] = []  # their common git folders
        self.has_waited = False  # since it last joined the queue
        self._ticket_name = ""
        # File descriptors, each of which holds a lock until it is closed.
        self._ticket_locks: list[int] = []
        self._turn_locks: list[int] = []
        self._arrival_locks: list[int] = []

    def announce_arrival(self, originals: Iterable[Path]) -> None:
        """Take a shared lock at each original, to show that this close may soon queue.

        The close that has the turn then waits a moment for it before it forms a batch.
        """
        for original in originals:
            with contextlib.suppress(OSError):
                handle = os.open(original / _ARRIVAL_LOCK, os.O_RDONLY)
                self._arrival_locks.append(handle)
                locks.try_to_lock(handle, fcntl.LOCK_SH)

    def wait_for_arrivals(self, wanted: int) -> None:
        """Wait up to two seconds for closes that are running to join the queue.

        It ends sooner when no more are coming, or when `wanted` others are waiting.
        """
        deadline = time.monotonic() + _WAIT_FOR_ARRIVALS
        folders = [original / _ARRIVAL_LOCK for original in self.originals]
        while time.monotonic() < deadline and len(self.other_tickets()) < wanted:
            if not any(locks.is_held(folder, even_shared=True) for folder in folders):
                return
            time.sleep(0.02)

    def is_held_for(self, originals: Iterable[Path]) -> bool:
        """Return whether this call has the turn for all of these originals."""
        return bool(self._turn_locks) and set(originals) <= set(self.originals)

    def join(self, originals: Iterable[Path], close: str, ticket: Ticket) -> None:
        """Take a place in the queue, without waiting. A close that had one keeps it."""
        # These stay locked until the ticket is written, so that a batch waits for it.
        arrival_locks, self._arrival_locks = self._arrival_locks, []
        self.release_locks()
        self.originals = sorted(set(originals))
        self.has_waited = False
        names = tickets.ticket_files(self.originals)
        earlier = (name for name in names if tickets.close_id(name) == close)
        self._ticket_name = next(earlier, tickets.ticket_name(close, time.time_ns()))
        for original in self.originals:
            with contextlib.suppress(OSError):  # the turn can be had without a place
                handle = tickets.write_and_lock(original, self._ticket_name, ticket)
                self._ticket_locks.append(handle)
        for handle in arrival_locks:
            os.close(handle)

    def wait(self, seconds: float, watch: Watch = lambda *_: None) -> Waiting | None:
        """Wait for the turn and take it. Return None, or where we stand if time is up.

        It also returns None, without the turn, once a batch has landed this close.
        """
        began = time.monotonic()
        unlocked: dict[Path, threading.Event] = {}
        while locked := self._nearest_live_ticket_ahead() or self._try_to_take():
            self.has_waited = True
            if locked not in unlocked or unlocked[locked].is_set():
                unlocked[locked] = _watch_for_unlock(locked)
            left = seconds - (time.monotonic() - began)
            is_free = unlocked[locked].wait(max(0, min(left, _LOOK_AGAIN)))
            if self._has_lost_its_ticket():
                self.release_locks()
                return None
            if is_free:
                continue
            waited = time.monotonic() - began
            ahead = self._slots_ahead() or [_UNKNOWN_SLOT]
            if waited >= seconds:
                return Waiting(ahead, waited, self._holder_pid())
            watch(ahead[0], waited)
        return None

    def release_locks(self) -> None:
        """Give up the turn and every lock, but keep the place in the queue."""
        for handle in (*self._turn_locks, *self._ticket_locks, *self._arrival_locks):
            os.close(handle)
        self._turn_locks, self._ticket_locks, self._arrival_locks = [], [], []

    def leave(self, originals: Iterable[Path], close: str) -> None:
        """Give up both the turn and the close's place in the queue."""
        tickets.remove({*self.originals, *originals}, [close])
        self.release_locks()

    def other_tickets(self) -> dict[str, Ticket]:
        """Return the other closes' tickets by those closes' ids, first come first."""
        others = {}
        for name, file in tickets.ticket_files(self.originals).items():
            if name != self._ticket_name and (ticket := tickets.read(file)):
                others[tickets.close_id(name)] = ticket
        return others

    def _has_lost_its_ticket(self) -> bool:
        """Return whether our ticket was removed, as by a batch that landed the work."""
        if not self._ticket_locks:
            return False
        return self._ticket_name not in tickets.ticket_files(self.originals)

    def _nearest_live_ticket_ahead(self) -> Path | None:
        """Return the ticket file of the nearest close ahead that is still waiting.

        Watching only that one means that each close which ends wakes only one other.
        """
        for name, file in reversed(tickets.ticket_files(self.originals).items()):
            if name < self._ticket_name and locks.is_held(file):
                ticket = tickets.read(file)
                if not ticket or time.time() < ticket.waits_until:
                    return file
        return None

    def _try_to_take(self) -> Path | None:
        """Take the turn and return None, or return the folder that is locked."""
        for original in self.originals:
            handle = os.open(original / _TURN_LOCK, os.O_RDONLY)
            self._turn_locks.append(handle)
            if not locks.try_to_lock(handle):
                while self._turn_locks:
                    os.close(self._turn_locks.pop())
                return original / _TURN_LOCK
        for original in self.originals:
            with contextlib.suppress(OSError):
                holder_file = tickets.queue_folder(original) / _HOLDER_FILE
                holder_file.write_text(self._ticket_name)
        return None

    def _holder_pid(self) -> int | None:
        """Return the id of the process that has the turn, or None if unknown."""
        files = tickets.ticket_files(self.originals)
        for name in map(_holders_ticket_name, self.originals):
            if name in files and (ticket := tickets.read(files[name])):
                return ticket.pid or None
        return None

    def _slots_ahead(self) -> list[str]:
        """List the paths of the slots before ours, first the one whose turn it is."""
        files = tickets.ticket_files(self.originals)
        holders = filter(None, map(_holders_ticket_name, self.originals))
        earlier = [name for name in files if name < self._ticket_name]
        slots = []
        for name in dict.fromkeys([*holders, *earlier]):
            ticket = tickets.read(files[name]) if name in files else None
            if ticket and os.path.exists(ticket.slot):
                slots.append(ticket.slot)
        return slots


def _holders_ticket_name(original: Path) -> str | None:
    """Return the name of the ticket that has this original's turn, if one has."""
    with contextlib.suppress(OSError, ValueError):
        if locks.is_held(original / _TURN_LOCK):
            return (tickets.queue_folder(original) / _HOLDER_FILE).read_text()
    return None


def _watch_for_unlock(path: Path) -> threading.Event:
    """Return an event that is set once no process has an exclusive lock on the path.

    `flock` has no time limit, so a thread waits in it.
    """
    unlocked = threading.Event()

    def wait_and_set() -> None:
        """Block until the path is unlocked or cannot be opened, and set the event."""
        with contextlib.suppress(OSError):
            handle = os.open(path, os.O_RDONLY)
            try:
                fcntl.flock(handle, fcntl.LOCK_SH)
            finally:
                os.close(handle)
        unlocked.set()

    threading.Thread(target=wait_and_set, daemon=True).start()
    return unlocked
