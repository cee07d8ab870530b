"""A target's landings with their changed lines, read a batch at a time."""

import re
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, pairwise

from landed.verify.git.run import Oid, as_input
from landed.verify.git.store import Change, Entry, Store
from landed.verify.support.errors import LandedError
from landed.verify.wipes.edit import LARGEST_FILE, ChangedLines

_BATCH = 100  # landings for each git process, which keeps every tree that it has read
_RAW_CHANGE = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0")
_LANDING = re.compile(r"(\w+) (\w*)[^\0]*\0\n?((?::[^\0]+\0[^\0]+\0)*)")
_INDEX = re.compile(rb"\nindex (\w+)\.\.(\w+)")

_Landing = tuple[Oid | None, Oid, list[Change]]  # first parent, commit, changes
_Ends = tuple[Oid | None, Oid | None]  # a file's blob before a change, and after it


class History:
    """A file that cannot be compared is left out of its landing, and noted here."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.too_large: set[str] = set()
        self.gap: LandedError | None = None

    def landings(self, tip: Oid, count: int) -> Iterator[ChangedLines]:
        """Newest first. Git compares the next batch while the caller works on this."""
        with ThreadPoolExecutor(2) as pool:
            batches = chain(self._batches(pool, tip, count), [iter(())])
            for batch, _next in pairwise(batches):
                yield from batch

    def _batches(
        self, pool: Executor, tip: Oid | None, count: int
    ) -> Iterator[Iterator[ChangedLines]]:
        while tip and count > 0:
            batch = _read_batch(self._store, tip, min(count, _BATCH))
            unfit = self._unfit_blobs(batch)
            patches = pool.submit(_read_patches, self._store, tip, len(batch))
            yield self._edits(batch, unfit, patches)
            tip, _, _ = batch[-1]
            count -= len(batch)

    def _edits(
        self,
        batch: list[_Landing],
        unfit: set[Oid],
        reading: Future[dict[_Ends, bytes]],
    ) -> Iterator[ChangedLines]:
        # Git stops at a missing file, and then each file is read by itself.
        patches = {} if self.gap else reading.result()
        for base, commit, changes in batch:
            if commit in self._store.shallow_boundary:
                raise self._store.too_shallow()
            fit = [change for change in changes if unfit.isdisjoint(_blobs(change))]
            hunks = {c.path: patches[_ends(c)] for c in fit if _ends(c) in patches}
            yield ChangedLines(self._store, base, commit, fit, hunks)

    def _unfit_blobs(self, batch: list[_Landing]) -> set[Oid]:
        """Those that are too large, or missing."""
        store = self._store
        changes = (change for _, _, changes in batch for change in changes)
        paths = {blob: change.path for change in changes for blob in _blobs(change)}
        store.need(paths)
        asked = as_input(paths)
        form = "--batch-check=%(objectname) %(objectsize)"
        unfit = set()
        for row in store.git("cat-file", form, "--buffer", stdin=asked).splitlines():
            blob, size = row.split()
            if size == "missing":
                cause = f"object {blob}, a version of {paths[blob]}, is missing"
                self.gap = LandedError(cause, store.git.remedy)
                unfit.add(blob)
            elif int(size) > LARGEST_FILE:
                self.too_large.add(paths[blob])
                unfit.add(blob)
        return unfit


def _read_batch(store: Store, tip: Oid, count: int) -> list[_Landing]:
    span = ("--first-parent", f"--max-count={count}")
    if store.is_partial:
        listed = store.git("rev-list", "--first-parent", f"-{count + 1}", tip)
        store.need_trees(listed.split())
    raw = ("--raw", "-z", "--no-abbrev", "--no-renames", "--format=%H %P")
    rows = _LANDING.findall(store.git("log", *span, *raw, tip))
    if not rows:
        raise LandedError(f"the history of {tip} cannot be read", store.git.remedy)
    return [
        (parent or None, commit, list(map(_change, _RAW_CHANGE.findall(changes))))
        for commit, parent, changes in rows
    ]


def _read_patches(store: Store, tip: Oid, count: int) -> dict[_Ends, bytes]:
    """The hunks of each text file's change. One stream spares a request for each."""
    git = store.git.with_config(f"core.bigFileThreshold={LARGEST_FILE}")
    span = ("--first-parent", f"--max-count={count}")
    form = ("-U0", "--full-index", "--no-renames", "--format=")
    patches: dict[_Ends, bytes] = {}
    for patch in git.call("log", *span, *form, tip).stdout.split(b"\ndiff --git "):
        header, _, hunks = patch.partition(b"\n@@")
        if hunks and (ids := _INDEX.search(header)):
            old, new = (
                oid.decode() if oid.strip(b"0") else None for oid in ids.groups()
            )
            patches[old, new] = hunks
    return patches


def _ends(change: Change) -> _Ends:
    """Neither, for a link or a submodule, whose patch has no real lines."""
    _, old, new = change
    if any(entry and not entry.is_file for entry in (old, new)):
        return None, None
    return (old.id if old else None), (new.id if new else None)


def _change(fields: tuple[str, ...]) -> Change:
    old_mode, new_mode, old_id, new_id, path = fields
    old = Entry(old_mode.encode(), old_id) if int(old_mode) else None
    new = Entry(new_mode.encode(), new_id) if int(new_mode) else None
    return Change(path, old, new)


def _blobs(change: Change) -> list[Oid]:
    return [e.id for e in (change.old, change.new) if e and not e.is_gitlink]
