"""Code that the work removed, and that a later commit added to any file.

Say that the work deletes the function `legacy` from fees.py, and that an older branch
has moved it to compat.py. Both take it out of fees.py, so that branch merges without a
conflict. The function is back, and nothing in the history of fees.py shows that.

So every file that has changed since the landing is searched for a few of the removed
lines. That is only worth its time for work which mostly removes, as other work is
judged by the lines that it adds.
"""

import re
from collections.abc import Sequence

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import TIP, Position
from landed.verify.git.store import Change
from landed.verify.remains.lines import FileVersion, strip_layout
from landed.verify.remains.survivors import LinesByPath, Survivors
from landed.verify.support.sampling import evenly_spaced

_FEWEST_LINES = 5  # fewer are written again by chance
# So is a block of imports of any length, whose lines begin with fewer different words.
_FEWEST_FIRST_WORDS = 4
_WORD = re.compile(rb"[\w\x80-\xff]+")
_MOST_SOUGHT = 40  # lines, of all files together; each slows the search
_SHORTEST_SOUGHT, _LONGEST_SOUGHT = 12, 200  # bytes


def find_returned_code(
    history: FirstParentHistory, work: NetChange, landing: Position
) -> dict[str, dict[Position, LinesByPath]]:
    """Return the removed lines that the tip has again, by the path that they left.

    They are grouped by where they came back. There are none in a partial clone, for
    which the search would have to fetch every file.
    """
    store, merger = history.store, history.merger
    if landing == TIP or store.is_partial or not _mostly_removes(history, work):
        return {}
    survivors = Survivors(merger, work)
    runs = [
        (change, removal.lines)
        for change in work.changes
        for removal in survivors.list_removals(change)
        if len(removal.lines) >= _FEWEST_LINES
    ]
    sought = _choose_lines(history, runs)
    if not sought:
        return {}
    landed = history.commit(landing)
    changes = store.changes(landed, history.tip)
    changed = {change.path: change.new for change in changes if change.new}
    found = store.find_texts(store.trees.write_edited(None, changed), sought)
    if found:  # a line that the landing had anyway is a copy, or a licence's
        sought.difference_update(*store.find_texts(landed, sought).values())

    returned: dict[str, dict[Position, LinesByPath]] = {}
    for path, texts in found.items():
        new_here = set(strip_layout(texts & sought))
        if not new_here:
            continue
        present = FileVersion(merger.texts, history.entry(TIP, path), is_exact=False)
        for change, lines in runs:
            share = lines.intersection(present.lines)
            if (marks := share & new_here) and _is_beyond_chance(share, present):
                position = _find_arrival(history, path, marks, landing)
                homes = returned.setdefault(change.path, {}).setdefault(position, {})
                homes.setdefault(path, set()).update(share)
    return returned


def _mostly_removes(history: FirstParentHistory, work: NetChange) -> bool:
    """Return whether the work removes more than twice as many lines as it adds."""
    store = history.store
    old = (change.old.id for change in work.changes if change.old)
    new = (change.new.id for change in work.changes if change.new)
    if store.total_size(new) >= store.total_size(old):  # for which no file is read
        return False
    old_names = set(work.rename_sources.values())
    balance = 0
    for change in map(work.change_since_source, work.changes):
        if change not in old_names and change.old != change.new:
            lines = history.merger.facts.line_changes(change)
            balance += len(lines.lost) - 2 * len(lines.new_lines)
    return balance > 0


def _is_beyond_chance(lines: set[bytes], file: FileVersion) -> bool:
    """Return whether these lines of a file are too many and varied to be a new text."""
    first_words = {
        word[0]
        for text, as_written in zip(file.lines, file.as_written, strict=True)
        if text in lines and (word := _WORD.search(as_written))
    }
    return len(lines) >= _FEWEST_LINES and len(first_words) >= _FEWEST_FIRST_WORDS


def _choose_lines(
    history: FirstParentHistory, runs: Sequence[tuple[Change, set[bytes]]]
) -> set[bytes]:
    """Return some of the removed lines as they were written, without indentation."""
    by_change: dict[Change, set[bytes]] = {}
    for change, lines in runs:
        by_change.setdefault(change, set()).update(lines)
    written = []
    for change, lines in by_change.items():
        old = FileVersion(history.merger.texts, change.old, is_exact=False)
        for text, as_written in zip(old.lines, old.as_written, strict=True):
            is_usable = _SHORTEST_SOUGHT <= len(text) <= _LONGEST_SOUGHT
            if is_usable and text in lines and b"\0" not in text:
                written.append(as_written.strip())
    return set(evenly_spaced(written, _MOST_SOUGHT))


def _find_arrival(
    history: FirstParentHistory, path: str, lines: set[bytes], landing: Position
) -> Position:
    """Return the position since which a file has had any of these lines."""
    arrival = TIP + 1
    while True:
        edit = history.find_change(path, landing + 1, arrival - 1, latest=True)
        if edit is None:
            return min(arrival, TIP)
        arrival = edit
        if lines.isdisjoint(_read_lines(history, edit - 1, path)):
            return arrival


def _read_lines(
    history: FirstParentHistory, position: Position, path: str
) -> set[bytes]:
    """Return the lines of a file of the target, without their layout."""
    entry = history.entry(position, path)
    return set(FileVersion(history.merger.texts, entry, is_exact=False).lines)
