"""Bringing commits to a repository, and its branches and checkouts to them."""

import contextlib
from collections.abc import Collection
from pathlib import Path

from landed.orchestrator.publish import whole
from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import move
from landed.orchestrator.steps.move import Goal
from landed.orchestrator.steps.obstacles import (
    refuse_if_in_the_way,
    refuse_if_unfinished,
)
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.remote.remote import Remote
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import local


def bring(commit: Oid, source: Repo, to: Repo) -> None:
    if source.common_dir != to.common_dir and not _borrows(to, source):
        Remote(to, str(source.path)).fetch(commit)


def _borrows(clone: Repo, original: Repo) -> bool:
    lenders = files.text_of(clone.common_dir / "objects/info/alternates").split("\n")
    return str(original.common_dir / "objects") in lenders


def fetch_base(repo_state: RepoState, commit: Oid) -> None:
    """Into the original, unless one of its refs is there already."""
    source = repo_state.destination.source
    if source and all(ref.id != commit for ref in repo_state.original.refs.values()):
        source.fetch(HEADS + repo_state.base)


def prefetch_base(repo_state: RepoState) -> None:
    """Or the next snapshot fetches it for itself, and the rebase once more."""
    with contextlib.suppress(Problem):  # the step that needs it says what is wrong
        target = repo_state.destination.target
        if not repo_state.original.resolve(target):
            fetch_base(repo_state, target)


def obtain_base(repo_state: RepoState, commit: Oid) -> None:
    """Into the clone, by way of the original, with the LFS objects that it adds."""
    fetch_base(repo_state, commit)
    whole.fetch_lfs_of_the_base(repo_state, commit)
    bring(commit, repo_state.original, repo_state.repo)


def holder(repo: Repo, branch: str) -> Repo | None:
    """A checkout that is gone still holds its branch, as far as git is concerned."""
    if path := repo.holder(branch):
        return Repo(path)
    ref = repo.refs.get(HEADS + branch)
    if ref and ref.checked_out_in and not Path(ref.checked_out_in).exists():
        forget = repo.argv("worktree", "remove", "--", ref.checked_out_in)
        raise Stuck(
            "DIRTY",
            f"{branch} is checked out in {ref.checked_out_in}, which is gone",
            local("make git forget that worktree", forget),
        )
    return None


def _is_shared(repo_state: RepoState, checkout: Repo) -> bool:
    return checkout.path != repo_state.repo.path


def check_original(repo_state: RepoState, to: Oid) -> None:
    """Raises unless the original's base could move there now."""
    store, where = repo_state.store, holder(repo_state.original, repo_state.base)
    if where and where.head != to:
        move.recover(where)
        changes = store.diff(where.head, to)
        refuse_if_in_the_way(where, store, changes, _is_shared(repo_state, where))


def fast_forward_original(repo_state: RepoState, to: Oid) -> None:
    original, base = Repo(repo_state.original.path), repo_state.base
    store, old = repo_state.store, original.branches.get(base)
    if old and store.reaches(old, to):
        return
    if old and not store.reaches(to, old):
        raise Stuck("TIP_MOVED", f"{base} of {original.path} moved during this call")
    why = f"merge {to}: Fast-forward"
    try:
        if where := holder(original, base):
            refuse_if_unfinished(where)
            is_shared = _is_shared(repo_state, where)
            move.to(where, store, Goal(to, base, why), is_shared=is_shared)
        else:
            original.git("update-ref", "-m", why, HEADS + base, to, old or "")
    except (GitFailed, move.Failed) as failed:
        said = failed.why if isinstance(failed, move.Failed) else failed.cause
        raise Stuck(
            "FAST_FORWARD_FAILED",
            f"{base} of {original.path} was not moved: {said}",
            "mend what git reports, and call the close again",
        ) from None


def move_clone(
    repo_state: RepoState, repo: Repo, goal: Goal, spared: Collection[str] = ()
) -> Repo:
    """`repo` is the clone as it is now, and so is what this returns.

    work-end's state files stay on disk as they are, if they have been edited.
    """
    edited = repo.dirty() if repo_state.files.is_state_file(".plan") else []
    kept = {*spared, *filter(repo_state.files.is_state_file, edited)}
    move.to(repo, repo_state.store, goal, kept)
    return Repo(repo.path)


def leaving(repo: Repo, to: str) -> str:
    """For the reflog, as git has it."""
    return f"checkout: moving from {repo.branch or repo.head} to {to}"


def switch(repo_state: RepoState, repo: Repo, branch: str) -> Repo:
    if where := holder(repo, branch):
        release = where.argv("switch", "--detach")
        raise Stuck(
            "BRANCH_HELD",
            f"{branch} is needed in {repo.path}, and {where.path} has it checked out",
            local(f"detach {where.path}, leaving its files as they are", release),
        )
    refuse_if_unfinished(repo)
    goal = Goal(repo.branches[branch], branch, leaving(repo, branch))
    return move_clone(repo_state, repo, goal)
