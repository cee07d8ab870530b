"""Did the work's lines come and go where both sides edited at one place?

Git reports a conflict there, so its merge cannot tell. Suppose that a file has the
lines `a z`, the work makes that `a W z`, and the target has meanwhile made it `a T z`.
Each line gets a role: a and z are kept, W is added, and T is loose. A commit then
changes the target's file to:

    a W T z, or a T W z    accepted: each side's lines, in that side's order
    a T z W                refused: W is not between a and z
    a T W X z              refused: X, right beside the work, is neither side's
    a T W z X              accepted: X is away from the work

Past blank or repeated lines, a diff may show an edit some way from its place. So the
file is cut at the lines that it has only once (a and z), and the stretches between
them are compared.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from landed.verify.git.line_diff import Hunk, hunks, split_lines
from landed.verify.git.markers import MergedText


class _LineRole(Enum):
    """What is expected of a line once both sides' edits are made."""

    KEPT = auto()  # its place is certain
    ADDED = auto()  # by the work
    REMOVED = auto()  # by the work
    LOOSE = auto()  # the other side's, with no certain place among the work's lines


_KEPT, _ADDED = _LineRole.KEPT, _LineRole.ADDED
_REMOVED, _LOOSE = _LineRole.REMOVED, _LineRole.LOOSE

# The lines of a file or of a stretch of it, each with its role.
_Expected = list[tuple[bytes, _LineRole]]


class _Replacement(NamedTuple):
    """One side's lines in place of the old version's from `start` up to `end`."""

    start: int
    end: int
    added: tuple[bytes, ...]


# A commit of the target made the work's change.


def is_applied(old: bytes, new: bytes, before: bytes, after: bytes) -> bool:
    """Return whether `after` is `before` with the work's edits, from `old` to `new`.

    It may have other edits too, but none right beside those.
    """
    expected = _combine_edits(split_lines(old), hunks(old, new), hunks(old, before))
    if expected is None:
        return False
    counts_before, lines_after = Counter(split_lines(before)), split_lines(after)
    removed = set(_select(expected, _REMOVED)).difference(split_lines(new))
    if any(counts_before[line] == 1 for line in removed.intersection(lines_after)):
        return False  # it has only moved
    stretches = _edited_stretches(expected, lines_after)
    return all(_has_both_sides(stretch, found) for stretch, found in stretches)


def _combine_edits(
    old: list[bytes], ours: list[Hunk], theirs: list[Hunk]
) -> _Expected | None:
    """Return the old lines with both sides' hunks made, and each line's role.

    `ours` are the work's. Return None if the two sides change the same lines.
    """
    by_us = {_Replacement(h.old_start, h.old_end, h.added) for h in ours}
    by_them = {_Replacement(h.old_start, h.old_end, h.added) for h in theirs}
    expected: _Expected = []
    done = 0  # how many of the old lines have been passed
    for replacement in sorted(by_us | by_them):
        start, end, added = replacement
        if start < done:
            return None
        expected += _give_role(old[done:start], _KEPT)
        if replacement in by_us:
            expected += _give_role(old[start:end], _REMOVED)
            expected += _give_role(added, _ADDED)
        else:
            inserts = len(added) > end - start
            expected += _give_role(added, _LOOSE if inserts else _KEPT)
        done = end
    return expected + _give_role(old[done:], _KEPT)


def _has_both_sides(stretch: _Expected, found: Sequence[bytes]) -> bool:
    """Return whether `found` has each side's lines in their order, and no other.

    A line that both sides have may be there once. But if the work adds lines, `found`
    must not be just the other side's lines.
    """
    ours = _select(stretch, _KEPT, _ADDED)
    theirs = _select(stretch, _KEPT, _LOOSE)
    both = _select(stretch, _KEPT, _ADDED, _LOOSE)
    has_come = found != theirs or theirs == both
    is_in_order = _is_subsequence(ours, found) and _is_subsequence(theirs, found)
    return has_come and is_in_order and Counter(found) <= Counter(both)


# A merge kept what did not conflict.


def keeps_clean_part(before: bytes, merged: MergedText, after: bytes) -> bool:
    """Return whether `after` has all that merging into `before` changed cleanly.

    `merged` is git's own result, with its conflicts. Those may be settled in any way.
    """
    stretches = _edited_stretches(
        _expected_of_merge(before, merged), split_lines(after)
    )
    return all(_has_clean_lines(stretch, found) for stretch, found in stretches)


def _expected_of_merge(before: bytes, merged: MergedText) -> _Expected:
    """Return the lines of git's merge into `before`, each with its role.

    Both sides of a conflict are loose, and the lines that it removed are listed too.
    """
    lines = split_lines(merged.settled)
    roles = [_KEPT] * len(lines)
    above: dict[int, _Expected] = defaultdict(list)  # by the line that they come before
    for start, end, other_side in merged.conflicts:
        roles[start:end] = [_LOOSE] * (end - start)
        above[start] += _give_role(other_side, _LOOSE)
    for hunk in hunks(before, merged.settled):
        roles[hunk.new_start : hunk.new_end] = [_ADDED] * len(hunk.added)
        above[hunk.new_start] += _give_role(hunk.removed, _REMOVED)
    expected: _Expected = []
    for index, line in enumerate(lines):
        expected += [*above.get(index, ()), (line, roles[index])]
    return expected + above[len(roles)]


def _has_clean_lines(stretch: _Expected, found: Sequence[bytes]) -> bool:
    """Return whether `found` has the lines that merged cleanly, and no removed one.

    Only in a stretch with a conflict may a person have written something else too.
    """
    clean = _select(stretch, _KEPT, _ADDED)
    conflict = _select(stretch, _LOOSE)
    if not conflict:
        return found == clean
    surplus = Counter(found) - Counter(clean + conflict)
    is_gone = surplus.keys().isdisjoint(_select(stretch, _REMOVED))
    return is_gone and _is_subsequence(clean, found)


# Both compare a file stretch by stretch.


def _edited_stretches(
    expected: _Expected, after: list[bytes]
) -> Iterator[tuple[_Expected, list[bytes]]]:
    """Yield each stretch that the work edits, with the lines that `after` has there.

    Stretches lie between kept lines that are not blank, and that both have only once.
    """
    counts_expected = Counter(_select(expected, _KEPT, _ADDED, _LOOSE))
    counts_after = Counter(after)
    unique = {line: i for i, line in enumerate(after) if counts_after[line] == 1}
    # The index of each such line among the expected ones, and its index in `after`.
    cuts = [
        (index, unique[line])
        for index, (line, role) in enumerate(expected)
        if role is _KEPT and line in unique
        if counts_expected[line] == 1 and line.strip()
    ]
    start, start_in_after = 0, 0
    for end, end_in_after in [*cuts, (len(expected), len(after))]:
        stretch = expected[start:end]
        if stretch and _select(stretch, _ADDED, _REMOVED):
            yield stretch, after[start_in_after:end_in_after]
        start, start_in_after = end + 1, end_in_after + 1


def _give_role(lines: Iterable[bytes], role: _LineRole) -> _Expected:
    """Return the lines, each paired with this role."""
    return [(line, role) for line in lines]


def _select(expected: _Expected, *roles: _LineRole) -> list[bytes]:
    """List the lines that have one of these roles, in their order."""
    return [line for line, role in expected if role in roles]


def _is_subsequence(lines: Iterable[bytes], others: Iterable[bytes]) -> bool:
    """Return whether the lines are all among the others, in the same order."""
    remaining = iter(others)
    return all(line in remaining for line in lines)
