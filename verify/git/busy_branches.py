"""Branches that an unfinished rebase or bisection is using, in any worktree."""

import os

from landed.verify.git.repo import HEADS, Repo

# The files in which a rebase or a bisection names the branches that it will return to.
_FILES_THAT_NAME_BRANCHES = (
    "rebase-merge/head-name",
    "rebase-merge/update-refs",
    "rebase-apply/head-name",
    "BISECT_START",
)


def branches_being_rebased_or_bisected(repo: Repo) -> set[str]:
    """Return their names. HEAD is detached meanwhile, so git lists no checkout."""
    git_dirs = (repo.common_dir, *(repo.common_dir / "worktrees").glob("*"))
    files = (folder / name for folder in git_dirs for name in _FILES_THAT_NAME_BRANCHES)
    return {
        os.fsdecode(line).removeprefix(HEADS)
        for file in files
        if file.is_file()
        for line in file.read_bytes().splitlines()
    }
