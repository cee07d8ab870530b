"""Bringing commits to the original, and its base up to them."""

import contextlib
import os

from landed.orchestrator.publish import whole
from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import move, obstacles
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local


def bring(commit: Oid, source: Repo, to: Repo) -> None:
    """Fetch a commit from one repository into another, unless they share objects."""
    if source.common_dir != to.common_dir and not _borrows(to, source):
        Remote(to, str(source.path)).fetch(commit)


def _borrows(clone: Repo, original: Repo) -> bool:
    lenders = files.text_of(clone.common_dir / "objects/info/alternates").split("\n")
    return str(original.common_dir / "objects") in lenders


def fetch_base(state: RepoState, commit: Oid) -> None:
    """Fetch the remote's base into the original, unless that has this commit."""
    source, original = state.destination.source, state.original
    if not source or any(ref.id == commit for ref in original.refs.values()):
        return
    try:
        source.fetch(HEADS + state.base)
    except GitFailed:
        # Another close may have been updating the same tracking ref.
        if not original.resolve(commit):
            raise


def prefetch_base(state: RepoState) -> None:
    """Fetch the remote's base into the original, so that later steps need not."""
    with contextlib.suppress(LandedError):  # the step that needs it says what is wrong
        target = state.destination.target
        if not state.original.resolve(target):
            fetch_base(state, target)


def obtain_base(state: RepoState, commit: Oid) -> None:
    """Fetch a commit of the base into the original, with its new LFS objects."""
    if not state.original.resolve(commit):
        fetch_base(state, commit)
    whole.fetch_lfs_of_the_base(state, commit)


def holder(repo: Repo, branch: str) -> Repo | None:
    """Return the checkout that has this branch. Raise if git names one that is gone."""
    if path := repo.holder(branch):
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


def refuse_if_in_the_way(state: RepoState, to: Oid) -> None:
    """Raise unless the original's base could move to this commit now."""
    checkout = holder(state.original, state.base)
    if not checkout:
        return
    is_shared = checkout.path != state.repo.path
    move.finish(checkout, is_shared)
    checkout = Repo(checkout.path)
    if checkout.head != to:
        changes = state.store.diff(checkout.head, to)
        obstacles.refuse_if_in_the_way(checkout, state.store, changes, is_shared)


def fast_forward(state: RepoState, to: Oid) -> None:
    """Move the original's base on to this commit, and its checkout if it has one."""
    original, base = Repo(state.original.path), state.base
    store, old = state.store, original.branches.get(base)
    if old and store.reaches(old, to):
        return
    if old and not store.reaches(to, old):
        raise Stuck("TIP_MOVED", f"{base} of {original.path} moved during this call")
    cause = f"{base} of {original.path} was not moved"
    try:
        if checkout := holder(original, base):
            move.fast_forward(checkout, store, to, checkout.path != state.repo.path)
        else:
            why = f"merge {to}: Fast-forward"
            original.git("update-ref", "-m", why, HEADS + base, to, old or "")
    except move.MoveFailed as failed:
        said, remedies = failed.said, failed.remedies
        raise Stuck("FAST_FORWARD_FAILED", f"{cause}: {said}", *remedies) from None
    except GitFailed as failed:
        advice = "mend what git reports, and call the close again"
        raise Stuck("FAST_FORWARD_FAILED", f"{cause}: {failed.cause}", advice) from None
