"""Which checkout of a staging area stands in for which repo of a slot."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from landed.orchestrator.staging.area import StagingArea, in_staging
from landed.verify.git.repo import Repo
from landed.verify.slot.original import original_of
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError

T = TypeVar("T")


def for_slot(slot: Slot, job: Callable[[StagingArea], T]) -> T:
    """Do a job in a staging area that has room for each repo of the slot."""
    originals: dict[str, Repo] = {}
    for name, repo in slot.repos.items():
        with contextlib.suppress(
            LandedError
        ):  # if it is covered, that has been reported
            original = original_of(Repo(repo.path), in_slot=bool(slot.file))
            originals[folder_of(slot, name)] = original
    return in_staging(originals, job)


def folder_of(slot: Slot, name: str) -> str:
    """Return a repo's folder in staging.

    A worktree outside a slot goes by its repository's name, so that all the worktrees
    of a repository share one warm checkout.
    """
    if slot.file or len(slot.repos) > 1:
        return name
    return original_of(slot.repos[name], in_slot=False).path.name
