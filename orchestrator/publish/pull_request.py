"""Which branch of which remote carries a repo's work to its review."""

import re
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from landed.orchestrator.state import last_pushes
from landed.orchestrator.state.last_pushes import LastPush
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import choice
from landed.verify.remote.remote import Remote


class PullRequestBranch(NamedTuple):
    remote: Remote
    is_fork: bool  # a push to it reaches another repository than the destination
    branch: str
    theirs: Oid | None  # where that branch is now
    last_push: LastPush | None  # what we last pushed to it
    merged: LastPush | None  # the request before this one, if we are moving on from it
    branch_tips: Collection[Oid]  # of all the remote's branches


def find(close: Close, repo_state: RepoState, tip: Tip) -> PullRequestBranch:
    """For a tip that has not landed."""
    remote = _remote(repo_state, close.config_of(repo_state.member.name).push_remote)
    home, receiver = repo_state.destination.source, remote.receiver()
    fork = not (home and receiver.is_same_as(home))
    branches = receiver.branches() if fork else repo_state.destination.branches

    stem = tip.name
    if tip.role is not Role.BRANCH:
        stem = repo_state.branch or f"landed/{close.record.close}"
    offer = last_pushes.read(repo_state.repo, tip.name)
    is_numbered = offer and re.fullmatch(rf"{re.escape(stem)}(-\d+)?", offer.branch)
    if not (offer and is_numbered and repo_state.store.find(offer.commit)):
        offer = None
    branch = offer.branch if offer else stem

    if theirs := branches.get(branch):
        receiver.obtain_branches(repo_state.store, {branch: theirs})
    is_line = (
        branch in repo_state.destination.long_lived_branches
    )  # which outlives its requests
    merged = None if is_line else _merged_tip(repo_state, tip, offer, theirs)
    tips = set(branches.values())
    if not merged:
        return PullRequestBranch(remote, fork, branch, theirs, offer, None, tips)

    number = int(branch.removeprefix(stem).removeprefix("-") or 1)
    names = (f"{stem}-{each}" for each in count(number + 1))
    free = next(each for each in names if branches.get(each) in (None, tip.commit))
    return PullRequestBranch(
        remote, fork, free, branches.get(free), None, LastPush(branch, merged), tips
    )


def _remote(repo_state: RepoState, push_remote: str | None) -> Remote:
    original, home = repo_state.original, repo_state.destination.source
    if not home or (push_remote and push_remote not in original.remotes):
        raise Stuck(
            "NO_REMOTE",
            f'land = "pr" needs a remote {push_remote or "origin"} in {original.path}',
            "correct land or push_remote in landed.toml, and call with reconfigure=yes",
        )
    return choice.offering_remote(home, push_remote)


def _merged_tip(
    repo_state: RepoState, tip: Tip, offer: LastPush | None, theirs: Oid | None
) -> Oid | None:
    """What the branch's request had, if that request has been merged."""
    store, target = (
        repo_state.store,
        repo_state.judge.tip_of_long_lived(repo_state.base),
    )

    def has_landed(commit: Oid) -> bool:
        return repo_state.judge.accepts(
            repo_state.judge.prove(Tip(Role.PIN, tip.name, commit), target)
        )

    finding = repo_state.judge.prove(tip, target)
    if offer and has_landed(offer.commit):
        return offer.commit
    if theirs:
        # A branch that was pushed before it had any work is in the base too.
        began = repo_state.judge.fork(tip) or target
        return (
            theirs if not store.reaches(began, theirs) and has_landed(theirs) else None
        )
    if offer:
        # With its branch gone, it was either merged with edits or closed.
        return offer.commit if is_partly_in(repo_state, tip, offer, target) else None
    if not (finding.via or _was_pushed_by_hand(repo_state, tip.name)):
        return None
    own = lineage.made_here(repo_state, tip)
    merged_whole = (
        base for base in store.merge_bases(tip.commit, target) if base in own
    )
    return finding.landed_up_to or next(merged_whole, None)


def is_partly_in(repo_state: RepoState, tip: Tip, offer: LastPush, target: Oid) -> bool:
    """The target has some of what was offered, and provably not all of it."""
    finding = repo_state.judge.prove(Tip(Role.PIN, tip.name, offer.commit), target)
    has_some = finding.landing or finding.landed_up_to
    return bool(has_some) and not repo_state.judge.accepts(finding)


def _was_pushed_by_hand(repo_state: RepoState, branch: str) -> bool:
    for repo in (repo_state.repo, repo_state.original):
        tracking = (f"refs/remotes/{remote}/{branch}" for remote in repo.remotes)
        upstream = repo.config.get(f"branch.{branch}.merge")
        if upstream == f"refs/heads/{branch}" or any(r in repo.refs for r in tracking):
            return True
    return False
