"""`landed restack`: putting a stack of branches on a new base, less what has landed.

`git rebase` makes all of the new commits in staging before any branch moves, so a
conflict changes nothing. It runs once for each branch, since `git rebase --update-refs`
would pass over a branch that is checked out.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.carry import resolve_or_fetch
from landed.orchestrator.prune.spare import branches_in_use
from landed.orchestrator.publish.rebase_check import reflog_entry
from landed.orchestrator.restack.left_out import find_lost_commits
from landed.orchestrator.restack.stacks import (
    Rebase,
    base_tip,
    find_base,
    find_stacks,
    latest_rebases,
)
from landed.orchestrator.staging import rebase
from landed.orchestrator.staging.area import StagingArea, run_in_staging
from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.steps import move
from landed.orchestrator.steps.obstacles import refuse_if_in_the_way
from landed.verify.git.merge import Merger, merge_commits
from landed.verify.git.net_change import NetChange
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short_id
from landed.verify.remains.survivors import Survivors
from landed.verify.remedies.restacking import restack_command
from landed.verify.remote.store import FetchingStore
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, Remedy, local
from landed.verify.support.text import did_you_mean, listing


class BranchMove(NamedTuple):
    """A branch's tip before and after a restack."""

    branch: str
    old: Oid
    new: Oid
    onto: Oid  # what its own commits now lie on


class _Plan(NamedTuple):
    """What a restack has still to move, and where to."""

    cut: Oid
    onto: Oid
    tips: dict[str, Oid]
    # For each branch that has to move: the cut, and then its first parents above that.
    chains: dict[str, list[Oid]]
    earlier: list[Rebase]  # of the lower branches that have moved already

    def new_bases(self) -> dict[Oid, Oid]:
        """Map the cut, and each moved branch's old tip, to what takes its place."""
        return {each.old: each.new for each in self.earlier} | {self.cut: self.onto}


def restack(
    repo: Repo, branches: Sequence[str], cut_rev: str, onto_rev: str
) -> list[BranchMove]:
    """Rebase the branches' commits after `cut_rev` onto `onto_rev`, and list the moves.

    A branch that no longer has the cut stays, so a second call goes on from there. A
    branch that `onto_rev` contains stays too. At a conflict it raises, and none moves.
    """
    _refuse_unless_movable(repo, branches)
    cut, onto = resolve_or_fetch(repo, cut_rev), resolve_or_fetch(repo, onto_rev)
    with FetchingStore(repo) as store:
        plan = _plan_restack(repo, store, branches, cut, onto)
        main = Repo(repo.common_dir)

        def rebase_all(area: StagingArea) -> list[BranchMove]:
            """Rebase the branches in the repository's staging checkout."""
            checkout = area.checkout(main.path.name, repo)
            return _rebase_in_staging(checkout, store, plan)

        moves = run_in_staging({main.path.name: main}, rebase_all)
        holders = {each.branch: repo.find_checkout(each.branch) for each in moves}
        for each in moves:
            if path := holders[each.branch]:
                move.finish(Repo(path), is_shared=True)
                changes = store.diff(each.old, each.new)
                refuse_if_in_the_way(Repo(path), store, changes, is_shared=True)
        for each in moves:
            _move_branch(repo, store, each, holders[each.branch])
    return moves


def restack_current_branch(path: Path) -> tuple[str, list[BranchMove]]:
    """Put the checked-out branch's stack on its base, less the part that has landed.

    Return the base's name and the moves. There are no moves if no part has landed
    without its commits.
    """
    with RepoState.for_path(path) as state:
        repo, branch = state.repo, state.repo.branch
        if not branch or not repo.head or state.destination.is_long_lived(branch):
            where = f"{branch} is a long-lived branch" if branch else "HEAD is detached"
            raise LandedError(
                f"there is no stack here, as {where}", "switch to a branch of the stack"
            )
        base = find_base(state, branch)
        target = base_tip(state, base)
        stacks = find_stacks(state, branch, base)
    moves = []
    for cut, branches in stacks.items():
        moves += restack(Repo(repo.path), branches, cut, target)
    return base, moves


def _refuse_unless_movable(repo: Repo, branches: Sequence[str]) -> None:
    """Raise if a branch does not exist, or a rebase, a close or the like uses it."""
    busy = branches_in_use(repo, [str(tree.path) for tree in repo.worktrees()])
    for name in branches:
        if name not in repo.branches:
            cause = f"{repo.path} has no branch {name}"
            raise LandedError(
                cause + did_you_mean(name, repo.branches), "correct the name"
            )
        if name in busy:
            raise LandedError(f"{name} cannot move: {busy[name]}", "finish that first")


