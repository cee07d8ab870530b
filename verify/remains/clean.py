"""Did whoever settled a conflict also drop changes that had merged cleanly?"""

from collections.abc import Iterator

from landed.verify.git.markers import with_our_side
from landed.verify.git.merge import Merger, merge_trees
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Entry, Store
from landed.verify.remains.measure import Remains, measure


def clean_changes_dropped(
    merger: Merger, work: NetChange, remains: Remains, at: Oid, other_side: Oid
) -> Iterator[str]:
    """Yield the paths that have lost more in `at` than their conflicts account for.

    `remains` is the measure of the work there.
    """
    store = merger.store
    for path, old, new in work.changes:
        entry = store.entry(at, path)
        if old and new and entry and old.mode == entry.mode != new.mode:
            yield path
    if not remains.gone:
        return
    worst = _with_every_conflict_lost(store, work, other_side)
    excused = measure(merger, work, worst, other_side)
    for file, at_worst in zip(remains.files, excused.files, strict=True):
        if file.gone_lines - at_worst.gone_lines:
            yield file.path


def _with_every_conflict_lost(store: Store, work: NetChange, other_side: Oid) -> Oid:
    """Return a merge of the work in which the other side has won each conflict."""
    base = store.root(work.base) or store.write("tree", b"")
    trees = (store.commit(commit).tree for commit in (other_side, work.tip))
    merged = merge_trees(store, base, *trees)

    def settled(path: str) -> Entry | None:
        entry = store.entry(merged.commit, path)
        if entry and entry.is_file:
            text = store.read(entry.id)
            if (ours := with_our_side(text)) != text:
                return entry._replace(id=store.write("blob", ours))
        return store.entry(other_side, path)

    return store.commit_on(merged.commit, {p: settled(p) for p in merged.conflicts})
