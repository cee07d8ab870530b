"""`landed revert`: a new task that takes back what an earlier one has landed.

It is a slot if the first was one, and otherwise a worktree. Nothing is published.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator import new_branch
from landed.orchestrator.slots.new import NewSlotOptions
from landed.orchestrator.state import landed_work, revert_note, reverting, snapshot
from landed.orchestrator.state.revert_note import RepoWork, RevertedTip, RevertNote
from landed.orchestrator.state.worklog import Worklog
from landed.orchestrator.steps.original import fetch_commit
from landed.orchestrator.tasks import endings, finding_tasks, shared_commits
from landed.orchestrator.tasks.endings import CloseEnding
from landed.orchestrator.tasks.task import TaskState
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short_id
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
from landed.verify.support.shell import command
from landed.verify.support.text import did_you_mean, escape, listing

# Makes a slot from these originals, in this family root, and returns its folder.
MakeSlot = Callable[[Sequence[Path], NewSlotOptions, Path | None], Path]


class Revert(NamedTuple):
    """The folder that a revert made, how many commits it undoes, and any conflicts."""

    folder: Path
    commits: int
    conflicts: dict[Path, list[str]]  # by the checkout in which git's revert stopped
    warnings: list[str]


class _OwnWork(NamedTuple):
    """What a revert has to undo, by the repo's name, and what to say of other tasks."""

    work: dict[str, RepoWork]
    shared: dict[str, list[Oid]]  # as in `RevertNote`
    of_others: list[str]  # a line for each commit that is left, as it is another task's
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
    first, warnings = _find_landing(typed, here, every)
    if not any(first.commits.values()):
        first = _with_commits_from_its_folder(first)
    if not any(first.commits.values()):
        cause = f"the close of {typed} has landed no commit that can be told now"
        raise LandedError(cause, "find its commits with git log, and use git revert")
    own = _own_work(first, every)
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
        list(_tips_of(first, work)),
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


def _own_work(task: CloseEnding, every: Sequence[CloseEnding]) -> _OwnWork:
    """Return a task's work, less that of other tasks, or else with a warning of it.

    Two tasks with the same change both land as one commit. That belongs to the task
    that made it or, if neither did, to the one whose close ended first. Of a squash of
    several tasks, each has the commits that it made.
    """
    others = [e for e in every if (e.slot, e.branch) != (task.slot, task.branch)]
    own = _OwnWork({}, {}, [], [])
    for name, commits in task.commits.items():
        to_revert = []
        for commit in commits:
            to_revert += _own_part(task, others, name, commit, own)
        if to_revert:
            own.work[name] = RepoWork(task.originals[name], task.bases[name], to_revert)
    return own


def _own_part(
    task: CloseEnding,
    others: Sequence[CloseEnding],
    name: str,
    commit: Oid,
    own: _OwnWork,
) -> list[Oid]:
    """List what to revert for one landed commit: itself, the task's part, or nothing.

    What there is to say about other tasks is added to `own`.
    """
    label = f"{short_id(commit)} of {name}"
    sharers = [
        other
        for other in others
        if any(commit in commits for commits in other.commits.values())
    ]
    names = [
        other.branch or other.slot
        for other in sharers
        if not _only_carried(other, commit)
    ]
    is_made_elsewhere = commit in task.made_elsewhere.get(name, ())
    part = None
    if sharers or is_made_elsewhere or len(task.commits[name]) == 1:
        part, unclosed = _read_part(task, name, commit)
        names = list(dict.fromkeys([*names, *unclosed]))

    if part and not part.is_whole and names:
        own.shared.setdefault(name, []).append(commit)
        own.warnings.append(
            f"{label} also has the work of {listing(names)}, which stays"
        )
        return part.commits
    if is_made_elsewhere:
        for other in sharers:
            has_made_it = not any(
                commit in commits for commits in other.made_elsewhere.values()
            )
            if has_made_it or other.time < task.time:
                own.of_others.append(f"{label} is from {other.branch or other.slot}")
                return []
    if names:
        own.warnings.append(
            f"{label} also has the work of {listing(names)}, which is reverted with it"
        )
    elif part and not part.is_whole:
        own.warnings.append(
            f"{label} differs from the commits of {task.branch}, and may have "
            "the work of others. All of it is reverted"
        )
    return [commit]


def _only_carried(task: CloseEnding, commit: Oid) -> bool:
    """Return whether a close took this commit along, under others that are its own."""
    return any(
        commit in carried and len(carried) < len(task.commits[name])
        for name, carried in task.made_elsewhere.items()
    )


def _read_part(
    task: CloseEnding, name: str, commit: Oid
) -> tuple[shared_commits.TaskPart | None, list[str]]:
    """Return the task's part of a commit, and the other branches that began it.

    The part is None if it cannot be told, as when the task's branch has been deleted.
    Its commits are fetched into the original, where the revert is proved.
    """
    # A slot's own clone comes last, and only its reflog has the task's commits.
    for tip in reversed(list(_tips_of(task, [name]))):
        with (
            contextlib.suppress(LandedError),
            RepoState.for_path(existing_path(Path(tip.repo))) as state,
        ):
            state.judge.long_lived_tip(task.bases[name])  # which fetches the commit
            part = shared_commits.find_part(state, tip.branch, commit)
            if part and not part.is_whole:
                for each in part.commits:
                    fetch_commit(each, state.repo, state.original)
            began = shared_commits.branches_that_began(state.repo, state.store, commit)
            not_others = (tip.branch, task.bases[name])
            return part, [branch for branch in began if branch not in not_others]
    return None, []


