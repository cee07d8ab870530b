"""Bringing back what the last pruning removed. Nothing that is there is replaced.

The journal stays until everything is back, so an undo can always be run again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landed.orchestrator.prune import journals, remote_branches, worktrees
from landed.orchestrator.prune.items import (
    ItemKind,
    PruneItem,
    PruneResult,
    item_for_path,
    items_of_kind,
    replay_reflog,
    tip_contains_item,
)
from landed.orchestrator.prune.journals import Journal
from landed.orchestrator.slots import manage
from landed.orchestrator.state.locks import locked
from landed.verify.audit.discover import discover
from landed.verify.git.repo import HEADS, Repo
from landed.verify.proof.finding import short_id
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local

# A branch gets its name only once it has its whole reflog, and is at its tip.
_DRAFT_BRANCH = "landed-restoring"


def undo(path: Path) -> PruneResult:
    """Restore what the latest pruning under a path removed, and return the outcome.

    Once that is all back, the next call restores the pruning before it.
    """
    found, done = discover(path), PruneResult()
    runs: dict[Path, list[str]] = {}
    archived: dict[Path, str] = {}
    for repo in found.repos:
        with _recording_errors(item_for_path(repo), done.unknown):
            runs[repo] = journals.list_runs(Repo(repo))
    for slot in found.slots:
        with _recording_errors(item_for_path(slot, ItemKind.SLOT), done.unknown):
            if Location(slot).archived and (run := journals.run_that_archived(slot)):
                archived[slot] = run
    every_run = [run for each in runs.values() for run in each]
    last = max([*every_run, *archived.values()], default="")
    for repo, its_runs in runs.items():
        if last not in its_runs:
            continue
        with locked(Repo(repo).common_dir):
            journal = journals.read(Repo(repo), last)
            with _recording_errors(item_for_path(repo), done.failed):
                _restore_journal(Repo(repo), journal, done)
    for slot, run in archived.items():
        if run != last:
            continue
        with done.attempt(item_for_path(Location(slot).home, ItemKind.SLOT)):
            manage.restore(slot)
    return done


@contextmanager
def _recording_errors(item: PruneItem, errors: list[PruneItem]) -> Iterator[None]:
    """Catch a `LandedError` in the block, and append the item with it to `errors`."""
    try:
        yield
    except LandedError as error:
        errors.append(item.with_error(error))


def _restore_journal(repo: Repo, journal: Journal, done: PruneResult) -> None:
    """Restore a journal's branches and worktrees, and record each outcome in `done`.

    A remote branch only gets a remedy. The journal is deleted if nothing failed.
    """
    earlier_failures = len(done.failed)
    for item in items_of_kind(journal.items, ItemKind.BRANCH):
        with done.attempt(item):
            _restore_branch(repo, item, journal.settings.get(item.name, []))
    repo = Repo(repo.path)
    blocked = {
        item.name
        for item in done.failed[earlier_failures:]
        if item.name not in repo.branches
    }
    for item in items_of_kind(journal.items, ItemKind.WORKTREE):
        with done.attempt(item):
            if item.branch in blocked:
                raise LandedError(f"it waits for its branch, {item.branch}")
            worktrees.restore(repo, item, journal.finished)
    for item in items_of_kind(journal.items, ItemKind.REMOTE_BRANCH):
        push = remote_branches.remedy_to_restore(repo, item)
        done.spared.append(item.with_reason("an undo does not push", push))
    if len(done.failed) == earlier_failures:
        journals.clear(repo, journal)


def _restore_branch(repo: Repo, item: PruneItem, settings: list[list[str]]) -> None:
    """Make a pruned branch again, with its reflog and config, unless it is back.

    Raise if other work has taken its name. A key that was set since keeps its value.
    """
    if not _is_branch_name_taken(repo, item.name):
        repo.git("update-ref", "-d", HEADS + _DRAFT_BRANCH)
        replay_reflog(repo, HEADS + _DRAFT_BRANCH, item)
        repo.git("branch", "-m", "--", _DRAFT_BRANCH, item.name)
    elif not tip_contains_item(repo, repo.branches.get(item.name), item):
        other = f"restored-{short_id(item.commit)}"
        if tip_contains_item(repo, repo.branches.get(other), item):
            return  # the user has followed the remedy below
        make = repo.argv("branch", other, item.commit)
        raise LandedError("the name is taken", local(f"restore it as {other}", make))
    present = [[key, value] for key, value in repo.settings]
    set_anew = {key for key, value in present if [key, value] not in settings}
    for key, value in settings:
        if key not in set_anew and [key, value] not in present:
            repo.git("config", "--add", "--", key, value)


def _is_branch_name_taken(repo: Repo, name: str) -> bool:
    """Return whether an existing branch has this name, or clashes with it.

    A branch `a` also stands in the way of `a/b`, and the other way round.
    """
    return any(
        f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/")
        for other in repo.branches
    )
