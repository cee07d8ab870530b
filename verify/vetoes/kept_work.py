"""A pull request took the work up and was merged. How much of the work did it keep?"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.remains.clean import settle_for_their_side
from landed.verify.remains.measure import is_all_intact, measure


class KeptWork(NamedTuple):
    """What the head of a pull request still has of some work."""

    changes: Sequence[Change]  # the work's part of its change, as the head has that
    mostly_gone: Sequence[str]  # the files that lost it, if most of the work is gone


def find_kept_work(merger: Merger, work: NetChange, base: Oid, head: Oid) -> KeptWork:
    """Return what is left of the work in a pull request's change from base to head."""
    store = merger.store
    kept = []
    for change in work.changes:
        path = change.path
        if change.new and not store.entry(head, path):
            path = store.renames(work.tip, head).get(path, path)
        before, after = store.entry(base, path), store.entry(head, path)
        if before == after:
            continue
        part = Change(path, _revert_change(merger, change, before, after), after)
        if part.old != part.new and not merger.holds(part, before):
            kept.append(part)
    if is_all_intact(merger, work, head, base):
        return KeptWork(kept, mostly_gone=[])
    remains = measure(merger, work, head, base)
    return KeptWork(kept, remains.mostly_gone_files if remains.is_mostly_gone else [])


def _revert_change(
    merger: Merger, change: Change, before: Entry | None, after: Entry | None
) -> Entry | None:
    """Return the version `after`, less the work's change and any rewording of that.

    `before` and `after` are the file at the base and at the head of the pull request.
    """
    if after in (change.old, change.new):
        return change.old
    merged, is_clean = merger.apply(change.inverse, after)
    if is_clean:
        return merged
    # If there is no text to merge, the file is one change.
    return settle_for_their_side(merger.store, merged, after) or before
