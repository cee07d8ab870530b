"""Checking out the commit that is recorded for a submodule which merely lags."""

from landed.orchestrator.steps import checkout, move
from landed.orchestrator.steps.move import Goal
from landed.verify.git.repo import Repo
from landed.verify.git.status import FileStatus
from landed.verify.git.store import Store
from landed.verify.remote import cloning


def _has_moved(file: FileStatus) -> bool:
    return file.submodule.startswith("SC") and not file.is_staged


def catch_up(repo: Repo) -> None:
    """For a repo with no uncommitted work, in which a submodule that differs lags.

    Unlike `git submodule update`, this spares ignored files.
    """
    for file in filter(_has_moved, repo.status()):
        inner = Repo(repo.path / file.path)
        cloning.catch_up(inner, file.recorded)
        goal = Goal(file.recorded, None, checkout.leaving(inner, file.recorded))
        with Store(inner) as store:
            move.to(inner, store, goal)
        catch_up(Repo(inner.path))
