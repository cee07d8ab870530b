"""The commits along the course of some work. `course.py` has a picture of them."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from landed.verify.git.net_change import NetChange
from landed.verify.git.position import Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.remains.moves import GainsByFile
from landed.verify.remains.survivors import LinesByPath, Survivors
from landed.verify.replay.branch import CommitChange
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property
from landed.verify.vetoes.removed_files import RemovedFiles
from landed.verify.vetoes.returned_code import find_returned_code


class CourseCommit(NamedTuple):
    """A commit that the work passes through, on the target or on a merged side."""

    position: Position  # its own on the target, or that of the merge that brought it
    distance: int  # how many commits before that merge it is, or 0 if on the target
    commit: Oid
    parent: Oid  # the one that has the work
    other_side: Oid | None  # a parent that lacks it

    @property
    def order(self) -> tuple[Position, int]:
        """Return a key that sorts the commits of a course from earliest to latest."""
        return self.position, -self.distance


class CourseCommits:
    """The commits through which some work reached the target at `landing`, and on.

    `carrier` is a commit with the work on a side of the merge at `landing`, if any.
    `list_deltas` gives what each of the work's commits did.
    """

    def __init__(
        self,
        target: TargetFiles,
        work: NetChange,
        landing: Position,
        carrier: Oid | None = None,
        list_deltas: Callable[[], Iterable[CommitChange]] = tuple,
    ) -> None:
        self.target = target
        self.history = target.history
        self.work = work
        self.landing = landing
        self.carrier = carrier
        self.list_deltas = list_deltas
        self.removed_files = RemovedFiles(target, work, landing)
        self.survivors = Survivors(target.history.merger, work)
        self._gains: dict[Oid, GainsByFile] = {}

    @cached_property
    def later_merges(self) -> dict[Position, Oid]:
        """Map each later merge that has a parent without the work to that parent."""
        has_the_work = self.carrier or self.history.commit(self.landing)
        return self.history.later_merges_lacking(has_the_work)

    @cached_property
    def returned_code(self) -> dict[str, dict[Position, LinesByPath]]:
        """Return the removed lines that are back in any file, by the path they left."""
        return find_returned_code(self.history, self.work, self.landing)

    @cached_property
    def carrying_commits(self) -> list[CourseCommit]:
        """List the commits after the carrier up to the landing, oldest first.

        The list is empty if there is no carrier.
        """
        if not self.carrier:
            return []
        store = self.history.store
        found: list[CourseCommit] = []
        has_the_work = {self.carrier, *self.history.descendants_on_target(self.carrier)}
        commit = self.history.commit(self.landing)
        while commit != self.carrier:
            parents = store.commit(commit).parents
            parent = next(each for each in parents if each in has_the_work)
            other = next((each for each in parents if each not in has_the_work), None)
            found.append(CourseCommit(self.landing, len(found), commit, parent, other))
            commit = parent
        return found[::-1]

    @cached_property
    def pull_request_commits(self) -> set[CourseCommit]:
        """Return the commits that were put on top of the work before it was merged."""
        on_top = set()
        for each in self.carrying_commits:
            if self.history.store.first_parent(each.commit) != each.parent:
                break
            on_top.add(each)
        return on_top

    def target_commit(self, position: Position) -> CourseCommit:
        """Return the target's commit at a position from the landing on.

        A root commit stands for its own parent.
        """
        commit = self.history.commit(position)
        return CourseCommit(
            position,
            distance=0,
            commit=commit,
            parent=self.history.store.first_parent(commit) or commit,
            other_side=self.later_merges.get(position),
        )

    def gained_lines(self, passed: CourseCommit) -> GainsByFile:
        """Return what a commit itself added to each file, where lines may have gone."""
        if passed.commit not in self._gains:
            store, before = self.history.store, passed.other_side or passed.parent

            def own_changes() -> Iterator[Change]:
                """Yield the commit's changes to versions that no parent had."""
                for change in store.changes(before, passed.commit):
                    if change.new != store.entry(passed.parent, change.path):
                        yield change

            texts = self.history.merger.texts
            self._gains[passed.commit] = GainsByFile(texts, self.work, own_changes)
        return self._gains[passed.commit]
