"""Counting which lines a change adds and removes, wherever in the file they are.

Counting needs no diff, so it is quick, and a line that only moved is no change. To know
where in a file a change lies, use line_diff.py.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from landed.verify.git.line_diff import is_binary
from landed.verify.git.store import Change, Entry, Store

PARAGRAPH_BREAK = b"\n\n"
# Shorter lines, and those without a word, turn up everywhere by chance.
_SHORTEST_LINE = 4
_WORD = re.compile(rb"[\w\x80-\xff]")
_ADDED = re.compile(rb"\n\+(.*)")
_REMOVED = re.compile(rb"\n-(.*)")

Lines = Counter[bytes]


class NetLines(NamedTuple):
    """How many times a change adds and removes each distinctive line, on balance.

    Lines have no indentation and no line endings. A file that is not text is one line.
    """

    added: Lines
    removed: Lines
    is_text: bool = True

    @property
    def size(self) -> int:
        """Return the number of added lines plus the number of removed ones."""
        return self.added.total() + self.removed.total()


def surplus(old: Lines, new: Lines) -> dict[bytes, int]:
    """Return how many more times `new` has each item, where the counts differ.

    The number is negative for an item that `old` has more often.
    """
    differing = old.items() ^ new.items()
    return {item: new.get(item, 0) - old.get(item, 0) for item, _ in differing}


def unshared_lines(old: bytes, new: bytes) -> tuple[list[bytes], list[bytes]]:
    """Return the old and the new text's lines, less the paragraphs that both have.

    Two versions of a file have most paragraphs in common, and far fewer of those than
    of lines, so this spares most of the counting. The lines are in no special order.
    """
    old_paragraphs = Counter(old.split(PARAGRAPH_BREAK))
    new_paragraphs = Counter(new.split(PARAGRAPH_BREAK))
    old_lines: list[bytes] = []
    new_lines: list[bytes] = []
    for paragraph, count in surplus(old_paragraphs, new_paragraphs).items():
        lines = paragraph.split(b"\n")
        lines.append(b"")  # the blank line that ends the paragraph
        if count > 0:
            new_lines += lines * count
        else:
            old_lines += lines * -count
    return old_lines, new_lines


def is_distinctive(line: bytes) -> bool:
    """Return whether a line has a word, and is long enough not to turn up by chance.

    That takes `_SHORTEST_LINE` bytes, not counting the space around it.
    """
    return len(line.strip()) >= _SHORTEST_LINE and bool(_WORD.search(line))


def net_lines(store: Store, change: Change) -> NetLines:
    """Count the distinctive lines that a change to one file adds and removes."""
    new, old = _read_text(store, change.new), _read_text(store, change.old)
    if old is None or new is None:
        gained, lost = _count_as_one_line(change.new), _count_as_one_line(change.old)
        return NetLines(gained - lost, lost - gained, is_text=False)
    return _count_net_lines(*unshared_lines(old, new))


def net_lines_of_hunks(hunks: bytes) -> NetLines:
    """Count the distinctive lines that a text file's patch adds and removes.

    `hunks` is the patch without its header.
    """
    return _count_net_lines(_REMOVED.findall(hunks), _ADDED.findall(hunks))


def _count_net_lines(before: Iterable[bytes], after: Iterable[bytes]) -> NetLines:
    """Count the distinctive lines that `after` has more often, and less often."""
    old_lines = Counter(map(bytes.strip, before))
    new_lines = Counter(map(bytes.strip, after))
    added: Lines = Counter()
    removed: Lines = Counter()
    for line, count in surplus(old_lines, new_lines).items():
        if not is_distinctive(line):
            continue
        if count > 0:
            added[line] = count
        else:
            removed[line] = -count
    return NetLines(added, removed)


def _read_text(store: Store, entry: Entry | None) -> bytes | None:
    """Return a file's content: empty if there is no file, None if it is not text."""
    if not entry:
        return b""
    if not entry.is_file:
        return None
    content = store.read(entry.id)
    return None if is_binary(content) else content


def _count_as_one_line(entry: Entry | None) -> Lines:
    """Return a count whose one line is the file's id, or no lines for no file."""
    return Counter([entry.id.encode()] if entry else [])
