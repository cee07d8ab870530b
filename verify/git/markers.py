"""Reading the conflicts in a text that git has merged in the scratch repository."""

import re
from typing import NamedTuple, Self

from landed.verify.git.line_diff import split_lines
from landed.verify.git.scratch import MARKER_SIZE

_CONFLICT = re.compile(
    rb"(?ms)^<{%d} .*?\n(.*?)^={%d}\r?\n(.*?)^>{%d} .*?\n" % ((MARKER_SIZE,) * 3)
)


def take_our_side(text: bytes) -> bytes:
    """Return the text with each marked conflict replaced by our side of it."""
    return _CONFLICT.sub(rb"\1", text)


def take_their_side(text: bytes) -> bytes:
    """Return the text with each marked conflict replaced by their side of it."""
    return _CONFLICT.sub(rb"\2", text)


class ConflictSpan(NamedTuple):
    """One conflict: where our side of it lies in the text, and their side's lines."""

    start: int  # the index of our first line, once each conflict is settled as ours
    end: int  # the index just past our last
    theirs: list[bytes]


class MergedText(NamedTuple):
    """A merged text with our side of each conflict, and where the conflicts were."""

    settled: bytes
    conflicts: list[ConflictSpan]

    @classmethod
    def read(cls, text: bytes) -> Self:
        """Parse a text that may have conflict markers in it."""
        conflicts = []
        end = offset = 0
        for conflict in _CONFLICT.finditer(text):
            ours, theirs = conflict.groups()
            start = end + text.count(b"\n", offset, conflict.start())
            end = start + ours.count(b"\n")
            conflicts.append(ConflictSpan(start, end, split_lines(theirs)))
            offset = conflict.end()
        return cls(take_our_side(text), conflicts)
