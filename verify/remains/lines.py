"""A version of a file as the lines that are compared, and the hunks between two."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from landed.verify.git import line_diff
from landed.verify.git.line_diff import Hunk
from landed.verify.git.store import Entry
from landed.verify.git.texts import Texts
from landed.verify.support.halving import longest

_LAYOUT = b" \t\r\f\v'\"`"
_COUNTS = re.compile(rb"(?!<{7} |>{7} )[^\w\x80-\xff]*[\w\x80-\xff]")
_NAME = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]+")
_NO_TEXT = b"\0"  # begins a line that stands for a mode, or for a whole binary file


class Version:
    """A file's lines, less their spaces, quotes and trailing separators.

    Conflict markers and lines without a word are left out. A file that has no other
    line, or no text, is a single line. With `is_exact`, the lines are taken as they
    are, and the mode is one more.
    """

    def __init__(self, texts: Texts, entry: Entry | None, is_exact: bool) -> None:
        self.entry = entry
        self.as_written: list[bytes] = []
        self.lines: list[bytes] = []
        if not entry:
            return
        text = texts.text(entry) or b""
        if is_exact:
            self.as_written = [_NO_TEXT + entry.mode, *text.split(b"\n")]
            self.lines = list(self.as_written)
        else:
            self.as_written = list(filter(_COUNTS.match, text.split(b"\n")))
            self.lines = list(map(without_layout, self.as_written))
        if not (text and self.lines):
            self.as_written.append(_NO_TEXT + entry.id.encode())
            self.lines.append(self.as_written[-1])

    def hunks_to(self, later: "Version") -> list[Hunk]:
        """Return the runs of lines that differ. Their lines have no line feeds."""
        old, new = self.lines, later.lines
        head = _common_length(old, new)
        tail = _common_length(old[head:][::-1], new[head:][::-1])
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        if set(old).isdisjoint(new):  # most edits are one such hunk, and take no diff
            return [Hunk(head, tuple(old), head, tuple(new))] if old or new else []
        return [
            Hunk(
                head + hunk.old_start,
                tuple(old[hunk.old_start : hunk.old_end]),
                head + hunk.new_start,
                tuple(new[hunk.new_start : hunk.new_end]),
            )
            for hunk in line_diff.hunks(_joined(old), _joined(new))
        ]

    def has_in_any_layout(self, lines: Sequence[bytes]) -> bool:
        """Return whether these lines are a run of this version's, wrapped anyhow."""
        wanted = _unwrapped(lines)
        start = self._unwrapped.find(wanted) if wanted else -1
        while start >= 0:
            if start in self._breaks and start + len(wanted) in self._breaks:
                return True
            start = self._unwrapped.find(wanted, start + 1)
        return False

    @cached_property
    def _unwrapped(self) -> bytes:
        return _unwrapped(self.lines)

    @cached_property
    def _breaks(self) -> set[int]:
        """Return the offsets in the unwrapped text at which lines begin or end."""
        return {0, *accumulate(len(_unwrapped([line])) for line in self.lines)}


def without_layout(line: bytes) -> bytes:
    return line.translate(None, _LAYOUT).rstrip(b",;")


def is_rewrapped(hunk: Hunk) -> bool:
    """Return whether the hunk only breaks the same text into other lines."""
    is_as_long = len(hunk.removed) == len(hunk.added)
    return not is_as_long and _unwrapped(hunk.removed) == _unwrapped(hunk.added)


def names_in(lines: Iterable[bytes]) -> set[bytes]:
    """Return the identifiers and words of these lines, as they were written."""
    text = b"\n".join(line for line in lines if not line.startswith(_NO_TEXT))
    return set(_NAME.findall(text))


def _common_length(one: list[bytes], other: list[bytes]) -> int:
    """Return with how many lines both begin alike."""
    return longest(lambda a, b: one[a:b] == other[a:b], min(len(one), len(other)))


def _joined(lines: Sequence[bytes]) -> bytes:
    return b"\n".join([*lines, b""])


def _unwrapped(lines: Sequence[bytes]) -> bytes:
    """Join the lines, less the punctuation that wrapping adds or leaves on its own."""
    return b"".join(lines).translate(None, b",;\\()[]{}:")
