"""Tasks whose folder has gone or is damaged, though git still has their work."""

from collections.abc import Collection
from pathlib import Path

from landed.orchestrator.state import files, progress
from landed.orchestrator.state.progress import Ending, Progress
from landed.orchestrator.tasks import states, unlanded
from landed.orchestrator.tasks.finding_tasks import TaskFolder
from landed.orchestrator.tasks.task import Task, TaskState
from landed.orchestrator.tasks.unlanded import UnlandedWork
from landed.verify.config.long_lived import USUAL_BASES
from landed.verify.git.repo import Repo
from landed.verify.records import branch_base, pins
from landed.verify.slot.location import PROGRESS, list_repos
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, argv, local


def task_in(folder: TaskFolder, bases: Collection[str]) -> Task | None:
    """Return a lost task, which needs a person, or None if nothing is left of it to do.

    `bases` are the branches that its work may have landed on.
    """
    last = _last_close(folder)
    branch = folder.branch
    if folder.repository:
        names = [folder.repository.path.name]
        work = _work_of_a_worktree(folder, folder.repository, bases, last)
    else:
        repos = [Repo(path) for path in list_repos(folder.path)]
        names = [repo.path.name for repo in repos]
        branch = next((repo.branch for repo in repos if repo.branch), None)
        work = UnlandedWork()
        for repo in repos:
            found = unlanded.read(repo, None, bases, _settled_commits(repo, last))
            work = work.joined_with(found)
    if not work and (folder.removed_during or not has_open_close(folder)):
        return None
    error = as_error(folder)
    left = states.work_in_words(work) if work else "its close is open"
    return Task(
        folder.path,
        branch,
        names,
        TaskState.NEEDS_PERSON,
        f"{error.cause}; {left}",
        work.last_change,
        work.commits,
        next=error.first_remedy,
    )


def has_open_close(folder: TaskFolder) -> bool:
    """Return whether the last close of a lost task has not ended.

    Nobody can end that of a removed worktree, so it counts only while work is unlanded.
    """
    if folder.removed_during and folder.repository:
        bases = {*USUAL_BASES, *unlanded.long_lived_names(folder.repository)}
        return bool(_work_of_a_worktree(folder, folder.repository, bases, None))
    last = _last_close(folder)
    return last is not None and not last.ended


def as_error(folder: TaskFolder) -> LandedError:
    """Return what is missing of a task, with the remedy that lets it be closed."""
    path = folder.path
    if not folder.repository:
        touch = argv("touch", path / ".slot")
        return LandedError("its .slot file is gone", local("cover every repo", touch))
    if folder.removed_during:
        add = local("add it again", _command_to_add(folder, folder.repository))
        return LandedError("its worktree was removed while its close was open", add)
    repair = folder.repository.argv("worktree", "repair")
    if path.is_dir():
        return LandedError("its .git file is gone", local("write it again", repair))
    # Unlike a new worktree, this keeps what was staged, and the close's progress.
    restore = local(
        "bring the folder back",
        argv("mkdir", "-p", path),
        repair,
        argv("git", "-C", path, "checkout-index", "--all", "-u"),
    )
    return LandedError("its folder was deleted or moved", restore)


def _command_to_add(folder: TaskFolder, original: Repo) -> Command:
    """Return the command that makes a removed worktree again, with its work."""
    assert folder.head
    if not folder.branch:
        return original.argv("worktree", "add", "--detach", folder.path, folder.head)
    if folder.branch in original.branches:
        return original.argv("worktree", "add", folder.path, folder.branch)
    return original.argv(
        "worktree", "add", "-b", folder.branch, folder.path, folder.head
    )


def _work_of_a_worktree(
    folder: TaskFolder, original: Repo, bases: Collection[str], last: Progress | None
) -> UnlandedWork:
    """Count the unlanded commits of a worktree, by what its repository has of it."""
    if not folder.head:
        return UnlandedWork()
    branch = folder.branch
    if branch and (base := branch_base.read(original, branch)):
        bases = [*bases, base]
    settled = [*_settled_commits(original, last), *unlanded.local_bases(bases, branch)]
    work = unlanded.count_commits(original, [folder.head], bases, settled)
    if work and branch and unlanded.merged_without_a_close(original, [branch]):
        return UnlandedWork()
    return work


def _settled_commits(repo: Repo, last: Progress | None) -> list[str]:
    """List the commits that were given up, and those that the last close landed."""
    settled = [pin.commit for pin in pins.list_repository_pins(repo, "abandoned")]
    if last and last.ended is Ending.COMPLETE:
        settled += last.tips.values()
    return settled


def _last_close(folder: TaskFolder) -> Progress | None:
    """Return the progress of a lost task's last close, if it has had one."""
    if not folder.repository:
        return progress.load(folder.path / PROGRESS)
    for link in folder.repository.common_dir.glob("worktrees/*/gitdir"):
        named = link.parent / Path(files.read_or_empty(link).rstrip("\n"))
        if named.parent.resolve() == folder.path.resolve():
            return progress.load(link.parent / PROGRESS)
    return None
