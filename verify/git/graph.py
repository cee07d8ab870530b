r"""A target's commit graph, read as far back as the questions go, and shared by them.

The target's first parents have positions (see position.py). Take this graph:

    A --- B --- M --- C     the target: A is at -3, B at -2, M at -1 and C at TIP
     \         /
      X ----- Y             a branch that M merged
       \
        W                   some work

`divergence(W)` has the merge base X, and the own commit W. X is an ancestor of the
target but no first parent, so `has(X)` is true and `X in graph` is false. It arrived
with M, so `arrival(X)` is -1, and that is also the `floor` of W's merge bases. On the
path from X to the target lie Y and M, and `crossings(X)` yields M, with Y as the parent
that carries X and B as the other. Below A, at -4, lies the empty tree.

Git ends a walk by commit dates, so where those are out of order it lists commits that
it was told to leave out. It never omits one. Each answer that the surplus could falsify
is checked.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from typing import NamedTuple, Self

from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Store

# Arrivals that are confirmed with a git process each. For more, all history is read.
_MOST_ARRIVALS_CHECKED = 16
# One proof asks about the same few tips many times, and each may have many commits.
_CACHED_DIVERGENCES = 8


class Divergence(NamedTuple):
    """Where a tip left the target's history: its merge bases, and its commits since."""

    tip: Oid
    bases: tuple[Oid, ...]
    own: list[Oid]  # the commits since, parents first

    @classmethod
    def read(cls, store: Store, tip: Oid, bases: tuple[Oid, ...]) -> Self:
        """Return a tip's divergence from these bases, asking git for its commits."""
        return cls(tip, bases, store.commits(tip, bases))


class Crossing(NamedTuple):
    """A merge that joins a parent which has some commit to a parent which lacks it."""

    merge: Oid
    carrier: Oid  # the parent that has the commit
    other: Oid  # a parent that does not


