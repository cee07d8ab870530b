"""Giving a branch to a detached worktree, as some coding agents make them.

A close lands a branch, and a review is of a branch's commits.
"""

import re
from itertools import count

from landed.orchestrator.state.stored import Close
from landed.verify.config.long_lived import is_long_lived, likely_default_branches
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.records.pins import is_at_test_checkout

_REFLOG_ENTRY = "landed: give the detached commits a branch"


def branch_to_give(close: Close) -> str | None:
    """Return the name of the branch that the close's worktree needs, or None for none.

    It needs one if it is in no slot, and is detached on commits of its own. A close
    that has a branch already keeps to that.
    """
    repo = close.slot.primary
    if close.slot.file or close.record.branch or not repo.linked:
        return None
    if repo.branch or not repo.head:
        return None
    if repo.unfinished_command() or is_at_test_checkout(repo):
        return None
    if repo.head not in _own_commits(repo):
        return None
    return _choose_name(close, repo)


def give_branch(close: Close) -> None:
    """Put a detached worktree's commits on a new branch, and make that the close's.

    No file changes. The branch is made where the commits began and then moved, so that
    its reflog shows them as its own.
    """
    name = branch_to_give(close)
    if not name:
        return
    repo = close.slot.primary
    assert repo.head
    if name not in repo.branches:
        start = _commit_under_the_work(repo) or repo.head
        ref = HEADS + name
        created = f"branch: Created from {start}"
        repo.git("update-ref", "--create-reflog", "-m", created, ref, start, "")
        repo.git("update-ref", "-m", _REFLOG_ENTRY, ref, repo.head, start)
    repo.git("symbolic-ref", "-m", _REFLOG_ENTRY, "HEAD", HEADS + name)
    close.slot.branch = name
    close.record = close.record._replace(branch=name)
    close.warn(f"{repo.path} was detached, and is now on the new branch {name}")


def _own_commits(repo: Repo) -> set[Oid]:
    """Return the commits that were made in this worktree, or that only its HEAD has."""
    made_here = {move.commit for move in repo.reflog("HEAD") if move.made_the_commit}
    return made_here.union(repo.commits_only_on_head())


def _commit_under_the_work(repo: Repo) -> Oid | None:
    """Return HEAD's latest first parent that is not the worktree's own, if any."""
    own = _own_commits(repo)
    latest = ("--first-parent", f"--max-count={len(own) + 1}")
    commits = repo.quiet("rev-list", *latest, "HEAD", "--").split()
    return next((commit for commit in commits if commit not in own), None)


def _choose_name(close: Close, repo: Repo) -> str:
    """Return the folder's name as a branch's, with a number if that is taken.

    It is never that of a long-lived branch, nor of one that a remote is known to have.
    """
    config = close.slot.config
    stem = re.sub(r"\.lock$|\.\.+|[^\w.-]+", "-", repo.path.name[:60]).strip(".-")
    stem = stem or "work"
    bases = [*config.possible_bases, *likely_default_branches(repo)]
    is_reserved = any(is_long_lived(stem, base, config.lines) for base in bases)
    if is_reserved or stem == "HEAD" or stem.endswith(".lock"):
        stem = f"work-{stem.replace('.', '-')}"

    names = [*repo.branches, *repo.refs_with_prefix("refs/tags/")]
    for remote in repo.remotes:
        names += repo.refs_with_prefix(f"refs/remotes/{remote}/")
    taken = {name.partition("/")[0].casefold() for name in names}
    numbers = count(2)
    name = stem
    while name.casefold() in taken and not _was_left_by_a_killed_call(repo, name):
        name = f"{stem}-{next(numbers)}"
    return name


def _was_left_by_a_killed_call(repo: Repo, branch: str) -> bool:
    """Return whether we made this branch for HEAD's commit, and nobody is on it."""
    if repo.branches.get(branch) != repo.head or repo.find_checkout(branch):
        return False
    return any(move.why == _REFLOG_ENTRY for move in repo.reflog(HEADS + branch))
