"""The only way to a yes: a witness that is checked against git's objects.

Nothing here samples, guesses or gives up, and nothing that a search found is trusted.
"""

from collections.abc import Iterator, Sequence

from landed.verify.checker.carrying import left_out
from landed.verify.checker.holding import Holding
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
from landed.verify.git.store import Change, Store


class Checker:
    """It reads a target's graph and does its merges for itself, once for all tips."""

    def __init__(self, store: Store, target: Oid) -> None:
        self.history = Graph(store, target)
        self.merger = Merger(store)


class Yes:
    """Making one checks the witness, and raises `WitnessRefused` if that fails."""

    def __init__(
        self, checker: Checker, work: Work, steps: Sequence[WitnessStep]
    ) -> None:
        target = _Landing(checker.history, checker.merger, work, landed={})
        reviews: dict[Oid, _Landing] = {}
        for step in steps:
            if head := step.pull_request_head:
                require(
                    head in work.pull_request_heads,
                    "a step is in no review of this work",
                )
                if head not in reviews:
                    reviews[head] = target.in_review(head)
                reviews[head].take(step)
            else:
                target.take(step)
                if step.end in reviews:
                    target.carry(reviews.pop(step.end), step)
        require(work.tip in target.landed, "the steps do not reach the tip")
        self.tip, self.target, self.steps = work.tip, checker.history.tip, tuple(steps)

    def __iter__(self) -> Iterator[WitnessStep]:
        return iter(self.steps)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Yes) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.steps)


