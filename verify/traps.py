"""The two ways in which every proof can hold while some of the work is not in the target."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .git import Oid
from .mainline import Mainline
from .merge import merge_commits
from .replay import Excuse, Replay, Work
from .store import Change


class Debt(NamedTuple):
    """A change that the target lacked at a position, though a proof says it has it."""

    work: Work
    change: Change
    since: int

    def paid(self) -> int | None:
        return self.work.next_holding(self.change, self.since)


def floor_of(line: Mainline, bases: Sequence[Oid]) -> int:
    """The last position that shares these merge bases with the work, but none of the work itself."""
    return max(map(line.arrival, bases)) if bases else line.bottom()


def discarded(line: Mainline, merged: Sequence[Oid], tip: Oid, excuse: Excuse | None) -> list[Debt]:
    """What merges threw away while making these commits, and their own merged bases, ancestors of the target."""
    store, debts = line.store, []
    queue = list(merged)
    for commit in queue:
        if commit in line:
            continue
        at = line.arrival(commit)
        bases = bases_before(line, commit, at)
        queue += [base for base in bases if base not in queue]
        work = Replay(line, floor_of(line, bases), excuse).work(bases, commit)
        doubtful = [change for change in work.changes if not work.holds(change, at)]
        dropped = set(_dropped_on_the_way(line, commit, at)) if doubtful else set()
        for change in doubtful:
            if dropped & {change.path, work.where(change, at)}:
                # The branch may have gone on to edit or undo it; then that version is the one owed.
                latest = change._replace(new=store.entry(tip, change.path))
                if latest.new != latest.old and Debt(work, change, at).paid() is None:
                    debts.append(Debt(work, latest, at))
    return debts


def bases_before(line: Mainline, commit: Oid, arrival: int) -> tuple[Oid, ...]:
    before = line[arrival - 1]
    return line.store.merge_bases(commit, before) if before else ()


def _dropped_on_the_way(line: Mainline, commit: Oid, arrival: int) -> Iterator[str]:
    """Paths on which a merge between commit and the mainline left out what git would have merged cleanly."""
    store, end = line.store, line[arrival]
    assert end
    route = store.commits(end, [commit], "--ancestry-path")
    carriers = {commit, *route}
    for merge in route:
        parents = store.commit(merge).parents
        carrier = next(parent for parent in parents if parent in carriers)
        for other in (parent for parent in parents if parent not in carriers):
            automatic, conflicts = merge_commits(store, other, carrier)
            for change in store.diff(other, automatic):
                if change.path not in conflicts and line.merger.drops(
                    change, store.entry(merge, change.path)
                ):
                    yield change.path


def hidden(work: Work, earlier: Sequence[Work], start: int, landing: int | None) -> list[Debt]:
    """What later commits took back from an earlier tip that landed: the net change does not show it.

    `landing` is where the net change was absorbed, or None if there is none.
    """
    line, debts = work.line, []
    net = {change.path: change for change in work.changes}
    undoings = [(tip, list(_undoings(tip, work))) for tip in earlier]
    if landing is not None:
        line.merger.prepare((undo, work.entry(undo, landing)) for _, pairs in undoings for _, undo in pairs)
    for tip, pairs in undoings:
        rest = Work(work.replay, tip.tip, work.tip, [undo for _, undo in pairs] + work.changes)
        for made, undo in pairs:
            own = net.get(undo.path)
            settled = landing is not None and rest.holds(undo, landing)
            if settled and not _resurfaced(tip, made, undo):
                continue
            if landing is not None and not settled and _came_along(rest, undo, own, landing):
                debts.append(Debt(rest, undo, landing))
            elif (seen := tip.absorbed(start)) is not None:
                at = max(seen, landing) if own and landing is not None else seen
                if line.merger.pending(undo, rest.entry(undo, at)) and (not own or work.holds(own, at)):
                    debts.append(Debt(rest, undo, at))
    return debts


def _undoings(earlier: Work, work: Work) -> Iterator[tuple[Change, Change]]:
    """Each change of an earlier tip that the branch went on to alter, with the alteration."""
    for made in earlier.changes:
        final = work.line.store.entry(work.tip, made.path)
        if final != made.new:
            yield made, Change(made.path, made.new, final)


def _resurfaced(earlier: Work, made: Change, undo: Change) -> bool:
    """The target now has the earlier version, though the landing did not."""
    line = earlier.line
    entry = line.store.entry(line.tip, made.path)
    if entry == undo.new or (made.new and line.merger.absent(made, entry)):
        return False
    return line.merger.pending(undo, entry) and line.merger.holds(made, entry)


def _came_along(rest: Work, undo: Change, own: Change | None, landing: int) -> bool:
    """The landing commit itself brought in what the branch took back, as when a squash skips a commit."""
    before, after = rest.entry(undo, landing - 1), rest.entry(undo, landing)
    if before == after or not rest.line.merger.pending(undo, after):
        return False
    return not (own and rest.merged_at(own, landing))