def _move_branch(
    repo: Repo, store: Store, planned: BranchMove, holder: Path | None
) -> None:
    """Set a branch to its new tip, and update `holder`, the checkout that has it.

    Raise if the branch is no longer at its old tip.
    """
    branch, old, new = planned.branch, planned.old, planned.new
    why = reflog_entry(old, branch, planned.onto, is_merge=False)
    if not holder:
        repo.git("update-ref", "--create-reflog", "-m", why, HEADS + branch, new, old)
        return
    checkout = Repo(holder)
    if (checkout.head, checkout.branch) != (old, branch):
        raise LandedError(f"{branch} moved during this call", "run it again")
    move.check_out(checkout, store, branch, new, why, is_shared=True)


def _plan_restack(
    repo: Repo, store: Store, branches: Sequence[str], cut: Oid, onto: Oid
) -> _Plan:
    """Return what has still to move. Raise if that would lose any commit."""
    tips = {name: repo.branches[name] for name in branches}
    chains = {
        name: [cut, *store.commits(tip, [cut, onto], "--first-parent")]
        for name, tip in tips.items()
        if store.reaches(tip, cut) and not store.reaches(onto, tip)
    }
    earlier = [
        each
        for each in _earlier_rebases(repo, store, branches, cut)
        if any(each.old in chain for chain in chains.values())
    ]
    if chains:
        left_out = _left_out_commits(store, earlier, cut, onto)
        if lost := find_lost_commits(repo, store, list(chains), left_out, onto):
            again = restack_command(repo, branches, cut, onto)
            raise _lost_commits_error(repo, next(iter(chains)), lost, again)
    return _Plan(cut, onto, tips, chains, earlier)


def _rebase_in_staging(
    checkout: StagingCheckout, store: Store, plan: _Plan
) -> list[BranchMove]:
    """Rebase each branch in staging, the lowest first, and list where each is to go.

    No branch moves yet. Raise at a conflict, or if the edits of a merge would be lost.
    """
    repo, chains, onto = checkout.work_repo, plan.chains, plan.onto
    replacements = plan.new_bases()
    moves: list[BranchMove] = []
    for name in sorted(chains, key=lambda name: len(chains[name])):
        tip = plan.tips[name]
        old_base = next(each for each in reversed(chains[name]) if each in replacements)
        new_base = replacements[old_base]
        job = rebase.RebaseJob(tip, new_base, [old_base, onto])
        result = rebase.replay(checkout, job)
        if isinstance(result, rebase.Conflict):
            paths = listing(result.paths)
            cause = f"{short_id(result.commit)} of {name} conflicts in {paths}"
            if remedy := _rebase_whole_stack(repo, store, plan):
                raise LandedError(f"no branch has moved, as {cause}", remedy)
            commands = [_rebase_command(repo, name, old_base, new_base, moves)]
            if moves:  # the branches below it can move, and git then stops at this one
                lower = [each.branch for each in plan.earlier]
                lower += [each.branch for each in moves]
                commands.insert(0, restack_command(repo, lower, plan.cut, onto))
            says = f"rebase {name}, and settle the conflict"
            if len(moves) + 1 < len(chains):
                cause += "; once that is settled, restack again to move the rest"
            raise LandedError(
                f"no branch has moved, as {cause}", local(says, *commands)
            )
        planned = BranchMove(name, tip, result, new_base)
        _refuse_to_lose_edits(store, planned, old_base, onto)
        _refuse_to_lose_removals(store, planned, old_base)
        moves.append(planned)
        replacements[tip] = result
    return [each for each in moves if each.new != each.old]


def _earlier_rebases(
    repo: Repo, store: Store, named: Sequence[str], cut: Oid
) -> list[Rebase]:
    """List the rebases that have already taken a branch off the cut.

    The reflog tells. A rebase by hand counts only if its branch is one of `named`.
    """
    return [
        each
        for each in latest_rebases(repo)
        if (each.branch in named or not each.is_by_hand)
        and not store.reaches(each.new, cut)
    ]


