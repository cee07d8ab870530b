"""The two ways in which every proof can hold while some of the work is not in the target."""

from collections.abc import Iterator, Sequence
from posixpath import basename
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
            # Git may have merged it under another name: the target had renamed the file, or its directory.
            names = {change.path, work.where(change, at - 1), work.where(change, at)}
            if dropped & names or (not change.old and basename(change.path) in map(basename, dropped)):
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
                entry = store.entry(merge, change.path)
                if change.path in conflicts or entry == change.new:
                    continue
                if not change.old:  # perhaps renamed by the work, and then it has a base to merge from
                    sources = (old for old, new in store.renames(other, automatic).items() if new == change.path)
                    change = change._replace(old=next((store.entry(other, old) for old in sources), None))
                if not line.merger.holds(change, entry):
                    yield change.path


def hidden(work: Work, earlier: Sequence[Work], start: int, landing: int | None, alone: bool) -> list[Debt]:
    """What later commits took back from an earlier tip that landed: the net change does not show it.

    `landing` is where the net change was absorbed, or None if there is none. Unless the tip came
    `alone`, later commits came with it, and what they put back is theirs.
    """
    merger = work.line.merger
    last = 0 if alone or landing is None else landing - 1
    net = {change.path: change for change in work.changes}

    def owed_since(tip: Work, rest: Work, undo: Change) -> int | None:
        own = net.get(undo.path)
        if landing is not None and merger.holds(undo, rest.entry(undo, landing)):
            return None
        if any(made.path == undo.path and merger.holds(made, undo.new) for made in tip.changes):
            return None  # nothing was taken back: the file differs by what the branch merged in from the target
        if landing is not None and alone and _came_along(rest, undo, own, landing):
            return landing
        if (seen := tip.absorbed(start, last)) is None:
            return None
        at = max(seen, landing) if own and landing is not None else seen
        return at if merger.pending(undo, rest.entry(undo, at)) and (not own or work.holds(own, at)) else None

    doubts = [(tip, rest, undo) for tip in earlier for rest, undos in [_rest(work, tip)] for undo in undos]
    if landing is not None:
        merger.prepare((undo, rest.entry(undo, landing)) for _, rest, undo in doubts)
    debts = [Debt(rest, undo, at) for tip, rest, undo in doubts if (at := owed_since(tip, rest, undo)) is not None]
    if landing is None:
        return debts
    # The full test of holding can take a merge of its own for each, so it comes last.
    return [*_strayed(work, earlier, landing), *(debt for debt in debts if not debt.work.holds(debt.change, landing))]


def _rest(work: Work, earlier: Work, made: Sequence[Change] | None = None) -> tuple[Work, list[Change]]:
    """What the branch went on to do to each file that an earlier tip had changed, following its own renames."""
    store, undos = work.line.store, []
    assert earlier.tip and work.tip
    for path, _, was in earlier.changes if made is None else made:
        final = store.entry(work.tip, path)
        if final != was:
            undos.append(Change(path, was, final))
        renamed = store.renames(earlier.tip, work.tip).get(path) if was and not final else None
        if renamed and (final := store.entry(work.tip, renamed)) != was:
            undos.append(Change(renamed, was, final))
    return Work(work.replay, earlier.tip, work.tip, lambda: undos + work.changes), undos


def _strayed(work: Work, earlier: Sequence[Work], landing: int) -> Iterator[Debt]:
    """A branch can reach its net change, stray from it and come back.

    Landed commit by commit, it then looks complete early. If the straying lands too, so must the way back.
    """
    if landing == 0:  # nothing has landed since
        return
    complete = next((n for n, tip in enumerate(earlier[:-1]) if _has_all_of(work, tip.tip)), len(earlier))
    for tip in earlier[complete + 1 :]:
        assert tip.tip
        step = work.replay.work(work.line.store.commit(tip.tip).parents[:1], tip.tip)
        for made in step.changes:
            rest, undos = _rest(work, tip, [made])
            arrived = step.next_holding(made, landing) if undos else None
            if arrived is not None and arrived > landing:
                yield from (Debt(rest, undo, arrived) for undo in undos)


def _has_all_of(work: Work, commit: Oid | None) -> bool:
    merger = work.line.merger
    pairs = [(change, work.line.store.entry(commit, change.path)) for change in work.changes]
    differing = [(change, entry) for change, entry in pairs if entry != change.new]
    if any(entry == change.old for change, entry in differing):
        return False  # known without reading a file
    return all(merger.holds(change, entry) for change, entry in differing)


def _came_along(rest: Work, undo: Change, own: Change | None, landing: int) -> bool:
    """The landing commit itself brought in what the branch took back, as when a squash skips a commit."""
    before, after = rest.entry(undo, landing - 1), rest.entry(undo, landing)
    if after and not (before or undo.new):  # a file, or a name, that only an earlier tip had
        return True
    if before == after or not rest.line.merger.pending(undo, after):
        return False
    return not (own and rest.merged_at(own, landing))
