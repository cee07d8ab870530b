"""Where each task stands, as recorded. This asks no remote, and writes nothing."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from landed.orchestrator.state import locks, logs, occupants, progress, worklog
from landed.orchestrator.state.progress import Ending, Progress
from landed.orchestrator.tasks import (
    endings,
    lost_folders,
    states,
    unlanded,
    worktree_commits,
)
from landed.orchestrator.tasks.endings import CloseEnding
from landed.orchestrator.tasks.finding_tasks import Fleet, TaskFolder
from landed.orchestrator.tasks.states import RunningCall, TaskFacts
from landed.orchestrator.tasks.task import Task, TaskState
from landed.orchestrator.tasks.unlanded import UnlandedWork
from landed.verify.config.long_lived import USUAL_BASES
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short_id
from landed.verify.records import branch_base, pins
from landed.verify.records.pins import PinKind
from landed.verify.slot import slotfile
from landed.verify.slot.location import ATTIC, PROGRESS, list_repos, slot_file
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.shell import command
from landed.verify.support.text import escape
from landed.verify.support.threads import parallel, run_in_background

_ORDER = {state: rank for rank, state in enumerate(TaskState)}
# No remote is waited for, so more threads would only get in each other's way.
_THREADS = min((os.cpu_count() or 1) + 1, 12)


def read(fleet: Fleet, since: datetime | None) -> list[Task]:
    """List the tasks, those that need a person first, and the longest waiting first.

    Those that ended before `since` are left out. One that ended later is listed even if
    its folder has gone.
    """
    reader = _TaskReader(fleet, since)
    folders = [each for each in fleet.folders if not _is_long_archived(each, since)]
    tasks = _read_tasks(reader, folders)
    lost = list(filter(None, parallel(reader.lost_task_in, fleet.lost)))
    tasks += [*lost, *reader.tasks_without_a_folder([task.path for task in lost])]

    def is_shown(task: Task) -> bool:
        """Return False for a task that ended before `since`, and else True."""
        is_old = since and task.since and task.since < since
        return not (task.state.has_ended and is_old)

    def rank(task: Task) -> tuple[int, float, Path]:
        """Return a key to sort by state, then oldest first, or newest if ended."""
        seconds = task.since.timestamp() if task.since else 0
        return (
            _ORDER[task.state],
            -seconds if task.state.has_ended else seconds,
            task.path,
        )

    return sorted(filter(is_shown, tasks), key=rank)


class _TaskReader:
    """It holds what the tasks share, which is read once."""

    def __init__(self, fleet: Fleet, since: datetime | None) -> None:
        self._fleet = fleet
        self._endings = endings.latest_by_task(since)
        self._agents = occupants.agents_by_folder()
        self._bases = set(USUAL_BASES)
        for original in fleet.originals:
            with contextlib.suppress(LandedError):  # its tasks will say so
                self._bases |= unlanded.long_lived_names(original)
        self._counts: dict[Repo, Mapping[Oid, UnlandedWork]] = {}
        parallel(self._count_commits_of_worktrees, fleet.originals)

    def _count_commits_of_worktrees(self, original: Repo) -> None:
        """Count the commits of a repository's worktrees, for `_work_in` to look up."""
        its_own = (each for each in self._fleet.folders if each.repository is original)
        if heads := [each.head for each in its_own if each.head]:
            with contextlib.suppress(LandedError):  # each task then asks for itself
                counts = worktree_commits.count(original, heads, self._bases)
                self._counts[original] = counts

    def task_in(self, folder: TaskFolder) -> Task:
        """Return the task in a folder. One that cannot be read needs a person."""
        try:
            if folder.error:
                raise folder.error
            return states.describe(self._facts_of(folder))
        except Exception as error:
            return _unreadable_task(folder, error)

    def lost_task_in(self, folder: TaskFolder) -> Task | None:
        """Return the task of a lost folder, or None if nothing is left of it to do."""
        try:
            return lost_folders.task_in(folder, self._bases)
        except Exception as error:
            task = _unreadable_task(folder, error)
            return task._replace(next=lost_folders.as_error(folder).first_remedy)

    def tasks_without_a_folder(self, listed: Collection[Path]) -> Iterator[Task]:
        """Yield the tasks of these repositories that have ended, and were removed.

        Those that are `listed` already are left out.
        """
        present = {escape(_home_of(folder)) for folder in self._fleet.folders}
        present.update(map(escape, listed))
        ours = {str(original.path) for original in self._fleet.originals}
        for slot, ending in self._endings.items():
            if slot not in present and not ours.isdisjoint(ending.originals.values()):
                yield states.of_ending(Path(slot), ending)

    def _facts_of(self, folder: TaskFolder) -> TaskFacts:
        """Read a task's branch, progress, running call, agent and unlanded work."""
        path = folder.path
        bases, branch = set(self._bases), folder.branch
        if folder.repository:
            checkout = Repo(path)
            repos = {folder.repository.path.name: checkout}
            state_dir, made = checkout.git_dir, _time_of(path / ".git")
            if branch and (base := branch_base.read(folder.repository, branch)):
                bases.add(base)
        else:
            file = slotfile.read(slot_file(path) or path / ".slot")
            repos = {each.name: Repo(each) for each in list_repos(path)}
            branch, state_dir, made = file.branch, path, _time_of(file.path)
            bases.update(filter(None, [file.base]))

        kept = progress.load(state_dir / PROGRESS, with_steps=False)
        if kept:
            bases.update(kept.bases.values())
        if kept and not kept.ended and not branch:  # it may be in a rebase
            record = pins.open_record(repos.values())
            branch = record.branch if record else None
        ending = self._endings.get(escape(_home_of(folder)))
        work = UnlandedWork()
        if not (kept and kept.ended and _is_archived(folder)):
            for name, repo in repos.items():
                settled = _settled_commits(folder, name, repo, kept, ending)
                its_work = self._work_in(folder, repo, branch, bases, settled)
                work = work.joined_with(its_work)
        agent = self._agent_in(folder, state_dir)
        is_unknown = not (work or kept or agent)
        return TaskFacts(
            path,
            branch,
            list(repos),
            _running_call(folder) if locks.is_held(state_dir) else None,
            kept,
            _time_of(state_dir / PROGRESS),
            ending,
            agent,
            work,
            is_unknown and any(map(unlanded.has_had_a_commit, repos.values())),
            made,
            found_no_work=kept is not None and _found_no_work(kept, ending),
            has_moved=kept is not None
            and not kept.ended
            and any(
                _has_unpinned_work(folder, repo, branch, bases)
                for repo in repos.values()
            ),
        )

    def _work_in(
        self,
        folder: TaskFolder,
        repo: Repo,
        branch: str | None,
        bases: Collection[str],
        settled: Collection[Oid],
    ) -> UnlandedWork:
        """Return the unlanded work in one of a task's repos, as `unlanded.read` does.

        A worktree's commits have been counted already, unless it is a special case.
        """
        original, head = folder.repository, folder.head
        is_ordinary = repo.linked and branch == folder.branch and branch not in bases
        if original in self._counts and head and is_ordinary:
            commits = self._counts[original][head]
            if not commits or head in settled:
                return unlanded.with_the_checkout(repo, UnlandedWork())
            if not settled and bases == self._bases:
                return unlanded.with_the_checkout(repo, commits)
        return unlanded.read(repo, branch, bases, settled)

    def _agent_in(self, folder: TaskFolder, state_dir: Path) -> int | None:
        """Return the id of an agent's process that works in this task, if one does."""
        if recorded := occupants.recorded_pids(state_dir):
            return recorded[0]
        for place, pid in self._agents.items():
            is_at_the_top = place == folder.path
            if is_at_the_top or (not folder.repository and place.parent == folder.path):
                return pid
        return None


