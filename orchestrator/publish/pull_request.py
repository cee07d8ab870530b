"""Choosing the remote and the branch from which a repo's pull request is made."""

import re
from collections.abc import Collection, Mapping
from itertools import count
from typing import NamedTuple

from landed.orchestrator.state import last_pushes
from landed.orchestrator.state.last_pushes import LastPush
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import Close
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.judge import Judge
from landed.verify.judge.ownership import commits_made_here
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import choice
from landed.verify.remote.remote import Remote


class PullRequestBranch(NamedTuple):
    """The branch on a remote to which work is pushed for its pull request."""

    remote: Remote
    is_fork: bool  # a push to it reaches another repository than the destination
    branch: str
    remote_tip: Oid | None  # the tip of that branch, or None if the remote lacks it
    last_push: LastPush | None  # what we last pushed to it
    merged: LastPush | None  # an earlier pull request, if we are moving on from it
    branch_tips: Collection[Oid]  # of all the remote's branches


def choose_branch(close: Close, repo_state: RepoState, tip: Tip) -> PullRequestBranch:
    """Return the remote branch to which an unlanded tip is pushed for a pull request.

    Once the pull request from `fees` is merged, later work goes to `fees-2`, and so on.
    The name is that of the tip's branch. For work on no branch of its own it is the
    slot's, or else `landed/<close id>`.
    """
    destination = repo_state.destination
    push_remote = close.repo_config(repo_state.member.name).push_remote
    remote = _remote_to_push_to(repo_state.original, destination.source, push_remote)
    receiver = remote.receiver()
    is_fork = not (destination.source and receiver.is_same_as(destination.source))
    branches = receiver.branches() if is_fork else destination.branches

    stem = tip.name
    if tip.role is not Role.BRANCH:
        stem = repo_state.branch or f"landed/{close.record.close}"
    last_push = last_pushes.read(repo_state.repo, tip.name)
    if last_push and not (
        _is_stem_or_numbered(last_push.branch, stem)
        and repo_state.store.find_commit(last_push.commit)
    ):
        last_push = None
    branch = last_push.branch if last_push else stem

    remote_tip = branches.get(branch)
    if remote_tip:
        receiver.fetch_missing_branches(repo_state.store, {branch: remote_tip})
    merged_tip = None
    # A long-lived branch outlives its pull requests, and gets no successor.
    if branch not in destination.long_lived_branches:
        merged_tip = _tip_of_merged_pull_request(repo_state, tip, last_push, remote_tip)
    merged = None
    if merged_tip:
        merged = LastPush(branch, merged_tip)
        branch = _next_numbered_branch(stem, branch, branches, tip.commit)
        remote_tip = branches.get(branch)
        last_push = None
    branch_tips = set(branches.values())
    return PullRequestBranch(
        remote, is_fork, branch, remote_tip, last_push, merged, branch_tips
    )


def is_partly_landed(judge: Judge, branch: str, commit: Oid, target: Oid) -> bool:
    """Return whether the target has some of this commit's work, and provably not all.

    The commit is an earlier tip of that branch.
    """
    finding = judge.prove(Tip(Role.PIN, branch, commit), target)
    has_some = finding.landing or finding.landed_up_to
    return bool(has_some) and not judge.accepts(finding)


def _is_stem_or_numbered(branch: str, stem: str) -> bool:
    """Return whether a branch is named `<stem>` or `<stem>-<number>`."""
    return bool(re.fullmatch(rf"{re.escape(stem)}(-\d+)?", branch))


def _next_numbered_branch(
    stem: str, branch: str, branches: Mapping[str, Oid], commit: Oid
) -> str:
    """Return the first `<stem>-<number>` after `branch` that is free or at `commit`."""
    number = int(branch.removeprefix(stem).removeprefix("-") or 1)
    names = (f"{stem}-{each}" for each in count(number + 1))
    return next(name for name in names if branches.get(name) in (None, commit))


def _remote_to_push_to(
    original: Repo, source: Remote | None, push_remote: str | None
) -> Remote:
    """Return the remote that gets the branches of pull requests, or raise if none does.

    `source` is the remote that has the base, and `push_remote` the config's choice.
    """
    if not source or (push_remote and push_remote not in original.remotes):
        raise Stuck(
            "NO_REMOTE",
            f'land = "pr" needs a remote {push_remote or "origin"} in {original.path}',
            "correct land or push_remote in landed.toml, and call with reconfigure=yes",
        )
    return choice.pull_request_remote(source, push_remote)


def _tip_of_merged_pull_request(
    repo_state: RepoState, tip: Tip, last_push: LastPush | None, remote_tip: Oid | None
) -> Oid | None:
    """Return the last commit of the branch's pull request, or None if it is not merged.

    `remote_tip` is where the remote has that branch now, if it still does.
    """
    store, judge = repo_state.store, repo_state.judge
    target = judge.long_lived_tip(repo_state.base)

    def has_landed(commit: Oid) -> bool:
        """Return whether the base has the work of this earlier tip of the branch."""
        return judge.accepts(judge.prove(Tip(Role.PIN, tip.name, commit), target))

    finding = judge.prove(tip, target)
    if last_push and has_landed(last_push.commit):
        return last_push.commit
    if remote_tip:
        # A branch that was pushed before it had any work is in the base too.
        began_at = judge.fork_point(tip) or target
        if not store.reaches(began_at, remote_tip) and has_landed(remote_tip):
            return remote_tip
        return None
    if last_push:
        # With its branch gone, it was either merged with edits or closed.
        if is_partly_landed(judge, tip.name, last_push.commit, target):
            return last_push.commit
        return None

    repos = (repo_state.repo, repo_state.original)
    if not (finding.via or any(_was_pushed(repo, tip.name) for repo in repos)):
        return None
    own_commits = commits_made_here(tip, repo_state.repo, repo_state.store)
    if finding.landed_up_to:
        return finding.landed_up_to
    merge_bases = store.merge_bases(tip.commit, target)
    return next((base for base in merge_bases if base in own_commits), None)


def _was_pushed(repo: Repo, branch: str) -> bool:
    """Return whether the branch has an upstream or a tracking ref of its own name."""
    if repo.config.get(f"branch.{branch}.merge") == f"refs/heads/{branch}":
        return True
    return any(f"refs/remotes/{name}/{branch}" in repo.refs for name in repo.remotes)
