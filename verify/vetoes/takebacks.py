"""What the branch took back, where its own landing had brought that to the target.

The net change does not show a file that one commit added and a later one removed. If
the first commit landed, the removal is work. If somebody landed the same change on its
own, it is not this branch's to remove.
"""

from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import NamedTuple

from landed.verify.git.facts import LineChanges
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.replay.branch import Branch, Delta
from landed.verify.replay.replay import Replay, makes_exactly
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property
from landed.verify.vetoes.ownership import Ownership


class TakeBack(NamedTuple):
    undo: Change  # from the version that an earlier commit left to the tip's
    came_at: int
    brought_at: int  # the same, or the landing if the net change has that file too
    undone_at: int | None


class _Draft(NamedTuple):
    """A version of a file that the branch went on to change."""

    delta: Delta
    undo: Change


def take_backs(
    branch: Branch, target: TargetFiles, start: int, landing: int | None, last: int = 0
) -> list[TakeBack]:
    """`landing` holds the net change, if there is one.

    Only the commits from `start` to `last` can be part of the branch's landing.
    """
    if len(branch.own) < 2:
        return []
    search = _Search(branch, target, range(start, last + 1), landing)
    return [found for draft in search.suspects() for found in search.follow(draft)]


class _Search:
    def __init__(
        self, branch: Branch, target: TargetFiles, window: range, landing: int | None
    ) -> None:
        self.branch = branch
        self.target = target
        self.window = window
        self.landing = landing
        self.net = branch.net
        self.store = branch.store
        self.merger = target.history.merger
        self.facts = self.merger.facts
        self.replay = Replay(target, branch.net)
        self.ownership = Ownership(branch, target, landing)
        self.deltas_of_file: dict[str, list[Delta]] = {}
        for delta in branch.deltas:
            self.deltas_of_file.setdefault(delta.name, []).append(delta)

    def _drafts(self) -> Iterator[_Draft]:
        for delta in self.branch.deltas:
            path, _, version = delta.change
            final = self.store.entry(self.net.tip, delta.name)
            if final != version:
                yield _Draft(delta, Change(delta.name, version, final))
            # A name that only earlier commits had has to be gone too.
            if path != delta.name and path not in self.net.by_path:
                named = delta._replace(
                    change=Change(path, None, version), forked_from=None
                )
                yield _Draft(named, Change(path, version, None))

    def suspects(self) -> list[_Draft]:
        """The drafts that the target may have. The rest need no look at history."""
        drafts, landing = list(self._drafts()), self.landing
        if landing is None:
            return self._up_to_date(drafts)

        def entry(draft: _Draft) -> Entry | None:
            return self.target.entry(draft.undo.path, landing)

        later = {draft for draft in drafts if self._may_land_later(draft)}
        unsettled = [d for d in drafts if d in later or entry(d) != d.undo.new]
        current = self._up_to_date(unsettled)
        self.merger.prepare((draft.undo, entry(draft)) for draft in current)
        deltas = {draft.delta for draft in later}
        return [
            draft
            for draft in current
            if draft.delta in deltas or not self.replay.holds(draft.undo, landing)
        ]

    def _up_to_date(self, drafts: Sequence[_Draft]) -> list[_Draft]:
        """Add what the branch has merged in since, or that would pass for its own."""

        def merged_in(draft: _Draft) -> tuple[Change, Entry | None]:
            path, _, version = draft.delta.change
            now = self.store.entry(self.net.base, path)
            then = draft.delta.forked_from
            return Change(path, then, now if then and now else then), version

        self.merger.prepare(map(merged_in, drafts))
        current = []
        for draft in drafts:
            version, clean = self.merger.apply(*merged_in(draft))
            undo = draft.undo._replace(old=version) if clean else draft.undo
            if undo.old != undo.new:
                current.append(_Draft(draft.delta, undo))
        return current

    def _may_land_later(self, draft: _Draft) -> bool:
        """Landed commit by commit, a branch that strays looks complete too early."""
        assert self.landing is not None
        if self.landing + 1 not in self.window:
            return False
        path, version, final = draft.undo
        today = self.store.entry(self.target.history.tip, self.target.translate(path))
        if today == final or today == self.target.entry(path, self.landing):
            return False
        is_there = today == version or not final
        return is_there or draft.delta.commit in self._after_first_complete

    @cached_property
    def _after_first_complete(self) -> frozenset[Oid]:
        """The commits after the first that may have had all of the net change."""
        own = self.branch.own
        order = {commit: index for index, commit in enumerate(own)}
        first = 0
        # The file that was begun last is the likeliest to end the search.
        for name, deltas in reversed(self.deltas_of_file.items()):
            change = self.net.by_path.get(name)
            if change and first < len(own) - 2:
                made = next(
                    s for s in deltas if s is deltas[-1] or self._has(s, change)
                )
                first = max(first, order[made.commit])
        return frozenset(own[first + 1 :])

    def _has(self, delta: Delta, change: Change) -> bool:
        marks = self.facts.line_changes(self.net.with_source(change))
        return self.facts.bears(marks, delta.change.new)

    def _only_in(self, draft: _Draft) -> LineChanges:
        """What sets the draft apart from both where it began and where it ended."""
        delta = draft.delta
        made = self.facts.line_changes(delta.since_the_fork)
        final = draft.undo.new
        dropped = made.gained - self.facts.among(made.gained, final)
        return LineChanges(dropped, self.facts.among(made.lost, final))

    def follow(self, draft: _Draft) -> Iterator[TakeBack]:
        """Each time that the branch's own landing brought the draft."""
        undo, times = draft.undo, 0
        for at, edit in self._edits(draft, self.window):
            if not self._may_bring(edit, draft) or self.ownership.is_put_off(at):
                continue
            if not self.ownership.is_own(at, edit, draft.delta):
                continue
            seen = at
            # Before the landing, undoing a draft would also make the net change.
            if self.landing is not None and undo.path in self.net.by_path:
                seen = max(at, self.landing)
            if not self._brought(edit, draft, self._entry(draft, seen)):
                continue
            # Past the times that the branch made it, the target chose to have it.
            times += 1
            if times > 1 and times > self._times_made(draft):
                return
            yield TakeBack(undo, at, seen, self._undoing(draft, seen))

    def _entry(self, draft: _Draft, at: int) -> Entry | None:
        """The draft's file, whether or not the branch's rename of it has landed."""
        target, path, final_name = self.target, draft.undo.path, draft.delta.name
        if path == final_name:
            return target.entry(path, at) or target.entry(draft.delta.change.path, at)
        name = target.where(path, at)
        is_renamed = name and basename(name) != basename(path)
        if is_renamed or name == target.translate(final_name):
            return None
        return target.entry(path, at)

    def _edits(self, draft: _Draft, window: range) -> Iterator[tuple[int, Change]]:
        turns = {
            at
            for path in {draft.undo.path, draft.delta.change.path}
            for at in self.target.turns(path, window.start, window.stop - 1)
        }
        for at in sorted(turns):
            before, after = self._entry(draft, at - 1), self._entry(draft, at)
            if before != after:
                yield at, Change(draft.undo.path, before, after)

    def _may_bring(self, edit: Change, draft: _Draft) -> bool:
        changes = (draft.delta.change, draft.delta.since_the_fork, draft.undo.inverse)
        return any(self.facts.shares(edit, change) for change in changes)

    def _brought(self, edit: Change, draft: _Draft, entry: Entry | None) -> bool:
        """Entry has something that the branch took back, and the edit put it there."""
        result, clean = self.merger.apply(draft.undo, entry)
        if clean:
            return self.facts.shares(edit, Change(edit.path, result, entry))
        return self.facts.makes_any(edit, self._left_in(entry, draft))

    def _left_in(self, entry: Entry | None, draft: _Draft) -> LineChanges:
        if not entry:
            return LineChanges(frozenset(), frozenset())
        marks = self._only_in(draft)
        still_lost = marks.lost - self.facts.among(marks.lost, entry)
        return LineChanges(self.facts.among(marks.gained, entry), still_lost)

    def _times_made(self, draft: _Draft) -> int:
        deltas = self.deltas_of_file[draft.delta.name]
        return sum(self.facts.shares(s.change, draft.delta.change) for s in deltas)

    def _undoing(self, draft: _Draft, seen: int) -> int | None:
        """Where the take-back landed. Other people's edits do not settle it."""
        deltas = self.deltas_of_file[draft.delta.name]
        later = deltas[
            [delta.commit for delta in deltas].index(draft.delta.commit) + 1 :
        ]
        for at, edit in self._edits(draft, range(seen + 1, 1)):
            if edit.new == draft.undo.new or self.replay.holds(draft.undo, at):
                return at
            replayed = (makes_exactly(self.merger, edit, s.change) for s in later)
            if any(replayed) and not self._is_still_in(edit.new, draft):
                return at
        return None

    def _is_still_in(self, entry: Entry | None, draft: _Draft) -> bool:
        result, clean = self.merger.apply(draft.undo, entry)
        return result != entry if clean else bool(self._left_in(entry, draft))
