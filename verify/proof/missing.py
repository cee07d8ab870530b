"""Making a commit on top of the target that adds what a no lacks."""

import re
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_trees
from landed.verify.git.net_change import DISPUTED
from landed.verify.git.position import TIP
from landed.verify.git.run import Oid
from landed.verify.git.scratch import MARKER_SIZE
from landed.verify.git.store import Entry, Store
from landed.verify.proof.finding import Finding

_LONG_MARKER = re.compile(rb"(?m)^([<=>])\1{%d}[^\r\n]*" % (MARKER_SIZE - 1))
_USUAL_MARKERS = {b"<": b"<<<<<<< target", b"=": b"=======", b">": b">>>>>>> work"}


class MissingChanges(NamedTuple):
    """A commit that adds the missing changes to the target, and its conflicts."""

    commit: Oid  # in the scratch repository; its parent is the target
    conflicts: tuple[str, ...]  # paths of that commit that a person has to settle


def missing_changes(history: FirstParentHistory, finding: Finding) -> MissingChanges:
    """Write a commit on the target that adds only what is missing, under its paths.

    A text file that conflicts has the usual markers, so that neither side is lost.
    Any other conflict has the work's version.
    """
    store, tree = history.store, history.store.commit(history.tip).tree
    olds: dict[str, Entry | None] = {}
    news: dict[str, Entry | None] = {}
    for wanted in finding.wanted:
        floor = history.floor([wanted.path_as_of] if wanted.path_as_of else [])
        path = history.expected_path(wanted.path, floor, TIP)
        olds[path] = None if wanted.change.old == DISPUTED else wanted.change.old
        news[path] = wanted.change.new
    base = store.trees.write_edited(tree, olds)
    merged = merge_trees(store, base, tree, store.trees.write_edited(base, news))

    entries = {c.path: c.new for c in store.changes(history.tip, merged.commit)}
    for path in merged.conflicts:
        if path in entries:
            entries[path] = _shorten_markers(store, entries[path])
        elif path in news:
            entries[path] = news[path]
    commit = store.write_child_commit(history.tip, entries)
    return MissingChanges(commit, tuple(sorted(merged.conflicts)))


def _shorten_markers(store: Store, entry: Entry | None) -> Entry | None:
    """Return the file with git's usual conflict markers in place of our long ones."""
    if not (entry and entry.is_file):
        return entry
    text = _LONG_MARKER.sub(
        lambda found: _USUAL_MARKERS[found[1]], store.read(entry.id)
    )
    return entry._replace(id=store.write("blob", text))
