"""A branch: its own commits, what each did to each file, and their net change."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.graph import Divergence
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.support.threads import cached_property


class CommitChange(NamedTuple):
    """What one of the branch's commits did to one file."""

    commit: Oid
    change: Change  # under the path that the file has at the branch's merge base
    final_path: str  # the file's path at the tip
    forked_from: Entry | None  # the file at that commit's own merge base

    @property
    def change_since_fork(self) -> Change:
        """Return the file's change from the commit's merge base up to the commit."""
        return self.change._replace(old=self.forked_from)


class Branch:
    """A tip, the commits that it has of its own, and their net change.

    Its bases are ancestors of the target, unless it is a backport: a range from another
    long-lived branch.
    """

    def __init__(
        self,
        history: FirstParentHistory,
        divergence: Divergence,
        is_exempt: IsExempt | None,
        is_backport: bool = False,
    ) -> None:
        """Keep the divergence's tip, bases and commits. `history` is the target's."""
        self.history = history
        self.store = history.store
        self.tip = divergence.tip
        self.bases = divergence.bases
        self.own = divergence.own  # parents first
        self.is_exempt = is_exempt
        self.is_backport = is_backport
        self.net = self.net_change(self.bases, self.tip)

    def net_change(self, bases: Sequence[Oid], tip: Oid) -> NetChange:
        """Return the net change from any bases to any tip, less what is exempt."""
        return NetChange(self.store, bases, tip, self.is_exempt)

    @property
    def start(self) -> Oid | None:
        """Return the first of its merge bases, or None for an unrelated history."""
        return next(iter(self.bases), None)

    def earlier_branch(self, commit: Oid) -> "Branch":
        """Return the branch as it was at an earlier tip with the same merge bases."""
        reached = {commit}
        for each in reversed(self.own):
            if each in reached:
                reached.update(self.store.commit(each).parents)
        own = [each for each in self.own if each in reached]
        divergence = Divergence(commit, self.bases, own)
        return Branch(self.history, divergence, self.is_exempt, self.is_backport)

    def descendants(self, commit: Oid) -> set[Oid]:
        """Return the branch's own commits that descend from this one, without it."""
        found = {commit}
        for each in self.own:
            if found.intersection(self.store.commit(each).parents):
                found.add(each)
        return found - {commit}

    @cached_property
    def bases_by_commit(self) -> dict[Oid, tuple[Oid, ...]]:
        """Return each own commit's merge bases with the target.

        They change where the branch merges the target in.
        """
        parents_by_commit = {each: self.store.commit(each).parents for each in self.own}
        if all(len(parents) < 2 for parents in parents_by_commit.values()):
            return dict.fromkeys(self.own, self.bases)
        bases: dict[Oid, tuple[Oid, ...]] = {}
        # The merge bases of a commit, by those that its parents have together.
        best: dict[frozenset[Oid], tuple[Oid, ...]] = {frozenset(): ()}
        for commit, parents in parents_by_commit.items():
            inherited = frozenset(
                base for parent in parents for base in bases.get(parent, (parent,))
            )
            if inherited not in best:
                latest = self.history.latest_ancestor(inherited)
                best[inherited] = latest or self.store.merge_bases(commit, *self.bases)
            bases[commit] = best[inherited]
        return bases

    @cached_property
    def commit_changes(self) -> list[CommitChange]:
        """List what each own commit did to each file, oldest commit first."""
        deltas: list[CommitChange] = []
        all_renames: dict[str, str] = {}
        for commit in self.own:
            changes, renames = self._changes_and_renames(commit)
            base = next(iter(self.bases_by_commit[commit]), None)
            sources = {new: old for old, new in renames.items()}
            for change in changes:
                source = sources.get(change.path, change.path)
                path = self._path_at_base(change.path, commit)
                forked_from = self.store.entry(base, source)
                deltas.append(
                    CommitChange(commit, change._replace(path=path), path, forked_from)
                )
            for old, new in renames.items():
                old_path = self._path_at_base(old, commit)
                all_renames[old_path] = self._path_at_base(new, commit)
        if not all_renames:
            return deltas
        return [
            delta._replace(final_path=self._path_at_tip(delta.change, all_renames))
            for delta in deltas
        ]

    def _changes_and_renames(self, commit: Oid) -> tuple[list[Change], dict[str, str]]:
        """Return a commit's changes, and the new path of each file that it renames.

        A merge changes only what differs from both its first and its last parent, and
        renames nothing.
        """
        store, parents = self.store, self.store.commit(commit).parents
        if len(parents) > 1:
            from_last = self.net_change([parents[-1]], commit)
            changes = (
                c._replace(old=store.entry(parents[0], c.path)) for c in from_last
            )
            return [change for change in changes if change.old != change.new], {}
        net = self.net_change(parents, commit)
        renames = {source.path: new for new, source in net.rename_sources.items()}
        return list(map(net.change_since_source, net.changes)), renames

    def _path_at_base(self, path: str, commit: Oid) -> str:
        """Return the path at the branch's merge base of a file of one of its commits.

        The target may have renamed the file before the branch merged that in.
        """
        bases_then = self.bases_by_commit[commit]
        if bases_then == self.bases or not bases_then or self.is_backport:
            return path
        if any(self.store.entry(end, path) for end in (self.net.tip, self.net.base)):
            return path
        history = self.history
        then, now = history.floor(bases_then), history.floor(self.bases)
        return history.expected_path(path, then, now)

    def _path_at_tip(self, change: Change, renames: Mapping[str, str]) -> str:
        """Return the path that a changed file has after the branch's own renames."""
        path = change.path
        if not change.new:
            return path
        seen = set()
        while path in renames and path not in seen:
            if self.store.entry(self.net.tip, path):
                break
            seen.add(path)
            path = renames[path]
        return path
