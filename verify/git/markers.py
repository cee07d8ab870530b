"""Reading the conflicts in a text that git has merged in the scratch repository."""

import re
from typing import NamedTuple, Self

from landed.verify.git.line_diff import lines_of
from landed.verify.git.scratch import MARKER_SIZE

_CONFLICT = re.compile(
    rb"(?ms)^<{%d} .*?\n(.*?)^={%d}\r?\n(.*?)^>{%d} .*?\n" % ((MARKER_SIZE,) * 3)
)


def with_our_side(text: bytes) -> bytes:
    return _CONFLICT.sub(rb"\1", text)


def with_their_side(text: bytes) -> bytes:
    return _CONFLICT.sub(rb"\2", text)


class MergedText(NamedTuple):
    settled: bytes  # with our side of each conflict
    # Where each begins and ends among those lines, and the lines of their side.
    conflicts: list[tuple[int, int, list[bytes]]]

    @classmethod
    def read(cls, text: bytes) -> Self:
        pieces = _CONFLICT.split(text)
        conflicts, end = [], 0
        for clean, ours, theirs in zip(*(pieces[n::3] for n in range(3)), strict=False):
            start = end + clean.count(b"\n")
            end = start + ours.count(b"\n")
            conflicts.append((start, end, lines_of(theirs)))
        return cls(with_our_side(text), conflicts)
