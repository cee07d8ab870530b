"""Explaining a no: which commit came closest, and which own commits did not land.

No verdict depends on any of this, so it makes do with estimates.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay, Target
from landed.verify.support.sampling import spread

# Commits at the end of a branch that are tried as one squash. Each try reads all of
# them, so the cost is its square. Past it, commits that did land may be named too.
_SQUASHED = 100
_FILES = 40  # that have a say in which commit is the nearest
_VERSIONS = 8  # of a file that are scored, besides those that find where a score rose
_FAIR_PART = 10  # out of 100; one shared file in a large branch is coincidence


def nearest(replay: Replay, start: int) -> int | None:
    """The first position that holds most of the work, if it holds a fair part."""
    changes = spread(replay.work.changes, _FILES)
    gains: Counter[int] = Counter()
    for change in changes:
        for at, gain in _gains(replay, change, start):
            gains[at] += gain
    best, best_total, total = None, 0, 0
    for at in sorted(gains):
        total += gains[at]
        if total > best_total:
            best, best_total = at, total
    return best if best_total >= _FAIR_PART * len(changes) else None


def _gains(replay: Replay, change: Change, start: int) -> Iterator[tuple[int, int]]:
    """Where the change's score moves, and by how much."""
    turns = list(replay.target.turns(change.path, start))
    had, low = 0, 0
    samples = spread(range(len(turns)), _VERSIONS)
    replay.read_ahead(change, (turns[index] for index in samples))
    for high in samples:
        while _score(replay, change, turns[high]) != had:

            def differs(at: int, had: int = had) -> bool:
                return _score(replay, change, at) != had

            low = bisect_left(turns, True, low, high, key=differs)
            has = _score(replay, change, turns[low])
            yield turns[low], has - had
            had = has
        low = high


def _score(replay: Replay, change: Change, at: int) -> int:
    """Out of 100. This spares a merge for every version of the file."""
    merger = replay.target.line.merger
    entry = replay.target.entry(change.path, at)
    if entry == change.old:
        return 0
    if merger.may_hold(change, entry) or replay.holds(change, at):
        return 100
    # A landing with hand edits, or part of one.
    return int(90 * merger.facts.share_of(merger.facts.marks(change), entry, least=0.5))


def unaccounted(
    branch: Branch, target: Target, commits: Sequence[Oid], start: int, near: int | None
) -> tuple[Oid, ...]:
    """Those commits that landed neither alone nor squashed with all that follow them.

    If no position is `near`, none is looked for. A large one is looked for only there.
    """

    def has_landed(parents: Sequence[Oid], tip: Oid) -> bool:
        replay = Replay(target, branch.work(parents, tip))
        if near is None or not replay.work:
            return False
        if any(islice(replay.work, _FILES, None)):
            return all(replay.holds(change, near) for change in replay.work)
        return replay.may_be_absorbed(start) and replay.absorbed(start) is not None

    left: list[Oid] = []
    for index, commit in enumerate(commits):
        parents = branch.store.commit(commit).parents
        if len(parents) > 1 or branch.store.is_empty(commit):
            continue
        is_near_the_end = len(commits) - index <= _SQUASHED
        if left and is_near_the_end and has_landed(parents, branch.tip):
            break
        if not has_landed(parents, commit):
            left.append(commit)
    return tuple(left)
