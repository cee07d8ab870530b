"""A branch: its own commits, what each did, and what they come to."""

from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.graph import Divergence
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.support.threads import cached_property


class Delta(NamedTuple):
    """What one of the branch's commits did to one file."""

    commit: Oid
    change: Change  # under the name that the file has at the branch's merge base
    name: str  # the file's name at the tip
    forked_from: Entry | None  # the file at that commit's own merge base

    @property
    def since_the_fork(self) -> Change:
        return self.change._replace(old=self.forked_from)


class Branch:
    """A tip, the commits that it has of its own, and their net change.

    Its bases are ancestors of the target, unless it is a range from another line.
    """

    def __init__(
        self,
        line: FirstParentHistory,
        divergence: Divergence,
        is_exempt: IsExempt | None,
        is_from_another_line: bool = False,
    ) -> None:
        self.history = line
        self.store = line.store
        self.tip, self.bases, self.own = divergence
        self.is_exempt = is_exempt
        self.is_backport = is_from_another_line
        self.net = self.work(self.bases, self.tip)

    def work(self, bases: Sequence[Oid], tip: Oid) -> NetChange:
        return NetChange(self.store, bases, tip, self.is_exempt)

    @property
    def start(self) -> Oid | None:
        return next(iter(self.bases), None)

    def up_to(self, commit: Oid) -> "Branch":
        """The branch as it was at an earlier tip with the same merge bases."""
        reached = {commit}
        for each in reversed(self.own):
            if each in reached:
                reached.update(self.store.commit(each).parents)
        own = [each for each in self.own if each in reached]
        divergence = Divergence(commit, self.bases, own)
        return Branch(self.history, divergence, self.is_exempt, self.is_backport)

    def descendants(self, commit: Oid) -> set[Oid]:
        found = {commit}
        for each in self.own:
            if found.intersection(self.store.commit(each).parents):
                found.add(each)
        return found - {commit}

    @cached_property
    def bases_of(self) -> dict[Oid, tuple[Oid, ...]]:
        """Each own commit's merge bases. They change where the target is merged in."""
        parents_of = {commit: self.store.commit(commit).parents for commit in self.own}
        if all(len(parents) < 2 for parents in parents_of.values()):
            return dict.fromkeys(self.own, self.bases)
        bases_of: dict[Oid, tuple[Oid, ...]] = {}
        best: dict[frozenset[Oid], tuple[Oid, ...]] = {frozenset(): ()}
        for commit, parents in parents_of.items():
            inherited = frozenset(
                base for parent in parents for base in bases_of.get(parent, (parent,))
            )
            if inherited not in best:
                plain = self.history.latest(inherited)
                best[inherited] = plain or self.store.merge_bases(commit, *self.bases)
            bases_of[commit] = best[inherited]
        return bases_of

    @cached_property
    def deltas(self) -> list[Delta]:
        """All that the commits did, oldest first."""
        made: list[tuple[Oid, Change, Entry | None]] = []
        renamed: dict[str, str] = {}
        for commit in self.own:
            changes, renames = self._made_by(commit)
            base = next(iter(self.bases_of[commit]), None)
            sources = {new: old for old, new in renames.items()}
            for change in changes:
                first_name = sources.get(change.path, change.path)
                named = change._replace(path=self._name_at_base(change.path, commit))
                made.append((commit, named, self.store.entry(base, first_name)))
            renamed |= {
                self._name_at_base(old, commit): self._name_at_base(new, commit)
                for old, new in renames.items()
            }
        return [
            Delta(commit, change, self._name_at_tip(change, renamed), forked_from)
            for commit, change, forked_from in made
        ]

    def _made_by(self, commit: Oid) -> tuple[list[Change], dict[str, str]]:
        """Its changes and renames. A merge makes only what none of its parents has."""
        store, parents = self.store, self.store.commit(commit).parents
        work = self.work(parents[-1:], commit)
        if len(parents) > 1:
            first = (c._replace(old=store.entry(parents[0], c.path)) for c in work)
            return [change for change in first if change.old != change.new], {}
        renames = {source.path: new for new, source in work.sources.items()}
        return list(map(work.with_source, work.changes)), renames

    def _name_at_base(self, path: str, commit: Oid) -> str:
        """The target may have renamed the file before the branch merged that in."""
        then = self.bases_of[commit]
        if then == self.bases or not then or self.is_backport:
            return path
        if any(self.store.entry(end, path) for end in (self.net.tip, self.net.base)):
            return path
        line = self.history
        return line.name_at(path, line.floor(then), line.floor(self.bases))

    def _name_at_tip(self, change: Change, renamed: dict[str, str]) -> str:
        name, seen = change.path, set()
        while change.new and name in renamed and name not in seen:
            if self.store.entry(self.net.tip, name):
                break
            seen.add(name)
            name = renamed[name]
        return name
