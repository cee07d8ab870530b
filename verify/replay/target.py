"""The versions that some work's files have along the target's first parents."""

from collections.abc import Callable, Iterable, Iterator, Set
from itertools import islice, pairwise
from posixpath import basename
from typing import NamedTuple

from landed.verify.checker.witness import MovedPaths
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.position import TIP, Position
from landed.verify.git.store import Change, Entry

_READ_AT_ONCE = 16  # versions; all of them have to fit the cache of texts


def same_path(path: str) -> str:
    """Return the path unchanged, for a target that names files as the work does."""
    return path


class AbsentLines(NamedTuple):
    """How many of some lines a file lacks at one position."""

    position: Position
    edit: Change  # what the commit there did to the file
    number: int


class TargetFiles:
    """The target's files, by the paths that the work knows them by."""

    def __init__(
        self,
        history: FirstParentHistory,
        floor: Position,
        translate: Callable[[str], str] = same_path,
    ) -> None:
        """Follow the files from `floor` on, which is usually where the work forked.

        `translate` gives the path that a file of the work has there. From there on, the
        target's own renames are followed.
        """
        self.history = history
        self.floor = floor
        self.path_at_floor = translate
        # What replays have found. It is kept here, as each commit of a branch has one.
        # For a change, a position from which on no commit holds it:
        self.held_nowhere_from: dict[Change, Position] = {}
        # For a change and a position, the first one from there on that holds it:
        self.first_held_from: dict[tuple[Change, Position], Position] = {}
        # For an edit of the target and a change, whether the one makes the other:
        self.edit_makes_change: dict[tuple[Change, Change], bool] = {}
        # Those replays go through the same few files again and again.
        self._entries: dict[tuple[str, Position], Entry | None] = {}
        self._located: dict[tuple[frozenset[str], Position], dict[str, str]] = {}
        self._next_changes: dict[tuple[str, Position, Position], Position | None] = {}

    def locate(self, path: str, position: Position) -> str | None:
        """Return the target's path for a file of the work, or None if it is absent."""
        return self.history.locate(self.path_at_floor(path), self.floor, position)

    def locate_all(self, paths: frozenset[str], position: Position) -> dict[str, str]:
        """Map the target's path of each of these files that it has to the work's."""
        key = paths, position
        if key not in self._located:
            self._located[key] = {
                name: path for path in paths if (name := self.locate(path, position))
            }
        return self._located[key]

    def entry(self, path: str, position: Position) -> Entry | None:
        """Return the file's version at a position, under whatever path, or None."""
        key = path, position
        if key not in self._entries:
            self._entries[key] = self._find_entry(path, position)
        return self._entries[key]

    def _find_entry(self, path: str, position: Position) -> Entry | None:
        """Look up the file's version at a position, following renames if need be."""
        if found := self.history.entry(position, self.path_at_floor(path)):
            return found
        renamed = self.locate(path, position)
        return self.history.entry(position, renamed) if renamed else None

    def edit(self, path: str, position: Position) -> Change:
        """Return what the commit at this position did to the file."""
        return Change(path, self.entry(path, position - 1), self.entry(path, position))

    def version_positions(
        self, path: str, start: Position, last: Position = TIP
    ) -> Iterator[Position]:
        """Yield `start`, and each later position up to `last` that may change the file.

        Each costs a unit of the budget.
        """
        position: Position | None = start
        while position is not None and position <= last:
            self.history.budget.spend()
            yield position
            key = path, position, last
            if key not in self._next_changes:
                self._next_changes[key] = self._find_next_change(path, position, last)
            position = self._next_changes[key]

    def _find_next_change(
        self, path: str, after: Position, last: Position
    ) -> Position | None:
        """Return the next position up to `last` that may change the file, or None."""
        awaited = self.locate(path, after)
        if not awaited:  # it may yet turn up, in a folder that has been renamed
            awaited = "/" + basename(self.path_at_floor(path))
        return self.history.find_change(awaited, after + 1, last)

    def edits(self, path: str, after: Position) -> Iterator[tuple[Position, Change]]:
        """Yield each later position that may change the file, and what it did to it.

        Long histories are read in blocks, which grow as the caller goes on asking.
        """
        later = islice(self.version_positions(path, after), 1, None)
        entry = self.entry(path, after)
        done = 0
        while block := list(islice(later, min(done // 2 + 1, _READ_AT_ONCE))):
            versions = [entry, *(self.entry(path, position) for position in block)]
            edits = [Change(path, old, new) for old, new in pairwise(versions)]
            entry = versions[-1]
            if done:
                self.history.merger.facts.read_ahead(edits)
            done += len(block)
            yield from zip(block, edits, strict=True)

    def count_absent_lines(
        self, lines: Set[bytes], path: str, start: Position
    ) -> Iterator[AbsentLines]:
        """Yield how many of the lines the file lacks, at `start` and after each edit.

        The lines may include the other facts that `LineFacts` knows, such as a mode.
        """
        facts = self.history.merger.facts
        entry = self.entry(path, start)
        absent = {*lines} - facts.find_facts(lines, entry)
        yield AbsentLines(start, Change(path, entry, entry), len(absent))
        for position, edit in self.edits(path, start):
            counted = facts.count_changes(edit)
            absent -= counted.gained & absent
            if fewer := counted.lost & lines:
                absent |= fewer - facts.find_facts(fewer, edit.new)
            yield AbsentLines(position, edit, len(absent))

    def earlier_edit_positions(self, path: str, last: Position) -> Iterator[Position]:
        """Yield the positions that changed the file, from `last` back to the floor."""
        while name := self.locate(path, last):
            edited = self.history.find_change(name, self.floor + 1, last, latest=True)
            if edited is None:
                return
            yield edited
            last = edited - 1

    def moved_paths(self, changes: Iterable[Change], position: Position) -> MovedPaths:
        """Return the work's path and the target's for each file where they differ."""
        moved = []
        for change in changes:
            found = self.locate(change.path, position)
            if not change.new:
                found = None if found else self._last_name(change.path, position)
            target_path = found or self.path_at_floor(change.path)
            if target_path != change.path:
                moved.append((change.path, target_path))
        return tuple(moved)

    def _last_name(self, path: str, removal: Position) -> str | None:
        """Return a file's path just before this position, or None if it had none."""
        return self.locate(path, removal - 1) if removal > self.floor else None
