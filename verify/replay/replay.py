"""Replay: would merging this work into the target, at some position, change anything?

Only the work's own paths are looked at, and only at the commits that touched them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from posixpath import basename

from landed.verify.checker import holding
from landed.verify.checker.witness import Step
from landed.verify.git.mainline import Mainline
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry

_REACH = 63  # versions merged ahead of need; more would only fill the scratch folder
_READ_AT_ONCE = 16  # versions; all of them have to fit the cache of texts
_RECENT = 4  # edits of a file, while the rest of the work lands; each costs a diff


def makes_exactly(merger: Merger, edit: Change, change: Change) -> bool:
    """As the checker has it, after a quick no by counting lines."""
    shares = merger.facts.shares(edit, change)
    return shares and holding.makes_exactly(merger, edit, change)


class Target:
    """The target's files, by the names that the work knows them by.

    `translate` gives the name that such a path has at position `floor`. From there on,
    the target's own renames are followed.
    """

    def __init__(
        self, line: Mainline, floor: int, translate: Callable[[str], str] = str
    ) -> None:
        self.line = line
        self.floor = floor
        self.translate = translate
        self.held_nowhere_from: dict[Change, int] = {}  # spares searching again

    def where(self, path: str, at: int) -> str | None:
        return self.line.locate(self.translate(path), self.floor, at)

    def entry(self, path: str, at: int) -> Entry | None:
        if found := self.line.entry(at, self.translate(path)):
            return found
        name = self.where(path, at)
        return self.line.entry(at, name) if name else None

    def edit(self, path: str, at: int) -> Change:
        """What the commit at this position did to the file."""
        return Change(path, self.entry(path, at - 1), self.entry(path, at))

    def turns(self, path: str, start: int, last: int = 0) -> Iterator[int]:
        """This position, and each later one at which the file may differ."""
        at: int | None = start
        while at is not None and at <= last:
            yield at
            # A file that is not there may turn up in a folder that has been renamed.
            awaited = self.where(path, at) or "/" + basename(self.translate(path))
            at = self.line.touch(awaited, at + 1, last)

    def edits_up_to(self, path: str, at: int) -> Iterator[int]:
        """The positions since the floor that changed the file, latest first."""
        while name := self.where(path, at):
            edited = self.line.touch(name, self.floor + 1, at, latest=True)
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


class Replay:
    def __init__(self, target: Target, work: NetChange) -> None:
        self.target = target
        self.work = work
        self._merger = target.line.merger
        self._added_at: dict[int, set[str | None]] = {}

    def holds(self, change: Change, at: int) -> bool:
        entry = self.target.entry(change.path, at)
        if entry == change.new:
            return True
        if not change.new:
            return self._is_renamed_as_asked(change.path, at)
        if not entry:
            return False
        source = self.work.source_of(change)
        change = change._replace(old=source.old)
        if entry == change.old:
            return False
        if self._merger.holds(change, entry):
            return True
        return self._an_edit_made(change, source.path, at)

    def _is_renamed_as_asked(self, path: str, at: int) -> bool:
        """A rename holds the removal of the old name only if the work made it."""
        target, added = self.target, self.work.added
        name = target.where(path, at)
        if name == target.translate(path):
            return False
        if at not in self._added_at:
            self._added_at[at] = {target.where(each, at) for each in added}
        return name in self._added_at[at]

    def _an_edit_made(self, change: Change, source: str, at: int) -> bool:
        """A recent commit made exactly this change, and none since has touched it.

        A second merge conflicts if others edited beside the change. It also does if
        git pairs up repeated lines differently this time.
        """
        target, facts = self.target, self._merger.facts
        entry = target.entry(change.path, at)
        is_text = self._merger.texts.framed(change.new)
        if not is_text or not facts.may_bear(facts.marks(change), entry):
            return False
        for edited in islice(target.edits_up_to(change.path, at), _RECENT):
            before = target.entry(source, edited - 1)
            edit = Change(change.path, before, target.entry(change.path, edited))
            if makes_exactly(self._merger, edit, change):
                so_far = edit._replace(new=entry)
                return so_far == edit or makes_exactly(self._merger, so_far, change)
        return False

    def step(self, start: Oid | None, end: Oid, at: int) -> Step:
        """The claim that this work holds at a position."""
        moved = self.target.moved(self.work.changes, at)
        return Step(start, end, self.target.line.commit(at), moved)

    def missing(self, at: int) -> list[Change]:
        self._prepare(self.work.changes, at)
        return [change for change in self.work.changes if not self.holds(change, at)]

    def next_holding(
        self, change: Change, start: int, fellows: Sequence[Change] = ()
    ) -> int | None:
        """`fellows` are the changes that will be asked about next."""
        nowhere = self.target.held_nowhere_from
        if nowhere.get(change, 1) <= start:
            return None
        turns = self._reading_ahead(change, self.target.turns(change.path, start))
        for at in self._merging_ahead(change, turns, fellows):
            if self.holds(change, at):
                return at
        # How a new or removed file fares depends on the rest of the work.
        if change.old and change.new:
            nowhere[change] = start
        return None

    def may_be_absorbed(self, start: int) -> bool:
        """A quick no, which lists the changes only up to one that is held nowhere."""
        return all(self.next_holding(c, start) is not None for c in self.work)

    def absorbed(self, start: int, only: Sequence[Change] = ()) -> int | None:
        """The first position from start on that holds every change at once."""
        nowhere = self.target.held_nowhere_from
        changes = sorted(only or self.work.changes, key=lambda c: bool(c.old))
        if start > 0 or any(nowhere.get(change, 1) <= start for change in changes):
            return None
        at, agreed, turn = start, 0, 0
        while agreed < len(changes):
            found = self.next_holding(changes[turn % len(changes)], at, changes)
            if found is None:
                return None
            agreed = agreed + 1 if found == at else 1
            at, turn = found, turn + 1
        return at

    def _reading_ahead(self, change: Change, turns: Iterator[int]) -> Iterator[int]:
        """The same turns. The longer a search takes, the more is read at once."""
        done = 0
        while block := list(islice(turns, min(done // 2 + 1, _READ_AT_ONCE))):
            if len(block) > 1:
                self.read_ahead(change, block)
            done += len(block)
            yield from block

    def read_ahead(self, change: Change, positions: Iterable[int]) -> None:
        if change.new:
            entries = (self.target.entry(change.path, at) for at in positions)
            self._merger.facts.read_ahead(entries)

    def _merging_ahead(
        self, change: Change, turns: Iterator[int], fellows: Sequence[Change]
    ) -> Iterator[int]:
        """The same turns, with the merges that they need done in batches.

        The first merge is likely to find the landing, and takes the fellows along.
        Each that comes to nothing makes the next look further ahead.
        """
        merger, reach = self._merger, 0
        for at in turns:
            block = [at]
            if merger.is_open(change, self.target.entry(change.path, at)):
                block += islice(turns, reach)
                if not reach:
                    self._prepare(fellows, at)
                pairs = ((change, self.target.entry(change.path, t)) for t in block)
                merger.prepare(pair for pair in pairs if merger.is_open(*pair))
                reach = min(2 * reach + 1, _REACH)
            yield from block

    def _prepare(self, changes: Sequence[Change], at: int) -> None:
        target, merger = self.target, self._merger
        edited = (change for change in changes if change.old and change.new)
        pairs = ((change, target.entry(change.path, at)) for change in edited)
        merger.prepare(pair for pair in pairs if merger.is_open(*pair))
