"""Working out what `landed restack` moves, and onto what, when it has no arguments."""

from typing import NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge.lineage import find_root_branch
from landed.verify.judge.ownership import commits_made_on_branch
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict
from landed.verify.support.errors import LandedError


class Rebase(NamedTuple):
    """A rebase of a branch, as its reflog records it."""

    branch: str
    old: Oid
    new: Oid  # the branch's tip now, which may have been amended or added to
    is_by_hand: bool


def latest_rebases(repo: Repo) -> list[Rebase]:
    """List each branch's latest rebase, if nothing but commits has come after it."""
    repo.read_reflogs(HEADS + name for name in repo.branches)
    found = []
    for name, tip in repo.branches.items():
        reflog = list(repo.reflog(HEADS + name))
        if not reflog or reflog[-1].commit != tip:
            continue
        while reflog and reflog[-1].why.startswith("commit"):
            reflog.pop()
        if len(reflog) >= 2 and "(finish): " in reflog[-1].why:
            is_by_hand = not reflog[-1].why.startswith("landed: ")
            found.append(Rebase(name, reflog[-2].commit, tip, is_by_hand))
    return found


def find_base(state: RepoState, branch: str) -> str:
    """Return the long-lived branch from which this branch's stack was forked.

    That is the one whose own commits lie under it. Without any, the reflogs tell.
    Raise if it has commits of both that branch and the usual base.
    """
    store, destination = state.store, state.destination
    tip, target = state.repo.branches[branch], destination.target
    names = sorted(destination.long_lived_branches.keys() - {state.base})
    others = destination.long_lived_tips(store, names)
    if not others:
        return state.base
    under = set(store.commits(tip, [target], "--first-parent"))
    inherited = {
        name: len(under.intersection(store.commits(other, [target], "--first-parent")))
        for name, other in others.items()
    }
    source = find_root_branch(state, branch)
    likeliest = max(others, key=lambda name: (inherited[name], name == source))
    shared = store.merge_bases(tip, target)
    is_only_on_it = all(store.reaches(others[likeliest], each) for each in shared)
    if inherited[likeliest] and not is_only_on_it:
        raise LandedError(
            f"{branch} has commits of both {likeliest} and {state.base}",
            "decide which it is meant for, and name the branches, --from and --onto",
        )
    is_base_chosen = state.base != destination.trunk  # by a slot, or for a backport
    is_recorded = likeliest == source and is_only_on_it and not is_base_chosen
    return likeliest if inherited[likeliest] or is_recorded else state.base


def find_stacks(state: RepoState, branch: str, base: str) -> dict[Oid, list[str]]:
    """Return the branches to move, by the last commit that they are to leave behind.

    They are `branch`, with those under it and on top of it. If it has landed itself,
    or was rebased alone, they are those that were made from it.
    """
    repo, judge = state.repo, state.judge
    head, target = repo.branches[branch], base_tip(state, base)
    own = judge.history(target).divergence(head).own
    names = [branch]
    if own and judge.prove(Tip(Role.BRANCH, branch, head), target).ok:
        names = _branches_containing(repo, own[0])
    rebases = [each for each in latest_rebases(repo) if _is_in_a_stack(state, each)]
    for each in rebases:
        if each.new in own or head in state.store.commits(each.new, [target]):
            names += _branches_left_on(repo, each.old)

    stacks: dict[Oid, list[str]] = {}
    for name in dict.fromkeys(names):
        tip = Tip(Role.BRANCH, name, repo.branches[name])
        finding = judge.prove(tip, target)
        if finding.verdict is Verdict.UNKNOWN:
            raise LandedError(finding.cause, *finding.remedies)
        stack = judge.find_stack(tip, finding)
        if not stack or find_base(state, name) != base:
            continue
        # Naming a lower branch that has moved already puts the rest on top of it.
        above_the_cut = state.store.commits(tip.commit, [stack.cut])
        moved = [
            each.branch
            for each in rebases
            if each.old in above_the_cut and find_base(state, each.branch) == base
        ]
        known = stacks.get(stack.cut, [])
        stacks[stack.cut] = list(
            dict.fromkeys(known + moved + stack.branches + stack.on_top)
        )
    return stacks


def base_tip(state: RepoState, base: str) -> Oid:
    """Return the tip of this long-lived branch at the destination."""
    if base == state.base:
        return state.destination.target
    return state.judge.long_lived_tip(base)


def _is_in_a_stack(state: RepoState, rebase: Rebase) -> bool:
    """Return whether other branches were built on the branch before it was rebased.

    A copy of a branch, which was made in order to rebase it elsewhere, has none.
    """
    repo, name = state.repo, rebase.branch
    if state.destination.is_long_lived(name):
        return False
    left = _branches_left_on(repo, rebase.old)
    if not left:
        return False
    if any(repo.source_branch(each) == name for each in left):
        return True
    return rebase.old in commits_made_on_branch(name, repo, state.store)


def _branches_left_on(repo: Repo, commit: Oid) -> list[str]:
    """List the branches that have this commit, and more on top of it."""
    if not repo.resolve(commit):  # a reflog may outlive its commits
        return []
    containing = _branches_containing(repo, commit)
    return [name for name in containing if repo.branches[name] != commit]


def _branches_containing(repo: Repo, commit: Oid) -> list[str]:
    """List the local branches that have this commit."""
    listed = ("--format=%(refname:lstrip=2)", "--contains", commit, HEADS)
    return repo.git("for-each-ref", *listed).splitlines()
