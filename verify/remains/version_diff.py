"""Where the lines of one version of a file are in the next.

An index numbers a version's lines from 0. A gap is the spot between two lines, and is
given as the number of lines above it.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Set

from landed.verify.git.line_diff import Hunk
from landed.verify.remains.lines import FileVersion


class VersionDiff:
    """The hunks between two versions of a file, and where they take each line.

    Each line that it adds can be claimed once, as the return or move of another.
    """

    def __init__(self, earlier: FileVersion, later: FileVersion) -> None:
        self.earlier = earlier
        self.later = later
        self.hunks = earlier.diff(later)
        self.removed = {text for hunk in self.hunks for text in hunk.removed}
        self.claimed: set[int] = set()  # indexes in the later version
        self._old_ends = [hunk.old_end for hunk in self.hunks]
        self._unclaimed: dict[bytes, deque[tuple[int, Hunk]]] = {}
        for hunk in self.hunks:
            for index, text in enumerate(hunk.added, hunk.new_start):
                self._unclaimed.setdefault(text, deque()).append((index, hunk))
        self.added = set(self._unclaimed)

    def claim(self, text: bytes, near: int | None = None) -> int | None:
        """Claim an added line with this text and return its index, or None if none is.

        `near` is a gap in the earlier version, to which its hunk has to be close.
        """
        candidates = self._unclaimed.get(text, deque())
        for index, hunk in candidates:
            slack = len(hunk.added)  # a diff may slide a hunk along repeated lines
            if near is None or hunk.old_start - slack <= near <= hunk.old_end + slack:
                candidates.remove((index, hunk))
                self.claimed.add(index)
                return index
        return None

    def find_rewording(self, text: bytes) -> bytes | None:
        """Return what took a line's place in a hunk that replaces line for line."""
        for hunk in self.hunks:
            if text in hunk.removed and len(hunk.added) == len(hunk.removed):
                return hunk.added[hunk.removed.index(text)]
        return None

    def unclaimed_indexes(self) -> list[int]:
        """List the indexes of the added lines that have not been claimed."""
        return [
            index
            for hunk in self.hunks
            for index in range(hunk.new_start, hunk.new_end)
            if index not in self.claimed
        ]

    def later_index(self, index: int) -> int:
        """Return a line's index in the later version, given that no hunk removes it."""
        hunks_above = bisect_right(self._old_ends, index)
        if not hunks_above:
            return index
        hunk = self.hunks[hunks_above - 1]
        return index + hunk.new_end - hunk.old_end

    def later_gap(self, gap: int) -> int:
        """Return where the spot between two earlier lines is in the later version."""
        if hunk := self.find_touching_hunk(gap):
            return hunk.new_start
        return self.later_index(gap)

    def find_touching_hunk(self, gap: int) -> Hunk | None:
        """Return the first hunk that touches this spot between two earlier lines."""
        number = bisect_left(self._old_ends, gap)
        if number < len(self.hunks) and self.hunks[number].old_start <= gap:
            return self.hunks[number]
        return None

    def find_removing_hunks(self, indexes: Set[int]) -> dict[int, int]:
        """Map each of these earlier lines that is removed to the number of its hunk.

        Among repeated lines a diff may pick either copy, so those asked about count.
        """
        hunk_numbers: dict[int, int] = {}
        for number, hunk in enumerate(self.hunks):
            removed = range(hunk.old_start, hunk.old_end)
            hunk_numbers |= {index: number for index in removed if index in indexes}
            for index, twin in self._interchangeable_lines(hunk):
                if index in indexes and twin not in indexes:
                    hunk_numbers.setdefault(index, number)
        return hunk_numbers

    def _interchangeable_lines(self, hunk: Hunk) -> Iterator[tuple[int, int]]:
        """Yield each line beside a hunk that it could remove in place of an equal one.

        A pair is the index of that line, and that of its twin, which the hunk removes.
        """
        lines, size = self.earlier.lines, len(hunk.removed)
        for twin in range(hunk.old_start, hunk.old_end):
            if twin + size >= len(lines) or lines[twin + size] != lines[twin]:
                break
            yield twin + size, twin
        for twin in reversed(range(hunk.old_start, hunk.old_end)):
            if twin < size or lines[twin - size] != lines[twin]:
                break
            yield twin - size, twin
