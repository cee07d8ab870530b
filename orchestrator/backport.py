"""`backport`: cherry-picking landed work onto a new branch from a long-lived one.

It happens in a new worktree, and nothing is published.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator import new_branch
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.revisions import Revisions
from landed.verify.records import branch_base
from landed.verify.releases import picks
from landed.verify.releases.picks import Picks
from landed.verify.remedies import checkouts
from landed.verify.remote import urls
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, listing


class Backport(NamedTuple):
    """The worktree that a backport made, and what was picked there."""

    folder: Path | None  # None if the target lacks nothing
    into: str
    picks: Picks
    conflicts: Sequence[str] = ()  # the paths at which git's cherry-pick has stopped
    # The picks that changed nothing, and are left out.
    came_out_empty: Sequence[Oid] = ()


def backport(
    path: Path, names: Sequence[str], into: str, folder: Path | None = None
) -> Backport:
    """Cherry-pick the named work onto a new branch from `into`, in a new worktree.

    A name is a commit, range, branch or pull request. If `into` lacks nothing, no
    worktree is made, and the result's `folder` is None. A conflict is left in progress.
    """
    if folder and os.path.lexists(folder):
        raise LandedError(
            f"{folder} exists already", "close the work there, or move it"
        )
    with Revisions(path, into=None) as revisions:
        state = revisions.state
        into, target = _find_branch(state, into)
        chosen = picks.choose(revisions, names, into, target)
        if not chosen.commits:
            return Backport(None, into, chosen)

        repo = new_branch.repository_for(state)
        branch = repo.free_branch_name(_branch_name(names, into))
        folder = folder or checkouts.free_folder(state, branch)
        new_branch.fetch(state, repo, [target, *chosen.commits])
        tree = new_branch.add_worktree(repo, folder, branch, target, into)
    conflicts, empty = _cherry_pick(tree, chosen.commits)
    return Backport(tree.path, into, chosen, conflicts, empty)


def _find_branch(state: RepoState, name: str) -> tuple[str, Oid]:
    """Return the name and tip of the remote's branch `name`. Raise if it has none.

    With no remote, it is the original's. A prefix such as `origin/` is dropped. The
    branch need not be long-lived, since maintenance branches go by many names.
    """
    destination = state.destination
    destination.places[-1].require_commit()  # or the remote has not answered
    source = destination.source
    branches = destination.branches if source else state.original.branches
    if name not in branches:
        name = name.removeprefix(f"{destination.remote}/")
    if name not in branches:
        owner = destination.remote or state.original.path
        raise LandedError(
            f"{owner} has no branch {name}{did_you_mean(name, branches)}",
            f"name one such as: {listing(destination.long_lived_branches)}",
        )
    if source:
        source.fetch_missing_branches(state.store, {name: branches[name]})
    return name, branches[name]


def _branch_name(names: Sequence[str], into: str) -> str:
    """Return a name such as `backport-512-to-1.x`."""
    first = re.sub(r"\b([0-9a-f]{7})[0-9a-f]+", r"\1", names[0])
    if page := urls.parse_pull_request_url(first):
        _, number = page
        first = str(number)
    label = re.sub(r"\W+", "-", first, flags=re.ASCII).strip("-")[:40]
    return branch_base.backport_name(label, into)


def _cherry_pick(tree: Repo, commits: Sequence[Oid]) -> tuple[list[str], list[Oid]]:
    """Pick the commits in order, and return the paths of a conflict that stops it.

    Also return the commits that turned out to change nothing there, and are left out.
    """
    empty: list[Oid] = []
    # Git takes `-m 1` for an ordinary commit too.
    words = ["cherry-pick", "-x", "-m", "1", "--end-of-options", *commits]
    while True:
        try:
            tree.git(*words)
            return [], empty
        except GitFailed:
            files = tree.status()
            if conflicts := [file.path for file in files if file.unmerged]:
                return conflicts, empty
            stopped_at = tree.resolve("CHERRY_PICK_HEAD")
            if files or not stopped_at:
                raise
            empty.append(stopped_at)
            words = ["cherry-pick", "--skip"]
