"""Estimates for a no: the target's closest match, and the commits that were not found.

No verdict depends on any of this, so it makes do with samples and counts of lines.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from landed.verify.git.position import Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay
from landed.verify.replay.target import TargetFiles
from landed.verify.support.budget import OutOfBudget
from landed.verify.support.sampling import evenly_spaced

# Commits at the end of a branch that are tried as one squash. Each try reads all of
# them, so the cost is its square. Past it, commits that did land may be named too.
_SQUASHED = 100
_FILES = 40  # that have a say in which commit is the closest
# For looking for the commits one by one. Past it, the rest count as not found.
_BUDGET = 5_000
_FAIR_PART = 10  # out of 100; one shared file in a large branch is coincidence


def closest_position(replay: Replay, start: Position) -> Position | None:
    """Return the first position from `start` on that has the most of the work.

    At most `_FILES` files are scored, by their lines. Return None if no position
    averages `_FAIR_PART` out of 100.
    """
    changes = evenly_spaced(replay.net.changes, _FILES)
    gains: Counter[Position] = Counter()  # by how much each moves the total score
    for change in changes:
        previous = 0
        for position, score in _scores(replay, change, start):
            if score != previous:
                gains[position] += score - previous
            previous = score
    best, best_total, total = None, 0, 0
    for position in sorted(gains):
        total += gains[position]
        if total > best_total:
            best, best_total = position, total
    return best if best_total >= _FAIR_PART * len(changes) else None


def _scores(
    replay: Replay, change: Change, start: Position
) -> Iterator[tuple[Position, int]]:
    """Yield each position that may change the file, and how much of the change it has.

    The score is out of 100, by the lines that have come or gone. It takes no merge.
    """
    target, path = replay.target, change.path
    if not change.new:
        for position in target.version_positions(path, start):
            yield position, 100 if replay.holds(change, position) else 0
        return
    changed = target.history.merger.facts.line_changes(
        replay.net.change_since_source(change)
    )
    # A change that adds nothing is measured by the lines that it removes.
    lines = changed.new_lines or changed.gained or changed.lost
    for position, edit, absent in target.count_absent_lines(lines, path, start):
        done = len(lines) - absent if changed.gained else absent
        if edit.new == change.new or 0 < done == len(lines):
            yield position, 100
        elif 2 * done >= len(lines) > 0:  # a landing with hand edits, or part of one
            yield position, 90 * done // len(lines)
        else:
            yield position, 0


def commits_not_found(
    branch: Branch,
    target: TargetFiles,
    commits: Sequence[Oid],
    start: Position,
    closest: Position | None,
) -> tuple[Oid, ...]:
    """Return the commits that landed neither alone nor squashed with all after them.

    Merges and empty commits are left out. If no position is `closest`, none of the
    others is looked for, and all are returned.
    """

    def is_found(parents: Sequence[Oid], tip: Oid) -> bool:
        """Return whether the target has the change from these parents to this tip."""
        if closest is None:
            return False
        return _is_found(
            Replay(target, branch.net_change(parents, tip)), start, closest
        )

    not_found: list[Oid] = []
    with target.history.budget.limit(_BUDGET):
        for index, commit in enumerate(commits):
            parents = branch.store.commit(commit).parents
            if len(parents) > 1 or branch.store.is_empty(commit):
                continue
            is_near_the_end = len(commits) - index <= _SQUASHED
            if not_found and is_near_the_end and is_found(parents, branch.tip):
                break
            if not is_found(parents, commit):
                not_found.append(commit)
    return tuple(not_found)


def _is_found(replay: Replay, start: Position, closest: Position) -> bool:
    """Return whether one position from `start` on holds all of a replay's changes.

    A change of many files is looked for only at `closest`. The answer is no if there
    are no changes, or once the budget is spent.
    """
    if replay.target.history.budget.is_spent:
        return False
    changes = iter(replay.net)  # listed only as far as needed, and once
    first_changes = list(islice(changes, _FILES + 1))
    if not first_changes:
        return False
    try:
        if len(first_changes) > _FILES:
            every_change = chain(first_changes, changes)
            return all(replay.holds(change, closest) for change in every_change)
        if any(replay.next_holding(each, start) is None for each in first_changes):
            return False
        return replay.first_holding_all(start) is not None
    except OutOfBudget:
        return False
