"""The hunks between two versions of a file, and where they take each line."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Set

from landed.verify.git.line_diff import Hunk
from landed.verify.remains.lines import Version


class Edit:
    """Each line that it adds can be claimed once, as the return or move of another."""

    def __init__(self, earlier: Version, later: Version) -> None:
        self.earlier = earlier
        self.later = later
        self.hunks = earlier.hunks_to(later)
        self.removed = {text for hunk in self.hunks for text in hunk.removed}
        self.claimed: set[int] = set()
        self._ends = [hunk.old_end for hunk in self.hunks]
        self._unclaimed: dict[bytes, deque[tuple[int, Hunk]]] = {}
        for hunk in self.hunks:
            for index, text in enumerate(hunk.added, hunk.new_start):
                self._unclaimed.setdefault(text, deque()).append((index, hunk))
        self.added = set(self._unclaimed)

    def claim(self, text: bytes, near: int | None = None) -> int | None:
        """Return the index of an added line with this text that is still unclaimed.

        `near` is a place in the earlier version, to which its hunk has to be close.
        """
        places = self._unclaimed.get(text, deque())
        for index, hunk in places:
            slack = len(hunk.added)  # a diff may slide a hunk along repeated lines
            if near is None or hunk.old_start - slack <= near <= hunk.old_end + slack:
                places.remove((index, hunk))
                self.claimed.add(index)
                return index
        return None

    def index_after(self, index: int) -> int:
        """Return where a line is afterwards, given that no hunk removes it."""
        above = bisect_right(self._ends, index)
        if not above:
            return index
        hunk = self.hunks[above - 1]
        return index + hunk.new_end - hunk.old_end

    def gap_after(self, gap: int) -> int:
        """Return the same for the place between two lines."""
        for hunk in self.at(gap):
            return hunk.new_start
        return self.index_after(gap)

    def at(self, gap: int) -> list[Hunk]:
        """List the hunks that touch the place between two lines."""
        first = bisect_left(self._ends, gap)
        return [h for h in self.hunks[first : first + 2] if h.old_start <= gap]

    def hunks_that_take(self, indexes: Set[int]) -> dict[int, int]:
        """Return, for each of these lines that is removed, the number of its hunk.

        Among repeated lines a diff may pick either copy, so those asked about count.
        """
        taken: dict[int, int] = {}
        for number, hunk in enumerate(self.hunks):
            own = range(hunk.old_start, hunk.old_end)
            taken |= {index: number for index in own if index in indexes}
            for index, twin in self._slides(hunk):
                if index in indexes and twin not in indexes:
                    taken.setdefault(index, number)
        return taken

    def _slides(self, hunk: Hunk) -> Iterator[tuple[int, int]]:
        """Yield each line beside a hunk that it could remove in place of its twin."""
        lines, size = self.earlier.lines, len(hunk.removed)
        for twin in range(hunk.old_start, hunk.old_end):
            if twin + size >= len(lines) or lines[twin + size] != lines[twin]:
                break
            yield twin + size, twin
        for twin in reversed(range(hunk.old_start, hunk.old_end)):
            if twin < size or lines[twin - size] != lines[twin]:
                break
            yield twin - size, twin
