"""Starting a branch in a worktree of its own, for a backport or a revert."""

from collections.abc import Sequence
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.records import branch_base
from landed.verify.remote.remote import Remote


def repository_for(state: RepoState) -> Repo:
    """Return the original, which is the repository that gets the new worktree.

    A slot's clone would not do, as it may be archived.
    """
    return state.original


def fetch(state: RepoState, repo: Repo, commits: Sequence[Oid]) -> None:
    """Get these commits into `repo`, from the checkout at hand or from the remote."""
    absent = [commit for commit in commits if not repo.resolve(commit)]
    here = [commit for commit in absent if state.repo.resolve(commit)]
    if here:
        Remote(repo, str(state.repo.path)).fetch(*here)
    source = state.destination.source
    if source and (others := [commit for commit in absent if commit not in here]):
        source.fetch(*others)


def add_worktree(repo: Repo, folder: Path, branch: str, start: Oid, base: str) -> Repo:
    """Check a new branch out in a new folder. A close there lands it on `base`."""
    folder = folder.resolve()
    repo.git(
        "config", "--local", branch_base.key_for(branch), branch_base.value_for(base)
    )
    repo.git(
        "worktree", "add", "-q", "--no-track", "-b", branch, "--", str(folder), start
    )
    return Repo(folder)
