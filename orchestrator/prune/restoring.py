"""Bringing back what the last pruning removed. Nothing that is there is replaced.

The journal stays until everything is back, so an undo can always be run again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landed.orchestrator.prune import journals, remote_branches, worktrees
from landed.orchestrator.prune.items import (
    Item,
    ItemKind,
    PruneResult,
    has_its_work,
    of_kind,
    replay_reflog,
    whole,
)
from landed.orchestrator.prune.journals import Journal
from landed.orchestrator.slots import manage
from landed.orchestrator.state.locks import locked
from landed.verify.audit.discover import discover
from landed.verify.git.repo import HEADS, Repo
from landed.verify.proof.finding import short
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local

# A branch gets its name only once it has its whole reflog, and is at its tip.
_DRAFT = "landed-restoring"


def undo(path: Path) -> PruneResult:
    """The newest run under path. Once that is all back, the one before."""
    found, done = discover(path), PruneResult()
    runs: dict[Path, list[str]] = {}
    archived: dict[Path, str] = {}
    for repo in found.repos:
        with _noting(whole(repo), done.unknown):
            runs[repo] = journals.runs(Repo(repo))
    for slot in found.slots:
        with _noting(whole(slot, ItemKind.SLOT), done.unknown):
            if Location(slot).archived and (run := journals.run_of_slot(slot)):
                archived[slot] = run
    every_run = [run for each in runs.values() for run in each]
    last = max([*every_run, *archived.values()], default="")
    for repo in (repo for repo in runs if last in runs[repo]):
        with locked(Repo(repo).common_dir):
            journal = journals.read(Repo(repo), last)
            with _noting(whole(repo), done.failed):
                _undo_in(Repo(repo), journal, done)
    for slot in (slot for slot in archived if archived[slot] == last):
        with done.attempt(whole(Location(slot).home, ItemKind.SLOT)):
            manage.restore(slot)
    return done


@contextmanager
def _noting(item: Item, troubles: list[Item]) -> Iterator[None]:
    try:
        yield
    except LandedError as problem:
        troubles.append(item.failing(problem))


def _undo_in(repo: Repo, journal: Journal, done: PruneResult) -> None:
    failures = len(done.failed)
    for item in of_kind(journal.items, ItemKind.BRANCH):
        with done.attempt(item):
            _restore_branch(repo, item, journal.settings.get(item.name, []))
    repo = Repo(repo.path)
    blocked = {
        item.name for item in done.failed[failures:] if item.name not in repo.branches
    }
    for item in of_kind(journal.items, ItemKind.WORKTREE):
        with done.attempt(item):
            if item.branch in blocked:
                raise LandedError(f"it waits for its branch, {item.branch}")
            worktrees.restore(repo, item, journal.finished)
    for item in of_kind(journal.items, ItemKind.REMOTE_BRANCH):
        push = remote_branches.restoring_push(repo, item)
        done.spared.append(item.because("an undo does not push", push))
    if len(done.failed) == failures:
        journals.clear(repo, journal)


def _restore_branch(repo: Repo, item: Item, settings: list[list[str]]) -> None:
    other = f"restored-{short(item.commit)}"
    if _is_taken(repo, item.name):
        if not has_its_work(repo, repo.branches.get(item.name), item):
            if has_its_work(repo, repo.branches.get(other), item):
                return
            make = repo.argv("branch", other, item.commit)
            raise LandedError(
                "the name is taken", local(f"restore it as {other}", make)
            )
    else:
        repo.git("update-ref", "-d", HEADS + _DRAFT)
        replay_reflog(repo, HEADS + _DRAFT, item)
        repo.git("branch", "-m", "--", _DRAFT, item.name)
    present = [[key, value] for key, value in repo.settings]
    set_anew = {key for key, value in present if [key, value] not in settings}
    for key, value in settings:
        if key not in set_anew and [key, value] not in present:
            repo.git("config", "--add", "--", key, value)


def _is_taken(repo: Repo, name: str) -> bool:
    """A branch `a` also stands in the way of `a/b`, and the other way round."""
    return any(
        f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/")
        for other in repo.branches
    )
