r"""Did the merges that brought a commit to the target bring its changes too?

A merge can make commits ancestors of the target without their content. So each merge
between the commit and the target is made again, and compared with the real one.

      W            the work, which changes lines 5 and 20 of a file
     / \
    F-T-M          the target; T changes line 5 too, and M is the merge

Git's own merge of T and W has the work's line 20, and a conflict at line 5.

    M has T's line 5, and the work's line 20    carried: a person settled the conflict
    M has T's line 5, and the old line 20       left out: line 20 had merged cleanly

If W is only a copy of the work, such as a commit of a rebased stack, nobody merged the
work itself. A conflict is then no decision about it, and M has to have both lines.
"""

from collections.abc import Iterator, Sequence

from landed.verify.checker.holding import makes_exactly
from landed.verify.checker.lines import keeps_clean_part
from landed.verify.git.graph import Crossing, Graph
from landed.verify.git.markers import MergedText
from landed.verify.git.merge import Merger, merge_commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store


def changes_left_out(
    history: Graph,
    merger: Merger,
    commit: Oid,
    changes: Sequence[Change],
    is_original: bool,
    starts: Sequence[Oid] = (),
) -> dict[Change, Oid]:
    """Return those of a commit's changes that a merge dropped, each with that merge.

    `is_original` says that the commit is the work as it was written, and not a copy.
    `starts` are those of a range, parts of which earlier merges may have carried.
    """
    if not changes:
        return {}
    dropped = _dropped_after(history, merger, commit, changes, is_original)
    for stage in history.merged_stages(commit, starts):
        begun = [c for c in changes if history.store.entry(stage, c.path) != c.old]
        dropped = _dropped_after(history, merger, stage, begun, is_original) | dropped
    return dropped


def _dropped_after(
    history: Graph,
    merger: Merger,
    commit: Oid,
    changes: Sequence[Change],
    is_original: bool,
) -> dict[Change, Oid]:
    """Return the changes that merges between this one commit and the target dropped.

    Each comes with the first merge that did.
    """
    if not changes:
        return {}
    dropped: dict[Change, Oid] = {}
    for crossing in history.crossings(commit):
        doubtful = [
            change
            for change in changes
            if not _is_beyond_doubt(merger, crossing, change.path, is_original)
        ]
        if not doubtful:
            continue
        remerge = _Remerge(merger, crossing, is_original)
        for change in doubtful:
            paths = remerge.possible_paths(change, commit)
            if any(remerge.omits(path, change) for path in paths):
                dropped.setdefault(change, crossing.merge)
    return dropped


def _is_beyond_doubt(
    merger: Merger, crossing: Crossing, path: str, is_original: bool
) -> bool:
    """Return True if this merge cannot have wrongly dropped a change to the file.

    That is so if its result has the very version of the parent with the work. If
    `is_original`, it is also so where both sides changed a file that is not text, as
    the merge could then only pick a side.
    """
    store = merger.store
    carried = store.entry(crossing.carrier, path)
    if carried and carried == store.entry(crossing.merge, path):
        return True
    incoming = _incoming_change(store, crossing, path)
    theirs = store.entry(crossing.other, path)
    return is_original and merger.cannot_combine(incoming, theirs)


def _incoming_change(store: Store, crossing: Crossing, path: str) -> Change:
    """Return what the side with the work did to a file since that merge's base."""
    base = next(iter(store.merge_bases(crossing.other, crossing.carrier)), None)
    return Change(path, store.entry(base, path), store.entry(crossing.carrier, path))


class _Remerge:
    """A real merge, beside what git makes of the same parents unaided."""

    def __init__(self, merger: Merger, crossing: Crossing, is_original: bool) -> None:
        """Merge the parents again. Conflicts excuse a loss only if `is_original`."""
        self._merger = merger
        self._store = merger.store
        self._crossing = crossing
        self._is_original = is_original
        self._automatic = merge_commits(self._store, crossing.other, crossing.carrier)

    def possible_paths(self, change: Change, commit: Oid) -> Iterator[str]:
        """Yield each path at which the merge may have put a file that `commit` changed.

        A file that has lost its path may have got any that `commit` does not use.
        """
        store, automatic = self._store, self._automatic
        yield change.path
        if change.new and not store.entry(automatic.commit, change.path):
            brought = store.changes(self._crossing.other, automatic.commit)
            paths = {*(each.path for each in brought), *automatic.conflicts}
            yield from (path for path in paths if not store.entry(commit, path))

    def omits(self, path: str, change: Change) -> bool:
        """Return whether the real merge lacks what git's own merge brings to this path.

        Lines that conflict may be settled in any way if the commit is the original
        work. If it is a copy, all of its side's change to the file has to be there.
        """
        store, crossing = self._store, self._crossing
        taken = store.entry(crossing.merge, path)
        theirs = store.entry(crossing.other, path)
        due = store.entry(self._automatic.commit, path)
        has_conflict = path in self._automatic.conflicts
        if has_conflict and not self._is_original:
            # A conflict excuses nothing, so all that came in has to be there.
            incoming = _incoming_change(store, crossing, path)
            edit = Change(path, theirs, taken)
            return not (incoming.new and makes_exactly(self._merger, edit, incoming))

        before = theirs
        if due and not theirs:
            before = change.old  # if the work renamed it
        if has_conflict:
            return self._omits_clean_part(before, due, taken)
        if theirs == due:
            return False
        return self._merger.apply(Change(path, before, due), taken) != (taken, True)

    def _omits_clean_part(
        self, before: Entry | None, due: Entry | None, taken: Entry | None
    ) -> bool:
        """Return whether settling a file's conflicts lost what had merged cleanly.

        `before` is the other side's version, `due` is git's with its conflict markers,
        and `taken` is the real merge's.
        """
        texts = self._merger.texts
        merged = MergedText.read(texts.text(due) or b"")
        if not (due and merged.conflicts):
            return False  # not lines but whole files conflicted
        if before and before.mode != due.mode and (taken or before).mode != due.mode:
            return True
        old, new = texts.text(before) or b"", texts.text(taken) or b""
        return not keeps_clean_part(old, merged, new)
