"""Who brought a change to the target: the branch's own landing, or somebody else?"""

from collections.abc import Sequence
from functools import cache

from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch, Delta
from landed.verify.replay.replay import Replay, makes_exactly
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property


class Ownership:
    """`landing` is the first position that holds the net change, if there is one."""

    def __init__(
        self, branch: Branch, target: TargetFiles, landing: int | None
    ) -> None:
        self.branch = branch
        self.target = target
        self.landing = landing
        self.merger = target.history.merger
        self.replay = Replay(target, branch.net)
        self.is_put_off = cache(self._is_put_off)  # each draft asks again

    def is_own(self, at: int, edit: Change, delta: Delta) -> bool:
        """The commit that made this edit, which brought the delta, is our landing.

        It is if it also brought other parts of the work, or replays one of our commits.
        """
        if at == self.landing:
            return True
        edits = (self.target.edit(path, at) for path in self.branch.net.by_path)
        brings_more = any(self._advances(each.path, each) for each in edits)
        # Once all of the work is there, a line in common with it is chance.
        if brings_more and not self._is_late(at):
            return True

        fellows = [each for each in self.branch.deltas if each.commit == delta.commit]
        has_lasting_parts = any(self._advances(s.name, s.change) for s in fellows)
        if has_lasting_parts and not brings_more:
            return False  # a replay would have brought those
        if self._replays(at, edit, delta.change, [each.change for each in fellows]):
            return not self._was_split_out(at, delta)
        return self._replays(
            at, edit, delta.since_the_fork, self._squashed(delta.commit)
        )

    def _advances(self, path: str, edit: Change) -> bool:
        """The edit makes a part of the net change to this file."""
        change = self.branch.net.by_path.get(path)
        if not change or edit.old == edit.new:
            return False
        if not change.new or not edit.new:
            return change.new == edit.new
        if not change.old and not edit.old:
            return True
        return self.merger.facts.shares(edit, self.branch.net.with_source(change))

    def _was_split_out(self, at: int, delta: Delta) -> bool:
        """It landed alone, ahead of the work under it.

        The branch then dropped it, and went on to more work that has landed too.
        """
        if self.landing is None or self._is_late(at):
            return False
        for path, old, _ in self.branch.net.changes:
            if self._advances(path, Change(path, old, self.target.entry(path, at))):
                return False
        order = {commit: index for index, commit in enumerate(self.branch.own)}
        deltas = self.branch.deltas
        lasting = [order[s.commit] for s in deltas if self._advances(s.name, s.change)]
        dropped = max(order[s.commit] for s in deltas if s.name == delta.name)
        has_work_under = any(index < order[delta.commit] for index in lasting)
        return has_work_under and any(index > dropped for index in lasting)

    def _is_late(self, at: int) -> bool:
        return self.landing is not None and at > self.landing

    def _is_put_off(self, at: int) -> bool:
        """It follows the landing, and has files of its own: another request."""
        if not self._is_late(at):
            return False
        settled, unsettled = self._names
        others = self.target.history.paths_changed(at) - settled
        moved = (self.target.where(p, on) for p in unsettled for on in (at - 1, at))
        return bool(others and others.difference(moved))

    @cached_property
    def _names(self) -> tuple[set[str], set[str]]:
        """The branch's files that have kept their names since, and the others."""
        assert self.landing is not None
        target, line = self.target, self.target.history
        paths = {delta.change.path for delta in self.branch.deltas}
        ends = (self.landing, 0)
        names = {target.translate(path) for path in paths}
        kept = {name for name in names if all(line.entry(at, name) for at in ends)}
        return kept, {path for path in paths if target.translate(path) not in kept}

    def _replays(
        self, at: int, edit: Change, change: Change, fellows: Sequence[Change]
    ) -> bool:
        def is_there(fellow: Change) -> bool:
            if fellow.new:
                return self.replay.holds(fellow, at)
            return not self.target.history.entry(at, self.target.translate(fellow.path))

        return makes_exactly(self.merger, edit, change) and all(map(is_there, fellows))

    def _squashed(self, commit: Oid) -> list[Change]:
        """What this commit and all before it come to."""
        own = set(self.branch.own[: self.branch.own.index(commit) + 1])
        latest = {s.change.path: s for s in self.branch.deltas if s.commit in own}
        changes = (delta.since_the_fork for delta in latest.values())
        return [change for change in changes if change.old != change.new]