def _find_landing(
    typed: str, here: Path, every: Sequence[CloseEnding]
) -> tuple[CloseEnding, list[str]]:
    """Return all that the named task's closes have landed, as one ending, and warnings.

    The name is a task's folder, a slot's number, or the branch of a close near `here`.
    """
    try:
        fleet = finding_tasks.find(here)
        ours = {str(original.path) for original in fleet.originals}
        numbered = [each.path for each in fleet.folders if each.path.name == typed]
        # A slot's branch is not known before it is read.
        maybe = [each.path for each in fleet.folders if each.branch in (typed, None)]
    except LandedError:
        ours, numbered, maybe = set(), [], []
    homes = {escape(find_home(path)) for path in _folders_named(typed, numbered)}
    unfinished: dict[str, CloseEnding] = {}
    for folder in dict.fromkeys([*maybe, *_folders_named(typed, numbered)]):
        with contextlib.suppress(LandedError):
            slot = Slot(existing_path(folder))
            is_named = slot.branch == typed or escape(slot.location.home) in homes
            if is_named and (landing := _unfinished_landing(slot, every)):
                unfinished[landing.slot] = landing
    every = [*every, *unfinished.values()]
    near = [e for e in every if not ours.isdisjoint(e.originals.values())]
    named = [e for e in near if e.branch == typed] or [
        e for e in every if e.slot in homes
    ]
    landings = [e for e in named if e.state is TaskState.LANDED or e.landed]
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
    namesakes = [each for each in landings if each.branch == last.branch]
    its_own = [each for each in namesakes if _is_same_task(each, last)]
    warnings = []
    if len(its_own) < len(namesakes) and last.branch not in last.bases.values():
        warnings.append(
            f"an earlier task was also called {last.branch}. Its work stays"
        )
    if not last.state.has_ended:
        give_up = command("landed", "close", last.slot, "abandon=reverted")
        warnings.append(
            f"the close of {typed} is still open, and may land the rest until the "
            f"revert has landed. To give it up now: {give_up}"
        )
    return _joined(its_own), warnings


def _unfinished_landing(slot: Slot, every: Sequence[CloseEnding]) -> CloseEnding | None:
    """Return what an open or abandoned close has landed, if the worklog lacks that."""
    home = escape(slot.location.home)
    logged = [each for each in every if each.slot == home]
    if slot.record:
        state, close = TaskState.STALLED, slot.record.close
    elif logged and logged[-1].state is TaskState.ABANDONED and not logged[-1].landed:
        state, close = TaskState.ABANDONED, logged[-1].close or ""
    else:
        return None
    with snapshot.read(slot) as repos:
        work = landed_work.read_unfinished(repos)
    if not any(work.commits.values()):
        return None
    now = datetime.now(UTC)
    return CloseEnding(state, now, home, close, slot.branch, "", **work._asdict())


def _is_same_task(earlier: CloseEnding, last: CloseEnding) -> bool:
    """Return whether two closes of one folder and branch name are of the same task."""
    if earlier.close == last.close:
        return True
    if last.branch in last.bases.values():  # each close of a base is a task of its own
        return False
    if earlier.began_with is None or last.began_with is None:
        return earlier.began_with == last.began_with
    return not earlier.began_with.items().isdisjoint(last.began_with.items())


def _folders_named(typed: str, numbered: Sequence[Path]) -> list[Path]:
    """List the folders that a name may mean: itself as a path, and those in `numbered`.

    It counts as a path if it is a repository or slot, or if it has a `/` and does not
    exist. A path within a task means no task.
    """
    path = Path(typed)
    if path.exists() and not (is_repo(path) or slot_file(path.resolve())):
        return list(numbered)
    return [path, *numbered] if path.exists() or "/" in typed else list(numbered)


def _joined(landings: Sequence[CloseEnding]) -> CloseEnding:
    """Return the last of a task's landings, with the commits of the earlier ones."""
    commits: dict[str, list[Oid]] = {}
    made_elsewhere: dict[str, list[Oid]] = {}
    originals: dict[str, str] = {}
    bases: dict[str, str] = {}
    for landing in landings:
        originals |= landing.originals
        bases |= landing.bases
        for name, some in landing.commits.items():
            new = [each for each in some if each not in commits.get(name, [])]
            commits.setdefault(name, []).extend(new)
            made_elsewhere.setdefault(name, []).extend(
                each for each in new if each in landing.made_elsewhere.get(name, ())
            )
    return landings[-1]._replace(
        commits=commits, made_elsewhere=made_elsewhere, originals=originals, bases=bases
    )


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


def _tips_of(first: CloseEnding, names: Collection[str]) -> Iterator[RevertedTip]:
    """Yield the task's branch in each of the named repos that still has it.

    A branch of that name which a later task has made is left out.
    """
    if not first.branch or first.branch in first.bases.values():
        return
    paths = [(name, Path(first.originals[name])) for name in names]
    with contextlib.suppress(LandedError):  # its folder has gone
        location = Location(Path(first.slot))
        if location.slot_file:
            paths += [(name, location.home / name) for name in names]
    for name, path in paths:
        try:
            repo = Repo(existing_path(path))
            tip = repo.branches.get(first.branch)
        except LandedError:
            continue
        began_with = (first.began_with or {}).get(name)
        made = landed_work.commits_made_on(repo, first.branch)
        is_a_later_task = began_with and made and made[0] != began_with
        if tip and not is_a_later_task:
            yield RevertedTip(str(path), first.branch, tip)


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
