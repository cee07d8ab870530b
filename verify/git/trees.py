"""Reading, comparing and editing tree objects. None stands for the empty tree."""

import os
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from landed.verify.git import wide_trees
from landed.verify.git.run import Oid
from landed.verify.git.scratch import Scratch
from landed.verify.git.wide_trees import Row, Rows

TREE = b"40000"
_CACHED_ROWS = 150_000  # about 40 MB; more only saves reading a tree again
_ALWAYS_CACHED = 8  # trees, however large, or each file would read its folder again

_WIDE = 4096  # bytes, or some 100 rows: from here on, a search is quicker than parsing
_SEARCHES = 30  # in one wide tree; that many have cost as much as parsing it
_WIDE_CACHED = 32  # trees


class Entry(NamedTuple):
    """What a tree has under one name: its mode, and the id of its object."""

    mode: bytes
    id: Oid

    @property
    def is_file(self) -> bool:
        """Return whether it is a regular file, and no link, gitlink or folder."""
        return self.mode.startswith(b"100")

    @property
    def is_gitlink(self) -> bool:
        """Return whether it is a submodule's commit."""
        return self.mode == b"160000"


class Change(NamedTuple):
    """One path, with its entry before and after. None means that nothing is there."""

    path: str
    old: Entry | None
    new: Entry | None

    @property
    def inverse(self) -> "Change":
        """Return the change that undoes this one."""
        return Change(self.path, self.new, self.old)


