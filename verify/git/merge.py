"""Three-way merges, by git's own engine, so that we agree with whatever did a landing.

One file is merged by wrapping its three versions in throw-away commits. That costs a
process, so results are remembered, and a test of lines answers first if it is a no.
"""

import math
import os
from collections.abc import Iterable
from typing import NamedTuple

from landed.verify.git.facts import LineFacts
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.git.texts import Texts
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import parallel

_BATCH = 24  # merges; fewer are not worth a thread and another process

_Versions = tuple[Oid, Oid, Oid]  # base, ours, theirs


class Merged(NamedTuple):
    commit: Oid
    conflicts: frozenset[str]


def merge_commits(store: Store, ours: Oid, theirs: Oid) -> Merged:
    for base in store.merge_bases(ours, theirs):
        store.need_versions(store.changes(base, ours))
        store.need_versions(store.changes(base, theirs))
    return _merge(store, ours, theirs)


def merge_trees(store: Store, base: Oid, ours: Oid, theirs: Oid) -> Merged:
    """The same for three trees, whatever history says about them."""
    root = store.write_commit(base)
    sides = (store.write_commit(tree, root) for tree in (ours, theirs))
    return merge_commits(store, *sides)


def _merge(store: Store, ours: Oid, theirs: Oid) -> Merged:
    done = store.git.call(
        "merge-tree",
        "--write-tree",
        "-z",
        "--name-only",
        "--no-messages",
        "--allow-unrelated-histories",
        ours,
        theirs,
        ok=(0, 1),
    )
    tree, *conflicts = os.fsdecode(done.stdout).split("\0")
    if not tree or b"error:" in done.stderr:
        said = done.stderr.decode(errors="replace")
        raise LandedError(f"git merge-tree failed: {said}", store.git.remedy)
    return Merged(store.write_commit(tree, ours, theirs), frozenset(conflicts) - {""})


class Merger:
    """What applying a change does to some version of its file."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.texts = Texts(store)
        self.facts = LineFacts(self.texts)
        self._merged: dict[_Versions, tuple[Oid, bool]] = {}
        self._plausible: dict[_Versions, bool] = {}

    def apply(self, change: Change, entry: Entry | None) -> tuple[Entry | None, bool]:
        """The merged entry, and whether the merge was clean."""
        _, old, new = change
        if entry in (old, new):
            return new, True
        if old == new:
            return entry, True
        if not (old and new and entry and _are_files(old, new, entry)):
            return entry, False
        mode = entry.mode if old.mode == new.mode else new.mode
        versions = _versions(change, entry)
        if not versions:
            return Entry(mode, entry.id if old.id == new.id else new.id), True
        self.prepare([(change, entry)])
        blob, clean = self._merged[versions]
        return Entry(mode, blob), clean

    def holds(self, change: Change, entry: Entry | None) -> bool:
        """Merging the change into entry changes nothing."""
        if entry == change.new:
            return True
        if _versions(change, entry) and not self.may_hold(change, entry):
            return False
        return self.apply(change, entry) == (entry, True)

    def may_hold(self, change: Change, entry: Entry | None) -> bool:
        """A quick no, where it takes a merge of contents to tell.

        Adjacent edits conflict, so a clean merge keeps the lines that a change joined.
        """
        versions = _versions(change, entry)
        if not versions:
            return False
        if versions not in self._plausible:
            self._plausible[versions] = self.facts.keeps_neighbours(change, entry)
        return self._plausible[versions]

    def is_open(self, change: Change, entry: Entry | None) -> bool:
        """Only a merge that has not been run yet can tell if entry holds the change."""
        is_known = _versions(change, entry) in self._merged
        return not is_known and self.may_hold(change, entry)

    def cannot_combine(self, change: Change, entry: Entry | None) -> bool:
        """Three different versions of something that is not text."""
        differ = _versions(change, entry) is not None
        return differ and not self.texts.can_merge(*change, entry)

    def prepare(self, pairs: Iterable[tuple[Change, Entry | None]]) -> None:
        """Do in a few processes the merges that `apply` would start one each for."""
        wanted: set[_Versions] = set()
        for change, entry in pairs:
            versions = _versions(change, entry)
            if not versions or versions in self._merged:
                continue
            if self.cannot_combine(change, entry):
                self._merged[versions] = versions[1], False
            else:
                wanted.add(versions)
        count = min(os.cpu_count() or 1, math.ceil(len(wanted) / _BATCH))
        batches = [list(wanted)[n::count] for n in range(count)]
        sides = [self._wrap(batch) for batch in batches]
        results = parallel(lambda pair: _merge(self.store, *pair), sides)
        for batch, merged in zip(batches, results, strict=True):
            for number, versions in enumerate(batch):
                name = f"{number:08d}"
                result = self.store.entry(merged.commit, name)
                assert result
                self._merged[versions] = result.id, name not in merged.conflicts

    def _wrap(self, batch: list[_Versions]) -> tuple[Oid, Oid]:
        """Ours and theirs, as commits of numbered files."""

        def commit(side: int, *parents: Oid) -> Oid:
            rows = (
                b"100644 %08d\0%s" % (number, bytes.fromhex(versions[side]))
                for number, versions in enumerate(batch)
            )
            tree = self.store.write("tree", b"".join(rows))
            return self.store.write_commit(tree, *parents)

        base = commit(0)
        return commit(1, base), commit(2, base)


def _are_files(*entries: Entry) -> bool:
    return all(entry.is_file for entry in entries)


def _versions(change: Change, entry: Entry | None) -> _Versions | None:
    """The three blobs, if it takes a merge of contents to combine them."""
    _, old, new = change
    if old and new and entry and _are_files(old, new, entry):
        versions = (old.id, entry.id, new.id)
        return versions if len(set(versions)) == 3 else None
    return None
