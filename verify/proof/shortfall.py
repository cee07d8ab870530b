"""Explaining a no: which commit came closest, and which own commits did not land.

No verdict depends on any of this, so it makes do with estimates.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay
from landed.verify.replay.target import TargetFiles
from landed.verify.support.budget import OutOfBudget
from landed.verify.support.sampling import spread

# Commits at the end of a branch that are tried as one squash. Each try reads all of
# them, so the cost is its square. Past it, commits that did land may be named too.
_SQUASHED = 100
_FILES = 40  # that have a say in which commit is the nearest
# For looking for the commits one by one. Past it, the rest are called unaccounted for.
BUDGET = 5_000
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
    had = 0
    for at, has in _scores(replay, change, start):
        if has != had:
            yield at, has - had
        had = has


def _scores(replay: Replay, change: Change, start: int) -> Iterator[tuple[int, int]]:
    """Out of 100 at each turn, by the lines that have come or gone, with no merge."""
    target, path = replay.target, change.path
    if not change.new:
        for at in target.turns(path, start):
            yield at, 100 * replay.holds(change, at)
        return
    facts = target.history.merger.facts
    marks = facts.line_changes(replay.work.with_source(change))
    wanted = marks.new_lines or marks.gained or marks.lost
    for at, edit, absent in target.absent(wanted, path, start):
        done = len(wanted) - absent if marks.gained else absent
        if edit.new == change.new or 0 < done == len(wanted):
            yield at, 100
        elif 2 * done >= len(wanted) > 0:  # a landing with hand edits, or part of one
            yield at, 90 * done // len(wanted)
        else:
            yield at, 0


def commits_not_found(
    branch: Branch,
    target: TargetFiles,
    commits: Sequence[Oid],
    start: int,
    near: int | None,
) -> tuple[Oid, ...]:
    """Those commits that landed neither alone nor squashed with all that follow them.

    If no position is `near`, none is looked for. A large one is looked for only there.
    """

    def has_landed(parents: Sequence[Oid], tip: Oid) -> bool:
        replay = Replay(target, branch.work(parents, tip))
        if near is None or not replay.work or target.history.budget.is_spent:
            return False
        with suppress(OutOfBudget):
            return is_absorbed(replay, near)
        return False

    def is_absorbed(replay: Replay, near: int) -> bool:
        if any(islice(replay.work, _FILES, None)):
            return all(replay.holds(change, near) for change in replay.work)
        return not replay.held_nowhere(start) and replay.absorbed(start) is not None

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
