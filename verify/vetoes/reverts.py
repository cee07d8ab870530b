"""Work that landed: has all of it been undone since, and by which commit?"""

import re
from collections.abc import Iterable, Set
from itertools import islice

from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay
from landed.verify.replay.target import Target
from landed.verify.support.sampling import spread
from landed.verify.vetoes.inverses import inverses

# Less than this could turn up again by chance, and would hide a revert.
_TELLING_LINES = 3
_TELLING_LETTERS = 80
_CERTAIN_LINES = 20  # so many do not, whatever their words
# Files compared, and edits counted in each, to choose the one to follow first.
_COMPARED = 10
_BUSY = 100
_WORD = re.compile(rb"[\w\x80-\xff]+")


def undoing(
    branch: Branch, target: Target, landing: int, carrier: Oid | None = None
) -> Oid | None:
    """The commit that undid the last of the work, unless that has come back since.

    `carrier` is a commit with the work on a side of the landing. The side itself may
    have gone on to remove it.
    """
    replay = Replay(target, branch.net)
    if not replay.work.changes or (landing == 0 and not carrier):
        return None
    if _stands(replay) or _was_never_undone(replay, landing) or _holds_today(replay):
        return None
    for inverse in inverses(branch, replay, landing):
        is_absent = carrier and replay.missing(landing)
        on_the_side = _on_the_side(inverse, carrier) if carrier and is_absent else None
        first = landing if on_the_side else _first_undone(inverse, landing, carrier)
        undone = _last_undone(replay, inverse, first)
        if undone is not None and not _moved_elsewhere(replay, undone):
            is_early = on_the_side and undone == landing
            return on_the_side if is_early else target.line.commit(undone)
    return None


def _first_undone(inverse: Replay, landing: int, carrier: Oid | None) -> int | None:
    start = landing if carrier else landing + 1
    if inverse.next_holding(_quietest_first(inverse, start)[0], start) is None:
        return None
    return inverse.absorbed(start)


def _last_undone(replay: Replay, inverse: Replay, undone: int | None) -> int | None:
    """The work may have come back since, and gone again."""
    while undone is not None and (again := replay.absorbed(undone + 1)) is not None:
        undone = inverse.absorbed(again + 1)
    return undone


def _quietest_first(replay: Replay, start: int) -> list[Change]:
    """Some of the changes. A file that few commits touched is quick to follow."""

    def edits(change: Change) -> int:
        turns = replay.target.turns(change.path, start)
        return len(list(islice(turns, _BUSY)))

    return sorted(spread(replay.work.changes, _COMPARED), key=edits)


def _stands(replay: Replay) -> bool:
    """The work is in the target now. This needs no look at history.

    A part of it is not enough: other work may have brought the same import.
    """
    target, line = replay.target, replay.target.line
    facts, work = line.merger.facts, replay.work
    now = {
        c: line.store.entry(line.tip, target.translate(c.path)) for c in work.changes
    }
    kept = {change: entry for change, entry in now.items() if change.new}
    if kept and all(entry == change.new for change, entry in now.items()):
        return True
    lines: set[bytes] = set()
    found: set[bytes] = set()
    for change, entry in kept.items():
        new_lines = facts.marks(work.with_source(change)).new_lines
        lines |= new_lines
        found |= facts.among(new_lines, entry)
    texts = (line.merger.texts.text(entry) or b"" for entry in kept.values())
    is_telling = _letters(found) >= _TELLING_LETTERS
    return is_telling and _is_the_same_work(lines, found, texts)


def _was_never_undone(replay: Replay, landing: int) -> bool:
    """Some file has kept some of the work's new lines ever since the landing."""
    target, work = replay.target, replay.work
    inverse = Replay(target, work.undone_by(change.inverse for change in work.changes))
    doubts = []
    for change in _quietest_first(replay, landing):
        kept, losses = _lines_kept(replay, change, landing)
        if kept >= _CERTAIN_LINES or (kept and not losses):
            return True
        if kept:
            doubts.append((change, losses))
    if not doubts:
        return False
    # A revert may bring a common line of its own, and so seem to keep the work's.
    change, losses = min(doubts, key=lambda doubt: len(doubt[1]))
    return not any(inverse.holds(change.inverse, at) for at in losses)


def _lines_kept(replay: Replay, change: Change, landing: int) -> tuple[int, list[int]]:
    """How many of its new lines no later commit removed, and where the others went."""
    target, facts = replay.target, replay.target.line.merger.facts
    kept = {*facts.marks(replay.work.with_source(change)).new_lines}
    if not kept or facts.among(kept, target.entry(change.path, landing)) != kept:
        return 0, []
    losses = []
    for at, edit in target.edits(change.path, landing):
        if lost := facts.counted(edit).lost & kept:
            kept -= lost
            losses.append(at)
            if not kept:
                break
    return len(kept), losses


def _holds_today(replay: Replay) -> bool:
    target, line = replay.target, replay.target.line
    changes = replay.work.changes
    now = (line.store.entry(line.tip, target.translate(c.path)) for c in changes)
    return any(c.new for c in changes) and all(map(line.merger.holds, changes, now))


def _moved_elsewhere(replay: Replay, at: int) -> bool:
    """The commit that took the work's lines away put them into other files."""
    target, line = replay.target, replay.target.line

    def new_lines(changes: list[Change]) -> set[bytes]:
        marks = map(line.merger.facts.marks, changes)
        return {text for each in marks for text in each.new_lines}

    changes = list(map(replay.work.with_source, replay.work.changes))
    own = {target.where(c.path, on) for c in changes for on in (at - 1, at)}
    others = [c for c in line.store.diff(line[at - 1], line[at]) if c.path not in own]
    lines, elsewhere = new_lines(changes), new_lines(others)
    found = lines & elsewhere
    return len(found) >= _TELLING_LINES and _is_the_same_work(lines, found, elsewhere)


def _is_the_same_work(
    lines: Set[bytes], found: Set[bytes], texts: Iterable[bytes]
) -> bool:
    """Half of its lines were found, and the words of the others are in the texts.

    Other work has the same `try:` and `return None`, but not the same names.
    """
    if 2 * len(found) < len(lines):
        return False
    if len(found) >= _CERTAIN_LINES:
        return True
    words = {word for line in lines - found for word in _WORD.findall(line)}
    for text in texts if words else ():
        words.difference_update(_WORD.findall(text))
    return not words


def _letters(lines: Set[bytes]) -> int:
    return sum(len(line.strip()) for line in lines)


def _on_the_side(inverse: Replay, carrier: Oid) -> Oid | None:
    """Where the side lost all of the work, if that is how it came to the target."""
    line = inverse.target.line

    def lacks_the_work(commit: Oid) -> bool:
        changes = inverse.work.changes
        entries = (line.store.entry(commit, change.path) for change in changes)
        return all(map(line.merger.holds, changes, entries))

    *side, merge = line.route(carrier)
    merged = [commit for commit in side if commit in line.store.commit(merge).parents]
    if not merged or not all(map(lacks_the_work, merged)):
        return None
    return next(filter(lacks_the_work, side))
