"""Carrying out a plan. Each deletion holds only if the id is still the one proved."""

from datetime import UTC, datetime
from pathlib import Path

from landed.orchestrator.prune import journals, remote_branches, spare, worktrees
from landed.orchestrator.prune.items import (
    ItemKind,
    PruneItem,
    PruneResult,
    item_for_path,
    items_of_kind,
)
from landed.orchestrator.prune.journals import Journal
from landed.orchestrator.slots import manage
from landed.orchestrator.state.locks import locked
from landed.verify.git.repo import HEADS, Repo
from landed.verify.support.errors import LandedError, as_landed_error


def carry_out(plan: PruneResult) -> PruneResult:
    """Remove what the plan lists, and return what went and what failed.

    Each repository gets a journal first, so that the pruning can be undone.
    """
    now = datetime.now(UTC)
    run = journals.run_name(now)
    done = PruneResult(spared=list(plan.spared), unknown=list(plan.unknown))
    by_repo: dict[Path, list[PruneItem]] = {}
    for item in plan.items:
        if item.kind is ItemKind.SLOT:
            with done.attempt(item):
                _archive_slot(item.repo, run)
        else:
            by_repo.setdefault(item.repo, []).append(item)
    for path, items in by_repo.items():
        try:
            with locked(Repo(path).common_dir):
                _prune_repo(Repo(path), run, items, done)
                journals.expire(Repo(path), now)
        except (LandedError, OSError) as error:
            done.failed.append(item_for_path(path).with_error(as_landed_error(error)))
    return done


def _archive_slot(slot: Path, run: str) -> None:
    """Move a slot to the attic, with a note of the pruning that did it."""
    journals.note_run_in_slot(slot, run)
    try:
        manage.archive(slot)
    finally:
        (slot / manage.PRUNED).unlink(missing_ok=True)  # if it has not moved


def _prune_repo(
    repo: Repo, run: str, items: list[PruneItem], done: PruneResult
) -> None:
    """Journal and remove one repository's items, and record each outcome in `done`.

    Worktrees go first, then local branches, then their counterparts on remotes.
    """
    on_remotes = items_of_kind(items, ItemKind.REMOTE_BRANCH)
    remote_branches.fetch_tips(repo, on_remotes)
    branches = items_of_kind(items, ItemKind.BRANCH)
    journal = Journal(
        run, items, _branch_settings(repo, [item.name for item in branches])
    )
    journals.write(repo, journal)

    for item in items_of_kind(items, ItemKind.WORKTREE):
        with done.attempt(item):
            worktrees.remove(repo, item)
    reopened = Repo(repo.path)  # with its refs and reflogs as they are now
    in_use = spare.branches_in_use(reopened)
    reopened.read_reflogs(HEADS + item.name for item in branches)
    for item in branches:
        with done.attempt(item):
            if item.name in in_use:
                raise LandedError(in_use[item.name])
            if tuple(reopened.reflog(HEADS + item.name)) != item.reflog:
                raise LandedError("it has moved since it was proved")
            _delete_branch(repo, item, has_settings=item.name in journal.settings)
    staying = {item.name for item in branches if item not in done.items}
    counterparts = [item for item in on_remotes if item.branch not in staying]
    done.extend(remote_branches.delete(repo, counterparts))

    # A push that failed may yet have gone through, so those tips are kept too.
    gone = [*done.items, *counterparts]
    kept = [item for item in items if item in gone]
    journals.write(repo, journal._replace(items=kept, finished=True))


def _branch_settings(repo: Repo, branches: list[str]) -> dict[str, list[list[str]]]:
    """Return each branch's `[key, value]` pairs from the repository's own config.

    Those are its upstream, and whatever else is in its section.
    """
    found: dict[str, list[list[str]]] = {}
    for key, value in repo.git.settings("--local", "--list"):
        section, _, name = key.rpartition(".")[0].partition(".")
        if section == "branch" and name in branches:
            found.setdefault(name, []).append([key, value])
    return found


def _delete_branch(repo: Repo, item: PruneItem, has_settings: bool) -> None:
    """Delete a local branch and its config section. Raise if its tip has moved."""
    try:
        repo.git("update-ref", "--no-deref", "-d", HEADS + item.name, item.commit)
    except LandedError:
        if repo.resolve(HEADS + item.name) != item.commit:
            raise LandedError("it has moved since it was proved") from None
        raise
    if has_settings:
        # Left behind, the section does no harm, and the branch is gone either way.
        repo.git("config", "--remove-section", f"branch.{item.name}", ok=range(256))
