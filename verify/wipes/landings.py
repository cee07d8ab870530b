"""A target's landings with their changed lines, read a batch at a time."""

import re
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import NamedTuple

from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Change, Entry, Store
from landed.verify.support.errors import LandedError
from landed.verify.wipes.changed_lines import LARGEST_FILE, ChangedLines

_BATCH = 100  # landings for each git process, which keeps every tree that it has read
_RAW_CHANGE = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0")
_LANDING = re.compile(r"(\w+) (\w*)[^\0]*\0\n?((?::[^\0]+\0[^\0]+\0)*)")
_INDEX = re.compile(rb"\nindex (\w+)\.\.(\w+)")

_BlobPair = tuple[Oid | None, Oid | None]  # a file's blob before a change, and after it


class _RawLanding(NamedTuple):
    """A landing with the files that it changed, as `git log --raw` lists them."""

    commit: Oid
    first_parent: Oid | None
    changes: list[Change]


class _LandingBatch(NamedTuple):
    """Consecutive landings, newest first, whose patches git is still writing."""

    landings: list[_RawLanding]
    unusable_blobs: set[Oid]  # too large, or missing
    patches: Future[dict[_BlobPair, bytes]]


class LandingReader:
    """Reads landings. A file that cannot be compared is left out, and noted here."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.too_large: set[str] = set()  # paths
        self.missing_object_error: LandedError | None = None

    def read(self, tip: Oid, count: int) -> Iterator[ChangedLines]:
        """Yield what each of the tip's last `count` landings changed, newest first.

        Git compares the next batch while the caller works on this one.
        """
        with ThreadPoolExecutor(2) as pool:
            current = None
            for upcoming in self._start_batches(pool, tip, count):
                if current:
                    yield from self._finish_batch(current)
                current = upcoming
            if current:
                yield from self._finish_batch(current)

    def _start_batches(
        self, pool: Executor, tip: Oid | None, count: int
    ) -> Iterator[_LandingBatch]:
        """Yield the landings in batches, and have the pool read each one's patches."""
        while tip and count > 0:
            landings = _list_landings(self._store, tip, min(count, _BATCH))
            unusable_blobs = self._find_unusable_blobs(landings)
            patches = pool.submit(_read_patches, self._store, tip, len(landings))
            yield _LandingBatch(landings, unusable_blobs, patches)
            tip = landings[-1].first_parent
            count -= len(landings)

    def _finish_batch(self, batch: _LandingBatch) -> Iterator[ChangedLines]:
        """Wait for the batch's patches, and yield what each of its landings changed.

        Raise on reaching the end of a shallow history.
        """
        # Git stops at a missing file, and then each file is read by itself.
        patches = {} if self.missing_object_error else batch.patches.result()
        for commit, first_parent, changes in batch.landings:
            if commit in self._store.shallow_boundary:
                raise self._store.too_shallow_error()
            usable = [c for c in changes if batch.unusable_blobs.isdisjoint(_blobs(c))]
            by_path = {}
            for change in usable:
                if (pair := _blob_pair(change)) and pair in patches:
                    by_path[change.path] = patches[pair]
            yield ChangedLines(self._store, first_parent, commit, usable, by_path)

    def _find_unusable_blobs(self, landings: list[_RawLanding]) -> set[Oid]:
        """Return the landings' blobs that are too large or missing, and note them."""
        store = self._store
        changes = (change for landing in landings for change in landing.changes)
        paths = {blob: change.path for change in changes for blob in _blobs(change)}
        store.fetch_missing(paths)
        form = "--batch-check=%(objectname) %(objectsize)"
        sizes = store.git("cat-file", form, "--buffer", stdin=encode_lines(paths))
        unusable = set()
        for row in sizes.splitlines():
            blob, size = row.split()
            if size == "missing":
                cause = f"object {blob}, a version of {paths[blob]}, is missing"
                self.missing_object_error = LandedError(cause, store.git.remedy)
                unusable.add(blob)
            elif int(size) > LARGEST_FILE:
                self.too_large.add(paths[blob])
                unusable.add(blob)
        return unusable


def _list_landings(store: Store, tip: Oid, count: int) -> list[_RawLanding]:
    """List the tip's last `count` landings with their changed files, newest first."""
    span = ("--first-parent", f"--max-count={count}")
    if store.is_partial:
        listed = store.git("rev-list", "--first-parent", f"-{count + 1}", tip)
        store.fetch_missing_trees(listed.split())
    raw = ("--raw", "-z", "--no-abbrev", "--no-renames", "--format=%H %P")
    rows = _LANDING.findall(store.git("log", *span, *raw, tip))
    if not rows:
        raise LandedError(f"the history of {tip} cannot be read", store.git.remedy)
    return [
        _RawLanding(commit, parent or None, _parse_changes(changes))
        for commit, parent, changes in rows
    ]


def _parse_changes(raw: str) -> list[Change]:
    """Return the changes that git lists for one commit with `--raw -z`."""
    changes = []
    for old_mode, new_mode, old_id, new_id, path in _RAW_CHANGE.findall(raw):
        old = Entry(old_mode.encode(), old_id) if int(old_mode) else None
        new = Entry(new_mode.encode(), new_id) if int(new_mode) else None
        changes.append(Change(path, old, new))
    return changes


def _read_patches(store: Store, tip: Oid, count: int) -> dict[_BlobPair, bytes]:
    """Return the hunks of each text change in the last `count` landings, by its blobs.

    One stream from git spares reading and comparing each file's versions here.
    """
    git = store.git.with_config(f"core.bigFileThreshold={LARGEST_FILE}")
    span = ("--first-parent", f"--max-count={count}")
    form = ("-U0", "--full-index", "--no-renames", "--format=")
    patches: dict[_BlobPair, bytes] = {}
    for patch in git.call("log", *span, *form, tip).stdout.split(b"\ndiff --git "):
        header, _, hunks = patch.partition(b"\n@@")
        if hunks and (ids := _INDEX.search(header)):
            patches[_parse_blob_id(ids[1]), _parse_blob_id(ids[2])] = hunks
    return patches


def _parse_blob_id(written: bytes) -> Oid | None:
    """Return an id from a patch's header, or None for the zeros of an absent file."""
    return written.decode() if written.strip(b"0") else None


def _blob_pair(change: Change) -> _BlobPair | None:
    """Return the file's ids before and after a change, by which its patch is found.

    That is None for a link or a submodule, whose patch has no real lines.
    """
    _, old, new = change
    if any(entry and not entry.is_file for entry in (old, new)):
        return None
    return (old.id if old else None), (new.id if new else None)


def _blobs(change: Change) -> list[Oid]:
    """List the blobs of the change's old and new versions. A submodule has none."""
    return [e.id for e in (change.old, change.new) if e and not e.is_gitlink]