def _read_tasks(reader: _TaskReader, folders: Sequence[TaskFolder]) -> list[Task]:
    """List the tasks in these folders, those of worktrees first.

    Reading slots is mostly waiting for git, so the search for worktrees that were
    merged, which mostly computes, runs meanwhile.
    """
    worktrees = [each for each in folders if each.repository]
    slots = [each for each in folders if not each.repository]
    in_worktrees = parallel(reader.task_in, worktrees, _THREADS)
    in_slots: list[Task] = []

    def read_slots() -> None:
        """Add each slot's task to `in_slots`."""
        in_slots.extend(parallel(reader.task_in, slots, _THREADS))

    with run_in_background(read_slots):
        in_worktrees = _with_merges_by_others(worktrees, in_worktrees)
    if len(in_slots) < len(slots):  # the system has refused to start more threads
        in_slots = list(map(reader.task_in, slots))
    return [*in_worktrees, *in_slots]


def _unreadable_task(folder: TaskFolder, error: Exception) -> Task:
    """Return a task that needs a person, as reading it has raised this error."""
    return Task(
        folder.path,
        folder.branch,
        [folder.repository.path.name] if folder.repository else [],
        TaskState.NEEDS_PERSON,
        f"it cannot be read: {as_landed_error(error).cause}",
        since=None,
        next=command("landed", "verify", folder.path),
    )


def _found_no_work(kept: Progress, ending: CloseEnding | None) -> bool:
    """Return whether a close is complete, and had nothing to land.

    Its progress also counts uncommitted files that were thrown away later, so the
    worklog has the last word.
    """
    if kept.ended is not Ending.COMPLETE or (ending and ending.close == kept.close):
        return False
    with contextlib.suppress(LandedError):
        asked = {"event": "complete", "close": kept.close}
        if rows := list(worklog.events(asked, None, None, None)):
            return not any(row.get("had_work", kept.worked) for row in rows)
    return not kept.worked