class _Landing:
    """How far the steps so far have brought the work on one line."""

    def __init__(
        self, line: Graph, merger: Merger, work: Work, landed: dict[Oid, Oid]
    ) -> None:
        self.line = line
        self.store = line.store
        self.merger = merger
        self.work = work
        self.landed = landed  # each commit that the steps cover, and its `at`
        self._taken: dict[Oid, tuple[WitnessStep, Holding]] = {}  # by their ends
        self._is_subtree = False

    def in_review(self, head: Oid) -> "_Landing":
        line = Graph(self.store, head)
        return _Landing(line, self.merger, self.work, dict(self.landed))

    def carry(self, review: "_Landing", step: WitnessStep) -> None:
        """The review's head has landed, and with it what the review itself took up."""
        forks = self._forks(step.end)
        for end in review._taken:
            for commit in {end, review.landed[end]}:
                is_older = commit in self.store.merge_bases(commit, *forks)
                require(not is_older, "the review began after that, and inherited it")
            self.landed[end] = step.at

    def take(self, step: WitnessStep) -> None:
        require(self.line.has(step.at), "a step is at a commit that the target lacks")
        if self.line.has(step.end) and step.end in self.line:
            self._take_fast_forward(step)
        else:
            self._take_change(step)
        self.landed[step.end] = step.at

    def _take_fast_forward(self, step: WitnessStep) -> None:
        require(step.at == step.end, "a commit of the line lands only as itself")
        starts = [step.start] if step.start else []
        is_under = all(self.store.reaches(step.end, start) for start in starts)
        require(is_under, "a step does not lead from its start to its end")
        net = NetChange(self.store, starts, step.end, self.work.is_exempt)
        net.require_contents()
        self._taken[step.end] = step, Holding(self.merger, net, {}, starts)

    def _take_change(self, step: WitnessStep) -> None:
        forks = self._forks(step.end)
        bases = self._bases(step, forks)
        stages = [base for base in bases if base in self.landed and base not in forks]
        floor = [*forks, *(self.landed[stage] for stage in stages)]
        require(self._follows(step.at, floor), "a step is at too early a commit")

        net = NetChange(self.store, bases, step.end, self.work.is_exempt)
        net.require_contents()
        holding = Holding(self.merger, net, dict(step.moved), forks)
        self._check_moves(step, holding)
        if lacking := self._lacking(step, holding):
            raise WitnessRefused(
                "a change does not hold where the witness says", lacking
            )
        if step.start in self.work.starts and not self.line.has(step.start):
            self._check_that_it_came(step, holding, floor)
        for stage in stages:
            self._check_that_none_is_removed(stage, step, holding)
        self._taken[step.end] = step, holding

    # The steps cover all of the work.

    def _forks(self, commit: Oid) -> tuple[Oid, ...]:
        """Its merge bases with the line, before any merge made it a part of that."""
        divergence = self.line.divergence(commit)
        return divergence.bases if divergence.own else self.line.bases_before(commit)

    def _bases(self, step: WitnessStep, forks: tuple[Oid, ...]) -> tuple[Oid, ...]:
        """What the step's change is measured from. The step does not get to choose."""
        start, reaches = step.start, self.store.reaches
        if not start or start in forks:
            require(start or not forks, "a step begins before the fork")
            bases = self.work.starts if start in self.work.starts else forks
        else:
            require(reaches(step.end, start), "a step does not lead to its end")
            if start in self.work.starts:
                return self.work.starts
            require(start in self.landed, "there is a gap before a step")
            is_older = any(reaches(fork, start) for fork in forks)
            require(not is_older, "a step begins before the fork")
            bases = (start, *(fork for fork in forks if not reaches(start, fork)))
        require(all(map(self._is_settled, bases)), "earlier work has no step")
        return bases

    def _is_settled(self, base: Oid) -> bool:
        if base in self.landed or base in self.work.starts or base in self.line:
            return True
        is_before_the_range = base in self.store.merge_bases(base, *self.work.starts)
        return is_before_the_range or self.work.is_inherited(base)

    # Each is where it says, and in its turn.

    def _follows(self, commit: Oid, floor: Sequence[Oid]) -> bool:
        line = self.line
        if commit in line and all(map(line.has, floor)):
            return all(line.arrival(each) <= line.arrival(commit) for each in floor)
        return all(self.store.reaches(commit, each) for each in floor)

    def _lacking(self, step: WitnessStep, holding: Holding) -> list[Change]:
        line, changes = self.line, holding.net.changes
        lacking = holding.lacking(changes, step.at)
        if step.at not in line:
            is_own = self.store.root(step.at) == self.store.root(step.end)
            return lacking or self._lost_on_the_way(step.at, holding, changes, is_own)
        if lacking and line.has(step.end) and self._follows(step.at, [step.end]):
            lacking = self._lost_on_the_way(step.end, holding, lacking, is_own=True)
            return [c for c in lacking if not self._is_outdone(c, step, holding)]
        return lacking

    def _lost_on_the_way(
        self, commit: Oid, holding: Holding, changes: Sequence[Change], is_own: bool
    ) -> list[Change]:
        """Those that did not get from this commit on a side to the line."""
        arrival = self.line.commit(self.line.arrival(commit))
        as_carried = {}
        for change in holding.lacking(changes, arrival):
            name = change.path if is_own else holding.name(change)
            as_carried[holding.net.with_source(change)._replace(path=name)] = change
        starts = self.work.starts if commit == self.work.tip else ()
        carried = list(as_carried)
        dropped = left_out(self.line, self.merger, commit, carried, is_own, starts)
        return [as_carried[change] for change in dropped]

    def _is_outdone(self, change: Change, step: WitnessStep, holding: Holding) -> bool:
        """The branch went on to edit the file, and that later version has landed."""
        latest = change._replace(new=self.store.entry(self.work.tip, change.path))
        if latest == change or not self.store.reaches(self.work.tip, step.end):
            return False
        return latest.new == latest.old or holding.holds(latest, step.at)

    def _check_that_it_came(
        self, step: WitnessStep, holding: Holding, floor: Sequence[Oid]
    ) -> None:
        """A range from another line may undo what the target gets only later."""
        if step.at != self.line.tip:
            parent = self.store.first_parent(step.at)
            follows = parent and self._follows(parent, floor)
            came = parent and follows and holding.lacking(holding.net.changes, parent)
            require(came, "a step is at a commit that did not bring it")

    def _check_that_none_is_removed(
        self, stage: Oid | None, step: WitnessStep, holding: Holding
    ) -> None:
        """Others may edit an earlier stage. A commit that lands this one may not."""
        assert stage
        since = [self.landed[stage]]
        while stage in self._taken:
            earlier, its = self._taken[stage]
            final = {
                change._replace(new=self.store.entry(step.end, change.path)): change
                for change in its.net.changes
            }
            moved = {**its.moved, **holding.moved}
            both = Holding(self.merger, its.net, moved, since)
            gone = both.lacking(both.lacking(final, step.at), self.line.tip)
            names = [
                name for change in gone for name in (change.path, both.name(change))
            ]
            for commit in self.store.edits_of(names, step.at, since):
                lost = [c for c in gone if _ends_at(both, final[c], commit)]
                brought = (_begins_at(holding, c, commit) for c in holding.net.changes)
                if lost and any(brought):
                    raise Discarded(commit, lost)
            is_a_stage = earlier.start != stage and earlier.start in self._taken
            stage = earlier.start if is_a_stage else None

    # Its files are where it says.

    def _check_moves(self, step: WitnessStep, holding: Holding) -> None:
        store = self.store
        names = [holding.name(change) for change in holding.net.changes if change.new]
        require(len(set(names)) == len(names), "two paths are moved onto one")
        for old, new in step.moved:
            require(not store.entry(step.start, new), "a file moves to a path in use")
            folder = new.removesuffix(f"/{old}")
            is_a_copy = store.folder(step.at, folder) == store.root(step.end)
            self._is_subtree |= is_a_copy or not step.start
            # What the target has at the old path of a subtree's file is its own.
            if not (self._is_subtree and folder != new):
                require(not store.entry(step.at, old), "a moved file has not moved")


def _begins_at(holding: Holding, change: Change, commit: Oid) -> bool:
    parent = holding.net.store.first_parent(commit)
    was_held = parent and holding.holds(change, parent)
    return holding.holds(change, commit) and not was_held


def _ends_at(holding: Holding, change: Change, commit: Oid) -> bool:
    parent = holding.net.store.first_parent(commit)
    was_held = parent and holding.holds(change, parent)
    return bool(was_held) and not holding.holds(change, commit)
