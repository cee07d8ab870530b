"""Bringing commits to the original, and its base up to them."""

import contextlib
import os

from landed.orchestrator.publish import lfs_and_submodules
from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import move, obstacles
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local


def fetch_commit(commit: Oid, source: Repo, to: Repo) -> None:
    """Fetch a commit from one repository into another, unless they share objects."""
    if source.common_dir != to.common_dir and not _borrows_objects(to, source):
        Remote(to, str(source.path)).fetch(commit)


def _borrows_objects(clone: Repo, original: Repo) -> bool:
    """Return whether the clone's alternates file names the original's objects."""
    alternates = files.read_or_empty(
        clone.common_dir / "objects/info/alternates"
    ).split("\n")
    return str(original.common_dir / "objects") in alternates


def fetch_base(repo_state: RepoState, commit: Oid) -> None:
    """Fetch the remote's base into the original, unless a ref there is at `commit`."""
    source, original = repo_state.destination.source, repo_state.original
    if not source or any(ref.id == commit for ref in original.refs.values()):
        return
    try:
        source.fetch(HEADS + repo_state.base)
    except GitFailed:
        # Another close may have been updating the same tracking ref.
        if not original.resolve(commit):
            raise


def prefetch_base(repo_state: RepoState) -> None:
    """Fetch the remote's base into the original, so that later steps need not."""
    with contextlib.suppress(LandedError):  # the step that needs it says what is wrong
        target = repo_state.destination.target
        if not repo_state.original.resolve(target):
            fetch_base(repo_state, target)


def obtain_base(repo_state: RepoState, commit: Oid) -> None:
    """Fetch a commit of the base into the original, with its new LFS objects."""
    if not repo_state.original.resolve(commit):
        fetch_base(repo_state, commit)
    lfs_and_submodules.download_lfs_objects(repo_state, commit)


def checkout_with_branch(repo: Repo, branch: str) -> Repo | None:
    """Return the worktree that has this branch checked out, or None if none has.

    Raise if git names one that is gone.
    """
    if path := repo.find_checkout(branch):
        return Repo(path)
    ref = repo.refs.get(HEADS + branch)
    if ref and ref.checked_out_in and not os.path.exists(ref.checked_out_in):
        forget = repo.argv("worktree", "remove", "--", ref.checked_out_in)
        raise Stuck(
            "DIRTY",
            f"{branch} is checked out in {ref.checked_out_in}, which is gone",
            local("make git forget that worktree", forget),
        )
    return None


def refuse_if_base_cannot_move(repo_state: RepoState, to: Oid) -> None:
    """Raise if files in the original's checkout keep its base from moving to `to`.

    A move of that checkout which was cut short is finished first.
    """
    if checkout := checkout_with_branch(repo_state.original, repo_state.base):
        move.finish(checkout, is_shared=checkout.path != repo_state.repo.path)
        refuse_if_files_hold_the_base(repo_state, to)


def refuse_if_files_hold_the_base(repo_state: RepoState, to: Oid) -> None:
    """Raise if the checkout of the original's base has files in the way of `to`.

    This only reads, and so passes over a checkout whose last move was cut short.
    """
    checkout = checkout_with_branch(repo_state.original, repo_state.base)
    if not checkout or checkout.head == to or move.is_recorded(checkout):
        return
    is_shared = checkout.path != repo_state.repo.path
    changes = repo_state.store.diff(checkout.head, to)
    obstacles.refuse_if_in_the_way(checkout, repo_state.store, changes, is_shared)


def _track_the_remote(original: Repo, branch: str, remote: Remote | None) -> None:
    """Make the remote's branch the upstream of a branch that is about to be created.

    `git branch --set-upstream-to` would refuse in a clone of a single branch. An
    upstream that is set already stays.
    """
    if not (remote and remote.is_named) or f"branch.{branch}.merge" in original.config:
        return
    original.git("config", "--local", f"branch.{branch}.remote", remote.name)
    original.git("config", "--local", f"branch.{branch}.merge", HEADS + branch)


def fast_forward(repo_state: RepoState, to: Oid) -> None:
    """Fast-forward the original's base to this commit, with any checkout of it.

    If the original has no such branch, it is created, and tracks the remote's.
    """
    original, base = Repo(repo_state.original.path), repo_state.base
    store, old = repo_state.store, original.branches.get(base)
    if old and store.reaches(old, to):
        return
    if old and not store.reaches(to, old):
        raise Stuck("TIP_MOVED", f"{base} of {original.path} moved during this call")
    cause = f"{base} of {original.path} was not moved"
    try:
        if not old:
            _track_the_remote(original, base, repo_state.destination.source)
        if checkout := checkout_with_branch(original, base):
            is_shared = checkout.path != repo_state.repo.path
            move.fast_forward(checkout, store, to, is_shared)
        else:
            why = f"merge {to}: Fast-forward"
            original.git("update-ref", "-m", why, HEADS + base, to, old or "")
    except move.MoveFailed as failed:
        said, remedies = failed.said, failed.remedies
        raise Stuck("FAST_FORWARD_FAILED", f"{cause}: {said}", *remedies) from None
    except GitFailed as failed:
        advice = "mend what git reports, and call the close again"
        raise Stuck("FAST_FORWARD_FAILED", f"{cause}: {failed.cause}", advice) from None
