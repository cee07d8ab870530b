"""Work that landed: has all of it been undone since, and by which commit?"""

from collections.abc import Set
from itertools import islice

from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof.ledger import Event
from landed.verify.proof.merges import route
from landed.verify.proof.shortfall import spread
from landed.verify.replay.replay import Replay

# Less than this could turn up again by chance, and would hide a revert.
_TELLING_LINES = 3
_TELLING_LETTERS = 80
# Files compared, and edits counted in each, to choose the one to follow first.
_COMPARED = 10
_BUSY = 100


def undoing(replay: Replay, landing: int, carrier: Oid | None = None) -> Event | None:
    """The commit that undid the last of the work, unless that has come back since.

    `carrier` is a commit with the work on a side of the landing. The side itself may
    have gone on to remove it.
    """
    if not replay.work.changes or (landing == 0 and not carrier) or _stands(replay):
        return None
    inverse = Replay(replay.target, replay.work.inverse())
    start = landing if carrier else landing + 1
    if inverse.next_holding(_quietest(inverse, start), start) is None:
        return None
    undone = inverse.absorbed(start)
    while undone is not None and (again := replay.absorbed(undone + 1)) is not None:
        undone = inverse.absorbed(again + 1)
    if undone is None or _moved_elsewhere(replay, undone):
        return None
    if carrier and undone == landing:
        return _on_the_side(inverse, carrier) or replay.target.event(undone)
    return replay.target.event(undone)


def _quietest(replay: Replay, start: int) -> Change:
    """The change to a file that few commits touched, and that is quick to follow."""

    def edits(change: Change) -> int:
        turns = replay.target.turns(change.path, start)
        return len(list(islice(turns, _BUSY)))

    return min(spread(replay.work.changes, _COMPARED), key=edits)


def _stands(replay: Replay) -> bool:
    """Some of the work is in the target now. This needs no look at history."""
    target, line = replay.target, replay.target.line
    facts = line.merger.facts
    entries = (
        (change, line.store.entry(line.tip, target.translate(change.path)))
        for change in replay.work.changes
    )
    pairs = [(change, entry) for change, entry in entries if entry]
    if any(entry == change.new for change, entry in pairs):
        return True
    for change, entry in pairs:
        lines = facts.marks(change).new_lines
        found = facts.among(lines, entry)
        is_all_there = found == lines and _letters(lines) >= _TELLING_LETTERS
        if is_all_there or _most_of(lines, found):
            return True
    return any(line.merger.holds(change, entry) for change, entry in pairs)


def _moved_elsewhere(replay: Replay, at: int) -> bool:
    """The commit that took the work's lines away put most of them into other files."""
    target, line = replay.target, replay.target.line

    def new_lines(changes: list[Change]) -> set[bytes]:
        marks = map(line.merger.facts.marks, changes)
        return {text for each in marks for text in each.new_lines}

    changes = replay.work.changes
    own = {target.where(change.path, at - 1) for change in changes}
    others = [c for c in line.store.diff(line[at - 1], line[at]) if c.path not in own]
    return _most_of(new_lines(changes), new_lines(others))


def _letters(lines: Set[bytes]) -> int:
    return sum(len(line.strip()) for line in lines)


def _most_of(lines: Set[bytes], found: Set[bytes]) -> bool:
    return len(lines & found) >= max(_TELLING_LINES, len(lines) / 2)


def _on_the_side(inverse: Replay, carrier: Oid) -> Event | None:
    """The first commit on the carrier's way to the target that has none of the work."""
    line = inverse.target.line
    for commit in route(line, carrier):
        if all(
            line.merger.holds(change, line.store.entry(commit, change.path))
            for change in inverse.work.changes
        ):
            return Event(line.arrival(carrier), commit)
    return None