def _has_unpinned_work(
    folder: TaskFolder, repo: Repo, branch: str | None, bases: Collection[str]
) -> bool:
    """Return whether a task's branch has unlanded commits that no pin of it has."""
    tip = (folder.repository or repo).branches.get(branch or "")
    pinned = _pinned_commits(folder, repo, "open")
    if not tip or tip in pinned:
        return False
    return bool(unlanded.count_commits(repo, [tip], bases, pinned))


def _pinned_commits(folder: TaskFolder, repo: Repo, kind: PinKind) -> list[Oid]:
    """List the commits that a task's closes have pinned in one of its repos.

    A worktree's are among its repository's refs, which are read once for them all.
    """
    prefix = pins.checkout_prefix(repo, kind)
    refs = (folder.repository or repo).refs_with_prefix(prefix)
    return [commit for name, commit in refs.items() if "/tips/" in name]


def _settled_commits(
    folder: TaskFolder,
    name: str,
    repo: Repo,
    kept: Progress | None,
    ending: CloseEnding | None,
) -> Collection[str]:
    """Return the commits of a repo that its last close has landed, or given up."""
    if not kept:
        return []
    if kept.ended is Ending.ABANDONED:
        return _pinned_commits(folder, repo, "abandoned")
    landed = [ending.landed[name]] if ending and name in ending.landed else []
    return [*landed, *kept.tips.values()]


def _running_call(folder: TaskFolder) -> RunningCall:
    """Return what the call that is running in a task has last said that it is doing."""
    try:
        rows = list(worklog.events({"slot": _home_of(folder)}, None, None, limit=1))
    except LandedError:
        rows = []
    if not rows:
        return RunningCall("a call is running", None)
    row = rows[0]
    since = datetime.fromisoformat(str(row["time"]))
    if row["event"] == "step-started":
        log = logs.log_path(str(row["close"]), str(row["step"]))
        return RunningCall(str(row["step"]), since, log)
    if row["event"] == "turn-asked":
        return RunningCall("waiting for its turn", since)
    return RunningCall("closing", since)


def _with_merges_by_others(
    folders: Sequence[TaskFolder], tasks: Sequence[Task]
) -> list[Task]:
    """Return the tasks, with each stalled worktree that was merged anyway as `landed`.

    It must have no answer of a close, no open close and no uncommitted files. `folders`
    and `tasks` are in the same order.
    """
    asked: dict[Repo, list[str]] = {}
    for folder, task in zip(folders, tasks, strict=True):
        is_unclosed = task.state is TaskState.STALLED and not task.action
        if is_unclosed and folder.repository and folder.branch:
            asked.setdefault(folder.repository, []).append(folder.branch)
    merged: Mapping[Repo, Mapping[str, str]] = {
        original: unlanded.merged_without_a_close(original, branches)
        for original, branches in asked.items()
    }
    result = []
    for folder, task in zip(folders, tasks, strict=True):
        original = folder.repository
        landing = original and merged.get(original, {}).get(folder.branch or "")
        if original and landing and not _has_more_to_do(folder):
            seconds = int(original.quiet("log", "-1", "--format=%ct", landing))
            task = task._replace(
                state=TaskState.LANDED,
                reason=f"{short_id(landing)}, by a merge outside any close",
                since=datetime.fromtimestamp(seconds, UTC),
                landed={original.path.name: landing},
                next=None,
            )
        result.append(task)
    return result


def _has_more_to_do(folder: TaskFolder) -> bool:
    """Return whether a worktree has uncommitted files, or anything half done."""
    checkout = Repo(folder.path)
    if checkout.unfinished_command():
        return True
    return bool(checkout.dirty_paths() or pins.record_blobs(checkout))


def _is_archived(folder: TaskFolder) -> bool:
    """Return whether the task is a slot in the attic."""
    return not folder.repository and folder.path.parent.name == ATTIC


def _is_long_archived(folder: TaskFolder, since: datetime | None) -> bool:
    """Return whether it is in the attic, and nothing was written there since then."""
    if not (since and _is_archived(folder)):
        return False
    written = _time_of(folder.path)
    return written is not None and written < since


def _home_of(folder: TaskFolder) -> Path:
    """Return a task's path or, for an archived slot, its path before the archiving.

    The worklog knows the task by that.
    """
    path = folder.path
    return path.parent.parent / path.name if _is_archived(folder) else path


def _time_of(path: Path) -> datetime | None:
    """Return when a file was last written, or None if it is not there."""
    try:
        return datetime.fromtimestamp(path.lstat().st_mtime, UTC)
    except OSError:
        return None
