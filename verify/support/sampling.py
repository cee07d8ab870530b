"""Looking at a few of many things, where an estimate will do."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

T = TypeVar("T")


def evenly_spaced(items: Sequence[T], most: int) -> list[T]:
    """Return at most `most` evenly spaced items, in order and ending with the last."""
    step = max(1, ceil(len(items) / most))
    latest_first = items[::-step]
    return list(reversed(latest_first))
