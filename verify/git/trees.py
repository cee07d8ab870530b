"""Reading, comparing and editing tree objects. None stands for the empty tree."""

import os
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from landed.verify.git import wide_trees
from landed.verify.git.run import Oid
from landed.verify.git.scratch import Scratch
from landed.verify.git.wide_trees import Rows

TREE = b"40000"
_CACHED_ROWS = 150_000  # about 40 MB; more only saves reading a tree again
_ALWAYS_CACHED = 8  # trees, however large, or each file would read its folder again

_WIDE = 4096  # bytes, or some 100 rows: from here on, a search is quicker than parsing
_SEARCHES = 30  # in one wide tree; that many have cost as much as parsing it
_WIDE_CACHED = 32  # trees


class Entry(NamedTuple):
    mode: bytes
    id: Oid

    @property
    def is_file(self) -> bool:
        return self.mode.startswith(b"100")

    @property
    def is_gitlink(self) -> bool:
        return self.mode == b"160000"


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None

    @property
    def inverse(self) -> "Change":
        return Change(self.path, self.new, self.old)


class Trees:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._cache: OrderedDict[Oid, Rows] = OrderedDict()
        self._cached_rows = 0
        self._read = lru_cache(_WIDE_CACHED)(scratch.read)
        self._searches: Counter[Oid] = Counter()

    def rows(self, tree: Oid | None) -> Rows:
        if tree is None:
            return {}
        if tree in self._cache:
            self._cache.move_to_end(tree)
            return self._cache[tree]
        rows = self._cache[tree] = wide_trees.parsed(self._read(tree), len(tree) // 2)
        self._cached_rows += len(rows)
        while self._cached_rows > _CACHED_ROWS and len(self._cache) > _ALWAYS_CACHED:
            _, oldest = self._cache.popitem(last=False)
            self._cached_rows -= len(oldest)
        return rows

    def _is_wide(self, tree: Oid) -> bool:
        if tree in self._cache:
            return tree in self._searches
        return len(self._read(tree)) >= _WIDE

    def _is_searched(self, tree: Oid) -> bool:
        """A wide tree is parsed only once it has been asked about often."""
        if tree in self._cache or not self._is_wide(tree):
            return False
        self._searches[tree] += 1
        return self._searches[tree] <= _SEARCHES

    def _row(self, tree: Oid | None, name: bytes) -> tuple[bytes, bytes] | None:
        if tree and self._is_searched(tree):
            return wide_trees.row_named(self._read(tree), len(tree) // 2, name)
        return self.rows(tree).get(name)

    def _to_compare(self, old: Oid | None, new: Oid | None) -> tuple[Rows, Rows]:
        if old and new and self._is_wide(old):
            bodies = self._read(old), self._read(new)
            return wide_trees.differing_parts(*bodies, len(old) // 2)
        return self.rows(old), self.rows(new)

    def find(self, tree: Oid | None, path: str) -> Entry | None:
        """Whatever is at path, be it a folder."""
        mode, oid = TREE, tree
        for name in os.fsencode(path).split(b"/"):
            row = self._row(oid, name) if mode == TREE else None
            if not row:
                return None
            mode, oid = row[0], row[1].hex()
        assert oid
        return Entry(mode, oid)

    def diff(self, old: Oid | None, new: Oid | None) -> Iterator[Change]:
        """The files, links and gitlinks that differ, found as they are asked for."""
        waiting = [Change("", _folder(old), _folder(new))] if old != new else []
        while waiting:
            path, before, after = waiting.pop()
            old_tree, old_file = _split(before)
            new_tree, new_file = _split(after)
            if old_file != new_file:
                yield Change(path, old_file, new_file)
            if old_tree != new_tree:
                prefix = path and f"{path}/"
                waiting += reversed(self.differing(old_tree, new_tree, prefix))

    def differing(self, old: Oid | None, new: Oid | None, prefix: str) -> list[Change]:
        """The files and folders that differ, without looking into the folders."""
        before, after = self._to_compare(old, new)
        names = sorted({name for name, _ in before.items() ^ after.items()})
        return [
            Change(
                prefix + os.fsdecode(name), _entry(before, name), _entry(after, name)
            )
            for name in names
        ]

    def edited(self, tree: Oid | None, entries: Mapping[str, Entry | None]) -> Oid:
        """Write the tree with these paths set, and without those given None."""
        edits: dict[str, dict[str, Entry | None]] = {"": {}}  # by folder, then name
        for path, entry in entries.items():
            folder, _, name = path.rpartition("/")
            edits.setdefault(folder, {})[name] = entry
            while folder:
                folder = folder.rpartition("/")[0]
                edits.setdefault(folder, {})
        for folder in sorted(filter(None, edits), key=len, reverse=True):
            old, _ = _split(self.find(tree, folder))
            outer, _, name = folder.rpartition("/")
            if body := self._body(old, edits[folder]):
                edits[outer][name] = Entry(TREE, self._scratch.write("tree", body))
            elif old:
                edits[outer].setdefault(name, None)
        return self._scratch.write("tree", self._body(tree, edits[""]))

    def _body(self, tree: Oid | None, edits: Mapping[str, Entry | None]) -> bytes:
        rows = dict(self.rows(tree))
        for name, entry in edits.items():
            if entry:
                rows[os.fsencode(name)] = (entry.mode, bytes.fromhex(entry.id))
            else:
                rows.pop(os.fsencode(name), None)

        def git_order(name: bytes) -> bytes:
            return name + b"/" if rows[name][0] == TREE else name

        return b"".join(
            b"%s %s\0%s" % (rows[name][0], name, rows[name][1])
            for name in sorted(rows, key=git_order)
        )


def _folder(tree: Oid | None) -> Entry | None:
    return Entry(TREE, tree) if tree else None


def _entry(rows: Rows, name: bytes) -> Entry | None:
    row = rows.get(name)
    return Entry(row[0], row[1].hex()) if row else None


def _split(entry: Entry | None) -> tuple[Oid | None, Entry | None]:
    """The entry as a tree and as a file. It is at most one of the two."""
    if entry and entry.mode == TREE:
        return entry.id, None
    return None, entry
