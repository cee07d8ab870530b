"""Did whoever settled a conflict also drop changes that had merged cleanly?

The file is merged again, with the other side winning every conflict. Whatever is gone
from the real result and not from that one, no conflict accounts for.
"""

from collections.abc import Iterator

from landed.verify.git.markers import take_their_side
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.remains.file import FileRemains
from landed.verify.remains.measure import Remains, work_files


def find_dropped_lines(
    merger: Merger,
    before: FileRemains,
    ours: Entry | None,
    their_change: Change,
    gone_lines: frozenset[int],
) -> frozenset[int]:
    """Return those of the lines that a merge lost which had been in no conflict.

    The merge brought `their_change` into `ours`, the version of the file that has the
    work. `before` has followed the work as far as that version.
    """
    merged, is_clean = merger.apply(their_change, ours)
    if not is_clean:
        merged = settle_for_their_side(merger.store, merged, ours)
        if not merged:
            return frozenset()
    at_worst = before.copy()
    at_worst.follow(merged)
    return gone_lines - at_worst.counts.gone_lines


def settle_for_their_side(
    store: Store, conflicted: Entry | None, ours: Entry | None
) -> Entry | None:
    """Return the file that a merge into `ours` left, with their side of each conflict.

    That is None if not lines but whole files conflicted, as with a binary or a removal.
    """
    if not conflicted or conflicted == ours:
        return None
    text = take_their_side(store.read(conflicted.id))
    return conflicted._replace(id=store.write("blob", text))


def find_dropped_paths(
    merger: Merger, work: NetChange, remains: Remains, commit: Oid, other_side: Oid
) -> Iterator[str]:
    """Yield the paths that have lost more in `commit` than their conflicts account for.

    That is the work merged with `other_side` or put on it, and `remains` is the measure
    of the work there. A change of mode that is gone counts too.
    """
    store = merger.store
    for path, old, new in work.changes:
        entry = store.entry(commit, path)
        if old and new and entry and old.mode != new.mode and entry.mode == old.mode:
            yield path
    if not remains.gone:
        return

    damaged = []
    for file, counts in zip(work_files(work), remains.files, strict=True):
        if counts.gone:
            path = file.follow_rename(store, file.change.path, work.tip, commit)
            base, theirs = file.measured.old, file.find_entry(store, other_side, path)
            if theirs and not base:  # git merges two new files as edits of an empty one
                base = Entry(theirs.mode, store.write("blob", b""))
            damaged.append((file, Change(path, base, theirs)))
    merger.merge_in_batches((change, file.measured.new) for file, change in damaged)

    gone_lines = {counts.path: counts.gone_lines for counts in remains.files}
    for file, their_change in damaged:
        before = FileRemains(merger.texts, file.measured)
        before.add_other_side(their_change.new)
        ours, gone = file.measured.new, gone_lines[file.change.path]
        if find_dropped_lines(merger, before, ours, their_change, gone):
            yield file.change.path
