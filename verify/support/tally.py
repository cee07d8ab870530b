"""Counting the work of several threads, for a progress bar."""

from collections.abc import Callable
from threading import Lock


class Tally:
    """Counts how many items are done and how many are expected, for a progress bar."""

    def __init__(self, show: Callable[[int, int, str], None] | None = None) -> None:
        """Start at zero, with an optional function that draws the progress.

        `show` is given how many are done, of how many, and the last one's name.
        """
        self._show = show
        self._lock = Lock()
        self._done = self._total = 0

    def expect(self, more: int) -> None:
        """Add this many items to the total that is expected."""
        with self._lock:
            self._total += more

    def tick(self, name: str) -> None:
        """Count the item of this name as done, and show the progress."""
        with self._lock:
            self._done += 1
            if self._show:
                self._show(self._done, max(self._total, self._done), name)
