"""Three-way merges, by git's own engine, so that we agree with whatever did a landing.

A version of a file holds a change if merging the change into it alters nothing. Take a
change of a file's last line, and three versions of that file:

    old    new    version 1    version 2    version 3
    a      a      A            A            a
    b      b      b            b            b
    c      C      C            c            x

`Merger.apply` gives version 1 back as it is, so that holds the change. Into version 2
it merges cleanly but gives "A b C", and with version 3 it conflicts, so neither does.

Files are merged by wrapping their versions in throw-away commits. That costs a process,
so results are cached, many files can be merged at once, and `Merger.holds` first looks
at the lines. Versions 2 and 3 have no "b" followed by "C", so they take no merge.
"""

import math
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landed.verify.git.facts import LineFacts
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.git.texts import Texts
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import parallel

_BATCH = 24  # merges; fewer are not worth a thread and another process


class _MergeBlobs(NamedTuple):
    """The three versions of a file's content that go into a merge."""

    base: Oid
    ours: Oid
    theirs: Oid


class Merged(NamedTuple):
    """The result of a merge: a scratch commit, and the paths that conflicted."""

    commit: Oid
    conflicts: frozenset[str]


def merge_commits(store: Store, ours: Oid, theirs: Oid) -> Merged:
    """Merge two commits in the scratch repository, leaving markers in conflicts."""
    for base in store.merge_bases(ours, theirs):
        store.fetch_missing_versions(store.changes(base, ours))
        store.fetch_missing_versions(store.changes(base, theirs))
    return _run_merge_tree(store, ours, theirs)


def merge_trees(store: Store, base: Oid, ours: Oid, theirs: Oid) -> Merged:
    """Merge two trees with a third as their base, whatever history says about them."""
    root = store.write_commit(base)
    return merge_commits(
        store, store.write_commit(ours, root), store.write_commit(theirs, root)
    )


def _run_merge_tree(store: Store, ours: Oid, theirs: Oid) -> Merged:
    """Merge two commits with `git merge-tree`. Their files have to be here already."""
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
    """Merges a change into any version of its file, and caches the results."""

    def __init__(self, store: Store) -> None:
        """Start with no cached merges, texts or line counts."""
        self.store = store
        self.texts = Texts(store)
        self.facts = LineFacts(self.texts)
        # The blob that each merge gave, and whether it was clean.
        self._results: dict[_MergeBlobs, tuple[Oid, bool]] = {}
        self._keeps_neighbours: dict[_MergeBlobs, bool] = {}

    def apply(self, change: Change, entry: Entry | None) -> tuple[Entry | None, bool]:
        """Merge a change into a file. Return the result, and whether it was clean.

        None stands for no file. Text that conflicts has markers in it, and anything
        else that conflicts keeps its content.
        """
        _, old, new = change
        if entry in (old, new):
            return new, True
        if old == new:
            return entry, True
        if not (old and new and entry and _are_files(old, new, entry)):
            return entry, False
        mode = entry.mode if old.mode == new.mode else new.mode
        blobs = _blobs_to_merge(change, entry)
        if not blobs:
            return Entry(mode, entry.id if old.id == new.id else new.id), True
        self.merge_in_batches([(change, entry)])
        blob, is_clean = self._results[blobs]
        return Entry(mode, blob), is_clean

    def holds(self, change: Change, entry: Entry | None) -> bool:
        """Return whether merging the change into this file is clean, and a no-op."""
        if entry == change.new:
            return True
        if _blobs_to_merge(change, entry) and not self.may_hold(change, entry):
            return False
        return self.apply(change, entry) == (entry, True)

    def may_hold(self, change: Change, entry: Entry | None) -> bool:
        """Return whether the lines that the change made adjacent are so in this file.

        No merge is run. Adjacent edits conflict, so a clean merge keeps such lines
        together. It is False unless the file and the change's two versions are three
        different texts, even if the file is the change's own result: ids alone tell
        then.
        """
        blobs = _blobs_to_merge(change, entry)
        if not blobs:
            return False
        if blobs not in self._keeps_neighbours:
            self._keeps_neighbours[blobs] = self.facts.keeps_neighbours(change, entry)
        return self._keeps_neighbours[blobs]

    def needs_merge(self, change: Change, entry: Entry | None) -> bool:
        """Return whether it takes a new merge to tell if the file holds the change."""
        is_known = _blobs_to_merge(change, entry) in self._results
        return not is_known and self.may_hold(change, entry)

    def cannot_combine(self, change: Change, entry: Entry | None) -> bool:
        """Return whether both sides changed a file that git cannot merge line by line.

        That is so if `entry` and the change's two versions are regular files with three
        different contents, and one is not text.
        """
        if not _blobs_to_merge(change, entry):
            return False
        return not self.texts.can_merge(change.path, change.old, change.new, entry)

    def merge_in_batches(self, pairs: Iterable[tuple[Change, Entry | None]]) -> None:
        """Merge each change into its file now, in batches, and cache the results.

        That takes a few processes, where `apply` would start one for each.
        """
        wanted: set[_MergeBlobs] = set()
        for change, entry in pairs:
            blobs = _blobs_to_merge(change, entry)
            if not blobs or blobs in self._results:
                continue
            if self.cannot_combine(change, entry):
                self._results[blobs] = blobs.ours, False
            else:
                wanted.add(blobs)
        if wanted:
            self._merge_blobs(list(wanted))

    def _merge_blobs(self, wanted: list[_MergeBlobs]) -> None:
        """Run these merges in at most one process a core, and cache the results."""
        count = min(os.cpu_count() or 1, math.ceil(len(wanted) / _BATCH))
        batches = [wanted[number::count] for number in range(count)]
        sides = [self._write_sides(batch) for batch in batches]
        merges = parallel(lambda pair: _run_merge_tree(self.store, *pair), sides)
        for batch, merged in zip(batches, merges, strict=True):
            for number, blobs in enumerate(batch):
                name = f"{number:08d}"
                result = self.store.entry(merged.commit, name)
                assert result
                self._results[blobs] = result.id, name not in merged.conflicts

    def _write_sides(self, batch: list[_MergeBlobs]) -> tuple[Oid, Oid]:
        """Write and return two commits, ours and theirs, whose merge does the batch."""
        base = self._commit_blobs([blobs.base for blobs in batch])
        ours = self._commit_blobs([blobs.ours for blobs in batch], base)
        theirs = self._commit_blobs([blobs.theirs for blobs in batch], base)
        return ours, theirs

    def _commit_blobs(self, blobs: Sequence[Oid], *parents: Oid) -> Oid:
        """Write and return a scratch commit that has these blobs as numbered files."""
        rows = (
            b"100644 %08d\0%s" % (number, bytes.fromhex(blob))
            for number, blob in enumerate(blobs)
        )
        tree = self.store.write("tree", b"".join(rows))
        return self.store.write_commit(tree, *parents)


def _are_files(old: Entry, new: Entry, entry: Entry) -> bool:
    """Return whether all three are regular files, and none is a link or a gitlink."""
    return old.is_file and new.is_file and entry.is_file


def _blobs_to_merge(change: Change, entry: Entry | None) -> _MergeBlobs | None:
    """Return the three blobs of a merge, or None unless they are three unlike files."""
    _, old, new = change
    if not (old and new and entry and _are_files(old, new, entry)):
        return None
    if len({old.id, entry.id, new.id}) < 3:
        return None
    return _MergeBlobs(old.id, entry.id, new.id)