class Graph:
    """The ancestors of a target commit, with its first parents numbered by position."""

    def __init__(self, store: Store, tip: Oid) -> None:
        """Start the graph of the target commit `tip`, with nothing read yet."""
        self.store = store
        self.tip = tip
        self.tips_read_together: Set[Oid] = (
            set()
        )  # the last tips that were read together
        self._reset()

    def _reset(self) -> None:
        """Forget all that has been read of the graph."""
        self._first_parents = [self.tip]  # latest first
        self._positions: dict[Oid, Position] = {self.tip: TIP}
        self._merges: list[Position] = []
        self._parents: dict[Oid, tuple[Oid, ...]] = {}  # of the ancestors read so far
        self._unread = {self.tip}  # where reading would go on
        self._children: dict[Oid, list[Oid]] = {}  # of ancestors with no position
        self._by_tree: dict[Oid, list[Oid]] = {}
        self._arrivals: dict[Oid, Position] = {}
        self._arrivals_checked = 0
        # Of the other tips that were read: those that proved to be ancestors, and the
        # parents of the commits that the rest have and the target lacks.
        self._merged_tips: set[Oid] = set()
        self._own_parents: dict[Oid, list[Oid]] = {}
        self._divergence = lru_cache(_CACHED_DIVERGENCES)(self._find_divergence)

    def __getitem__(self, position: Position) -> Oid | None:
        """Return the commit at a position, or None below the root or the part read."""
        if -position < len(self._first_parents):
            return self._first_parents[-position]
        return None

    def commit(self, position: Position) -> Oid:
        """Return the commit at a position, where there has to be one."""
        return self._first_parents[-position]

    def __contains__(self, commit: Oid) -> bool:
        """Return whether an ancestor is a first parent, and not on a merged branch."""
        return self[self.arrival(commit)] == commit

    def has(self, commit: Oid) -> bool:
        """Return whether a commit is the target, or an ancestor of it."""
        return not self.divergence(commit).own

    @property
    def depth(self) -> int:
        """Return how many first parents have been read, counting the tip."""
        if self._first_parents[-1] in self._unread:
            return len(self._first_parents) - 1
        return len(self._first_parents)

    def merge_positions(self, start: Position) -> set[Position]:
        """Return the positions of the merge commits from this position to the tip."""
        return {position for position in self._merges if position >= start}

    def _read(self, *revs: str) -> None:
        """Add to the graph the commits that `git rev-list` lists for these arguments.

        In a range `left...right`, those on the left are some other tip's own commits.
        """
        if self.store.shallow_boundary and not self._parents:
            self.store.call_when_deepened(self._reset)
        form = ("--no-commit-header", "--format=%m %H %T %P")
        new_commits = []
        for row in self.store.walk("rev-list", *form, *revs).splitlines():
            side, commit, tree, *parents = map(sys.intern, row.split())
            if side == "<":
                self._own_parents[commit] = parents
            elif commit not in self._parents:
                self._parents[commit] = tuple(parents)
                self._by_tree.setdefault(tree, []).append(commit)
                new_commits.append(commit)
        self._number_first_parents()
        self._unread.difference_update(new_commits)
        for commit in new_commits:
            for parent in self._parents[commit]:
                if parent not in self._parents:
                    self._unread.add(parent)
                if parent not in self._positions:
                    self._children.setdefault(parent, []).append(commit)

    def _number_first_parents(self) -> None:
        """Give positions to further first parents, as far back as they are known."""
        oldest = self._first_parents[-1]
        while parents := self._parents.get(oldest):
            if len(parents) > 1:
                self._merges.append(self._positions[oldest])
            oldest = parents[0]
            self._positions[oldest] = -len(self._first_parents)
            self._first_parents.append(oldest)

    def _read_descendants(self, ancestor: Oid | None) -> None:
        """Read all that descends from this ancestor of the tip. None reads it all."""
        if ancestor not in self._parents and self._unread - {ancestor}:
            stop = [f"^{ancestor}"] if ancestor else []
            self._read(*sorted(self._unread), *stop)

    def has_read(self, tip: Oid) -> bool:
        """Return whether a walk has met this commit already, so it needs no other."""
        return (
            tip in self._own_parents
            or tip in self._parents
            or tip in self._unread
            or tip in self._merged_tips
        )

    def read_tips(self, tips: Iterable[Oid]) -> None:
        """Read in one walk the commits of all these tips that the target lacks."""
        new = [tip for tip in sorted({*tips}) if not self.has_read(tip)]
        if not new:
            return
        if len(new) == 1:
            self._read(f"{new[0]}...{self.tip}")
        else:
            octopus = self.store.write_commit(self.store.write("tree", b""), *new)
            self._read(f"{octopus}...{self.tip}")
            self.tips_read_together = {*new}
        self._merged_tips.update(tip for tip in new if tip not in self._own_parents)

    def divergence(self, tip: Oid) -> Divergence:
        """Return a tip's merge bases with the target, and the commits it has since."""
        return self._divergence(tip)

    def _find_divergence(self, tip: Oid) -> Divergence:
        """Read what is needed of a tip and of the target, and return its divergence."""
        self.read_tips([tip])
        own, shared = self._own_commits(tip)
        for commit in sorted(shared):
            self._read_descendants(commit)
        rests_on_first_parents = bool(shared) and shared <= self._positions.keys()
        has_surplus = any(commit in self._parents for commit in own)
        if not own or (rests_on_first_parents and not has_surplus):
            return Divergence(tip, self.latest_ancestor(shared), own)
        return Divergence.read(self.store, tip, self.store.merge_bases(tip, self.tip))

    def _own_commits(self, tip: Oid) -> tuple[list[Oid], set[Oid]]:
        """Return the tip's commits that the target lacks, and those that they rest on.

        The first are listed parents first. The second are commits of the target.
        """
        own, seen, stack = [], set(), [(tip, False)]
        while stack:
            commit, parents_done = stack.pop()
            if parents_done:
                own.append(commit)
            elif commit not in seen:
                seen.add(commit)
                if commit in self._own_parents:
                    stack.append((commit, True))
                    for parent in reversed(self._own_parents[commit]):
                        stack.append((parent, False))
        return own, seen.difference(own)

    def latest_ancestor(self, commits: Set[Oid]) -> tuple[Oid, ...]:
        """Return, in a tuple, the one of these ancestors that descends from the rest.

        The tuple is empty if there are none, or if there are several and not all are
        known first parents, as it would then take a walk to tell.
        """
        if len(commits) <= 1:
            return tuple(commits)
        if all(commit in self._positions for commit in commits):
            return (max(commits, key=self._positions.__getitem__),)
        return ()

    def meets_shallow_boundary(self) -> bool:
        """Return whether reading has reached a commit where a shallow clone ends."""
        return any(commit in self._parents for commit in self.store.shallow_boundary)

    def arrival(self, ancestor: Oid) -> Position:
        """Return the first position whose history holds this ancestor of the tip."""
        if ancestor not in self._positions and ancestor not in self._arrivals:
            self._arrivals[ancestor] = self._find_arrival(ancestor)
        if ancestor in self._positions:
            return self._positions[ancestor]
        return self._arrivals[ancestor]

    def _find_arrival(self, ancestor: Oid) -> Position:
        """Read enough to return the first position whose history holds an ancestor."""
        self._read_descendants(ancestor)
        position = self._earliest_known_descendant(ancestor)
        if ancestor in self._positions:
            return position
        before = self[position - 1]
        if not (before and self._unread):
            return position
        # A path to an earlier position may lead through commits that were not read.
        self._arrivals_checked += 1
        is_worth_reading_all = self._arrivals_checked > _MOST_ARRIVALS_CHECKED
        if is_worth_reading_all or self.store.reaches(before, ancestor):
            self._read_descendants(None)
            return self._earliest_known_descendant(ancestor)
        return position

    def _earliest_known_descendant(self, commit: Oid) -> Position:
        """Return the first position that descends from a commit, by what was read."""
        descendants, seen = [commit], {commit}
        for each in descendants:  # the list grows as children are found
            if each not in self._positions:
                children = set(self._children.get(each, ())) - seen
                seen |= children
                descendants += children
        return min(self._positions.get(each, TIP) for each in descendants)

    def floor(self, bases: Sequence[Oid]) -> Position:
        """Return the first position whose history holds all of these merge bases.

        With no bases, that is the position below the root commit.
        """
        if bases:
            return max(map(self.arrival, bases))
        self._read_descendants(None)
        return -len(self._first_parents)

    def bases_before_arrival(self, ancestor: Oid) -> tuple[Oid, ...]:
        """Return an ancestor's merge bases with the target just before it arrived."""
        before = self[self.arrival(ancestor) - 1]
        return self.store.merge_bases(ancestor, before) if before else ()

    def descendants_on_target(self, ancestor: Oid) -> list[Oid]:
        """List the commits after an ancestor, up to the merge that brought it in.

        Parents come first. The list is empty for one of the target's first parents.
        """
        end = self.commit(self.arrival(ancestor))
        if end == ancestor:
            return []
        if self.store.commit(end).parents[1:] == (ancestor,):
            return [end]
        return self.store.commits(end, [ancestor], "--ancestry-path")

    def crossings(self, ancestor: Oid) -> Iterator[Crossing]:
        """Yield the merges that joined an ancestor to a side that lacked it.

        They end with the one that brought it into the target's first parents.
        """
        descendants = self.descendants_on_target(ancestor)
        carriers = {ancestor, *descendants}
        for merge in descendants:
            parents = self.store.commit(merge).parents
            carrier = next((each for each in parents if each in carriers), None)
            if not carrier:
                continue
            for other in parents:
                if other not in carriers:
                    yield Crossing(merge, carrier, other)

    def side_that_merged(self, commit: Oid) -> Oid | None:
        """Return the tip of the branch that first merged a commit, just before it did.

        That is None if it is the target itself, or if the target lacks the commit.
        """
        if not self.has(commit) or commit in self:
            return None
        descendants = self.descendants_on_target(commit)
        carriers = {commit, *descendants}
        for each in descendants:
            first = self.store.first_parent(each)
            if first and first not in carriers:
                return None if each in self else first
        return None

    def merged_stages(self, commit: Oid, starts: Sequence[Oid]) -> list[Oid]:
        """List the earlier commits of a range at which the target merged a part of it.

        The range runs from `starts` to `commit`. With no starts, the list is empty.
        """
        if not starts:
            return []
        stages: list[Oid] = []
        waiting = list(self.bases_before_arrival(commit))
        for each in waiting:  # the list grows as stages are found
            is_in_the_range = each not in self.store.merge_bases(each, *starts)
            if is_in_the_range and each not in self and each not in stages:
                stages.append(each)
                waiting += self.bases_before_arrival(each)
        return stages

    def later_merges_lacking(self, ancestor: Oid) -> dict[Position, Oid]:
        """Find the merges, after an ancestor arrived, of branches that lacked it.

        Return the tip of each such branch, by the position of its merge.
        """
        arrival = self.arrival(ancestor)
        merges = self.merge_positions(arrival + 1)
        has_it = {ancestor: True}

        def descends(commit: Oid) -> bool:
            """Return whether this commit has the ancestor in its history."""
            waiting = [commit]
            while waiting:
                each = waiting.pop()
                parents = self._parents.get(each, ())
                if each in has_it:
                    continue
                if each in self._positions:
                    has_it[each] = self._positions[each] >= arrival
                elif unknown := [p for p in parents if p not in has_it]:
                    waiting += [each, *unknown]
                else:
                    has_it[each] = any(has_it[parent] for parent in parents)
            return has_it[commit]

        return {
            position: parent
            for position in merges
            for parent in self._parents[self.commit(position)][1:]
            if not descends(parent)
        }

    def commits_with_tree(self, tree: Oid) -> list[Oid]:
        """List the target's commits read so far that have this tree, oldest first."""
        return self._by_tree.get(tree, [])[::-1]

    def merged_commits(
        self, positions: Iterable[Position]
    ) -> Iterator[tuple[Position, Oid]]:
        """Yield each commit that the merges at these positions brought in.

        Each comes once, after the position of its merge, and only if it has been read.
        """
        seen = set()
        for position in positions:
            merge = self[position]
            if not merge:
                continue
            waiting = list(self._parents.get(merge, ())[1:])
            while waiting:
                commit = waiting.pop()
                is_on_a_side = commit in self._parents and commit not in self._positions
                if is_on_a_side and commit not in seen:
                    seen.add(commit)
                    waiting += self._parents[commit]
                    yield position, commit
