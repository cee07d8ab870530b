"""A commit that stands for some work, and the part that it plays in its repo."""

from enum import StrEnum
from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid


class Role(StrEnum):
    """Why a tip is being asked about."""

    BRANCH = "branch"  # a branch of work, or whatever someone has asked about
    BASE = "base"  # the clone's own base branch
    OTHER = "other"  # HEAD elsewhere, or a commit that a claim names
    PIN = "pin"  # where a branch stood when a close pinned it


class Tip(NamedTuple):
    """The last commit of some work, with the name by which that work is known."""

    role: Role
    name: str  # usually a branch's; empty if the work has none
    commit: Oid
    since: Oid | None = None  # a range's start; else it is all that a target lacks

    def is_branch_of(self, repo: Repo) -> bool:
        """Return whether the repository has a branch of this name at this commit."""
        return repo.branches.get(self.name) == self.commit


def stash_tips(repo: Repo) -> list[Tip]:
    """List a tip for each stash entry, latest first, named as in `stash@{0}`."""
    if "refs/stash" not in repo.refs:
        return []
    latest_first = reversed(repo.reflog("refs/stash"))
    return [
        Tip(Role.OTHER, f"stash@{{{number}}}", entry.commit)
        for number, entry in enumerate(latest_first)
    ]
