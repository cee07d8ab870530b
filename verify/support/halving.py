"""Finding how much two long texts have in common at either end, by binary search.

Comparing a few large slices is far quicker than a loop over their bytes.
"""

from collections.abc import Callable


def matching_length(agree: Callable[[int, int], bool], most: int) -> int:
    """Return for how many items from the start two sequences agree, up to `most`.

    `agree(start, end)` tells whether they agree from `start` to just before `end`.
    """
    known = 0
    while known < most:
        middle = (known + most + 1) // 2
        if agree(known, middle):
            known = middle
        else:
            most = middle - 1
    return known


def common_prefix_length(one: bytes, other: bytes) -> int:
    """Return with how many bytes both texts begin alike."""
    shorter = min(len(one), len(other))
    return matching_length(
        lambda start, end: one[start:end] == other[start:end], shorter
    )


def common_suffix_length(one: bytes, other: bytes, skip: int) -> int:
    """Return with how many bytes both texts end alike, ignoring their first `skip`."""

    def agree(near: int, far: int) -> bool:
        """Return whether both are equal between two distances from their ends."""
        ours = one[len(one) - far : len(one) - near]
        return ours == other[len(other) - far : len(other) - near]

    return matching_length(agree, min(len(one), len(other)) - skip)