def _left_out_commits(
    store: Store, earlier: Sequence[Rebase], cut: Oid, onto: Oid
) -> list[Oid]:
    """List the commits that the moving branches will no longer have in any form.

    Besides those up to the cut, an earlier restack of a lower branch may have left out
    more. What a person left out in a rebase by hand was their decision.
    """
    left_out = store.commits(cut, [onto])
    by_hand = [each.old for each in earlier if each.is_by_hand]
    for each in earlier:
        copies = store.commits(each.new, [onto])
        subjects = {store.commit(commit).subject for commit in copies}
        for commit in store.commits(each.old, [cut, onto, *by_hand], "--no-merges"):
            if store.commit(commit).subject not in subjects and commit not in left_out:
                left_out.append(commit)
    return left_out


def _lost_commits_error(
    repo: Repo, branch: str, lost: Sequence[Oid], again: Command
) -> LandedError:
    """Return the error for commits that would be lost. `again` repeats the restack."""
    keeper = f"{branch}-up-to-{short_id(lost[-1])}"
    return LandedError(
        f"no branch has moved, as {branch} would lose commits that are not proved to "
        f"have landed, and that nothing else keeps: {listing(map(short_id, lost), 5)}",
        local(
            f"keep them on a new branch {keeper}, and restack without them",
            repo.argv("branch", keeper, lost[-1]),
            again,
        ),
        "to take them along, give --from an earlier commit",
    )


def _rebase_whole_stack(repo: Repo, store: Store, plan: _Plan) -> Remedy | None:
    """Return one `git rebase --update-refs` that moves all of the plan's branches.

    Return None if it would move other branches too or lose a merge, or if it would
    pass over a branch, as it does in a fork of the stack or in another worktree.
    """
    chains, onto, replacements = plan.chains, plan.onto, plan.new_bases()
    top = max(chains, key=lambda name: len(chains[name]))
    old_base = next(each for each in reversed(chains[top]) if each in replacements)
    commits = store.commits(repo.branches[top], [old_base, onto])
    updated = {name for name, tip in repo.branches.items() if tip in commits}
    if len(chains) < 2 or updated != chains.keys():
        return None
    if any(len(store.commit(commit).parents) > 1 for commit in commits):
        return None
    path = repo.find_checkout(top) or repo.path
    if any(repo.find_checkout(name) not in (None, path) for name in chains):
        return None
    checkout = Repo(path)
    ends = ("--onto", replacements[old_base], old_base)
    return local(
        f"rebase {listing(chains)} together, and settle the conflict",
        # Git passes over the branch that is checked out when the rebase begins.
        checkout.argv("switch", "-q", "--no-overwrite-ignore", top),
        checkout.argv("rebase", "--autostash", "--update-refs", *ends),
    )


def _rebase_command(
    repo: Repo, branch: str, old_base: Oid, new_base: Oid, lower: Sequence[BranchMove]
) -> Command:
    """Return the `git rebase --onto` with which the user moves one branch by hand.

    If it lies on one of the `lower` branches, the command names that in place of
    `new_base`, since restacking them again makes other commits.
    """
    below = (HEADS + each.branch for each in lower if each.old == old_base)
    checkout = Repo(repo.find_checkout(branch) or repo.path)
    ends = ("--onto", next(below, new_base), old_base)
    return checkout.argv("rebase", "--autostash", *ends, branch)


def _refuse_to_lose_edits(
    store: Store, planned: BranchMove, old_base: Oid, target: Oid
) -> None:
    """Raise if the branch has a merge with edits of its own, which the rebase lost.

    A rebase leaves merges out, and with them whatever was edited in one.
    """
    commits = store.commits(planned.old, [old_base, target])
    if not any(len(store.commit(commit).parents) > 1 for commit in commits):
        return
    ours = store.write_commit(store.commit(planned.onto).tree, planned.onto, old_base)
    expected = merge_commits(store, ours, planned.old).commit
    if lost := store.diff(expected, planned.new):
        paths = listing(change.path for change in lost)
        cause = f"no branch has moved, as a merge in {planned.branch} edited {paths}"
        raise LandedError(
            cause, f"merge {short_id(target)} into {planned.branch} instead"
        )


def _refuse_to_lose_removals(store: Store, planned: BranchMove, old_base: Oid) -> None:
    """Raise if the branch removes lines that its new base has moved to another file.

    Git finds such a removal made already, and leaves it out without a conflict.
    """
    work = NetChange(store, [old_base], planned.old, is_exempt=None)
    survivors = Survivors(Merger(store), work)
    for change in work.changes:
        if homes := survivors.find(change, [change.path], planned.onto, planned.new):
            raise LandedError(
                f"no branch has moved, as {planned.branch} removes lines from "
                f"{change.path} that are now in {listing(sorted(homes))}",
                f"rebase {planned.branch} yourself, and remove them there",
            )
