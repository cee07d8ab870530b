"""Who brought a change to the target: the branch's own landing, or somebody else?

Say that a branch's first commit adds `fees.py` and mends a typo in `README`, and that
its second puts the typo back. The target has the mended `README`, from a commit X.

- If X also brought `fees.py`, it is the branch's own landing, and the second commit
  still has to land.
- If X mended only the typo, somebody split that fix out and landed it on its own. It
  is not this branch's to remove.

Had the fix been a commit of its own on the branch, an X that replays that commit would
be the branch's landing too. `takebacks.py` asks this about each commit like X.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch, CommitChange
from landed.verify.replay.replay import Replay, edit_makes_change
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property


class _BranchPaths(NamedTuple):
    """The files that a branch's commits changed, by whether they may have moved."""

    unmoved: set[str]  # the target's paths, which it has at the landing and at its tip
    others: set[str]  # by the branch's paths


class Ownership:
    """Tells which commits of the target are a branch's own landing.

    `landing` is the first position that holds the net change, if there is one.
    """

    def __init__(
        self, branch: Branch, target: TargetFiles, landing: Position | None
    ) -> None:
        self._branch = branch
        self._target = target
        self._landing = landing
        self._history = target.history
        self._merger = target.history.merger
        self._replay = Replay(target, branch.net)
        self._is_other_work: dict[Position, bool] = {}  # as each draft asks again

    def is_own_landing(
        self, position: Position, edit: Change, delta: CommitChange
    ) -> bool:
        """Return whether the target's commit at this position landed the branch.

        That commit made `edit`, which brought the branch's `delta`. It is the branch's
        landing if it also brought other parts of the work, or replays a commit of it.
        """
        if position == self._landing:
            return True
        edits = (
            self._target.edit(path, position)
            for path in self._branch.net.changes_by_path
        )
        brings_more = any(self._makes_net_change(each.path, each) for each in edits)
        # Once all of the work is there, a line in common with it is chance.
        if brings_more and not self._is_after_the_landing(position):
            return True

        same_commit = [
            d for d in self._branch.commit_changes if d.commit == delta.commit
        ]
        has_lasting_parts = any(self._is_lasting(each) for each in same_commit)
        if has_lasting_parts and not brings_more:
            return False  # a replay would have brought those
        commit_changes = [each.change for each in same_commit]
        if self._is_replay(position, edit, delta.change, commit_changes):
            return not self._was_split_out(position, delta)
        squashed = self._squash_changes(delta.commit)
        return self._is_replay(position, edit, delta.change_since_fork, squashed)

    def is_later_pull_request(self, position: Position) -> bool:
        """Return whether this commit follows the landing, and changes other files too.

        It is then other work, in which a part that the branch put off may land.
        """
        if not self._is_after_the_landing(position):
            return False
        if position not in self._is_other_work:
            self._is_other_work[position] = self._changes_other_files(position)
        return self._is_other_work[position]

    def _changes_other_files(self, position: Position) -> bool:
        """Return whether this commit changes a file that the branch never changed."""
        paths = self._branch_paths
        unexplained = self._history.paths_changed(position) - paths.unmoved
        if not unexplained:
            return False
        for path in paths.others:
            unexplained -= {
                self._target.locate(path, position - 1),
                self._target.locate(path, position),
            }
        return bool(unexplained)

    @cached_property
    def _branch_paths(self) -> _BranchPaths:
        """Return the branch's files as those that kept their paths, and the rest."""
        assert self._landing is not None
        paths = _BranchPaths(unmoved=set(), others=set())
        for path in {delta.change.path for delta in self._branch.commit_changes}:
            name = self._target.path_at_floor(path)
            if all(self._history.entry(end, name) for end in (self._landing, TIP)):
                paths.unmoved.add(name)
            else:
                paths.others.add(path)
        return paths

    def _is_after_the_landing(self, position: Position) -> bool:
        """Return whether the net change had all landed before this position."""
        return self._landing is not None and position > self._landing

    def _makes_net_change(self, path: str, edit: Change) -> bool:
        """Return whether the edit makes any of the branch's net change to this file."""
        net = self._branch.net
        change = net.changes_by_path.get(path)
        if not change or edit.old == edit.new:
            return False
        if not change.new or not edit.new:
            return change.new == edit.new
        if not change.old and not edit.old:
            return True
        return self._merger.facts.may_make_part(edit, net.change_since_source(change))

    def _is_lasting(self, delta: CommitChange) -> bool:
        """Return whether any of what a commit did to a file is in the net change."""
        return self._makes_net_change(delta.final_path, delta.change)

    def _was_split_out(self, position: Position, delta: CommitChange) -> bool:
        """Return whether the delta's commit landed here alone, as work of its own.

        So it did if it came ahead of the work under it, and the branch then dropped it
        and went on to more work that has landed too.
        """
        if self._landing is None or self._is_after_the_landing(position):
            return False
        for path, old, _ in self._branch.net.changes:
            landed_so_far = Change(path, old, self._target.entry(path, position))
            if self._makes_net_change(path, landed_so_far):
                return False
        order = {commit: index for index, commit in enumerate(self._branch.own)}
        deltas = self._branch.commit_changes
        lasting = [order[each.commit] for each in deltas if self._is_lasting(each)]
        dropped = max(
            order[each.commit] for each in deltas if each.final_path == delta.final_path
        )
        has_work_under = any(index < order[delta.commit] for index in lasting)
        has_later_work = any(index > dropped for index in lasting)
        return has_work_under and has_later_work

    def _is_replay(
        self,
        position: Position,
        edit: Change,
        change: Change,
        all_changes: Sequence[Change],
    ) -> bool:
        """Return whether `edit` makes exactly `change`, and `all_changes` hold here.

        Those are everything that the branch did along with that change.
        """
        if not edit_makes_change(self._merger, edit, change):
            return False
        return all(self._holds(each, position) for each in all_changes)

    def _holds(self, change: Change, position: Position) -> bool:
        """Return whether the target has a change here. Any absence is a removal."""
        if change.new:
            return self._replay.holds(change, position)
        return not self._history.entry(
            position, self._target.path_at_floor(change.path)
        )

    def _squash_changes(self, commit: Oid) -> list[Change]:
        """List the net changes of the branch's commits up to and including this one."""
        own = self._branch.own
        squashed = set(own[: own.index(commit) + 1])
        latest = {
            d.change.path: d
            for d in self._branch.commit_changes
            if d.commit in squashed
        }
        changes = (delta.change_since_fork for delta in latest.values())
        return [change for change in changes if change.old != change.new]
