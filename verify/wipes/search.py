"""The rule for wipes, applied to work that has landed and to work that is about to."""

from collections.abc import Collection, Iterable

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import IsExempt
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Store
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.wipes.changed_lines import ChangedLines
from landed.verify.wipes.rule import (
    WINDOW,
    Wipe,
    count_put_back,
    find_put_back_lines,
    find_wipe,
    is_repaired,
)

# Landings since a branch began that it is compared with. More would slow down the
# close of an old branch, which is unlikely to have wiped only the oldest.
_LONGEST_WINDOW = 300


def find_later_wipes(history: FirstParentHistory, finding: Finding) -> list[Wipe]:
    """List the unrepaired wipes of this work by the 30 landings after its own.

    The list is empty unless the finding's verdict is `landed`.
    """
    if finding.verdict is not Verdict.LANDED:
        return []
    if not finding.landing or finding.landing == history.tip:
        return []
    store, landing = history.store, history.arrival(finding.landing)
    last = min(landing + WINDOW, TIP)
    victim = _read_landed_work(store, finding)
    altered = [
        Change(path, change.new, entry)
        for path, change in victim.changes.items()
        if (entry := store.entry(history[last], path)) != change.new
    ]
    # Nearly always the work still stands, and no commit in between needs to be read.
    since = ChangedLines(store, finding.landing, history.tip, altered)
    lost_paths = [
        path
        for path in since.changes
        if 2 * find_put_back_lines(victim, since, path).size > victim.lines(path).size
    ]
    found = []
    for position in _find_edits(history, lost_paths, landing + 1, last):
        culprit = ChangedLines.read_commit(store, history.commit(position))
        wipe = find_wipe(victim, culprit)
        if wipe and not is_repaired(victim, wipe, history.tip):
            found.append(wipe)
    return found


def _read_landed_work(store: Store, finding: Finding) -> ChangedLines:
    """Return the work's changes, with the paths and edits that they had on landing.

    They are those of the landing commit if files moved, or a pull request carried it.
    """
    assert finding.commit and finding.landing
    if finding.proof is not Proof.REVIEW:
        changes = store.diff(finding.base, finding.commit)
        paths = (change.path for change in changes if change.new)
        if all(store.entry(finding.landing, path) for path in paths):
            return ChangedLines(store, finding.base, finding.commit, changes)
    return ChangedLines.read_commit(store, finding.landing)


def find_pending_wipes(
    history: FirstParentHistory,
    tip: Oid,
    began: Oid | None = None,
    is_exempt: IsExempt | None = None,
    made_here: Collection[Oid] = (),
) -> list[Wipe]:
    """List the wipes that this tip would make of recent landings, the worst first.

    Recent are the last 30 up to the tip's merge base. `began` is a commit that the
    branch was at when it began. Given that, the landings since then count instead, up
    to 300, and one wiped file is enough. Each `by` is a commit of the tip's.
    `made_here` are the branch's commits, past and present. To undo their lines is no
    wipe.
    """
    store, divergence = history.store, history.divergence(tip)
    if not (divergence.own and divergence.bases):
        return []
    base = max(divergence.bases, key=history.arrival)
    last = history.arrival(base)
    window = WINDOW
    if began:
        fork = history.floor(history.divergence(began).bases)
        window = min(last - fork, _LONGEST_WINDOW)
    if window <= 0:
        return []
    first = _read_back_to(history, last - window) + 1

    changes = store.changes(base, tip)
    counted = (change for change in changes if not (is_exempt and is_exempt(change)))
    branch = ChangedLines(store, base, tip, counted)
    found = []
    for position in _find_edits(history, branch.changes, first, last):
        victim = ChangedLines.read_commit(store, history.commit(position))
        wipe = find_wipe(victim, branch, concurrent=bool(began))
        if wipe and not _wipes_only_own_lines(victim, branch, wipe.paths, made_here):
            found.append(wipe._replace(by=_blame_commit(victim, branch, wipe.paths)))
    return sorted(found, key=lambda wipe: wipe.rank, reverse=True)


def _wipes_only_own_lines(
    victim: ChangedLines,
    branch: ChangedLines,
    paths: Iterable[str],
    made_here: Collection[Oid],
) -> bool:
    """Return whether the commits `made_here` wrote all that the branch wipes in paths.

    Those lines reached the target when an earlier part of this very branch landed.
    """
    store = branch.store
    ordinary = (each for each in made_here if len(store.commit(each).parents) == 1)
    own_commits = [ChangedLines.read_commit(store, commit) for commit in ordinary]
    for path in paths:
        wiped = find_put_back_lines(victim, branch, path)
        made = [commit.lines(path) for commit in own_commits if path in commit.changes]
        added = {line for lines in made for line in lines.added}
        removed = {line for lines in made for line in lines.removed}
        if not (wiped.added.keys() <= added and wiped.removed.keys() <= removed):
            return False
    return True


def _read_back_to(history: FirstParentHistory, position: Position) -> Position:
    """Read the history back to this position and return it, or the root's if later."""
    flags = ("--first-parent", f"--max-count={TIP - position + 1}")
    oldest = history.store.git("rev-list", *flags, history.tip).split()[-1]
    return history.arrival(oldest)


def _blame_commit(
    victim: ChangedLines, branch: ChangedLines, paths: Collection[str]
) -> Oid:
    """Return the branch's commit that put back the most of the victim's lines."""
    store = branch.store

    def count_damage(commit: Oid) -> int:
        """Count the lines that it put back, against the parent where that is most."""
        parents = store.commit(commit).parents
        edits = (ChangedLines.read_range(store, parent, commit) for parent in parents)
        return max((count_put_back(victim, edit, paths) for edit in edits), default=0)

    return max(branch.commits(), key=count_damage)


def _find_edits(
    history: FirstParentHistory, paths: Iterable[str], first: Position, last: Position
) -> list[Position]:
    """List the positions from first to last that changed any of the paths, in order."""
    positions = set()
    for path in paths:
        position = history.find_change(path, first, last)
        while position is not None:
            positions.add(position)
            position = history.find_change(path, position + 1, last)
    return sorted(positions)
