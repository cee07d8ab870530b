"""Replay: would merging this work into the target, at some position, change anything?

Only the work's own paths are looked at, and only at the commits that touched them.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from landed.verify.checker import holding
from landed.verify.checker.witness import WitnessStep
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.replay.target import TargetFiles

_REACH = 63  # versions merged ahead of need; more would only fill the scratch folder
# Edits of a file after one that brought a part of the change, which may still complete
# it or settle what is beside it. Each costs a merge or a diff.
_RECENT = 4
_BYTES_FOR_A_UNIT = 4096  # of budget, when they are merged or compared
_UNITS_FOR_A_PROCESS = 10


def makes_exactly(merger: Merger, edit: Change, change: Change) -> bool:
    """As the checker has it, after a quick no by counting lines."""
    is_likely = merger.facts.may_make(edit, change)
    return is_likely and holding.makes_exactly(merger, edit, change)


class Replay:
    def __init__(self, target: TargetFiles, work: NetChange) -> None:
        self.target = target
        self.work = work
        self._merger = target.history.merger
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
        if self._merges_to_nothing(change, entry):
            return True
        return self._an_edit_made(change, source.path, at)

    def _merges_to_nothing(self, change: Change, entry: Entry) -> bool:
        if self._merger.may_hold(change, entry):
            self._pay_for_comparing(entry)
        return self._merger.holds(change, entry)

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
        if not is_text or not facts.may_bear(facts.line_changes(change), entry):
            return False
        for edited in islice(target.edits_up_to(change.path, at), _RECENT):
            before = target.entry(source, edited - 1)
            edit = Change(change.path, before, target.entry(change.path, edited))
            if self._makes(edit, change):
                return self._makes(edit._replace(new=entry), change)
        return False

    def _makes(self, edit: Change, change: Change) -> bool:
        known = self.target.made_by
        if (edit, change) not in known:
            if self._merger.facts.may_make(edit, change):
                self._pay_for_comparing(edit.new)
            known[edit, change] = makes_exactly(self._merger, edit, change)
        return known[edit, change]

    def _pay_for_comparing(self, entry: Entry | None) -> None:
        size = len(self._merger.texts.framed(entry) or b"")
        self.target.history.budget.spend(
            _UNITS_FOR_A_PROCESS + size // _BYTES_FOR_A_UNIT
        )

    def step(self, start: Oid | None, end: Oid, at: int) -> WitnessStep:
        """The claim that this work holds at a position."""
        moved = self.target.moved(self.work.changes, at)
        return WitnessStep(start, end, self.target.history.commit(at), moved)

    def missing(self, at: int) -> list[Change]:
        self._prepare(self.work.changes, at)
        return [change for change in self.work.changes if not self.holds(change, at)]

    def next_holding(
        self, change: Change, start: int, fellows: Sequence[Change] = ()
    ) -> int | None:
        """`fellows` are the changes that will be asked about next."""
        target = self.target
        if target.held_nowhere_from.get(change, 1) <= start:
            return None
        if (change, start) in target.held_next:
            return target.held_next[change, start]
        turns = self._merging_ahead(change, self._likely(change, start), fellows)
        found = next((at for at in turns if self.holds(change, at)), None)
        # How a new or removed file fares depends on the rest of the work.
        if change.old and change.new:
            self._note(change, start, found)
        return found

    def _note(self, change: Change, start: int, found: int | None) -> None:
        if found is None:
            self.target.held_nowhere_from[change] = start
        else:
            self.target.held_next[change, start] = found

    def held_nowhere(self, start: int) -> Change | None:
        """A quick no, which lists the changes only up to the first such one."""
        return next((c for c in self.work if self.next_holding(c, start) is None), None)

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

    def _likely(self, change: Change, start: int) -> Iterator[int]:
        """The turns at which the file has all of the new lines, and lately got some."""
        target, path = self.target, change.path
        turns = target.turns(path, start)
        # Until the file has a third version, ids say all.
        for at in turns:
            if change.new and target.entry(path, at) not in (None, *change[1:]):
                break
            yield at
        else:
            return
        versions = change.new, target.entry(path, at)
        if not all(map(self._merger.texts.framed, versions)):
            yield from (at, *turns)
            return
        facts, whole = self._merger.facts, self.work.with_source(change)
        edits_since, passed_over = 0, []
        for turn, edit, absent in target.absent(
            facts.line_changes(whole).gained, path, at
        ):
            is_plain = turn == at or edit.new == change.new
            is_news = is_plain or facts.may_advance(edit, whole)
            edits_since = 0 if is_news else edits_since + 1
            if not absent and edits_since <= _RECENT:
                yield turn
            elif not absent:
                passed_over.append(turn)
        # Lines do not show everything: they may have moved within the file.
        if passed_over and self.holds(change, passed_over[-1]):
            yield from passed_over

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


class Guess(Replay):
    """It trusts the lines and runs no merge, so the checker's is the only one."""

    def _merges_to_nothing(self, change: Change, entry: Entry) -> bool:
        return self._merger.may_hold(change, entry) or self._merger.holds(change, entry)

    def _merging_ahead(
        self, change: Change, turns: Iterator[int], fellows: Sequence[Change]
    ) -> Iterator[int]:
        return turns

    def _note(self, change: Change, start: int, found: int | None) -> None:
        if found is None:
            super()._note(change, start, found)
