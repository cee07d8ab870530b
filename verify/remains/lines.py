"""A version of a file as the lines that are compared, and the hunks between two."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from landed.verify.git import line_diff
from landed.verify.git.line_diff import Hunk
from landed.verify.git.store import Entry
from landed.verify.git.texts import Texts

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
        hunks = line_diff.hunks(_joined(self.lines), _joined(later.lines))
        return [
            hunk._replace(
                removed=tuple(self.lines[hunk.old_start : hunk.old_end]),
                added=tuple(later.lines[hunk.new_start : hunk.new_end]),
            )
            for hunk in hunks
        ]

    def has_in_any_layout(self, lines: Sequence[bytes]) -> bool:
        """Return whether these lines are a run of this version's, wrapped anyhow."""
        wanted, whole = _unwrapped(lines), _unwrapped(self.lines)
        start = whole.find(wanted)
        if start < 0 or not wanted:
            return False
        breaks = {0, *accumulate(len(_unwrapped([line])) for line in self.lines)}
        while start >= 0:
            if start in breaks and start + len(wanted) in breaks:
                return True
            start = whole.find(wanted, start + 1)
        return False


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


def _joined(lines: Sequence[bytes]) -> bytes:
    return b"\n".join([*lines, b""])


def _unwrapped(lines: Sequence[bytes]) -> bytes:
    """Join the lines, less the punctuation that wrapping adds or leaves on its own."""
    return b"".join(lines).translate(None, b",;\\()[]{}:")
