"""How much looking one question may take.

It is counted in work and not in seconds, so that every machine gives the same answer.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfBudget(Exception):
    pass


class Budget:
    def __init__(self) -> None:
        self._left = math.inf

    @contextmanager
    def of(self, units: int) -> Iterator[None]:
        """A limit for the block. What that spends is not charged to an outer one."""
        outer, self._left = self._left, units
        try:
            yield
        finally:
            self._left = outer

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def spend(self, units: int = 1) -> None:
        self._left -= units
        if self.is_spent:
            raise OutOfBudget
