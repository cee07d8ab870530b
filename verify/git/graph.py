"""A target's commit graph, read as far back as the questions go, and shared by them.

A position counts along first parents from the tip: 0 is the target, and -1 its first
parent. Below the root commit lies the empty tree.

Git ends a walk by commit dates, so where those are out of order it lists commits that
it was told to leave out. It never omits one. Each answer that the surplus could falsify
is checked.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple, Self

from landed.verify.git.run import Oid
from landed.verify.git.store import Store


class Divergence(NamedTuple):
    """Where a tip left the target's history."""

    tip: Oid
    bases: tuple[Oid, ...]
    own: list[Oid]  # the commits since, parents first

    @classmethod
    def at(cls, store: Store, tip: Oid, bases: tuple[Oid, ...]) -> Self:
        return cls(tip, bases, store.commits(tip, bases))


class Crossing(NamedTuple):
    """A merge on a commit's way to the line."""

    merge: Oid
    carrier: Oid  # the parent that has the commit
    other: Oid  # a parent that does not


class Graph:
    def __init__(self, store: Store, tip: Oid) -> None:
        self.store = store
        self.tip = tip
        self.expected: Set[Oid] = set()  # the last tips that were read together
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._chain = [self.tip]
        self._position = {self.tip: 0}
        self._parents: dict[Oid, tuple[Oid, ...]] = {}  # of the commits read so far
        self._merges: list[int] = []
        self._unread = {self.tip}  # where reading would go on
        self._children: dict[Oid, list[Oid]] = {}  # of commits off the line
        self._by_tree: dict[Oid, list[Oid]] = {}
        self._arrivals: dict[Oid, int] = {}
        self._shared: set[Oid] = set()  # expected tips that proved to be ancestors
        self._beside: dict[Oid, list[Oid]] = {}  # parents of expected tips' own commits

    def __getitem__(self, at: int) -> Oid | None:
        return self._chain[-at] if -at < len(self._chain) else None

    def commit(self, at: int) -> Oid:
        return self._chain[-at]

    def __contains__(self, commit: Oid) -> bool:
        """On the line itself, not on a branch merged into it."""
        return self[self.arrival(commit)] == commit

    def position(self, commit: Oid) -> int | None:
        """If it is on the line, as far as that has been read."""
        return self._position.get(commit)

    def has(self, commit: Oid) -> bool:
        """It is the target, or an ancestor of it."""
        return not self.divergence(commit).own

    @property
    def depth(self) -> int:
        """How many commits of the line have been read."""
        return len(self._chain) - (self._chain[-1] in self._unread)

    def merges_from(self, start: int) -> set[int]:
        """The positions of the merges on the line, from this one on."""
        return {at for at in self._merges if at >= start}

    def _read(self, *revs: str) -> None:
        if self.store.shallow_boundary and not self._parents:
            self.store.when_deepened(self._start_afresh)
        form = ("--no-commit-header", "--format=%m %H %T %P")
        fresh = []
        for row in self.store.walk("rev-list", *form, *revs).splitlines():
            side, commit, tree, *parents = map(sys.intern, row.split())
            if side == "<":
                self._beside[commit] = parents
            elif commit not in self._parents:
                self._parents[commit] = tuple(parents)
                self._by_tree.setdefault(tree, []).append(commit)
                fresh.append(commit)
        while onward := self._parents.get(self._chain[-1]):
            if len(onward) > 1:
                self._merges.append(self._position[self._chain[-1]])
            self._position[onward[0]] = -len(self._chain)
            self._chain.append(onward[0])
        self._unread.difference_update(fresh)
        for commit in fresh:
            for parent in self._parents[commit]:
                if parent not in self._parents:
                    self._unread.add(parent)
                if parent not in self._position:
                    self._children.setdefault(parent, []).append(commit)

    def _read_down_to(self, ancestor: Oid | None) -> None:
        """Read all that descends from this ancestor of the tip, or everything."""
        if ancestor not in self._parents and self._unread - {ancestor}:
            stop = [f"^{ancestor}"] if ancestor else []
            self._read(*sorted(self._unread), *stop)

    def knows(self, tip: Oid) -> bool:
        known = (self._beside, self._parents, self._unread, self._shared)
        return any(tip in commits for commits in known)

    def expect(self, tips: Iterable[Oid]) -> None:
        """Read the own commits of all these tips in one walk."""
        new = [tip for tip in sorted({*tips}) if not self.knows(tip)]
        if not new:
            return
        side = new[0]
        if len(new) > 1:
            side = self.store.write_commit(self.store.write("tree", b""), *new)
        self._read(f"{side}...{self.tip}")
        self._shared.update(tip for tip in new if tip not in self._beside)
        if len(new) > 1:
            self.expected = {*new}

    def divergence(self, tip: Oid) -> Divergence:
        self.expect([tip])
        own, shared = self._own(tip)
        for commit in sorted(shared):
            self._read_down_to(commit)
        rests_on_the_line = bool(shared) and shared <= self._position.keys()
        has_surplus = any(commit in self._parents for commit in own)
        if not own or (rests_on_the_line and not has_surplus):
            return Divergence(tip, self.latest(shared), own)
        return Divergence.at(self.store, tip, self.store.merge_bases(tip, self.tip))

    def _own(self, tip: Oid) -> tuple[list[Oid], set[Oid]]:
        """The tip's own commits, parents first, and the target's that they rest on."""
        own, seen, stack = [], set(), [(tip, False)]
        while stack:
            commit, parents_done = stack.pop()
            if parents_done:
                own.append(commit)
            elif commit not in seen:
                seen.add(commit)
                if commit in self._beside:
                    stack.append((commit, True))
                    stack += ((parent, False) for parent in self._beside[commit][::-1])
        return own, seen.difference(own)

    def latest(self, commits: Set[Oid]) -> tuple[Oid, ...]:
        """Which of these ancestors descends from the others, if it takes no walk."""
        if len(commits) > 1 and all(commit in self._position for commit in commits):
            return (max(commits, key=self._position.__getitem__),)
        return tuple(commits) if len(commits) == 1 else ()

    def meets_shallow_boundary(self) -> bool:
        return any(commit in self._parents for commit in self.store.shallow_boundary)

    def arrival(self, ancestor: Oid) -> int:
        """The first position whose history holds this ancestor of the tip."""
        if ancestor not in self._position and ancestor not in self._arrivals:
            self._arrivals[ancestor] = self._find_arrival(ancestor)
        if ancestor in self._position:
            return self._position[ancestor]
        return self._arrivals[ancestor]

    def _find_arrival(self, ancestor: Oid) -> int:
        self._read_down_to(ancestor)
        at = self._climb(ancestor)
        before = None if ancestor in self._position else self[at - 1]
        if before and self._unread and self.store.reaches(before, ancestor):
            self._read_down_to(None)
            return self._climb(ancestor)
        return at

    def _climb(self, commit: Oid) -> int:
        above, seen = [commit], {commit}
        for each in above:
            if each not in self._position:
                children = set(self._children.get(each, ())) - seen
                seen |= children
                above += children
        return min(self._position.get(each, 0) for each in above)

    def floor(self, bases: Sequence[Oid]) -> int:
        """The position by which all of these merge bases have arrived."""
        if bases:
            return max(map(self.arrival, bases))
        self._read_down_to(None)
        return -len(self._chain)

    def bases_before(self, ancestor: Oid) -> tuple[Oid, ...]:
        """Its merge bases with the line, just before it arrived."""
        before = self[self.arrival(ancestor) - 1]
        return self.store.merge_bases(ancestor, before) if before else ()

    def descendants_on_target(self, ancestor: Oid) -> list[Oid]:
        """The commits that lead from this one to the line, parents first."""
        end = self.commit(self.arrival(ancestor))
        if end == ancestor:
            return []
        if self.store.commit(end).parents[1:] == (ancestor,):
            return [end]
        return self.store.commits(end, [ancestor], "--ancestry-path")

    def crossings(self, ancestor: Oid) -> Iterator[Crossing]:
        route = self.descendants_on_target(ancestor)
        carriers = {ancestor, *route}
        for merge in route:
            parents = self.store.commit(merge).parents
            carrier = next((each for each in parents if each in carriers), None)
            if carrier:
                others = (each for each in parents if each not in carriers)
                yield from (Crossing(merge, carrier, other) for other in others)

    def side_that_merged(self, commit: Oid) -> Oid | None:
        """Return the branch that first merged a commit, as it was then.

        That is None if it is the target itself, or if the target lacks the commit.
        """
        if not self.has(commit) or commit in self:
            return None
        route = self.descendants_on_target(commit)
        has_the_commit = {commit, *route}
        for each in route:
            first = self.store.first_parent(each)
            if first and first not in has_the_commit:
                return None if each in self else first
        return None

    def merged_stages(self, commit: Oid, starts: Sequence[Oid]) -> list[Oid]:
        """List the ends of the parts of a range that were merged before its end was."""
        stages: list[Oid] = []
        waiting = list(self.bases_before(commit)) if starts else []
        for each in waiting:
            is_in_the_range = each not in self.store.merge_bases(each, *starts)
            if is_in_the_range and each not in self and each not in stages:
                stages.append(each)
                waiting += self.bases_before(each)
        return stages

    def later_merges_without(self, ancestor: Oid) -> dict[int, Oid]:
        """Return, by their positions, later merges' parents that lack an ancestor."""
        arrival = self.arrival(ancestor)
        merges = self.merges_from(arrival + 1)
        has_it = {ancestor: True}

        def descends(commit: Oid) -> bool:
            waiting = [commit]
            while waiting:
                each = waiting.pop()
                parents = self._parents.get(each, ())
                if each in has_it:
                    continue
                if each in self._position:
                    has_it[each] = self._position[each] >= arrival
                elif unknown := [p for p in parents if p not in has_it]:
                    waiting += [each, *unknown]
                else:
                    has_it[each] = any(has_it[parent] for parent in parents)
            return has_it[commit]

        return {
            at: parent
            for at in merges
            for parent in self._parents[self.commit(at)][1:]
            if not descends(parent)
        }

    def with_tree(self, tree: Oid) -> list[Oid]:
        """Commits read so far that have this tree, oldest first."""
        return self._by_tree.get(tree, [])[::-1]

    def merged_at(self, positions: Iterable[int]) -> Iterator[tuple[int, Oid]]:
        """Each of these merges, with each commit read so far on its side."""
        seen = set()
        for at in positions:
            waiting = list(self._parents.get(self[at] or "", ())[1:])
            while waiting:
                commit = waiting.pop()
                is_on_a_side = commit in self._parents and commit not in self._position
                if is_on_a_side and commit not in seen:
                    seen.add(commit)
                    waiting += self._parents[commit]
                    yield at, commit
