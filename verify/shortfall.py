"""Explaining a no: which commit came closest, and which commits of the branch are not accounted for."""

from collections import Counter
from collections.abc import Sequence

from .git import Oid
from .replay import Work


def nearest(work: Work, start: int) -> int | None:
    """The first position that holds most of the work, if it holds a fair part of it."""
    gains: Counter[int] = Counter()
    for change in work.changes:
        had = 0
        for at in work.turns(change, start):
            entry = work.entry(change, at)
            if work.holds(change, at):
                has = 100
            else:  # some of its new lines are there: a landing with hand edits, or part of one
                absent = 1.0 if entry == change.old else work.line.merger.absent(change, entry)
                has = int(90 * (1 - absent)) if 0 < absent <= 0.5 else 0
            gains[at] += has - had
            had = has
    best, best_total, total = None, 0, 0
    for at in sorted(gains):
        total += gains[at]
        if total > best_total:
            best, best_total = at, total
    # A single shared file in a large branch is coincidence, not a landing.
    return best if best_total >= 10 * len(work.changes) else None


def unaccounted(work: Work, commits: Sequence[Oid], start: int, search: bool) -> tuple[Oid, ...]:
    """Those of the branch's commits that landed neither alone nor squashed with all that follow them."""
    store, replay = work.line.store, work.replay
    left: list[Oid] = []
    for commit in commits:
        parents = store.commit(commit).parents
        if len(parents) > 1 or store.is_empty(commit):
            continue
        if search and left and (rest := replay.work(parents, work.tip)) and rest.absorbed(start) is not None:
            break
        if not search or replay.work(parents, commit).absorbed(start) is None:
            left.append(commit)
    return tuple(left)
