"""The history of some work's files on the target's first-parent line."""

from collections.abc import Callable, Iterable, Iterator, Set
from itertools import islice, pairwise
from posixpath import basename

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.store import Change, Entry

_READ_AT_ONCE = 16  # versions; all of them have to fit the cache of texts


class TargetFiles:
    """The target's files, by the names that the work knows them by.

    `translate` gives the name that such a path has at position `floor`. From there on,
    the target's own renames are followed.
    """

    def __init__(
        self,
        line: FirstParentHistory,
        floor: int,
        translate: Callable[[str], str] = str,
    ) -> None:
        self.history = line
        self.floor = floor
        self.translate = translate
        # These spare asking again, as each commit of a branch has a replay.
        self.held_nowhere_from: dict[Change, int] = {}
        self.held_next: dict[tuple[Change, int], int] = {}
        self.made_by: dict[tuple[Change, Change], bool] = {}

    def where(self, path: str, at: int) -> str | None:
        return self.history.locate(self.translate(path), self.floor, at)

    def name_today(self, path: str) -> str:
        """Where the file is, or belongs."""
        return self.history.name_at(self.translate(path), self.floor, 0)

    def entry(self, path: str, at: int) -> Entry | None:
        if found := self.history.entry(at, self.translate(path)):
            return found
        name = self.where(path, at)
        return self.history.entry(at, name) if name else None

    def edit(self, path: str, at: int) -> Change:
        """What the commit at this position did to the file."""
        return Change(path, self.entry(path, at - 1), self.entry(path, at))

    def turns(self, path: str, start: int, last: int = 0) -> Iterator[int]:
        """This position, and each later one at which the file may differ."""
        at: int | None = start
        while at is not None and at <= last:
            self.history.budget.spend()
            yield at
            # A file that is not there may turn up in a folder that has been renamed.
            awaited = self.where(path, at) or "/" + basename(self.translate(path))
            at = self.history.touch(awaited, at + 1, last)

    def edits(self, path: str, after: int) -> Iterator[tuple[int, Change]]:
        """What each later commit did to the file. Long histories are read in blocks."""
        turns, entry = islice(self.turns(path, after), 1, None), self.entry(path, after)
        done = 0
        while block := list(islice(turns, min(done // 2 + 1, _READ_AT_ONCE))):
            versions = [entry, *(self.entry(path, at) for at in block)]
            edits = [Change(path, *pair) for pair in pairwise(versions)]
            entry = versions[-1]
            if done:
                self.history.merger.facts.read_ahead(edits)
            done += len(block)
            yield from zip(block, edits, strict=True)

    def absent(
        self, facts: Set[bytes], path: str, start: int
    ) -> Iterator[tuple[int, Change, int]]:
        """Each turn of the file, its edit, and how many of the facts then fail."""
        known = self.history.merger.facts
        entry = self.entry(path, start)
        absent = {*facts} - known.among(facts, entry)
        yield start, Change(path, entry, entry), len(absent)
        for at, edit in self.edits(path, start):
            made = known.counted(edit)
            absent -= made.gained & absent
            if fewer := made.lost & facts:
                absent |= fewer - known.among(fewer, edit.new)
            yield at, edit, len(absent)

    def edits_up_to(self, path: str, at: int) -> Iterator[int]:
        """The positions since the floor that changed the file, latest first."""
        while name := self.where(path, at):
            edited = self.history.touch(name, self.floor + 1, at, latest=True)
            if edited is None:
                return
            yield edited
            at = edited - 1

    def moved(self, changes: Iterable[Change], at: int) -> tuple[tuple[str, str], ...]:
        """The other names that these files have at a position."""
        names = (
            (path, (new and self.where(path, at)) or self.translate(path))
            for path, _, new in changes
        )
        return tuple((path, name) for path, name in names if name != path)
