"""A review took the work up and was merged. How much of the work did it keep?"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.markers import with_their_side
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.remains.measure import is_all_intact, measure


class Kept(NamedTuple):
    changes: Sequence[Change]  # the work's part of the review's, as the review left it
    mostly_gone: Sequence[str]  # the files that lost it, if most of the work is gone


def kept_by_pull_request(merger: Merger, work: NetChange, base: Oid, head: Oid) -> Kept:
    """`base` is where the review's own change begins."""
    store, parts = merger.store, {}
    for change in work.changes:
        path = change.path
        if change.new and not store.entry(head, path):
            path = store.renames(work.tip, head).get(path, path)
        before, after = store.entry(base, path), store.entry(head, path)
        if before == after:
            continue
        part = Change(path, _without(merger, change, before, after), after)
        if part.old != part.new and not merger.holds(part, before):
            parts[change] = part
    if is_all_intact(merger, work, head):
        return Kept(list(parts.values()), [])
    remains = measure(merger, work, head, base)
    mostly_gone = remains.mostly_gone_files if remains.is_mostly_gone else []
    return Kept(list(parts.values()), mostly_gone)


def _without(
    merger: Merger, change: Change, before: Entry | None, after: Entry | None
) -> Entry | None:
    """The review's file, less the work's change and any rewording of that."""
    if after in (change.old, change.new):
        return change.old
    merged, clean = merger.apply(change.inverse, after)
    if clean:
        return merged
    if not merged or merged == after:  # no text to merge, so the file is one change
        return before
    text = with_their_side(merger.store.read(merged.id))
    return merged._replace(id=merger.store.write("blob", text))
