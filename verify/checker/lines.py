"""Did the work's lines come and go where both sides edited at one place?

Past blank or repeated lines, a diff may show an edit some way from its place. So the
file is cut at the lines that it has only once, and the stretches between are compared.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto

from landed.verify.git.line_diff import Hunk, hunks, lines_of
from landed.verify.git.markers import MergedText


class _Role(Enum):
    KEPT = auto()  # its place is certain
    ADDED = auto()  # by the work
    REMOVED = auto()  # by the work
    LOOSE = auto()  # the other side's, with no certain place among the work's lines


_Marked = list[tuple[bytes, _Role]]


def is_applied(old: bytes, new: bytes, before: bytes, after: bytes) -> bool:
    """`after` is `before` with the edits from old to new, and no other beside them."""
    marked = _combined(lines_of(old), hunks(old, new), hunks(old, before))
    if marked is None:
        return False
    had, has = Counter(lines_of(before)), lines_of(after)
    removed = set(_having(marked, _Role.REMOVED)).difference(lines_of(new))
    if any(had[line] == 1 for line in removed.intersection(has)):
        return False  # it has only moved
    return all(_has_both_sides(*pair) for pair in _stretches(marked, has))


def _has_both_sides(marked: _Marked, found: Sequence[bytes]) -> bool:
    """Each side's lines in their order, and no other. One of both may be there once."""
    ours = _having(marked, _Role.KEPT, _Role.ADDED)
    theirs = _having(marked, _Role.KEPT, _Role.LOOSE)
    both = _having(marked, _Role.KEPT, _Role.ADDED, _Role.LOOSE)
    has_come = found != theirs or theirs == both
    is_in_order = _is_within(ours, found) and _is_within(theirs, found)
    return has_come and is_in_order and Counter(found) <= Counter(both)


def keeps_clean_part(before: bytes, merged: MergedText, after: bytes) -> bool:
    """`after` has all that merging into `before` changed without a conflict."""
    settled = merged.settled
    roles = [_Role.KEPT] * len(lines_of(settled))
    above: dict[int, _Marked] = defaultdict(list)  # by the line that they come before
    for start, end, rival in merged.conflicts:
        roles[start:end] = [_Role.LOOSE] * (end - start)
        above[start] += _marked(rival, _Role.LOOSE)
    for hunk in hunks(before, settled):
        roles[hunk.new_start : hunk.new_end] = [_Role.ADDED] * len(hunk.added)
        above[hunk.new_start] += _marked(hunk.removed, _Role.REMOVED)
    marked: _Marked = []
    for index, line in enumerate(lines_of(settled)):
        marked += [*above.get(index, ()), (line, roles[index])]
    marked += above[len(roles)]
    return all(_has_ours(*pair) for pair in _stretches(marked, lines_of(after)))


def _has_ours(marked: _Marked, found: Sequence[bytes]) -> bool:
    """Only in a conflict may a person have written something else."""
    clean = _having(marked, _Role.KEPT, _Role.ADDED)
    conflict = _having(marked, _Role.LOOSE)
    if not conflict:
        return found == clean
    surplus = Counter(found) - Counter(clean + conflict)
    is_gone = surplus.keys().isdisjoint(_having(marked, _Role.REMOVED))
    return is_gone and _is_within(clean, found)


def _combined(old: list[bytes], ours: list[Hunk], theirs: list[Hunk]) -> _Marked | None:
    """The old version with both sides' hunks, or None if they change the same lines."""
    made = {(hunk.old_start, hunk.old_end, hunk.added): False for hunk in theirs}
    made |= {(hunk.old_start, hunk.old_end, hunk.added): True for hunk in ours}
    marked: _Marked = []
    done = 0
    for (start, end, added), is_ours in sorted(made.items()):
        if start < done:
            return None
        marked += _marked(old[done:start], _Role.KEPT)
        if is_ours:
            marked += _marked(old[start:end], _Role.REMOVED)
            marked += _marked(added, _Role.ADDED)
        else:
            inserts = len(added) > end - start
            marked += _marked(added, _Role.LOOSE if inserts else _Role.KEPT)
        done = end
    return marked + _marked(old[done:], _Role.KEPT)


def _stretches(
    marked: _Marked, after: list[bytes]
) -> Iterator[tuple[_Marked, list[bytes]]]:
    """Each stretch in which the work does something, and what `after` has there."""
    expected = Counter(_having(marked, _Role.KEPT, _Role.ADDED, _Role.LOOSE))
    counts = Counter(after)
    place = {line: index for index, line in enumerate(after) if counts[line] == 1}
    cuts = [
        (index, place[line])
        for index, (line, role) in enumerate(marked)
        if role is _Role.KEPT and line in place and expected[line] == 1 and line.strip()
    ]
    top, upper = -1, -1
    for bottom, lower in [*cuts, (len(marked), len(after))]:
        stretch = marked[top + 1 : bottom]
        if stretch and _having(stretch, _Role.ADDED, _Role.REMOVED):
            yield stretch, after[upper + 1 : lower]
        top, upper = bottom, lower


def _marked(lines: Iterable[bytes], role: _Role) -> _Marked:
    return [(line, role) for line in lines]


def _having(marked: _Marked, *roles: _Role) -> list[bytes]:
    return [line for line, role in marked if role in roles]


def _is_within(lines: Iterable[bytes], others: Iterable[bytes]) -> bool:
    """They are among the others, in this order."""
    remaining = iter(others)
    return all(line in remaining for line in lines)
