"""Did a commit make exactly the work's edits, where others had edited next to them?

Git calls it a conflict when both sides add to a changelog, or change adjacent lines.
Whoever lands the work keeps both. No merge shows that afterwards, but the landing
commit does: it inserts and removes the work's lines, at the work's places.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from landed.verify.git.line_counts import is_telling
from landed.verify.git.line_diff import Hunk, hunks, lines_of
from landed.verify.git.merge import Merger
from landed.verify.git.store import Change

_Lines = Sequence[bytes]
# Pairs of lines compared to see if two insertions were interleaved. Past it, one has
# to follow the other whole, or else the answer is no.
_INTERLEAVED = 1_000_000


class _Piece(NamedTuple):
    """Lines that belong in place of a stretch of the old version."""

    start: int
    end: int
    lines: _Lines
    is_the_works: bool


def makes_exactly(merger: Merger, edit: Change, change: Change) -> bool:
    """`edit` is what one commit of the target did to the file of `change`."""
    if not merger.facts.shares(edit, change):
        return False
    merged, clean = merger.apply(change, edit.old)
    if clean and merged == edit.new:
        return True
    if not (change.new and edit.new):
        return False
    keeps_its_mode = change.old and change.old.mode == change.new.mode
    if not keeps_its_mode and edit.new.mode != change.new.mode:
        return False
    old = merger.texts.text(change.old) if change.old else b""
    new, before, after = map(merger.texts.text, (change.new, edit.old, edit.new))
    if old is None or new is None or before is None or after is None:
        return False
    return is_applied(old, new, before, after)


def is_applied(old: bytes, new: bytes, before: bytes, after: bytes) -> bool:
    """`after` is `before` with the edits from old to new, and no other beside them."""
    work = hunks(old, new)
    pieces = _combine(work, hunks(old, before), lines_of(after))
    if pieces is None:
        return False
    old_lines, expected, spans, done = lines_of(old), [], [], 0
    for piece in pieces:
        expected += old_lines[done : piece.start]
        if piece.is_the_works:
            spans.append((len(expected), len(expected) + len(piece.lines)))
        expected += piece.lines
        done = piece.end
    expected += old_lines[done:]
    text = b"".join(expected)
    others = hunks(text, after)
    if text == before or _puts_back(others, work):
        return False
    return _are_apart(others, spans, expected)


def _puts_back(others: list[Hunk], work: list[Hunk]) -> bool:
    """Lines that the work removes have only moved."""
    removed = (line.strip() for hunk in work for line in hunk.removed)
    gained = Counter(line.strip() for hunk in others for line in hunk.added)
    lost = Counter(line.strip() for hunk in others for line in hunk.removed)
    return not (gained - lost).keys().isdisjoint(filter(is_telling, removed))


def _are_apart(others: list[Hunk], spans: list[tuple[int, int]], lines: _Lines) -> bool:
    """A line that is in the file only once lies between each hunk and each span.

    Past blank or repeated lines, a diff may show an edit some way from its place.
    """
    counts = Counter(lines)
    is_anchor = (counts[line] == 1 and bool(line.strip()) for line in lines)
    above = [0, *accumulate(map(int, is_anchor))]  # how many anchors, by line
    return all(
        above[other.old_end] < above[start] or above[end] < above[other.old_start]
        for other in others
        for start, end in spans
    )


def _combine(
    work: list[Hunk], theirs: list[Hunk], after: _Lines
) -> list[_Piece] | None:
    """Both sides' hunks from top to bottom, or None if they changed the same lines."""
    same = {_piece(hunk, True) for hunk in work}
    pieces = sorted(
        [*same, *(_piece(h, False) for h in theirs if _piece(h, True) not in same)]
    )
    combined: list[_Piece] = []
    for piece in pieces:
        last = combined[-1] if combined else None
        if last and piece.start < last.end:
            return None
        if last and _may_mingle(last, piece):
            ours, other = (last, piece) if last.is_the_works else (piece, last)
            if lines := _mingled(ours.lines, other.lines, after):
                combined[-1] = _Piece(last.start, piece.end, lines, True)
                continue
        combined.append(piece)
    return combined


def _piece(hunk: Hunk, is_the_works: bool) -> _Piece:
    return _Piece(hunk.old_start, hunk.old_end, hunk.added, is_the_works)


def _may_mingle(upper: _Piece, lower: _Piece) -> bool:
    """Both insert at one place, so that nothing says whose lines come first."""
    pair = (upper, lower)
    if upper.end != lower.start or upper.is_the_works == lower.is_the_works:
        return False
    both_grow = all(len(piece.lines) > piece.end - piece.start for piece in pair)
    return both_grow and any(piece.start == piece.end for piece in pair)


def _mingled(ours: _Lines, theirs: _Lines, after: _Lines) -> _Lines | None:
    """The stretch of `after` that is made of just these two, each in its own order."""
    for stretch in _stretches(after, {ours[0], theirs[0]}, len(ours) + len(theirs)):
        if _is_interleaving(stretch, ours, theirs):
            return stretch
    # Lines that both sides added may be there once, if the work's stay together.
    shared = len(set(ours) & set(theirs))
    for fewer in range(1, shared + 1):
        length = len(ours) + len(theirs) - fewer
        for stretch in _stretches(after, {ours[0], theirs[0]}, length):
            if len(stretch) > len(theirs) and _overlays(stretch, ours, theirs):
                return stretch
    return None


def _stretches(lines: _Lines, firsts: set[bytes], length: int) -> Iterator[_Lines]:
    for start in range(len(lines) - length + 1):
        if lines[start] in firsts:
            yield tuple(lines[start : start + length])


def _is_interleaving(stretch: _Lines, ours: _Lines, theirs: _Lines) -> bool:
    if len(ours) * len(theirs) > _INTERLEAVED:
        return stretch in ((*ours, *theirs), (*theirs, *ours))
    ways = {0}  # how many of the lines so far can have been ours
    for seen, line in enumerate(stretch):
        from_ours = {n + 1 for n in ways if ours[n : n + 1] == (line,)}
        from_theirs = {n for n in ways if theirs[seen - n : seen - n + 1] == (line,)}
        ways = from_ours | from_theirs
        if not ways:
            return False
    return True


def _overlays(stretch: _Lines, ours: _Lines, theirs: _Lines) -> bool:
    """The stretch has ours in one piece, and all of theirs above, within or below."""
    for above in range(len(stretch) - len(ours) + 1):
        below = stretch[above + len(ours) :]
        end = len(theirs) - len(below)
        if stretch == (*theirs[:above], *ours, *theirs[end:]):
            remaining = iter(ours)
            if all(line in remaining for line in theirs[above:end]):
                return True
    return False
