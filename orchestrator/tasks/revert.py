"""`landed revert`: a new task that takes back what an earlier one has landed.

It is a slot if the first was one, and otherwise a worktree. Nothing is published.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator import new_branch
from landed.orchestrator.slots.new import NewSlotOptions
from landed.orchestrator.state import revert_note, reverting
from landed.orchestrator.state.revert_note import RepoWork, RevertNote
from landed.orchestrator.state.worklog import Worklog
from landed.orchestrator.steps.original import fetch_commit
from landed.orchestrator.tasks import endings
from landed.orchestrator.tasks.endings import CloseEnding
from landed.orchestrator.tasks.named_task import (
    find_landing,
    with_commits_from_its_folder,
)
from landed.orchestrator.tasks.own_work import find_own_work, find_tips
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short_id
from landed.verify.remedies import checkouts
from landed.verify.slot.location import (
    SLOT_FOLDERS,
    existing_path,
)
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError

# Makes a slot from these originals, in this family root, and returns its folder.
MakeSlot = Callable[[Sequence[Path], NewSlotOptions, Path | None], Path]


class Revert(NamedTuple):
    """The folder that a revert made, how many commits it undoes, and any conflicts."""

    folder: Path
    commits: int
    conflicts: dict[Path, list[str]]  # by the checkout in which git's revert stopped
    warnings: list[str]


def revert(typed: str, reason: str, here: Path, make_slot: MakeSlot) -> Revert:
    """Make a new task with `git revert` of all that the task `typed` has landed.

    `typed` is a folder, a slot's number, or the branch of a close near `here`. The new
    task is a slot if that was one or landed in several repos, and else a worktree. A
    conflict is left in progress, and is in the result.
    """
    if not reason.strip():
        raise LandedError("the reason is empty", "say why the work is taken back")
    every = endings.read()
    first, warnings = find_landing(typed, here, every)
    if not any(first.commits.values()):
        first = with_commits_from_its_folder(first)
    if not any(first.commits.values()):
        cause = f"the close of {typed} has landed no commit that can be told now"
        raise LandedError(cause, "find its commits with git log, and use git revert")
    own = find_own_work(first, every)
    work = own.work
    if not work:
        cause = f"{typed} has landed no commit of its own: {'; '.join(own.of_others)}"
        raise LandedError(cause, "revert that task, if the change has to go")
    warnings += [f"{each}, and stays" for each in own.of_others]
    warnings += own.warnings

    left: dict[str, list[Oid]] = {}
    for name, its_work in work.items():
        with RepoState.for_path(existing_path(Path(its_work.original))) as state:
            if commits := _commits_to_revert(state, its_work):
                left[name] = commits
            warnings += [
                f"{short_id(commit)} of {name} ({state.store.commit(commit).subject}) "
                f"has the change of {typed}, but was not made there. It is reverted too"
                for commit in commits
                if commit in first.made_elsewhere.get(name, ())
            ]
    if not left:
        raise LandedError(
            f"{typed} has been reverted already", "there is nothing to do"
        )
    names = list(left)

    branch = f"revert-{first.branch or Path(first.slot).name}"
    was_a_slot = Path(first.slot).parent.name in SLOT_FOLDERS and not _is_a_checkout(
        first
    )
    if was_a_slot or len(names) > 1:
        folder = _new_slot(first, names, branch, make_slot)
        repos = {
            name: Repo(folder / Path(first.originals[name]).name) for name in names
        }
    else:
        (name,) = names
        repos = {name: _new_worktree(first, name, branch)}
        folder = repos[name].path

    for name in own.shared.keys() & repos.keys():  # its parts are not on the base
        for commit in left[name]:
            fetch_commit(commit, Repo(Path(first.originals[name])), repos[name])

    slot = Slot(folder)
    note = RevertNote(
        slot.branch or branch,
        reason,
        first.slot,
        first.close,
        first.branch,
        dict(first.originals),
        list(find_tips(first, work)),
        work,
        own.shared,
    )
    revert_note.write(slot.location.state_dir, note)
    Worklog(slot)("revert-made", of=first.slot, reason=reason)
    stopped = {
        repo.path: _revert_commits(repo, left[name], reason)
        for name, repo in repos.items()
    }
    conflicts = {path: files for path, files in stopped.items() if files}
    return Revert(folder, sum(map(len, left.values())), conflicts, warnings)


def _commits_to_revert(state: RepoState, work: RepoWork) -> list[Oid]:
    """List the commits whose work the base still has. Raise if they cannot be read."""
    state.judge.long_lived_tip(work.base)  # which fetches them
    try:
        for commit in work.commits:
            state.store.commit(commit)
    except LandedError:
        cause = f"the base of {work.original} no longer has the task's commits"
        raise LandedError(cause, "see whether a forced push has removed them") from None
    return reverting.commits_left(state, work)


def _is_a_checkout(first: CloseEnding) -> bool:
    """Return whether the task's folder is itself a git checkout, and so not a slot."""
    return is_repo(Path(first.slot))


def _new_slot(
    first: CloseEnding, names: Sequence[str], branch: str, make_slot: MakeSlot
) -> Path:
    """Make a slot of the repos in which the task has landed work, on the same base.

    If their bases differ, each repo starts from its usual one.
    """
    bases = {first.bases[name] for name in names}
    base = bases.pop() if len(bases) == 1 else None
    slots = Path(first.slot).parent
    family = slots.parent if slots.name in SLOT_FOLDERS else None
    originals = [Path(first.originals[name]) for name in names]
    return make_slot(originals, NewSlotOptions(branch, None, None, base), family)


def _new_worktree(first: CloseEnding, name: str, wanted_branch: str) -> Repo:
    """Make a worktree of the task's repository, from the base as the remote has it."""
    base = first.bases[name]
    with RepoState.for_path(existing_path(Path(first.originals[name]))) as state:
        repo, start = state.original, state.judge.long_lived_tip(base)
        branch = repo.free_branch_name(wanted_branch)
        folder = checkouts.new_worktree(state, branch, start).path
        new_branch.fetch(state, repo, [start])
        return new_branch.add_worktree(repo, folder, branch, start, base)


def _revert_commits(repo: Repo, commits: Sequence[Oid], reason: str) -> list[str]:
    """Revert the commits, newest first, and return the paths of a conflict, if any.

    One whose change the base no longer has is passed over. With no conflict, `reason`
    becomes a `Reason:` trailer of the last new commit.
    """
    start = repo.resolve("HEAD")
    if not all(map(repo.resolve, commits)):
        cause = f"the base of {repo.path} no longer has the task's commits"
        raise LandedError(cause, "see whether a forced push has removed them")
    # Git takes `-m 1` for an ordinary commit too.
    words = ["revert", "--no-edit", "-m", "1", *reversed(commits)]
    for _ in commits:
        try:
            repo.git(*words)
            break
        except GitFailed:
            files = repo.status()
            if conflicts := [file.path for file in files if file.unmerged]:
                return conflicts
            if files:
                raise
            if not repo.unfinished_command():
                break
            words = ["revert", "--continue"]
    if repo.unfinished_command():
        repo.git("revert", "--quit")
    if repo.resolve("HEAD") != start:
        trailer = "Reason: " + " ".join(reason.split())
        repo.git("commit", "-q", "--amend", "--no-edit", "--trailer", trailer)
    return []
