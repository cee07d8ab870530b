"""A commit that stands for some work, and the part that it plays in its repo."""

from enum import StrEnum
from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid


class Role(StrEnum):
    BRANCH = "branch"  # a branch of work, or whatever someone has asked about
    BASE = "base"  # the clone's own base branch
    OTHER = "other"  # HEAD elsewhere, or a commit that a claim names
    PIN = "pin"


class Tip(NamedTuple):
    role: Role
    name: str
    commit: Oid
    since: Oid | None = None  # a range's start; else it is all that a target lacks

    def is_branch_of(self, repo: Repo) -> bool:
        return repo.branches.get(self.name) == self.commit


def stashes(repo: Repo) -> list[Tip]:
    log = repo.reflog("refs/stash") if "refs/stash" in repo.refs else []
    latest_first = enumerate(reversed(log))
    return [Tip(Role.OTHER, f"stash@{{{n}}}", move.commit) for n, move in latest_first]
