"""Which files each first parent of a target changed, and where they were renamed to.

The commits are indexed on demand, in blocks. Take a target whose last commits are:

    position   commit   what it did
       -3      main~3   (the work forked here)
       -2      main~2   edited old/fees.py
       -1      main~1   renamed the folder old/ to new/
        0      main     edited README

From -2 to the tip, the earliest change to old/fees.py is at -2, and the latest at -1.
`entry(-2, "old/fees.py")` is the edited file, and `entry(TIP, "old/fees.py")` is None.
`locate("old/fees.py", -3, TIP)` follows the rename, and gives "new/fees.py". A file
that the work added as old/tax.py is not in the target, but belongs at new/tax.py.

The index counts in depths, because those can index a list. A depth is a position
without its sign, so the deeper commit is the earlier one.
"""

import os
from bisect import bisect_left, bisect_right, insort
from heapq import nsmallest

from landed.verify.git.graph import Graph
from landed.verify.git.merge import Merger
from landed.verify.git.position import Position
from landed.verify.git.renames import find_new_folder
from landed.verify.git.run import Oid
from landed.verify.git.store import Entry, Store
from landed.verify.support.budget import Budget
from landed.verify.support.errors import LandedError

# Commits that diff-tree is asked about at once. Their ids must fit a pipe's buffer (16
# KB on macOS), and a fresh landing should not pay for much history after it.
_BLOCK = 32
# diff-tree keeps every tree that it has read, so it is replaced now and then.
_BLOCKS_PER_PROCESS = 64
# Files that are followed to see where a renamed folder went. More cost time and change
# no majority.
_FILES_FOLLOWED = 25
# Commits whose diffs are kept, at about 1 KB each. For others, trees are read.
_MOST_CACHED_DIFFS = 10_000

# By each path that a commit changed, diff-tree's two modes, two ids and status letter.
_RawDiff = dict[bytes, bytes]


