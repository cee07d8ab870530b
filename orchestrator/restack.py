"""Putting a stack of branches on a new base, without the part that has landed.

All of the new commits are made in staging before any branch moves, so a conflict
changes nothing.
Git's own `rebase --update-refs` would pass over a branch that is checked out.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from landed.orchestrator.carry import obtained
from landed.orchestrator.prune.spare import branches_in_use
from landed.orchestrator.publish.rebuilt import reflog_entry
from landed.orchestrator.staging import rebase
from landed.orchestrator.staging.area import StagingArea, in_staging
from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.steps import move
from landed.orchestrator.steps.obstacles import refuse_if_in_the_way
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import short
from landed.verify.remedies.checkouts import abbreviated
from landed.verify.remote.store import FetchingStore
from landed.verify.support.errors import LandedError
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
            raise LandedError(
                cause + did_you_mean(name, repo.branches), "correct the name"
            )
        if name in busy:
            raise LandedError(f"{name} cannot move: {busy[name]}", "finish that first")
    ends = obtained(repo, cut), obtained(repo, onto)
    with FetchingStore(repo) as store:
        main = Repo(repo.common_dir)

        def rebase_all(area: StagingArea) -> list[Moved]:
            checkout = area.checkout(main.path.name, repo)
            return _built(checkout, store, names, *ends)

        moves = in_staging({main.path.name: main}, rebase_all)
        holders = {each.branch: repo.holder(each.branch) for each in moves}
        for branch, old, new, _ in moves:
            if path := holders[branch]:
                move.finish(Repo(path), is_shared=True)
                refuse_if_in_the_way(Repo(path), store, store.diff(old, new), True)
        for moved in moves:
            branch, old, new, below = moved
            why = reflog_entry(old, branch, below, is_merge=False)
            if path := holders[branch]:
                _move_checkout(Repo(path), store, moved, why)
            else:
                logged = ("--create-reflog", "-m", why)
                repo.git("update-ref", *logged, HEADS + branch, new, old)
    return moves


def _move_checkout(checkout: Repo, store: Store, moved: Moved, why: str) -> None:
    if (checkout.head, checkout.branch) != (moved.old, moved.branch):
        raise LandedError(f"{moved.branch} moved during this call", "run it again")
    move.check_out(checkout, store, moved.branch, moved.new, why, is_shared=True)


def _built(
    checkout: StagingCheckout, store: Store, names: Sequence[str], cut: Oid, onto: Oid
) -> list[Moved]:
    """Rebase each branch in staging, the lowest first, and return where it is to go."""
    repo = checkout.work_repo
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
        new_base = now_at[below]
        result = rebase.replay(
            checkout, rebase.RebaseJob(tips[name], new_base, [below, onto])
        )
        if isinstance(result, rebase.Conflict):
            cause = (
                f"{short(result.commit)} of {name} conflicts in {listing(result.paths)}"
            )
            stuck = Moved(name, tips[name], tips[name], new_base)
            by_hand = _by_hand(repo, stuck, below, moves, cut, onto)
            raise LandedError(f"no branch has moved, as {cause}", by_hand)
        moved = Moved(name, tips[name], result, new_base)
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
    rebasing = place.argv("rebase", "--onto", start or stuck.onto, below, stuck.branch)
    says = f"rebase {stuck.branch}, settle the conflict, and restack again"
    return local(says, *([restack] if lower else []), rebasing)


def _refuse_to_lose_edits(store: Store, moved: Moved, below: Oid, base: Oid) -> None:
    """A replay leaves merges out, and with them whatever was edited in one."""
    ours = store.write_commit(store.commit(moved.onto).tree, moved.onto, below)
    if lost := store.diff(merge_commits(store, ours, moved.old).commit, moved.new):
        paths = listing(change.path for change in lost)
        cause = f"no branch has moved, as a merge in {moved.branch} edited {paths}"
        raise LandedError(cause, f"merge {short(base)} into {moved.branch} instead")
