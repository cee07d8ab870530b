"""Looking at a few of many things, where an estimate will do."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

T = TypeVar("T")


def spread(items: Sequence[T], most: int) -> list[T]:
    """Evenly spaced, and ending with the last."""
    return list(items[:: -max(1, ceil(len(items) / most))])[::-1]
