"""Replay: would merging this work into the target, at some position, change anything?

Only the work's own paths are looked at, and only at the commits that touched them.
Suppose that the work changes a.txt and b.txt:

    position     -5     -4     -3     -2     -1     0 (the tip)
    a.txt        old    holds  old    old    holds  rewritten
    b.txt        old    old    holds  holds  holds  holds

The change to a.txt first holds at -4. From there, that to b.txt first holds at -3. From
there, that to a.txt first holds at -1, where the other does too. So the witness is the
whole work at -1. One at -3 would be refused, as both have to be there at once.

This is part of the search. It takes shortcuts, and the checker repeats what it finds.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from landed.verify.checker import holding
from landed.verify.checker.witness import WitnessStep
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.replay.target import TargetFiles

_MOST_AHEAD = 63  # versions merged before need; more would only fill the scratch folder
# Edits of a file after one that brought a part of the change, which may still complete
# it or settle what is beside it. Each costs a merge or a diff.
_RECENT_EDITS = 4
_BYTES_FOR_A_UNIT = 4096  # of budget, when they are merged or compared
_UNITS_FOR_A_PROCESS = 10


def edit_makes_change(merger: Merger, edit: Change, change: Change) -> bool:
    """Return whether the target's edit of a file made all of the work's change to it.

    This is the checker's test, after a quick no by counting lines.
    """
    is_likely = merger.facts.may_make_all(edit, change)
    return is_likely and holding.makes_exactly(merger, edit, change)


class Replay:
    """Finds the positions of the target that hold the changes of some work."""

    def __init__(self, target: TargetFiles, work: NetChange) -> None:
        """Keep the target's files and the work's net change. Nothing is read yet."""
        self.target = target
        self.net = work
        self._merger = target.history.merger

    # One position.

    def holds(self, change: Change, position: Position) -> bool:
        """Return whether the target's file at this position includes the change."""
        entry = self.target.entry(change.path, position)
        if entry == change.new:
            return True
        if not change.new:
            return self._is_renamed_as_asked(change.path, position)
        if not entry:
            return False
        source = self.net.source_change(change)  # another file, if the work renamed it
        change = change._replace(old=source.old)
        if entry == change.old:
            return False
        if self._merger.may_hold(change, entry):
            self._pay_for_comparing(entry)
        if self._merger.holds(change, entry):
            return True
        return self._is_made_by_recent_edit(change, source.path, position)

    def missing(self, position: Position) -> list[Change]:
        """List the work's changes that do not hold at this position."""
        changes = self.net.changes
        self._merge_together(changes, position)
        return [change for change in changes if not self.holds(change, position)]

    def step(self, start: Oid | None, end: Oid, position: Position) -> WitnessStep:
        """Return the witness step which claims that `start..end` holds here."""
        moved = self.target.moved_paths(self.net.changes, position)
        return WitnessStep(start, end, self.target.history.commit(position), moved)

    def _is_renamed_as_asked(self, path: str, position: Position) -> bool:
        """Return whether the target renamed a removed file to one that the work adds.

        A rename holds the removal of the old path only if the work made it.
        """
        target, added = self.target, self.net.added
        renamed = target.locate(path, position)
        if renamed == target.path_at_floor(path):
            return False
        return renamed in target.locate_all(added, position)

    def _is_made_by_recent_edit(
        self, change: Change, source: str, position: Position
    ) -> bool:
        """Return whether a recent commit made the change, and none since touched it.

        Recent is among the file's last four edits up to this position. `source` is its
        path before the work. A second merge cannot tell, as it conflicts if others
        edited beside the change. It also does if git pairs up repeated lines
        differently this time.
        """
        target, facts = self.target, self._merger.facts
        entry = target.entry(change.path, position)
        is_text = self._merger.texts.framed_text(change.new)
        if not is_text or not facts.may_show_changes(facts.line_changes(change), entry):
            return False
        for edited in islice(
            target.earlier_edit_positions(change.path, position), _RECENT_EDITS
        ):
            before = target.entry(source, edited - 1)
            edit = Change(change.path, before, target.entry(change.path, edited))
            if self._makes(edit, change):
                return self._makes(edit._replace(new=entry), change)
        return False

    def _makes(self, edit: Change, change: Change) -> bool:
        """Return whether the edit makes exactly the change, and remember the answer."""
        known = self.target.edit_makes_change
        if (edit, change) not in known:
            if self._merger.facts.may_make_all(edit, change):
                self._pay_for_comparing(edit.new)
            known[edit, change] = edit_makes_change(self._merger, edit, change)
        return known[edit, change]

    def _pay_for_comparing(self, entry: Entry | None) -> None:
        """Charge the budget for one merge or diff of a file of this size."""
        size = len(self._merger.texts.framed_text(entry) or b"")
        units = _UNITS_FOR_A_PROCESS + size // _BYTES_FOR_A_UNIT
        self.target.history.budget.spend(units)

    # Along the target's history.

    def first_holding_all(
        self, start: Position, only: Sequence[Change] = ()
    ) -> Position | None:
        """Return the first position from `start` on that holds every change, or None.

        The changes are the work's, or those in `only` if it has any.
        """
        # New files come first, as their ids alone rule most positions out.
        changes = sorted(only or self.net.changes, key=lambda c: bool(c.old))
        if start > TIP or any(self._is_ruled_out(each, start) for each in changes):
            return None
        position, index = start, 0
        agreeing = 0  # how many changes in a row hold at the position
        while agreeing < len(changes):
            found = self.next_holding(changes[index], position, changes)
            if found is None:
                return None
            agreeing = agreeing + 1 if found == position else 1
            position, index = found, (index + 1) % len(changes)
        return position

    def change_held_nowhere(self, start: Position) -> Change | None:
        """Return a change that no position from `start` on holds, or None.

        It is a quick no, which lists the work's changes only up to the first such one.
        """
        return next((c for c in self.net if self.next_holding(c, start) is None), None)

    def next_holding(
        self, change: Change, start: Position, asked_next: Sequence[Change] = ()
    ) -> Position | None:
        """Return the first position from `start` on that holds the change, or None.

        The changes that will be `asked_next` are merged along with it, to save time.
        """
        target = self.target
        if self._is_ruled_out(change, start):
            return None
        if (change, start) in target.first_held_from:
            return target.first_held_from[change, start]
        likely = self._likely_positions(change, start)
        positions = self._merge_ahead(change, likely, asked_next)
        found = next((each for each in positions if self.holds(change, each)), None)
        # How a new or removed file fares depends on the rest of the work, so only the
        # answer for an edited file is true for other replays too.
        if change.old and change.new:
            if found is None:
                target.held_nowhere_from[change] = start
            else:
                target.first_held_from[change, start] = found
        return found

    def _is_ruled_out(self, change: Change, start: Position) -> bool:
        """Return whether it is known that nothing from `start` on holds the change."""
        return start >= self.target.held_nowhere_from.get(change, TIP + 1)

    def _likely_positions(self, change: Change, start: Position) -> Iterator[Position]:
        """Yield the positions from `start` on that are worth testing for the change.

        They are `start` and those that change the file. For text, only versions that
        have all of the change's new lines count, once ids alone no longer tell.
        """
        target, texts = self.target, self._merger.texts
        positions = target.version_positions(change.path, start)
        for position in positions:
            if not change.new:
                yield position
                continue
            entry = target.entry(change.path, position)
            if entry in (None, change.old, change.new):
                yield position  # until the file has a third version, ids say all
                continue
            if texts.framed_text(change.new) and texts.framed_text(entry):
                yield from self._positions_with_new_lines(change, position)
            else:
                yield position
                yield from positions
            return

    def _positions_with_new_lines(
        self, change: Change, start: Position
    ) -> Iterator[Position]:
        """Yield the positions whose file has all the new lines, and lately got some."""
        facts, whole = self._merger.facts, self.net.change_since_source(change)
        new_lines = facts.line_changes(whole).gained
        edits_since_news = 0
        passed_over = []
        counts = self.target.count_absent_lines(new_lines, change.path, start)
        for position, edit, absent in counts:
            is_plain = position == start or edit.new == change.new
            if is_plain or facts.may_advance(edit, whole):
                edits_since_news = 0
            else:
                edits_since_news += 1
            if absent:
                continue
            if edits_since_news <= _RECENT_EDITS:
                yield position
            else:
                passed_over.append(position)
        # Lines do not show everything: they may have moved within the file.
        if passed_over and self.holds(change, passed_over[-1]):
            yield from passed_over

    def _merge_ahead(
        self,
        change: Change,
        positions: Iterator[Position],
        asked_next: Sequence[Change],
    ) -> Iterator[Position]:
        """Yield the same positions, having run the merges that they need in batches.

        The first merge is likely to find the landing, and takes `asked_next` along.
        Each that comes to nothing makes the next look further ahead.
        """
        merger, target = self._merger, self.target
        ahead = 0
        for position in positions:
            block = [position]
            if merger.needs_merge(change, target.entry(change.path, position)):
                block += islice(positions, ahead)
                if not ahead:
                    self._merge_together(asked_next, position)
                pairs = ((change, target.entry(change.path, each)) for each in block)
                merger.merge_in_batches(
                    pair for pair in pairs if merger.needs_merge(*pair)
                )
                ahead = min(2 * ahead + 1, _MOST_AHEAD)
            yield from block

    def _merge_together(self, changes: Sequence[Change], position: Position) -> None:
        """Run as one batch the merges that testing these changes here would need."""
        target, merger = self.target, self._merger
        edited = (change for change in changes if change.old and change.new)
        pairs = ((change, target.entry(change.path, position)) for change in edited)
        merger.merge_in_batches(pair for pair in pairs if merger.needs_merge(*pair))
