"""Comparing long texts in few steps."""

from collections.abc import Callable


def longest(agree: Callable[[int, int], bool], most: int) -> int:
    """How far from 0 two things agree, given a test of any stretch."""
    known = 0
    while known < most:
        middle = (known + most + 1) // 2
        if agree(known, middle):
            known = middle
        else:
            most = middle - 1
    return known
