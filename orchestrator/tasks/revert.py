"""`landed revert`: a new task that takes back what an earlier one has landed.

It is a slot if the first was one, and otherwise a worktree. Nothing is published.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator import new_branch
from landed.orchestrator.slots.new import NewSlotOptions
from landed.orchestrator.state import landed_work, reverting, snapshot
from landed.orchestrator.state.reverting import RevertedTip, RevertNote
from landed.orchestrator.state.worklog import Worklog
from landed.orchestrator.tasks import endings, finding_tasks
from landed.orchestrator.tasks.endings import CloseEnding
from landed.orchestrator.tasks.task import TaskState
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.remedies import checkouts
from landed.verify.slot.location import (
    SLOT_FOLDERS,
    Location,
    existing_path,
    find_home,
    slot_file,
)
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, local
from landed.verify.support.text import did_you_mean, escape, listing

# Makes a slot from these originals, in this family root, and returns its folder.
MakeSlot = Callable[[Sequence[Path], NewSlotOptions, Path | None], Path]


class Revert(NamedTuple):
    """The folder that a revert made, how many commits it undoes, and any conflicts."""

    folder: Path
    commits: int
    conflicts: dict[Path, list[str]]  # by the checkout in which git's revert stopped


def revert(typed: str, reason: str, here: Path, make_slot: MakeSlot) -> Revert:
    """Make a new task with `git revert` of all that the task `typed` has landed.

    `typed` is a folder, a slot's number, or the branch of a close near `here`. The new
    task is a slot if that was one or landed in several repos, and else a worktree. A
    conflict is left in progress, and is in the result.
    """
    if not reason.strip():
        raise LandedError("the reason is empty", "say why the work is taken back")
    first = _find_landing(typed, here)
    if not any(first.commits.values()):
        first = _with_commits_from_its_folder(first)
    names = [name for name, commits in first.commits.items() if commits]
    if not names:
        cause = f"the close of {typed} has landed no commit that can be told now"
        raise LandedError(cause, "find its commits with git log, and use git revert")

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

    slot = Slot(folder)
    note = RevertNote(
        slot.branch or branch,
        reason,
        first.slot,
        first.close,
        first.branch,
        dict(first.originals),
        list(_tips_of(first)),
    )
    reverting.write(slot.location.state_dir, note)
    Worklog(slot)("revert-made", of=first.slot, reason=reason)
    stopped = {
        repo.path: _revert_commits(repo, first.commits[name], reason)
        for name, repo in repos.items()
    }
    conflicts = {path: files for path, files in stopped.items() if files}
    return Revert(folder, sum(len(first.commits[name]) for name in names), conflicts)


def _find_landing(typed: str, here: Path) -> CloseEnding:
    """Return all that the named task's closes have landed, as one ending.

    The name is a task's folder, a slot's number, or the branch of a close near `here`.
    """
    every = endings.read()
    try:
        fleet = finding_tasks.find(here)
        ours = {str(original.path) for original in fleet.originals}
        numbered = [each.path for each in fleet.folders if each.path.name == typed]
    except LandedError:
        ours, numbered = set(), []
    homes = {escape(find_home(path)) for path in _folders_named(typed, numbered)}
    near = [e for e in every if not ours.isdisjoint(e.originals.values())]
    named = [e for e in near if e.branch == typed] or [
        e for e in every if e.slot in homes
    ]
    landings = [each for each in named if each.state is TaskState.LANDED]
    if not landings:
        others = {each.branch for each in near if each.branch} - {typed}
        raise LandedError(
            f"{typed} is no task that has landed{did_you_mean(typed, others)}",
            local(
                "list the tasks", argv("landed", "status", "--all", "--since", "30d")
            ),
        )
    if len(places := sorted({each.slot for each in landings})) > 1:
        cause = f"{typed} has landed from more than one task: {listing(places)}"
        raise LandedError(cause, "name the folder of the one that is meant")
    last = landings[-1]
    if any(e.state is TaskState.REVERTED and e.close == last.close for e in named):
        raise LandedError(
            f"{typed} has been reverted already", "there is nothing to do"
        )
    return _joined([each for each in landings if each.branch == last.branch], named)


def _folders_named(typed: str, numbered: Sequence[Path]) -> list[Path]:
    """List the folders that a name may mean: itself as a path, and those in `numbered`.

    It counts as a path if it is a repository or slot, or if it has a `/` and does not
    exist. A path within a task means no task.
    """
    path = Path(typed)
    if path.exists() and not (is_repo(path) or slot_file(path.resolve())):
        return list(numbered)
    return [path, *numbered] if path.exists() or "/" in typed else list(numbered)


def _joined(
    landings: Sequence[CloseEnding], named: Sequence[CloseEnding]
) -> CloseEnding:
    """Return the last of a task's landings, with the commits of its earlier ones too.

    Those from before a revert of the task are left out.
    """
    reverts = [each.time for each in named if each.state is TaskState.REVERTED]
    last = landings[-1]
    if last.branch in last.bases.values():  # each close of a base is a task of its own
        return last
    commits: dict[str, list[Oid]] = {}
    originals: dict[str, str] = {}
    for landing in landings:
        if reverts and landing.time < max(reverts):
            continue
        originals |= landing.originals
        for name, some in landing.commits.items():
            commits[name] = list(dict.fromkeys([*commits.get(name, []), *some]))
    return last._replace(commits=commits, originals=originals)


def _with_commits_from_its_folder(first: CloseEnding) -> CloseEnding:
    """Return the ending with the landed commits read afresh from the task's folder.

    An earlier release did not log them. If the folder is on another branch now, the
    ending comes back as it is.
    """
    slot = Slot(existing_path(Path(first.slot)))
    if slot.branch != first.branch:
        return first
    with snapshot.read(slot) as repos:
        return first._replace(**landed_work.read(repos, repos)._asdict())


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


def _tips_of(first: CloseEnding) -> Iterator[RevertedTip]:
    """Yield the task's branch in each repository that still has it."""
    paths = [Path(each) for each in first.originals.values()]
    try:
        location = Location(Path(first.slot))
        if location.slot_file:
            paths += [location.home / name for name in first.originals]
    except LandedError:  # its folder has gone
        pass
    for path in paths:
        try:
            branches = Repo(existing_path(path)).branches
        except LandedError:
            continue
        is_work = first.branch in branches and first.branch not in first.bases.values()
        if first.branch and is_work:
            yield RevertedTip(str(path), first.branch, branches[first.branch])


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
