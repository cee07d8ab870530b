"""A limit on how much searching one question may take.

It is counted in work and not in seconds, so that every machine gives the same answer.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfBudget(Exception):
    """Raised when a search has done more work than its limit allows."""

    pass


class Budget:
    """Counts down the units of work that a search has left. It starts unlimited."""

    def __init__(self) -> None:
        """Start with no limit."""
        self._left = math.inf

    @contextmanager
    def limit(self, units: int) -> Iterator[None]:
        """Limit the work that is done in a `with` block to this many units.

        What the block spends is not charged to an outer limit.
        """
        outer, self._left = self._left, units
        try:
            yield
        finally:
            self._left = outer

    @property
    def is_spent(self) -> bool:
        """Return whether more has been spent than the current limit allows."""
        return self._left < 0

    def spend(self, units: int = 1) -> None:
        """Charge units of work, and raise OutOfBudget if that passes the limit."""
        self._left -= units
        if self.is_spent:
            raise OutOfBudget
