"""Stacks: a branch that lies on another, which has landed without its commits."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, as_input
from landed.verify.git.store import Store
from landed.verify.judge.ownership import made_on
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.threads import cached_property

# Branches that share commits with the work. Each costs a proof, and more of them than
# this are not a stack, but forks of a shared branch.
_MOST_TRIED = 20


class Stack(NamedTuple):
    cut: Oid  # the last commit of the part that has landed
    landed: str | None  # that part's branch, if it had one of its own
    branches: list[str]  # those above the cut, up to the work's; the lowest first
    on_top: list[str]  # those that lie on the work


class Stacks:
    """Of a repository's branches against one target. `is_work` leaves lines out."""

    def __init__(
        self,
        store: Store,
        repo: Repo,
        target: Oid,
        is_work: Callable[[str], bool],
        has_landed: Callable[[Tip], bool],
    ) -> None:
        self._store = store
        self._repo = repo
        self._target = target
        self._branches = {n: tip for n, tip in repo.branches.items() if is_work(n)}
        self._has_landed = has_landed

    def under(self, tip: Tip, no: Finding) -> Stack | None:
        if no.verdict is not Verdict.NOT_LANDED or no.discarded or tip.since:
            return None
        if self._branches.get(tip.name) != tip.commit:
            return None
        if not (no.landed_up_to or self._store.first_parent(tip.commit) != no.base):
            return None  # one commit, and nothing under it
        own = self._chain(tip.commit)
        relatives = [name for name in self._relatives(own) if name != tip.name]
        cuts = self._landed_parts(tip, own, relatives[:_MOST_TRIED])
        if no.landed_up_to in own[:-1]:
            cuts.setdefault(no.landed_up_to, None)
        for cut in sorted(cuts, key=own.index, reverse=True):
            rest = own[own.index(cut) + 1 :]
            branches = [name for name in relatives if self._branches[name] in rest]
            branches.sort(key=lambda name: rest.index(self._branches[name]))
            branches.append(tip.name)
            # A branch that was forked from the work may have landed without it.
            if cut == no.landed_up_to or not self._was_made_on(branches, cut):
                on_top = [
                    name
                    for name in relatives
                    if tip.commit in self._chain(self._branches[name])[:-1]
                ]
                landed = cuts[cut] or self._former_name(branches[0], cut)
                return Stack(cut, landed, branches, on_top)
        return None

    def _landed_parts(
        self, tip: Tip, own: list[Oid], relatives: list[str]
    ) -> dict[Oid, str | None]:
        """A lower branch may have got more commits since the work left it."""
        cuts: dict[Oid, str | None] = {}
        for name in relatives:
            theirs = set(self._chain(self._branches[name]))
            other = Tip(Role.BRANCH, name, self._branches[name])
            if tip.commit not in theirs and self._has_landed(other):
                cut = next(commit for commit in reversed(own) if commit in theirs)
                cuts.setdefault(cut, name)
        return cuts

    def _was_made_on(self, branches: list[str], commit: Oid) -> bool:
        return any(commit in made_on(b, self._repo, self._store) for b in branches)

    def _former_name(self, lowest: str, cut: Oid) -> str | None:
        """The lower branch may have been deleted when it landed."""
        log = self._repo.reflog(HEADS + lowest)
        began_there = bool(log) and log[0].commit == cut
        return self._repo.created_from(lowest) if began_there else None

    def _chain(self, commit: Oid) -> list[Oid]:
        """Its first parents that the target lacks, oldest first."""
        chain = []
        while commit in self._first_parents:
            chain.append(commit)
            commit = self._first_parents[commit]
        return chain[::-1]

    def _relatives(self, own: list[Oid]) -> list[str]:
        return self._by_first_commit[own[0]] if own else []

    @cached_property
    def _first_parents(self) -> dict[Oid, Oid]:
        """Of all the branches' own commits, from one walk, with parents first."""
        asked = as_input([*self._branches.values(), f"^{self._target}"])
        order = ("--topo-order", "--reverse", "--ignore-missing")
        listed = self._store.git(
            "rev-list", "--parents", *order, "--stdin", stdin=asked
        )
        rows = (f"{row} -".split() for row in listed.splitlines())
        return {commit: parent for commit, parent, *_ in rows}

    @cached_property
    def _by_first_commit(self) -> dict[Oid, list[str]]:
        first: dict[Oid, Oid] = {}
        for commit, parent in self._first_parents.items():
            first[commit] = first.get(parent, commit)
        names = defaultdict(list)
        for name, commit in self._branches.items():
            if commit in first:
                names[first[commit]].append(name)
        return names
