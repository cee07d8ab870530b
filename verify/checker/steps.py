r"""What each step of a witness has to meet, given the steps before it.

A step says that the change from its start to its end holds in one commit. It is
accepted if it leaves no gap, comes in its turn, has its files where it says, and holds.

Work can land in stages, with a step for each:

      A-------B        the work; A adds fees.txt, and B adds tax.txt
     /
    F---a---E---b      the target; a and b are their cherry-picks

Suppose that E edits fees.txt, so that no one commit holds all of F..B.

    F..A at a, A..B at b    accepted: other people may edit a stage that has landed
    A..B at b               refused: there is a gap before the step
    F..A at a, A..B at F    refused: the second step is at too early a commit

Suppose instead that E leaves fees.txt alone, and b deletes it. Then the first witness
is refused too, as the commit that lands one stage has discarded another.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from landed.verify.checker.carrying import changes_left_out
from landed.verify.checker.holding import StepChanges
from landed.verify.checker.witness import (
    Discarded,
    WitnessRefused,
    WitnessStep,
    Work,
    require,
)
from landed.verify.git.graph import Graph
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change


class _AcceptedStep(NamedTuple):
    """A step that has been accepted, with the changes that it was held to."""

    step: WitnessStep
    changes: StepChanges


class StepChecker:
    """Accepts a witness's steps one by one, and notes how far they bring the work.

    Its history is that of the target, or that of a pull request's head.
    """

    def __init__(self, history: Graph, merger: Merger, work: Work) -> None:
        """Start with no step accepted."""
        self.history = history
        self.store = history.store
        self.merger = merger
        self.work = work
        # For each commit up to which the steps cover the work, where that landed.
        self.landings: dict[Oid, Oid] = {}
        self._accepted: dict[Oid, _AcceptedStep] = {}  # by the steps' ends
        self._is_subtree = False  # a step has put a whole history under a folder

    def accept(self, step: WitnessStep) -> None:
        """Note that the step's end has landed, or raise `WitnessRefused`."""
        history = self.history
        require(history.has(step.at), "a step is at a commit that the target lacks")
        if history.has(step.end) and step.end in history:
            changes = self._verify_fast_forward(step)
        else:
            changes = self._verify_change(step)
        self._accepted[step.end] = _AcceptedStep(step, changes)
        self.landings[step.end] = step.at

    def _verify_fast_forward(self, step: WitnessStep) -> StepChanges:
        """Check a step whose end is one of the target's first parents.

        Return its changes, or raise `WitnessRefused`.
        """
        require(step.at == step.end, "a commit of the target lands only as itself")
        starts = [step.start] if step.start else []
        is_under = all(self.store.reaches(step.end, start) for start in starts)
        require(is_under, "a step does not lead from its start to its end")
        net = NetChange(self.store, starts, step.end, self.work.is_exempt)
        net.require_contents()
        return StepChanges(self.merger, net, {}, starts)

    def _verify_change(self, step: WitnessStep) -> StepChanges:
        """Check a step that was merged, squashed, rebased or cherry-picked.

        Return its changes, or raise `WitnessRefused`.
        """
        forks = self._forks(step.end)
        bases = self._bases(step, forks)
        stages = [base for base in bases if base in self.landings and base not in forks]
        predecessors = [*forks, *(self.landings[stage] for stage in stages)]
        is_in_turn = self._follows(step.at, predecessors)
        require(is_in_turn, "a step is at too early a commit")

        net = NetChange(self.store, bases, step.end, self.work.is_exempt)
        net.require_contents()
        changes = StepChanges(self.merger, net, dict(step.moved), forks)
        self._check_moves(step, changes)
        if lacking := self._lacking(step, changes):
            why = "a change does not hold where the witness says"
            raise WitnessRefused(why, lacking)
        if step.start in self.work.starts and not self.history.has(step.start):
            self._check_backport_came(step, changes, predecessors)
        for stage in stages:
            since = self.landings[stage]
            for earlier in self._steps_ending_with(stage):
                self._check_stage_is_kept(earlier, since, step, changes)
        return changes

    # Pull requests.

    def start_pull_request(self, head: Oid) -> "StepChecker":
        """Return a checker for steps that land in this pull request's head.

        They may build on the steps that have been accepted so far.
        """
        pull_request = StepChecker(Graph(self.store, head), self.merger, self.work)
        pull_request.landings.update(self.landings)
        return pull_request

    def accept_pull_request(
        self, pull_request: "StepChecker", step: WitnessStep
    ) -> None:
        """Note that all that landed in a pull request has landed with its head.

        `step` is the one that landed the head. Raise `WitnessRefused` if the pull
        request only inherited that work from the commit at which it began.
        """
        forks = self._forks(step.end)
        for end in pull_request._accepted:
            for commit in {end, pull_request.landings[end]}:
                is_older = commit in self.store.merge_bases(commit, *forks)
                require(
                    not is_older, "the pull request began after that, and inherited it"
                )
            self.landings[end] = step.at

    # The steps cover all of the work.

    def _forks(self, commit: Oid) -> tuple[Oid, ...]:
        """Return a commit's merge bases with the target.

        If the target has the commit, they are those from just before it arrived.
        """
        divergence = self.history.divergence(commit)
        if divergence.own:
            return divergence.bases
        return self.history.bases_before_arrival(commit)

    def _bases(self, step: WitnessStep, forks: tuple[Oid, ...]) -> tuple[Oid, ...]:
        """Return the commits from which a step's change is measured.

        The step does not get to choose. Raise `WitnessRefused` unless it starts at a
        fork, at the start of the range, or at the end of an earlier step.
        """
        start, reaches = step.start, self.store.reaches
        if not start or start in forks:
            require(start or not forks, "a step begins before the fork")
            bases = self.work.starts if start in self.work.starts else forks
        else:
            require(reaches(step.end, start), "a step does not lead to its end")
            if start in self.work.starts:
                return self.work.starts
            require(start in self.landings, "there is a gap before a step")
            is_older = any(reaches(fork, start) for fork in forks)
            require(not is_older, "a step begins before the fork")
            bases = (start, *(fork for fork in forks if not reaches(start, fork)))
        require(all(map(self._needs_no_step, bases)), "earlier work has no step")
        return bases

    def _needs_no_step(self, base: Oid) -> bool:
        """Return whether a commit is covered by a step already, or is not the work."""
        if base in self.landings or base in self.work.starts or base in self.history:
            return True
        is_before_the_range = base in self.store.merge_bases(base, *self.work.starts)
        return is_before_the_range or self.work.is_inherited(base)

    # Each step comes in its turn.

    def _follows(self, commit: Oid, predecessors: Sequence[Oid]) -> bool:
        """Return whether each of the predecessors is the commit or its ancestor."""
        history = self.history
        if commit in history and all(map(history.has, predecessors)):
            position = history.arrival(commit)
            return all(history.arrival(each) <= position for each in predecessors)
        return all(self.store.reaches(commit, each) for each in predecessors)

    def _check_backport_came(
        self, step: WitnessStep, changes: StepChanges, predecessors: Sequence[Oid]
    ) -> None:
        """Raise unless the step is at the target's tip or at a commit that brought it.

        A commit brought it if its first parent lacks one of the changes, and is at or
        after each of the `predecessors`.

        A range from another branch may undo what the target gets only later. It holds
        in every commit before that, and has landed in none of them.
        """
        if step.at == self.history.tip:
            return
        parent = self.store.first_parent(step.at)
        was_lacking = (
            parent
            and self._follows(parent, predecessors)
            and changes.lacking(changes.net.changes, parent)
        )
        require(was_lacking, "a step is at a commit that did not bring it")

    # Its files are where it says.

    def _check_moves(self, step: WitnessStep, changes: StepChanges) -> None:
        """Raise `WitnessRefused` unless the step's moved files really have moved.

        Otherwise a witness could point at any file that happens to hold the change.
        For each move from `old`, the work's path, to `new`, the target's:

        1. No other file that the step adds or edits ends up at `new`.
        2. The step's start has no file at `new`.
        3. The step's commit `at` has no file at `old`.

        A subtree is excused from the third. If the work's README goes to lib/README,
        the target may well have a README of its own. Once a step has shown that the
        work is a subtree, that is remembered for later moves and later steps.
        """
        store = self.store
        paths = [changes.target_path(each) for each in changes.net.changes if each.new]
        require(len(set(paths)) == len(paths), "two paths are moved onto one")
        for old, new in step.moved:
            require(not store.entry(step.start, new), "a file moves to a path in use")
            # For README and lib/README this is "lib". For other moves it is just `new`.
            folder = new.removesuffix(f"/{old}")
            # A subtree is a folder with the work's whole tree, or an unrelated history.
            is_a_copy = store.folder(step.at, folder) == store.root_tree(step.end)
            if is_a_copy or not step.start:
                self._is_subtree = True
            # Only a file that keeps its whole path under that folder is excused.
            is_in_subtree = self._is_subtree and folder != new
            if not is_in_subtree:
                require(not store.entry(step.at, old), "a moved file has not moved")

    # Every change holds.

    def _lacking(self, step: WitnessStep, changes: StepChanges) -> list[Change]:
        """List the step's changes that did not reach the target.

        As a rule, they are those that the commit `step.at` does not hold. Two cases
        differ:

        1. `step.at` is on a side of a merge, and is no first parent of the target. Even
           if it holds every change, those are lacking that a merge dropped on the way
           from there to the target.
        2. The step's own commits were merged, at or before `step.at`. A change that
           does not hold is then lacking only if a merge dropped it, and the work has
           not superseded it since.
        """
        history, every_change = self.history, changes.net.changes
        lacking = changes.lacking(every_change, step.at)
        if step.at not in history:
            # Case 1. A commit with the same tree as the step's end is the work as it
            # was written. Any other is a copy, for which a conflict excuses no loss.
            if lacking:
                return lacking
            is_original = self.store.root_tree(step.at) == self.store.root_tree(
                step.end
            )
            return self._dropped_by_merges(step.at, changes, every_change, is_original)
        if lacking and history.has(step.end) and self._follows(step.at, [step.end]):
            # Case 2. The vetoes judge what a conflict or a later commit took out.
            dropped = self._dropped_by_merges(
                step.end, changes, lacking, is_original=True
            )
            return [c for c in dropped if not self._is_superseded(c, step, changes)]
        return lacking

    def _dropped_by_merges(
        self,
        commit: Oid,
        changes: StepChanges,
        candidates: Sequence[Change],
        is_original: bool,
    ) -> list[Change]:
        """List the candidates that a merge dropped between a commit and the target.

        `is_original` says that the commit is the work as it was written, not a copy.
        """
        history = self.history
        arrival = history.commit(history.arrival(commit))
        by_carried = {}  # by the same change, as the commit has it
        for change in changes.lacking(candidates, arrival):
            path = change.path if is_original else changes.target_path(change)
            by_carried[changes.net.change_since_source(change)._replace(path=path)] = (
                change
            )
        starts = self.work.starts if commit == self.work.tip else ()
        dropped = changes_left_out(
            history, self.merger, commit, list(by_carried), is_original, starts
        )
        return [by_carried[change] for change in dropped]

    def _is_superseded(
        self, change: Change, step: WitnessStep, changes: StepChanges
    ) -> bool:
        """Return whether later commits of the work make a dropped change needless.

        Suppose that the step changes a file from version 1 to version 2, and a merge
        dropped that. The answer depends on the version at the work's tip:

            1    True: the work has undone the change itself
            2    False: the work still wants it
            3    True only if the change from 1 to 3 holds in `step.at`

        It is False if the work's tip does not descend from the step's end.
        """
        # From the file's version before the step to its version at the work's tip.
        latest = change._replace(new=self.store.entry(self.work.tip, change.path))
        if latest == change or not self.store.reaches(self.work.tip, step.end):
            return False
        return latest.new == latest.old or changes.holds(latest, step.at)

    # No step removes another's change as it lands.

    def _steps_ending_with(self, end: Oid) -> Iterator[_AcceptedStep]:
        """Yield the accepted step with this end, then the one before it, and so on."""
        commit: Oid | None = end
        while commit in self._accepted:
            accepted = self._accepted[commit]
            yield accepted
            if accepted.step.start == commit:
                return
            commit = accepted.step.start

    def _check_stage_is_kept(
        self,
        earlier: _AcceptedStep,
        since: Oid,
        step: WitnessStep,
        changes: StepChanges,
    ) -> None:
        """Raise `Discarded` if a commit that lands the step removes an earlier stage.

        Other commits may edit that stage. Only those after `since` are looked at.
        """
        # The stage's changes, each by what the work has made of it by this step's end.
        by_final = {
            change._replace(new=self.store.entry(step.end, change.path)): change
            for change in earlier.changes.net.changes
        }
        moved = {**earlier.changes.moved, **changes.moved}
        stage = StepChanges(self.merger, earlier.changes.net, moved, [since])
        gone_at_the_step = stage.lacking(by_final, step.at)
        gone = stage.lacking(gone_at_the_step, self.history.tip)
        paths = [path for each in gone for path in (each.path, stage.target_path(each))]
        for commit in self.store.find_editing_commits(paths, step.at, [since]):
            lost = [c for c in gone if stage.is_removed_by(by_final[c], commit)]
            brought = (changes.is_brought_by(c, commit) for c in changes.net.changes)
            if lost and any(brought):
                raise Discarded(commit, lost)
