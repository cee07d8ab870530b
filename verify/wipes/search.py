"""The rule for wipes, applied to work that has landed and to work that is about to."""

from collections.abc import Collection, Iterator, Sequence

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.wipes.edit import ChangedLines
from landed.verify.wipes.rule import (
    WINDOW,
    Wipe,
    count_put_back,
    find_wipe,
    is_repaired,
    put_back,
)

# Landings since a branch began that it is compared with. More would slow down the
# close of an old branch, which is unlikely to have wiped only the oldest.
_LONGEST_WINDOW = 300


def wipes_of(line: FirstParentHistory, finding: Finding) -> list[Wipe]:
    """The landings that wiped this work soon after it landed, and still do."""
    if finding.verdict is not Verdict.LANDED or finding.landing in (None, line.tip):
        return []
    assert finding.landing
    store, landed_at = line.store, line.arrival(finding.landing)
    last = min(landed_at + WINDOW, 0)
    victim = _as_landed(line, finding)
    altered = [
        Change(path, change.new, entry)
        for path, change in victim.changes.items()
        if (entry := store.entry(line[last], path)) != change.new
    ]
    # Nearly always the work still stands, and no commit in between needs to be read.
    since = ChangedLines(store, finding.landing, line.tip, altered)
    lost = [
        path
        for path in since.changes
        if 2 * put_back(victim, since, path).size > victim.lines(path).size
    ]
    found = []
    for at in sorted(set(_touches(line, lost, landed_at + 1, last))):
        wipe = find_wipe(victim, _landing(line, at))
        if wipe and not is_repaired(victim, wipe, line.tip):
            found.append(wipe)
    return found


def _as_landed(line: FirstParentHistory, finding: Finding) -> ChangedLines:
    """The work, under the names and with the edits that it had on landing."""
    assert finding.commit and finding.landing
    store, landing = line.store, finding.landing
    if finding.proof is not Proof.REVIEW:
        changes = store.diff(finding.base, finding.commit)
        kept = (change for change in changes if change.new)
        if all(store.entry(landing, change.path) for change in kept):
            return ChangedLines(store, finding.base, finding.commit, changes)
    return ChangedLines.of_commit(store, landing)


def wipes_by(
    line: FirstParentHistory,
    tip: Oid,
    began: Oid | None = None,
    is_exempt: IsExempt | None = None,
    made_here: Collection[Oid] = (),
) -> list[Wipe]:
    """The recent landings of the target that this tip would wipe, the worst first.

    `began` is a commit that the branch was at when it began. Given that, only later
    landings count, and one wiped file is enough. Each `by` is a commit of the tip's.
    `made_here` are the branch's commits, past and present. Their lines are its own.
    """
    store, divergence = line.store, line.divergence(tip)
    if not (divergence.own and divergence.bases):
        return []
    base = max(divergence.bases, key=line.arrival)
    last = line.arrival(base)
    window = min(last - _floor_of(line, began), _LONGEST_WINDOW) if began else WINDOW
    first = last - window + 1
    if first > last:
        return []
    first = max(first, _oldest_within(line, 1 - first) + 1)
    changes = store.changes(base, tip)
    counted = (change for change in changes if not (is_exempt and is_exempt(change)))
    branch = ChangedLines(store, base, tip, counted)
    found = []
    for at in sorted(set(_touches(line, list(branch.changes), first, last))):
        victim = _landing(line, at)
        wipe = find_wipe(victim, branch, concurrent=bool(began))
        if wipe and not _takes_back_its_own(victim, branch, wipe, made_here):
            found.append(wipe._replace(by=_commit_to_blame(victim, branch, wipe)))
    return sorted(found, key=lambda wipe: wipe.rank, reverse=True)


def _takes_back_its_own(
    victim: ChangedLines, branch: ChangedLines, wipe: Wipe, made_here: Collection[Oid]
) -> bool:
    """The wiped lines came from this very branch, when an earlier part of it landed."""
    store = branch.store
    ordinary = (each for each in made_here if len(store.commit(each).parents) == 1)
    edits = [ChangedLines.of_commit(store, commit) for commit in ordinary]

    def is_own(path: str) -> bool:
        wiped = put_back(victim, branch, path)
        made = [edit.lines(path) for edit in edits if path in edit.changes]
        added = {line for lines in made for line in lines.added}
        removed = {line for lines in made for line in lines.removed}
        return wiped.added.keys() <= added and wiped.removed.keys() <= removed

    return all(map(is_own, wipe.paths))


def _oldest_within(line: FirstParentHistory, landings: int) -> int:
    """The position so far back, or the first commit's. The line is read that far."""
    flags = ("--first-parent", f"--max-count={landings + 1}")
    return line.arrival(line.store.git("rev-list", *flags, line.tip).split()[-1])


def _floor_of(line: FirstParentHistory, commit: Oid) -> int:
    return line.floor(line.divergence(commit).bases)


def _commit_to_blame(victim: ChangedLines, branch: ChangedLines, wipe: Wipe) -> Oid:
    """The commit that put back the most, compared with any of its parents."""
    store = branch.store

    def damage(commit: Oid) -> int:
        parents = store.commit(commit).parents
        edits = (ChangedLines.between(store, parent, commit) for parent in parents)
        return max((count_put_back(victim, e, wipe.paths) for e in edits), default=0)

    return max(branch.commits(), key=damage)


def _landing(line: FirstParentHistory, at: int) -> ChangedLines:
    commit = line[at]
    assert commit
    return ChangedLines.of_commit(line.store, commit)


def _touches(
    line: FirstParentHistory, paths: Sequence[str], first: int, last: int
) -> Iterator[int]:
    for path in paths:
        at = line.touch(path, first, last)
        while at is not None:
            yield at
            at = line.touch(path, at + 1, last)
