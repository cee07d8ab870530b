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
from landed.orchestrator.staging import rebase
from landed.orchestrator.staging.area import StagingArea, run_in_staging
from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.steps import move
from landed.orchestrator.steps.obstacles import refuse_if_in_the_way
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.remedies.restacking import restack_command
from landed.verify.remote.store import FetchingStore
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, local
from landed.verify.support.text import did_you_mean, listing


class BranchMove(NamedTuple):
    """A branch's tip before and after a restack."""

    branch: str
    old: Oid
    new: Oid
    onto: Oid  # what its own commits now lie on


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
        main = Repo(repo.common_dir)

        def rebase_all(area: StagingArea) -> list[BranchMove]:
            """Rebase the branches in the repository's staging checkout."""
            checkout = area.checkout(main.path.name, repo)
            return _rebase_in_staging(checkout, store, branches, cut, onto)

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


def restack_current_branch(path: Path) -> list[BranchMove]:
    """Put the checked-out branch's stack on the base, less the part that has landed.

    List the moves, of which there are none if no part has landed without its commits.
    """
    with RepoState.for_path(path) as state:
        repo, target = state.repo, state.destination.target
        stacks = _find_stacks(state, target)
    return [
        moved
        for cut, branches in stacks.items()
        for moved in restack(Repo(repo.path), branches, cut, target)
    ]


def _find_stacks(state: RepoState, target: Oid) -> dict[Oid, list[str]]:
    """Return the branches to move, by the last commit that they are to leave behind.

    They are the checked-out branch, with those under it and on top of it. If it has
    landed itself, they are those that were made from it.
    """
    repo, judge, branch = state.repo, state.judge, state.repo.branch
    if not branch or not repo.head or state.destination.is_long_lived(branch):
        where = f"{branch} is a long-lived branch" if branch else "HEAD is detached"
        raise LandedError(
            f"there is no stack here, as {where}", "switch to a branch of the stack"
        )
    own = judge.history(target).divergence(repo.head).own
    names = [branch]
    if own and judge.prove(Tip(Role.BRANCH, branch, repo.head), target).ok:
        listed = ("--format=%(refname:lstrip=2)", "--contains", own[0], HEADS)
        names = repo.git("for-each-ref", *listed).splitlines()
    stacks: dict[Oid, list[str]] = {}
    for name in names:
        tip = Tip(Role.BRANCH, name, repo.branches[name])
        finding = judge.prove(tip, target)
        if finding.verdict is Verdict.UNKNOWN:
            raise LandedError(finding.cause, *finding.remedies)
        if stack := judge.find_stack(tip, finding):
            known = stacks.setdefault(stack.cut, [])
            known += [
                each for each in stack.branches + stack.on_top if each not in known
            ]
    return stacks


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


def _rebase_in_staging(
    checkout: StagingCheckout,
    store: Store,
    branches: Sequence[str],
    cut: Oid,
    onto: Oid,
) -> list[BranchMove]:
    """Rebase each branch in staging, the lowest first, and list where each is to go.

    No branch moves yet. Raise at a conflict, or if the edits of a merge would be lost.
    """
    repo = checkout.work_repo
    tips = {name: repo.branches[name] for name in branches}
    # For each branch that has to move: the cut, and then its first parents above that.
    chains = {
        name: [cut, *store.commits(tip, [cut, onto], "--first-parent")]
        for name, tip in tips.items()
        if store.reaches(tip, cut) and not store.reaches(onto, tip)
    }
    replacements = {**_earlier_rebases(repo, store, branches, cut), cut: onto}
    moves: list[BranchMove] = []
    for name in sorted(chains, key=lambda name: len(chains[name])):
        tip = tips[name]
        old_base = next(each for each in reversed(chains[name]) if each in replacements)
        new_base = replacements[old_base]
        job = rebase.RebaseJob(tip, new_base, [old_base, onto])
        result = rebase.replay(checkout, job)
        if isinstance(result, rebase.Conflict):
            paths = listing(result.paths)
            cause = f"{short_id(result.commit)} of {name} conflicts in {paths}"
            commands = [_rebase_command(repo, name, old_base, new_base, moves)]
            if moves:  # the branches below it can move, and git then stops at this one
                lower = [each.branch for each in moves]
                commands.insert(0, restack_command(repo, lower, cut, onto))
            says = f"rebase {name}, settle the conflict, and restack again"
            raise LandedError(
                f"no branch has moved, as {cause}", local(says, *commands)
            )
        planned = BranchMove(name, tip, result, new_base)
        _refuse_to_lose_edits(store, planned, old_base, onto)
        moves.append(planned)
        replacements[tip] = result
    return [each for each in moves if each.new != each.old]


def _earlier_rebases(
    repo: Repo, store: Store, named: Sequence[str], cut: Oid
) -> dict[Oid, Oid]:
    """Map the former tip of each branch that was just rebased off the cut to its new.

    The reflog tells. A rebase by hand counts only if its branch is one of `named`.
    """
    repo.read_reflogs(HEADS + name for name in repo.branches)
    found = {}
    for name, tip in repo.branches.items():
        reflog = repo.reflog(HEADS + name)
        if len(reflog) < 2:
            continue
        before, last = reflog[-2:]
        is_trusted = name in named or last.why.startswith("landed: ")
        is_a_rebase = "(finish): " in last.why and last.commit == tip
        if is_trusted and is_a_rebase and not store.reaches(tip, cut):
            found[before.commit] = tip
    return found


def _rebase_command(
    repo: Repo, branch: str, old_base: Oid, new_base: Oid, lower: Sequence[BranchMove]
) -> Command:
    """Return the `git rebase --onto` with which the user moves one branch by hand.

    If it lies on one of the `lower` branches, the command names that in place of
    `new_base`, since restacking them again makes other commits.
    """
    below = (HEADS + each.branch for each in lower if each.old == old_base)
    checkout = Repo(repo.find_checkout(branch) or repo.path)
    return checkout.argv("rebase", "--onto", next(below, new_base), old_base, branch)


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
