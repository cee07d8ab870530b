"""Which branch of which remote carries a repo's work to its review."""

import re
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from landed.orchestrator.protocol.outcomes import Stuck
from landed.orchestrator.state import offers
from landed.orchestrator.state.offers import Offer
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps.push import is_same_repository
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState, Role, Tip
from landed.verify.slot import destination


class Request(NamedTuple):
    remote: str
    fork: str | None  # the URL that is pushed to, unless that is the destination
    branch: str
    theirs: Oid | None  # where that branch is now
    offer: Offer | None  # what we last pushed to it
    merged: Offer | None  # the request before this one, if we are moving on from it


def find(run: Run, name: str, tip: Tip) -> Request:
    """For a tip that has not landed."""
    repo_state = run.repo_state(name)
    remote = _remote(repo_state)
    fork = _fork(repo_state, remote)
    branches = _branches(repo_state, fork)

    stem = tip.name
    if tip.role is not Role.BRANCH:
        stem = repo_state.branch or f"landed/{run.record.close}"
    offer = offers.read(repo_state.repo, tip.name)
    is_numbered = offer and re.fullmatch(rf"{re.escape(stem)}(-\d+)?", offer.branch)
    if not (offer and is_numbered and repo_state.store.find(offer.commit)):
        offer = None
    branch = offer.branch if offer else stem

    theirs = _obtained(repo_state, fork or remote, branches, branch)
    is_line = branch in repo_state.destination.lines  # which outlives its requests
    merged = None if is_line else _merged_tip(repo_state, tip, offer, theirs)
    if not merged:
        return Request(remote, fork, branch, theirs, offer, None)

    number = int(branch.removeprefix(stem).removeprefix("-") or 1)
    names = (f"{stem}-{each}" for each in count(number + 1))
    free = next(each for each in names if branches.get(each) in (None, tip.commit))
    return Request(remote, fork, free, branches.get(free), None, Offer(branch, merged))


def _remote(repo_state: RepoState) -> str:
    original, main_remote = repo_state.original, repo_state.destination.remote
    remote = repo_state.config.push_remote or main_remote
    if not main_remote or not remote or remote not in original.remotes:
        raise Stuck(
            "NO_REMOTE",
            f'land = "pr" needs the remote {remote or "origin"} in {original.path}',
            "correct land or push_remote in landed.toml, and call with reconfigure=yes",
        )
    return remote


def _fork(repo_state: RepoState, remote: str) -> str | None:
    original = repo_state.original
    read_from = original.url(repo_state.destination.remote or remote)
    urls = original.push_urls(remote)
    if any(is_same_repository(original, url, read_from) for url in urls):
        return None
    return str(destination.local_path(original, urls[0]) or urls[0])


def _branches(repo_state: RepoState, fork: str | None) -> Mapping[str, Oid]:
    if fork:
        return destination.ask(repo_state.original, fork).branches
    return repo_state.destination.branches


def _obtained(
    repo_state: RepoState, source: str, branches: Mapping[str, Oid], branch: str
) -> Oid | None:
    if branch not in branches:
        return None
    store, original = repo_state.store, repo_state.original
    return destination.obtain(store, original, source, branch, branches[branch])


def _merged_tip(
    repo_state: RepoState, tip: Tip, offer: Offer | None, theirs: Oid | None
) -> Oid | None:
    """What the branch's request had, if that request has been merged."""
    store, target = repo_state.store, repo_state.line_tip(repo_state.base)

    def has_landed(commit: Oid) -> bool:
        return repo_state.accepts(
            repo_state.prove(Tip(Role.PIN, tip.name, commit), target)
        )

    finding = repo_state.prove(tip, target)
    if offer and has_landed(offer.commit):
        return offer.commit
    if theirs:
        # A branch that was pushed before it had any work is in the base too.
        began = repo_state.fork(tip) or target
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


def is_partly_in(repo_state: RepoState, tip: Tip, offer: Offer, target: Oid) -> bool:
    """The target has some of what was offered, and provably not all of it."""
    finding = repo_state.prove(Tip(Role.PIN, tip.name, offer.commit), target)
    has_some = finding.landing or finding.landed_up_to
    return bool(has_some) and not repo_state.accepts(finding)


def _was_pushed_by_hand(repo_state: RepoState, branch: str) -> bool:
    for repo in (repo_state.repo, repo_state.original):
        tracking = (f"refs/remotes/{remote}/{branch}" for remote in repo.remotes)
        upstream = repo.config.get(f"branch.{branch}.merge")
        if upstream == f"refs/heads/{branch}" or any(r in repo.refs for r in tracking):
            return True
    return False
