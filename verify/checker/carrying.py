"""Did the merges that brought a commit to the target bring its changes too?

A merge can make commits ancestors of the target without their content.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from landed.verify.checker.holding import makes_exactly
from landed.verify.checker.lines import keeps_clean_part
from landed.verify.git.graph import Crossing, Graph
from landed.verify.git.markers import MergedText
from landed.verify.git.merge import Merged, Merger, merge_commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Store


def left_out(
    line: Graph,
    merger: Merger,
    commit: Oid,
    changes: Sequence[Change],
    is_own: bool,
    starts: Sequence[Oid] = (),
) -> dict[Change, Oid]:
    """Return those of a commit's changes that a merge dropped, with that merge.

    `is_own` says that the commit is the work as it was written. Of any other, nobody
    merged the work itself, so that a conflict is no decision about it. `starts` are
    those of a range, parts of which earlier merges may have carried.
    """
    dropped = _left_out_on_the_way(line, merger, commit, changes, is_own)
    for stage in line.merged_stages(commit, starts) if changes else ():
        made = [c for c in changes if line.store.entry(stage, c.path) != c.old]
        dropped = _left_out_on_the_way(line, merger, stage, made, is_own) | dropped
    return dropped


def _left_out_on_the_way(
    line: Graph, merger: Merger, commit: Oid, changes: Sequence[Change], is_own: bool
) -> dict[Change, Oid]:
    dropped: dict[Change, Oid] = {}
    for crossing in line.crossings(commit) if changes else ():
        doubtful = [c for c in changes if not _is_plain(merger, crossing, c, is_own)]
        if not doubtful:
            continue
        automatic = merge_commits(line.store, crossing.other, crossing.carrier)
        merge = _Merge(merger, crossing, automatic, is_own)
        for change in doubtful:
            if any(merge.omits(name, change) for name in merge.names(change, commit)):
                dropped.setdefault(change, crossing.merge)
    return dropped


def _is_plain(merger: Merger, crossing: Crossing, change: Change, is_own: bool) -> bool:
    """The merge took the file as it came, or had no choice but to pick a side."""
    taken, carried, theirs = (merger.store.entry(c, change.path) for c in crossing)
    if carried and carried == taken:
        return True
    brought = _brought(merger.store, crossing, change.path)
    return is_own and merger.cannot_combine(brought, theirs)


def _brought(store: Store, crossing: Crossing, path: str) -> Change:
    """What the carrier has done to the file, as that merge sees it."""
    base = next(iter(store.merge_bases(crossing.other, crossing.carrier)), None)
    return Change(path, store.entry(base, path), store.entry(crossing.carrier, path))


class _Merge(NamedTuple):
    merger: Merger
    crossing: Crossing
    automatic: Merged  # what git makes of it unaided
    excuses_conflicts: bool

    def names(self, change: Change, commit: Oid) -> Iterator[str]:
        """A file that has lost its name may have got any that `commit` does not use."""
        store, result = self.merger.store, self.automatic.commit
        yield change.path
        if change.new and not store.entry(result, change.path):
            brought = (c.path for c in store.changes(self.crossing.other, result))
            paths = {*brought, *self.automatic.conflicts}
            yield from (path for path in paths if not store.entry(commit, path))

    def omits(self, path: str, change: Change) -> bool:
        merger, store = self.merger, self.merger.store
        taken, carried, theirs = (store.entry(c, path) for c in self.crossing)
        due = store.entry(self.automatic.commit, path)
        has_conflict = path in self.automatic.conflicts
        if has_conflict and not self.excuses_conflicts:
            brought = _brought(store, self.crossing, path)
            edit = Change(path, theirs, taken)
            return not (carried and makes_exactly(merger, edit, brought))

        before = theirs or (change.old if due else None)  # if the work renamed it
        if not has_conflict:
            if theirs == due:
                return False
            return merger.apply(Change(path, before, due), taken) != (taken, True)

        merged = MergedText.read(merger.texts.text(due) or b"")
        if not (due and merged.conflicts):
            return False  # not lines but whole files conflicted
        if before and before.mode != due.mode and (taken or before).mode != due.mode:
            return True
        old, new = (merger.texts.text(entry) or b"" for entry in (before, taken))
        return not keeps_clean_part(old, merged, new)