class Trees:
    """Reads, compares and writes the trees of a scratch repository, with a cache."""

    def __init__(self, scratch: Scratch) -> None:
        """Start with an empty cache of this scratch repository's trees."""
        self._scratch = scratch
        self._cache: OrderedDict[Oid, Rows] = OrderedDict()
        self._cached_rows = 0
        self._read = lru_cache(_WIDE_CACHED)(scratch.read)
        self._searches: Counter[Oid] = Counter()

    def rows(self, tree: Oid | None) -> Rows:
        """Return the mode and raw id of each name that is directly in a tree."""
        if tree is None:
            return {}
        if tree in self._cache:
            self._cache.move_to_end(tree)
            return self._cache[tree]
        rows = wide_trees.parse_rows(self._read(tree), _id_size(tree))
        self._cache[tree] = rows
        self._cached_rows += len(rows)
        while self._cached_rows > _CACHED_ROWS and len(self._cache) > _ALWAYS_CACHED:
            _, oldest = self._cache.popitem(last=False)
            self._cached_rows -= len(oldest)
        return rows

    def _is_wide(self, tree: Oid) -> bool:
        """Return whether a tree is so large that searching its bytes beats parsing it.

        One that is parsed already counts as wide only if it was searched before that.
        """
        if tree in self._cache:
            return tree in self._searches
        return len(self._read(tree)) >= _WIDE

    def _should_search(self, tree: Oid) -> bool:
        """Return whether to search a tree's bytes for a name, and count that search.

        A wide tree is parsed only once it has been asked about often.
        """
        if tree in self._cache or not self._is_wide(tree):
            return False
        self._searches[tree] += 1
        return self._searches[tree] <= _SEARCHES

    def _find_row(self, tree: Oid | None, name: bytes) -> Row | None:
        """Return the mode and raw id of a name directly in a tree, or None."""
        if tree and self._should_search(tree):
            return wide_trees.find_row(self._read(tree), _id_size(tree), name)
        return self.rows(tree).get(name)

    def _rows_to_compare(self, old: Oid | None, new: Oid | None) -> tuple[Rows, Rows]:
        """Return the rows of both trees. Of wide ones, most equal rows are left out."""
        if old and new and self._is_wide(old):
            bodies = self._read(old), self._read(new)
            return wide_trees.parse_differing_parts(*bodies, _id_size(old))
        return self.rows(old), self.rows(new)

    def find(self, tree: Oid | None, path: str) -> Entry | None:
        """Return the entry at a path, be it a file or a folder, or None if absent."""
        mode, oid = TREE, tree
        for name in os.fsencode(path).split(b"/"):
            row = self._find_row(oid, name) if mode == TREE else None
            if not row:
                return None
            mode, oid = row[0], row[1].hex()
        assert oid
        return Entry(mode, oid)

    def diff(
        self,
        old: Oid | None,
        new: Oid | None,
        is_wanted: Callable[[str], bool] = lambda folder: True,
    ) -> Iterator[Change]:
        """Yield the files, links and gitlinks that differ between two trees.

        A folder is looked into only if its path `is_wanted`.
        """
        if old == new:
            return
        waiting = [Change("", _folder_entry(old), _folder_entry(new))]
        while waiting:
            path, before, after = waiting.pop()
            old_tree, old_file = _tree_or_file(before)
            new_tree, new_file = _tree_or_file(after)
            if old_file != new_file:
                yield Change(path, old_file, new_file)
            if old_tree != new_tree and is_wanted(path):
                prefix = f"{path}/" if path else ""
                waiting += reversed(self.diff_one_level(old_tree, new_tree, prefix))

    def diff_one_level(
        self, old: Oid | None, new: Oid | None, prefix: str
    ) -> list[Change]:
        """List the files and folders that differ directly in two trees, by name.

        Folders are not looked into. Each path is `prefix` followed by the name.
        """
        before, after = self._rows_to_compare(old, new)
        names = sorted({name for name, _ in before.items() ^ after.items()})
        return [
            Change(
                prefix + os.fsdecode(name),
                _row_entry(before, name),
                _row_entry(after, name),
            )
            for name in names
        ]

    def write_edited(
        self, tree: Oid | None, entries: Mapping[str, Entry | None]
    ) -> Oid:
        """Write a copy of a tree with these paths set, and return its id.

        A path that is given None is removed, and so is a folder that is left empty.
        """
        edits: dict[str, dict[str, Entry | None]] = {"": {}}  # by folder, then name
        for path, entry in entries.items():
            folder, _, name = path.rpartition("/")
            edits.setdefault(folder, {})[name] = entry
            while folder:
                folder = folder.rpartition("/")[0]
                edits.setdefault(folder, {})
        for folder in sorted(filter(None, edits), key=len, reverse=True):
            old, _ = _tree_or_file(self.find(tree, folder))
            outer, _, name = folder.rpartition("/")
            if body := self._edited_body(old, edits[folder]):
                edits[outer][name] = Entry(TREE, self._scratch.write("tree", body))
            elif old:
                edits[outer].setdefault(name, None)
        return self._scratch.write("tree", self._edited_body(tree, edits[""]))

    def _edited_body(
        self, tree: Oid | None, edits: Mapping[str, Entry | None]
    ) -> bytes:
        """Return a tree object's bytes with these names set, or removed if None."""
        rows = dict(self.rows(tree))
        for name, entry in edits.items():
            if entry:
                rows[os.fsencode(name)] = (entry.mode, bytes.fromhex(entry.id))
            else:
                rows.pop(os.fsencode(name), None)

        def git_order(name: bytes) -> bytes:
            """Return the key by which git sorts a name: a folder's ends in a slash."""
            return name + b"/" if rows[name][0] == TREE else name

        return b"".join(
            b"%s %s\0%s" % (rows[name][0], name, rows[name][1])
            for name in sorted(rows, key=git_order)
        )


def _id_size(oid: Oid) -> int:
    """Return how many bytes an id like this one takes in a tree object."""
    return len(oid) // 2


def _folder_entry(tree: Oid | None) -> Entry | None:
    """Return the entry of a folder with this tree, or None for None."""
    return Entry(TREE, tree) if tree else None


def _row_entry(rows: Rows, name: bytes) -> Entry | None:
    """Return the entry of a name among a tree's rows, or None if it is absent."""
    row = rows.get(name)
    return Entry(row[0], row[1].hex()) if row else None


def _tree_or_file(entry: Entry | None) -> tuple[Oid | None, Entry | None]:
    """Return (the tree's id, None) for a folder, and (None, the entry) for the rest."""
    if entry and entry.mode == TREE:
        return entry.id, None
    return None, entry
