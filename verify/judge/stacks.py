"""Finding stacks: a branch that lies on another, which landed without its commits."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.judge.ownership import commits_made_on_branch
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.threads import cached_property

# Branches that share commits with the work. Each costs a proof, and more of them than
# this are not a stack, but forks of a shared branch.
_MOST_TRIED = 20


class Stack(NamedTuple):
    """Branches that lie on one another, above a part that has landed."""

    cut: Oid  # the last commit of the part that has landed
    landed: str | None  # that part's branch, if it had one of its own
    branches: list[str]  # those above the cut, up to the work's; the lowest first
    on_top: list[str]  # those that lie on the work


class Stacks:
    """Finds stacks among a repository's branches of work, against one target."""

    def __init__(
        self,
        store: Store,
        repo: Repo,
        target: Oid,
        is_long_lived: Callable[[str], bool],
        has_landed: Callable[[Tip], bool],
    ) -> None:
        self._store = store
        self._repo = repo
        self._target = target
        self._branches = {
            name: tip for name, tip in repo.branches.items() if not is_long_lived(name)
        }
        self._has_landed = has_landed

    def find_stack(self, tip: Tip, no: Finding) -> Stack | None:
        """Return the tip's stack if a lower part of it has landed, and otherwise None.

        `no` is the tip's finding. The stack is cut at the highest part that has landed.
        Only a branch's present tip can have a stack.
        """
        if no.verdict is not Verdict.NOT_LANDED or no.discarded or tip.since:
            return None
        if self._branches.get(tip.name) != tip.commit:
            return None
        if not no.landed_up_to and self._store.first_parent(tip.commit) == no.base:
            return None  # one commit, and nothing under it
        chain = self._unlanded_first_parents(tip.commit)
        if not chain:
            return None
        sharing = self._branches_by_first_commit[chain[0]]
        relatives = [name for name in sharing if name != tip.name]
        cuts = self._find_cuts(chain, relatives[:_MOST_TRIED])
        if no.landed_up_to in chain[:-1]:
            cuts.setdefault(no.landed_up_to, None)
        for cut in sorted(cuts, key=chain.index, reverse=True):
            above_the_cut = chain[chain.index(cut) + 1 :]
            branches = [*self._branches_ending_in(above_the_cut, relatives), tip.name]
            # A branch that was forked from the work may have landed without it.
            if cut == no.landed_up_to or not self._was_made_on_any(branches, cut):
                landed = cuts[cut] or self._former_lower_branch(branches[0], cut)
                on_top = self._branches_lying_on(tip.commit, relatives)
                return Stack(cut, landed, branches, on_top)
        return None

    def _find_cuts(
        self, chain: list[Oid], relatives: list[str]
    ) -> dict[Oid, str | None]:
        """Return the landed relatives' names, by their last commit that `chain` has.

        `chain` is the work's first parents, oldest first. A lower branch may have got
        more commits since the work left it. One that has all of the work is left out.
        """
        cuts: dict[Oid, str | None] = {}
        for name in relatives:
            other = Tip(Role.BRANCH, name, self._branches[name])
            theirs = set(self._unlanded_first_parents(other.commit))
            if chain[-1] not in theirs and self._has_landed(other):
                cut = next(commit for commit in reversed(chain) if commit in theirs)
                cuts.setdefault(cut, name)
        return cuts

    def _branches_ending_in(self, commits: list[Oid], names: list[str]) -> list[str]:
        """List the named branches whose tips are among these commits, in that order."""
        found = [name for name in names if self._branches[name] in commits]
        return sorted(found, key=lambda name: commits.index(self._branches[name]))

    def _branches_lying_on(self, commit: Oid, names: list[str]) -> list[str]:
        """List the named branches that have this commit, and more on top of it."""
        return [
            name
            for name in names
            if commit in self._unlanded_first_parents(self._branches[name])[:-1]
        ]

    def _was_made_on_any(self, branches: list[str], commit: Oid) -> bool:
        """Return whether the reflog of one of these branches made the commit."""
        return any(
            commit in commits_made_on_branch(branch, self._repo, self._store)
            for branch in branches
        )

    def _former_lower_branch(self, lowest: str, cut: Oid) -> str | None:
        """Return the branch from which `lowest` was created, if that was at `cut`.

        Otherwise return None. The reflog has its name even if it was deleted when it
        landed.
        """
        log = self._repo.reflog(HEADS + lowest)
        began_there = bool(log) and log[0].commit == cut
        return self._repo.source_branch(lowest) if began_there else None

    def _unlanded_first_parents(self, tip: Oid) -> list[Oid]:
        """List the tip and its first parents that the target lacks, oldest first."""
        chain = []
        commit: Oid | None = tip
        while commit and commit in self._first_parents:
            chain.append(commit)
            commit = self._first_parents[commit]
        return chain[::-1]

    @cached_property
    def _first_parents(self) -> dict[Oid, Oid | None]:
        """Map each commit of the branches that the target lacks to its first parent.

        They come from one walk, with parents first. A root commit has None.
        """
        asked = encode_lines([*self._branches.values(), f"^{self._target}"])
        order = ("--topo-order", "--reverse", "--ignore-missing")
        listed = self._store.git(
            "rev-list", "--parents", *order, "--stdin", stdin=asked
        )
        rows = (row.split() for row in listed.splitlines())
        return {commit: parents[0] if parents else None for commit, *parents in rows}

    @cached_property
    def _branches_by_first_commit(self) -> dict[Oid, list[str]]:
        """Group the branches' names by their oldest first parent not in the target."""
        first_commit: dict[Oid, Oid] = {}
        for commit, parent in self._first_parents.items():
            if parent and parent in first_commit:
                first_commit[commit] = first_commit[parent]
            else:
                first_commit[commit] = commit
        names = defaultdict(list)
        for name, commit in self._branches.items():
            if commit in first_commit:
                names[first_commit[commit]].append(name)
        return names
