"""A version of a file as the lines that are compared, which ignore its layout."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from landed.verify.git import line_diff
from landed.verify.git.line_counts import unshared_lines
from landed.verify.git.line_diff import Hunk
from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts
from landed.verify.support.halving import matching_length

_LAYOUT = b" \t\r\f\v'\"`"
# A line that has a word, and is no conflict marker.
_COUNTED_LINE = re.compile(rb"(?m)^(?!<{7} |>{7} )[^\w\x80-\xff\n]*[\w\x80-\xff].*")
_NAME = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]+")
_NO_TEXT = b"\0"  # begins a line that stands for a mode, or for a whole binary file


class TextLine(NamedTuple):
    """One line of a file, both as it is compared and as it was written."""

    text: bytes  # without its layout
    as_written: bytes


class FileVersion:
    """A file's lines, less their spaces, quotes and trailing separators.

    Conflict markers and lines without a word are left out. A file that has no other
    line, or no text, is a single line, and an absent file has none. With `is_exact`,
    the lines are taken as they are, and the mode is one more.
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
            self.as_written = _COUNTED_LINE.findall(text)
            self.lines = strip_layout(self.as_written)
        if not (text and self.lines):
            whole_file = _NO_TEXT + entry.id.encode()
            self.as_written.append(whole_file)
            self.lines.append(whole_file)

    @cached_property
    def names(self) -> set[bytes]:
        """Return the identifiers and words that are anywhere in this version."""
        return find_names(self.as_written)

    def line(self, index: int) -> TextLine:
        """Return the line that has this index among the compared lines."""
        return TextLine(self.lines[index], self.as_written[index])

    def diff(self, later: "FileVersion") -> list[Hunk]:
        """List the hunks that turn this version into the later one, top to bottom.

        Their lines have no line feeds. Most edits replace one run of lines with quite
        different ones, and that is answered without loading the line differ.
        """
        old, new = self.lines, later.lines
        prefix = _common_prefix_length(old, new)
        suffix = _common_prefix_length(old[prefix:][::-1], new[prefix:][::-1])
        old, new = old[prefix : len(old) - suffix], new[prefix : len(new) - suffix]
        if not (old or new):
            return []
        if set(old).isdisjoint(new):
            return [Hunk(prefix, tuple(old), prefix, tuple(new))]
        return [
            Hunk(
                prefix + hunk.old_start,
                tuple(old[hunk.old_start : hunk.old_end]),
                prefix + hunk.new_start,
                tuple(new[hunk.new_start : hunk.new_end]),
            )
            for hunk in line_diff.hunks(_join_lines(old), _join_lines(new))
        ]

    def has_in_any_layout(self, lines: Sequence[bytes]) -> bool:
        """Return whether these lines are a run of this version's, wrapped anyhow."""
        wanted = _unwrap(lines)
        if not wanted:
            return False
        start = self._unwrapped_text.find(wanted)
        while start >= 0:
            end = start + len(wanted)
            if start in self._line_boundaries and end in self._line_boundaries:
                return True
            start = self._unwrapped_text.find(wanted, start + 1)
        return False

    @cached_property
    def _unwrapped_text(self) -> bytes:
        """Return all lines joined into one, less the punctuation of wrapping."""
        return _unwrap(self.lines)

    @cached_property
    def _line_boundaries(self) -> set[int]:
        """Return the offsets in the unwrapped text at which lines begin or end."""
        return {0, *accumulate(len(_unwrap([line])) for line in self.lines)}


def find_gained_lines(texts: Texts, change: Change) -> list[TextLine]:
    """List the lines that a change's new version has more often than its old one.

    Layout is ignored. Of two texts, only the paragraphs that differ are split.
    """
    old_text, new_text = texts.text(change.old), texts.text(change.new)
    if old_text and new_text and _COUNTED_LINE.search(new_text):
        unshared = unshared_lines(old_text, new_text)
        before, written = (list(filter(_COUNTED_LINE.match, each)) for each in unshared)
        old_lines, new_lines = strip_layout(before), strip_layout(written)
    else:
        old_lines = FileVersion(texts, change.old, is_exact=False).lines
        new = FileVersion(texts, change.new, is_exact=False)
        new_lines, written = new.lines, new.as_written
    gained = Counter(new_lines) - Counter(old_lines)
    return [line for line in map(TextLine, new_lines, written) if line.text in gained]


def strip_layout(lines: Collection[bytes]) -> list[bytes]:
    """Return the lines without white space, quotes, and trailing `,` and `;`."""
    if not lines:
        return []
    text = b"\n".join(lines).translate(None, _LAYOUT)  # far quicker than line by line
    return [line.rstrip(b",;") for line in text.split(b"\n")]


def is_rewrapped(hunk: Hunk) -> bool:
    """Return whether the hunk only breaks the same text into more or fewer lines."""
    if len(hunk.removed) == len(hunk.added):
        return False
    return _unwrap(hunk.removed) == _unwrap(hunk.added)


def find_names(lines: Iterable[bytes]) -> set[bytes]:
    """Return the identifiers and words in these lines. Give them as written."""
    text = b"\n".join(line for line in lines if not line.startswith(_NO_TEXT))
    return set(_NAME.findall(text))


def _common_prefix_length(one: list[bytes], other: list[bytes]) -> int:
    """Return how many lines at the start of both lists are the same."""
    return matching_length(
        lambda a, b: one[a:b] == other[a:b], min(len(one), len(other))
    )


def _join_lines(lines: Sequence[bytes]) -> bytes:
    """Return the lines as one text, with a line feed after each."""
    return b"\n".join([*lines, b""])


def _unwrap(lines: Sequence[bytes]) -> bytes:
    """Join the lines, less the punctuation that wrapping adds or leaves on its own."""
    return b"".join(lines).translate(None, b",;\\()[]{}:")
