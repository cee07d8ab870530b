"""What a no lacks, as a commit on top of the target."""

import re
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_trees
from landed.verify.git.net_change import DISPUTED
from landed.verify.git.run import Oid
from landed.verify.git.scratch import MARKER_SIZE
from landed.verify.git.store import Entry, Store
from landed.verify.proof.finding import Finding

_MARKER = re.compile(rb"(?m)^([<=>])\1{%d}[^\r\n]*" % (MARKER_SIZE - 1))
_USUAL = {b"<": b"<<<<<<< target", b"=": b"=======", b">": b">>>>>>> work"}


class MissingChanges(NamedTuple):
    commit: Oid  # in the scratch repository; its parent is the target
    conflicts: tuple[str, ...]  # paths of that commit that a person has to settle


def missing_changes(line: FirstParentHistory, finding: Finding) -> MissingChanges:
    """The target with only what is missing added, under the target's names.

    A text file that conflicts has the usual markers, so that neither side is lost.
    Any other conflict has the work's version.
    """
    store, tree = line.store, line.store.commit(line.tip).tree
    olds: dict[str, Entry | None] = {}
    news: dict[str, Entry | None] = {}
    for (_, old, new), path, named_in in finding.wanted:
        floor = line.floor([named_in] if named_in else [])
        name = line.name_at(path, floor, 0)
        olds[name], news[name] = (None if old == DISPUTED else old), new
    base = store.trees.edited(tree, olds)
    merged = merge_trees(store, base, tree, store.trees.edited(base, news))

    entries = {path: new for path, _, new in store.changes(line.tip, merged.commit)}
    for path in merged.conflicts:
        if path in entries:
            entries[path] = _with_usual_markers(store, entries[path])
        elif path in news:
            entries[path] = news[path]
    commit = store.commit_on(line.tip, entries)
    return MissingChanges(commit, tuple(sorted(merged.conflicts)))


def _with_usual_markers(store: Store, entry: Entry | None) -> Entry | None:
    if not (entry and entry.is_file):
        return entry
    text = _MARKER.sub(lambda marker: _USUAL[marker[1]], store.read(entry.id))
    return entry._replace(id=store.write("blob", text))
