"""What each commit of a target's first-parent line changed, indexed on demand."""

import os
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from heapq import nsmallest
from posixpath import basename

from landed.verify.git.graph import Graph
from landed.verify.git.merge import Merger
from landed.verify.git.run import Oid
from landed.verify.git.store import Entry, Store
from landed.verify.support.budget import Budget
from landed.verify.support.errors import LandedError

# Commits per request to diff-tree. The request must fit a pipe's buffer (16 KB on
# macOS), and a fresh landing should not pay for much history after it.
_BLOCK = 32
# diff-tree keeps every tree that it has read, so it is replaced now and then.
_BLOCKS_PER_PROCESS = 64
# Files asked where a renamed folder went. More cost time and change no majority.
_VOTERS = 25
# Commits whose new ids are kept, at about 1 KB each. For others, trees are read.
_REMEMBERED = 10_000


class FirstParentHistory(Graph):
    def __init__(self, store: Store, tip: Oid) -> None:
        super().__init__(store, tip)
        self.merger = Merger(store)
        self.budget = Budget()

    def of(self, tip: Oid) -> "FirstParentHistory":
        """Another commit's line, which shares this one's merges and its budget."""
        line = FirstParentHistory(self.store, tip)
        line.merger, line.budget = self.merger, self.budget
        return line

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._touched: dict[bytes, list[int]] = {}  # the depths that changed a path
        self._made: dict[int, dict[bytes, bytes]] = {}  # by depth, diff-tree's rows
        self._indexed = bytearray()  # a flag for each depth
        self._blocks = 0
        self._moved: dict[tuple[str, int, int], str | None] = {}

    def touch(
        self, name: str, first: int, last: int, latest: bool = False
    ) -> int | None:
        """The earliest position from first to last that changed a path.

        "/name" stands for every file that is so named, in whichever folder.
        """
        key, low, high = os.fsencode(name), -last, -first
        self._indexed.extend(bytes(self.depth - len(self._indexed)))
        while low <= high:
            depths = self._touched.get(key, [])
            if latest:
                index = bisect_left(depths, low)
                hit = depths[index] if index < len(depths) else high + 1
                unread = self._indexed.find(0, low, min(hit, high) + 1)
            else:
                index = bisect_right(depths, high)
                hit = depths[index - 1] if index else low - 1
                unread = self._indexed.rfind(0, max(hit, low), high + 1)
            if unread < 0:
                return -hit if low <= hit <= high else None
            self._index_block(unread - unread % _BLOCK)
        return None

    def _index_block(self, start: int) -> None:
        block = range(start, min(start + _BLOCK, len(self._indexed)))
        depths = [depth for depth in reversed(block) if not self._indexed[depth]]
        for depth, rows in zip(depths, self._changed_paths(depths), strict=True):
            names = (b"/" + path.rpartition(b"/")[2] for path in rows)
            for key in {*rows, *names}:
                insort(self._touched.setdefault(key, []), depth)
            self._indexed[depth] = 1
            if len(self._made) < _REMEMBERED:
                self._made[depth] = rows

    def entry(self, at: int, path: str) -> Entry | None:
        """A file at a position. Where it changed, the index spares reading trees."""
        row = self._made.get(-at, {}).get(os.fsencode(path))
        if not row:
            return self.store.entry(self[at], path)
        _, mode, _, oid, status = row.split()
        return None if status == b"D" else Entry(mode, oid.decode())

    def paths_changed(self, at: int) -> set[str]:
        if -at in self._made:
            return set(map(os.fsdecode, self._made[-at]))
        return {change.path for change in self.store.changes(self[at - 1], self[at])}

    def _changed_paths(self, depths: list[int]) -> list[dict[bytes, bytes]]:
        pairs = [[*filter(None, (self[-depth], self[-depth - 1]))] for depth in depths]
        self.store.need_trees(commit for pair in pairs for commit in pair)
        self._blocks += 1
        flags = ("--stdin", "-r", "-z", "--root", "--raw", "--no-commit-id")
        is_worn = self._blocks % _BLOCKS_PER_PROCESS == 0
        child = self.store.pipe("diff-tree", *flags, afresh=is_worn)
        assert child.stdin and child.stdout
        # diff-tree echoes a line that names no commit, and no path can hold "//".
        child.stdin.write("".join(f"{' '.join(pair)}\n//\n" for pair in pairs).encode())
        child.stdin.flush()
        answers = []
        for commit, *_ in pairs:
            answer = b""
            while not answer.endswith(b"//\n"):
                part = child.stdout.readline()
                if not part:
                    cause = f"a tree of commit {commit} is missing"
                    raise LandedError(cause, self.store.git.remedy)
                answer += part
            fields = answer.split(b"\0")[:-1]
            answers.append(dict(zip(fields[1::2], fields[::2], strict=True)))
        return answers

    def locate(self, path: str, floor: int, at: int) -> str | None:
        """Where the file that would have been `path` at floor is later on."""
        if self.entry(at, path):
            return path
        name = self.name_at(path, floor, at)
        return name if self.entry(at, name) else None

    def name_at(self, path: str, floor: int, at: int) -> str:
        """The same, or where the file belongs if it is not there."""
        name, moved_at = self._follow(path, floor, at)
        if moved_at is None or self.entry(at, name):
            return name
        return self._with_its_folder(name, moved_at, at) or name

    def _follow(self, path: str, floor: int, at: int) -> tuple[str, int | None]:
        """The file's last name, and when it got that. Never, if it was removed."""
        while not self.entry(at, path):
            gone = self.touch(path, floor + 1, at, latest=True)
            if gone is None:
                break
            before, after = self[gone - 1], self[gone]
            assert before and after
            successor = self.store.renames(before, after).get(path)
            if successor is None:
                return path, None
            path, floor = successor, gone
        return path, floor

    def _with_its_folder(self, path: str, floor: int, at: int) -> str | None:
        """Where a new file belongs if the folder that it was made in was renamed."""
        folder, tree = path, None
        while not tree and "/" in folder:
            folder = folder.rpartition("/")[0]
            tree = self.store.folder(self[floor], folder)
        if not tree or self.store.folder(self[at], folder):
            return None
        key = (folder, floor, at)
        if key not in self._moved:
            self._moved[key] = self._vote(folder, tree, floor, at)
        prefix = self._moved[key]
        return None if prefix is None else prefix + path[len(folder) + 1 :]

    def _vote(self, folder: str, tree: Oid, floor: int, at: int) -> str | None:
        """The prefix under which most of the folder's files are now."""
        names = (change.path for change in self.store.trees.diff(None, tree))
        votes: Counter[str] = Counter()
        for name in nsmallest(_VOTERS, names, key=lambda name: name.count("/")):
            now, moved_at = self._follow(f"{folder}/{name}", floor, at)
            inner = name.removesuffix(basename(name))
            place = now.removesuffix(basename(now))
            if moved_at is not None and f"/{place}".endswith(f"/{inner}"):
                votes[place.removesuffix(inner)] += 1
        return votes.most_common(1)[0][0] if votes else None
