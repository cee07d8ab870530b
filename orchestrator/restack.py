"""Putting a stack of branches on a new base, without the part that has landed.

All of the new commits are built before any branch moves, so a conflict changes nothing.
Git's own `rebase --update-refs` would pass over a branch that is checked out.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from landed.orchestrator.carry import obtained
from landed.orchestrator.prune.spare import branches_in_use
from landed.orchestrator.publish.rebuilt import reflog_entry
from landed.orchestrator.steps import move, replay
from landed.orchestrator.steps.obstacles import refuse_if_in_the_way
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import short
from landed.verify.remedies.checkouts import abbreviated
from landed.verify.remote.store import FetchingStore
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.text import did_you_mean, listing


class Moved(NamedTuple):
    branch: str
    old: Oid
    new: Oid
    onto: Oid  # what its own commits now lie on


def restack(repo: Repo, names: Sequence[str], cut: str, onto: str) -> list[Moved]:
    """A branch that no longer has `cut` stays, so a second call goes on from there."""
    busy = branches_in_use(repo, [str(tree.path) for tree in repo.worktrees()])
    for name in names:
        if name not in repo.branches:
            cause = f"{repo.path} has no branch {name}"
            raise Problem(cause + did_you_mean(name, repo.branches), "correct the name")
        if name in busy:
            raise Problem(f"{name} cannot move: {busy[name]}", "finish that first")
    ends = obtained(repo, cut), obtained(repo, onto)
    with FetchingStore(repo) as store:
        moves = _built(repo, store, names, *ends)
        holders = {each.branch: repo.holder(each.branch) for each in moves}
        for branch, old, new, _ in moves:
            if path := holders[branch]:
                move.recover(Repo(path))
                refuse_if_in_the_way(Repo(path), store, store.diff(old, new), True)
        for branch, old, new, below in moves:
            why = reflog_entry(old, branch, below, is_merge=False)
            if path := holders[branch]:
                _move_checkout(Repo(path), store, old, move.Goal(new, branch, why))
            else:
                logged = ("--create-reflog", "-m", why)
                repo.git("update-ref", *logged, HEADS + branch, new, old)
    return moves


def _move_checkout(checkout: Repo, store: Store, old: Oid, goal: move.Goal) -> None:
    if (checkout.head, checkout.branch) != (old, goal.branch):
        raise Problem(f"{goal.branch} moved during this call", "run it again")
    move.to(checkout, store, goal, is_shared=True)


def _built(
    repo: Repo, store: Store, names: Sequence[str], cut: Oid, onto: Oid
) -> list[Moved]:
    tips = {name: repo.branches[name] for name in names}
    chains = {
        name: [cut, *store.commits(tip, [cut, onto], "--first-parent")]
        for name, tip in tips.items()
        if store.reaches(tip, cut) and not store.reaches(onto, tip)
    }
    now_at = {**_moved_earlier(repo, store, names, cut), cut: onto}
    moves: list[Moved] = []
    for name in sorted(chains, key=lambda name: len(chains[name])):
        below = next(commit for commit in reversed(chains[name]) if commit in now_at)
        commits = store.commits(tips[name], [below, onto])
        result = replay.replay(repo, store, commits, now_at[below])
        moved = Moved(name, tips[name], result.head, now_at[below])
        if result.conflict:
            paths = listing(result.conflict.stages)
            cause = f"{short(result.left[0])} of {name} conflicts in {paths}"
            by_hand = _by_hand(repo, moved, below, moves, cut, onto)
            raise Problem(f"no branch has moved, as {cause}", by_hand)
        if any(len(store.commit(commit).parents) > 1 for commit in commits):
            _refuse_to_lose_edits(store, moved, below, onto)
        moves.append(moved)
        now_at[moved.old] = moved.new
    return [each for each in moves if each.new != each.old]


def _moved_earlier(
    repo: Repo, store: Store, named: Sequence[str], cut: Oid
) -> dict[Oid, Oid]:
    """Where lower branches' former tips went: by us or, if they are named, by hand."""
    repo.read_reflogs(HEADS + name for name in repo.branches)
    found = {}
    for name, tip in repo.branches.items():
        for before, last in pairwise(repo.reflog(HEADS + name)[-2:]):
            is_trusted = name in named or last.why.startswith("landed: ")
            is_a_rebase = "(finish): " in last.why and last.commit == tip
            if is_trusted and is_a_rebase and not store.reaches(tip, cut):
                found[before.commit] = tip
    return found


def _by_hand(
    repo: Repo, stuck: Moved, below: Oid, lower: Sequence[Moved], cut: Oid, onto: Oid
) -> Remedy:
    """Move the branches that can be, and have git stop at the conflict."""
    names = [each.branch for each in lower]
    ends = ("--from", abbreviated(cut), "--onto", abbreviated(onto))
    restack = argv("landed", "restack", *ends, "--repo", repo.path, "--", *names)
    start = next((HEADS + each.branch for each in lower if each.old == below), None)
    place = Repo(repo.holder(stuck.branch) or repo.path)
    rebase = place.argv("rebase", "--onto", start or stuck.onto, below, stuck.branch)
    says = f"rebase {stuck.branch}, settle the conflict, and restack again"
    return local(says, *([restack] if lower else []), rebase)


def _refuse_to_lose_edits(store: Store, moved: Moved, below: Oid, base: Oid) -> None:
    """A replay leaves merges out, and with them whatever was edited in one."""
    ours = store.write_commit(store.commit(moved.onto).tree, moved.onto, below)
    if lost := store.diff(merge_commits(store, ours, moved.old).commit, moved.new):
        paths = listing(change.path for change in lost)
        cause = f"no branch has moved, as a merge in {moved.branch} edited {paths}"
        raise Problem(cause, f"merge {short(base)} into {moved.branch} instead")
