"""What can become of a line that the work changed, and the records that hold that."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from landed.verify.remains.lines import TextLine


class Fate(Enum):
    """What has become of one of the work's lines. The first two count as holding."""

    KEPT = auto()
    REWORDED = auto()  # text that neither side had stands in its place
    PUT_BACK = auto()  # it is gone, and its place is as it would be without the work
    SWEPT_AWAY = auto()  # it is gone, along with what stood around it


class AddedLine(NamedTuple):
    """A line that the work added, and what has become of it so far."""

    line: TextLine  # as it stands, or last stood
    present_index: int | None  # None if it is gone, or has moved to another file
    replaced: frozenset[bytes]  # the old lines in whose place its hunk was put
    is_replacement: bool  # it stands for one of those, and is not one line more
    fate: Fate = Fate.KEPT
    gap: int = 0  # if it has no index, how many present lines are above where it stood

    @property
    def is_gone(self) -> bool:
        """Return whether the line was put back or swept away."""
        return self.fate in (Fate.PUT_BACK, Fate.SWEPT_AWAY)


class RemovedLine(NamedTuple):
    """A line that the work removed with nothing in its place, and if it is back."""

    text: bytes  # as it stands, or last stood
    gap: int  # how many lines of the present version are above where it stood
    is_back: bool = False


class Departed(NamedTuple):
    """What an edit took out of a file, which another file may have gained.

    Both map the number of one of the work's lines to the text that has left.
    """

    added: dict[int, set[bytes]]  # the line itself, if the work added it
    places: dict[int, set[bytes]]  # the lines that show where it stood


class FateCounts(NamedTuple):
    """How many of the work's changed lines in a file have met each fate.

    A line that the work removed is kept while it is absent, and put back otherwise.
    """

    path: str
    kept: int
    reworded: int
    put_back: int
    swept_away: int
    held_anyway: int  # of those kept, how many the other side had made the same
    gone_lines: frozenset[int]  # numbered among the changed lines, the added ones first

    @property
    def holding(self) -> int:
        """Return how many of the lines are kept or reworded."""
        return self.kept + self.reworded

    @property
    def gone(self) -> int:
        """Return how many of the lines were put back or swept away."""
        return self.put_back + self.swept_away

    @property
    def total(self) -> int:
        """Return how many lines the work changed in the file."""
        return self.holding + self.gone

    @property
    def is_lost(self) -> bool:
        """Return whether most is gone, and the rest would be there without the work."""
        return self.gone > self.holding and self.holding == self.held_anyway


def add_up(path: str, parts: Sequence[FateCounts]) -> FateCounts:
    """Return the counts for all of a file's changes, given those for its parts."""
    return FateCounts(
        path,
        kept=sum(part.kept for part in parts),
        reworded=sum(part.reworded for part in parts),
        put_back=sum(part.put_back for part in parts),
        swept_away=sum(part.swept_away for part in parts),
        held_anyway=sum(part.held_anyway for part in parts),
        gone_lines=frozenset().union(*(part.gone_lines for part in parts)),
    )