class FirstParentHistory(Graph):
    """A target's graph, with an index of the paths that its first parents changed."""

    def __init__(self, store: Store, tip: Oid) -> None:
        """Start the history of `tip`, with a new merger and an unlimited budget."""
        super().__init__(store, tip)
        self.merger = Merger(store)
        self.budget = Budget()

    def other_history(self, tip: Oid) -> "FirstParentHistory":
        """Return another commit's history, sharing this one's merger and budget."""
        history = FirstParentHistory(self.store, tip)
        history.merger, history.budget = self.merger, self.budget
        return history

    def _reset(self) -> None:
        """Forget all that has been read of the graph, and the index of paths too."""
        super()._reset()
        self._depths_by_path: dict[bytes, list[int]] = {}  # of its changes, sorted
        self._diffs: dict[int, _RawDiff] = {}  # by depth
        self._is_indexed = bytearray()  # a flag for each depth
        self._blocks_read = 0
        self._moved_folders: dict[tuple[str, Position, Position], str | None] = {}

    def find_change(
        self, name: str, first: Position, last: Position, latest: bool = False
    ) -> Position | None:
        """Return the earliest position from first to last that changed a path, or None.

        With `latest`, return the latest. A name such as "/fees.py" stands for every
        file that is so named, in whichever folder.
        """
        key, shallowest, deepest = os.fsencode(name), -last, -first
        is_indexed = self._is_indexed
        is_indexed.extend(bytes(self.depth - len(is_indexed)))
        # Take the best depth that the index has, unless a commit that is not indexed
        # yet could be better. In that case, index its block and look again.
        while shallowest <= deepest:
            depths = self._depths_by_path.get(key, [])
            if latest:
                index = bisect_left(depths, shallowest)
                best = depths[index] if index < len(depths) else deepest + 1
                unindexed = is_indexed.find(0, shallowest, min(best, deepest) + 1)
            else:
                index = bisect_right(depths, deepest)
                best = depths[index - 1] if index else shallowest - 1
                unindexed = is_indexed.rfind(0, max(best, shallowest), deepest + 1)
            if unindexed < 0:
                return -best if shallowest <= best <= deepest else None
            self._index_block(unindexed - unindexed % _BLOCK)
        return None

    def _index_block(self, start: int) -> None:
        """Add to the index of paths the block of commits that begins at this depth."""
        block = range(start, min(start + _BLOCK, len(self._is_indexed)))
        depths = [depth for depth in reversed(block) if not self._is_indexed[depth]]
        for depth, diff in zip(depths, self._read_diffs(depths), strict=True):
            names = (b"/" + path.rpartition(b"/")[2] for path in diff)
            for key in {*diff, *names}:
                insort(self._depths_by_path.setdefault(key, []), depth)
            self._is_indexed[depth] = 1
            if len(self._diffs) < _MOST_CACHED_DIFFS:
                self._diffs[depth] = diff

    def _read_diffs(self, depths: list[int]) -> list[_RawDiff]:
        """Ask diff-tree what each commit at these depths changed since its parent."""
        # Each commit with its first parent, or alone if it is a root.
        pairs = [[*filter(None, (self[-depth], self[-depth - 1]))] for depth in depths]
        self.store.fetch_missing_trees(commit for pair in pairs for commit in pair)
        self._blocks_read += 1
        flags = ("--stdin", "-r", "-z", "--root", "--raw", "--no-commit-id")
        restart = self._blocks_read % _BLOCKS_PER_PROCESS == 0
        child = self.store.pipe("diff-tree", *flags, restart=restart)
        assert child.stdin and child.stdout
        # diff-tree echoes a line that names no commit, and no path can hold "//".
        child.stdin.write("".join(f"{' '.join(pair)}\n//\n" for pair in pairs).encode())
        child.stdin.flush()
        diffs = []
        for commit, *_ in pairs:
            answer = b""
            while not answer.endswith(b"//\n"):
                part = child.stdout.readline()
                if not part:
                    cause = f"a tree of commit {commit} is missing"
                    raise LandedError(cause, self.store.git.remedy)
                answer += part
            fields = answer.split(b"\0")[:-1]
            diffs.append(dict(zip(fields[1::2], fields[::2], strict=True)))
        return diffs

    def entry(self, position: Position, path: str) -> Entry | None:
        """Return the file at a path in the commit at a position, or None for no file.

        If that commit changed the file, the index spares reading trees.
        """
        diff = self._diffs.get(-position)
        row = diff.get(os.fsencode(path)) if diff else None
        if not row:
            return self.store.entry(self[position], path)
        _, mode, _, oid, status = row.split()
        return None if status == b"D" else Entry(mode, oid.decode())

    def paths_changed(self, position: Position) -> set[str]:
        """Return the paths that the commit at this position changed."""
        if -position in self._diffs:
            return set(map(os.fsdecode, self._diffs[-position]))
        changes = self.store.changes(self[position - 1], self[position])
        return {change.path for change in changes}

    def locate(self, path: str, floor: Position, position: Position) -> str | None:
        """Return the path, at a later position, of the file that was `path` at floor.

        Renames of the file and of its folder are followed. None means it is not there.
        """
        if self.entry(position, path):
            return path
        name = self.expected_path(path, floor, position)
        return name if self.entry(position, name) else None

    def expected_path(self, path: str, floor: Position, position: Position) -> str:
        """Return where the file that was `path` at floor is later, or would belong.

        Renames of the file and of its folder are followed. The file need not exist.
        """
        name, named_since = self._follow_renames(path, floor, position)
        if named_since is None or self.entry(position, name):
            return name
        return self._follow_folder(name, named_since, position) or name

    def _follow_renames(
        self, path: str, floor: Position, position: Position
    ) -> tuple[str, Position | None]:
        """Return a file's last name up to a position, and since when it has had that.

        The second is `floor` if it was never renamed, and None if it was removed.
        """
        named_since = floor
        while not self.entry(position, path):
            gone = self.find_change(path, named_since + 1, position, latest=True)
            if gone is None:
                break
            before, after = self[gone - 1], self[gone]
            assert before and after
            successor = self.store.renames(before, after).get(path)
            if successor is None:
                return path, None
            path, named_since = successor, gone
        return path, named_since

    def _follow_folder(
        self, path: str, floor: Position, position: Position
    ) -> str | None:
        """Return a new file's path once its folder has been renamed since floor.

        None means that the folder was not renamed, or that its new name is unknown.
        """
        folder, tree = path, None
        while not tree and "/" in folder:
            folder = folder.rpartition("/")[0]
            tree = self.store.folder(self[floor], folder)
        if not tree or self.store.folder(self[position], folder):
            return None
        key = (folder, floor, position)
        if key not in self._moved_folders:
            prefix = self._find_moved_folder(folder, tree, floor, position)
            self._moved_folders[key] = prefix
        prefix = self._moved_folders[key]
        return None if prefix is None else prefix + path[len(folder) + 1 :]

    def _find_moved_folder(
        self, folder: str, tree: Oid, floor: Position, position: Position
    ) -> str | None:
        """Return the prefix, such as "new/", to which most of a folder's files moved.

        `tree` is the folder at floor, and only its `_FILES_FOLLOWED` shallowest files
        are followed. The prefix is "" for the root, and None if no file can be followed
        to the position.
        """
        names = (change.path for change in self.store.trees.diff(None, tree))
        renames = {}
        for name in nsmallest(_FILES_FOLLOWED, names, key=lambda name: name.count("/")):
            source = f"{folder}/{name}"
            path, named_since = self._follow_renames(source, floor, position)
            if named_since is not None:
                renames[source] = path
        return find_new_folder(folder, renames)
