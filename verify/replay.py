"""Replay: would merging this work into the mainline, at this position, change anything?

Only the work's own paths are looked at, and only at the commits that touched them.
"""

from collections.abc import Callable, Iterator, Sequence, Set

from .git import Oid
from .mainline import Mainline
from .merge import merge_commits
from .store import Change, Entry, Store
from .threads import cached_property

Excuse = Callable[[Change], bool]

# Stands for a base version on which criss-cross merge bases disagree. It merges with nothing,
# so only the tip's exact entry counts as holding the change.
_DISPUTED = Entry(b"disputed", "")

_TELLING_LINES = 3  # fewer could turn up again by chance, and would hide a revert


class Replay:
    """Work measured against a mainline, on which paths have their names as of position `floor`."""

    def __init__(self, line: Mainline, floor: int, excuse: Excuse | None) -> None:
        self.line = line
        self.floor = floor
        self.excuse = excuse
        self.never: dict[Change, int] = {}  # changes held nowhere from this position on

    def work(self, bases: Sequence[Oid], tip: Oid | None) -> "Work":
        base, disputed = _common_base(self.line.store, bases)
        changes = [c for c in self.line.store.diff(base, tip) if c.path not in disputed]
        changes += [Change(path, _DISPUTED, self.line.store.entry(tip, path)) for path in sorted(disputed)]
        return Work(self, base, tip, [c for c in changes if not (self.excuse and self.excuse(c))])


def _common_base(store: Store, bases: Sequence[Oid]) -> tuple[Oid | None, frozenset[str]]:
    base, disputed = (bases[0] if bases else None), frozenset[str]()
    for other in bases[1:]:
        assert base
        base, conflicts = merge_commits(store, base, other)
        disputed |= conflicts
    return base, disputed


class Work:
    """The changes from base to tip."""

    def __init__(self, replay: Replay, base: Oid | None, tip: Oid | None, changes: list[Change]) -> None:
        self.replay = replay
        self.line = replay.line
        self.base = base
        self.tip = tip
        self.changes = changes

    def __bool__(self) -> bool:
        return bool(self.changes)

    def inverse(self) -> "Work":
        undoing = [Change(path, new, old) for path, old, new in self.changes]
        return Work(self.replay, self.tip, self.base, undoing)

    def where(self, change: Change, at: int) -> str | None:
        return self.line.locate(change.path, self.replay.floor, at)

    def entry(self, change: Change, at: int) -> Entry | None:
        path = self.where(change, at)
        return self.line.store.entry(self.line[at], path) if path else None

    @cached_property
    def _sources(self) -> dict[str, Change]:
        """For each file that the work itself renamed: new path -> the removal of the old one."""
        removed = {change.path: change for change in self.changes if not change.new}
        if not (removed and self.base and self.tip):
            return {}
        renames = self.line.store.renames(self.base, self.tip)
        return {new: removed[old] for old, new in renames.items() if old in removed}

    def holds(self, change: Change, at: int) -> bool:
        entry = self.entry(change, at)
        if entry == change.new:
            return True
        if not change.new:  # a removal is held by a rename only if the work made that rename
            added = (c for c in self.changes if c.new and not c.old)
            path = self.where(change, at)
            return path != change.path and any(self.where(c, at) == path for c in added)
        merger, source = self.line.merger, change
        if entry and not change.old and change.path in self._sources:
            source = self._sources[change.path]
            change = change._replace(old=source.old)
        if not change.old or entry == change.old:
            return False
        return merger.holds(change, entry) or (
            not merger.absent(change, entry) and self._was_merged(change, source, at)
        )

    def _was_merged(self, change: Change, source: Change, at: int) -> bool:
        """The file's last edit is exactly what merging the change gave.

        Merging it a second time can still conflict, when git pairs up repeated lines differently.
        """
        path = self.where(change, at)
        assert path
        edited = next(self.line.touches(path, self.replay.floor + 1, at, backwards=True), None)
        return edited is not None and self.merged_at(change, edited, source)

    def merged_at(self, change: Change, at: int, source: Change | None = None) -> bool:
        before = self.entry(source or change, at - 1)
        return self.line.merger.apply(change, before) == (self.entry(change, at), True)

    def turns(self, change: Change, at: int | None) -> Iterator[int]:
        """This position, and each later one at which the change's file may differ."""
        while at is not None and at <= 0:
            yield at
            watched = self.where(change, at) or "/" + change.path.rpartition("/")[2]
            at = next(self.line.touches(watched, at + 1, 0), None) if at < 0 else None

    def next_holding(self, change: Change, start: int) -> int | None:
        never = self.replay.never
        if never.get(change, 1) <= start:
            return None
        found = next((at for at in self.turns(change, start) if self.holds(change, at)), None)
        if found is None and change.old and change.new:  # how the others fare depends on the rest of the work
            never[change] = start
        return found

    def absorbed(self, start: int) -> int | None:
        """The first position from start on that holds every change at once."""
        if start > 0 or any(self.replay.never.get(change, 1) <= start for change in self.changes):
            return None
        changes = sorted(self.changes, key=lambda change: bool(change.old))  # new files need no merge
        at, agreed, turn = start, 0, 0
        while agreed < len(changes):
            found = self.next_holding(changes[turn % len(changes)], at)
            if found is None:
                return None
            if found > at:
                self._prepare(found)
            at, agreed, turn = found, agreed + 1 if found == at else 1, turn + 1
        return at

    def _prepare(self, at: int) -> None:
        line = self.line
        pairs = ((c, line.store.entry(line[at], c.path)) for c in self.changes if c.old and c.new)
        line.merger.prepare((c, e) for c, e in pairs if e not in (c.old, c.new) and not line.merger.absent(c, e))

    def missing(self, at: int) -> list[str]:
        return [change.path for change in self.changes if not self.holds(change, at)]

    def _stands(self) -> bool:
        """Some of the work is in the target now, under the same name. Needs no look at history."""
        merger = self.line.merger
        pairs = [(c, entry) for c in self.changes if (entry := self.line.store.entry(self.line.tip, c.path))]
        return (
            any(entry == change.new for change, entry in pairs)
            or any(_most_of(merger.brought(change), merger.lines(entry)) for change, entry in pairs)
            or any(merger.holds(change, entry) for change, entry in pairs)
        )

    def undone(self, landing: int) -> int | None:
        """Where the whole work was undone after landing, unless it has come back since."""
        if not self.changes or landing == 0 or self._stands():
            return None
        inverse, at = self.inverse(), landing
        while (undone := inverse.absorbed(at + 1)) is not None:
            again = self.absorbed(undone + 1)
            if again is None:
                return None if self._moved_elsewhere(undone) else undone
            at = again
        return None

    def _moved_elsewhere(self, at: int) -> bool:
        """The commit that took the work's lines out of its files put most of them into others."""
        line, own = self.line, {self.where(change, at - 1) for change in self.changes}
        lines = {text for change in self.changes for text in line.merger.brought(change)}
        others = (change for change in line.store.diff(line[at - 1], line[at]) if change.path not in own)
        return _most_of(lines, {text for change in others for text in line.merger.brought(change)})


def _most_of(lines: Set[bytes], found: Set[bytes]) -> bool:
    return len(lines & found) >= max(_TELLING_LINES, len(lines) / 2)
