"""Naming the state of one task, from what has been read of it. This reads nothing."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state.progress import Ending, Progress
from landed.orchestrator.tasks.endings import CloseEnding
from landed.orchestrator.tasks.task import Task, TaskState
from landed.orchestrator.tasks.unlanded import UnlandedWork
from landed.verify.proof.finding import short_id
from landed.verify.support.shell import command


class RunningCall(NamedTuple):
    """What a running call of a close is doing, since when, and its command's log."""

    doing: str  # the step, or what else it is at
    since: datetime | None
    log: Path | None = None


class TaskFacts(NamedTuple):
    """All that has been read of one task, from which `describe` names its state."""

    path: Path
    branch: str | None
    repos: Sequence[str]
    call: RunningCall | None
    progress: Progress | None  # of its open close, or else of its last
    answered: datetime | None  # when that was last written
    ending: CloseEnding | None  # what the worklog has on its last close
    agent: int | None  # the id of an agent's process that lives there
    work: UnlandedWork  # after a close has ended, only what has come since
    has_had_a_commit: bool
    made: datetime | None
    found_no_work: bool  # its last close is complete, and had nothing to land
    has_moved: bool  # its close is open, and a branch has work that it has not pinned


def describe(facts: TaskFacts) -> Task:
    """Return the task in the first of these states that fits it.

    It is running if a call is. It has ended if its close has, and no work has come
    since. With a close open, the last answer decides. Otherwise it is working if an
    agent is there, stalled if it has or had work, and else empty.
    """
    task = Task(
        facts.path,
        facts.branch,
        facts.repos,
        TaskState.EMPTY,
        "it has no work yet",
        facts.made,
        facts.work.commits,
    )
    progress = facts.progress
    if call := facts.call:
        return task._replace(
            state=TaskState.RUNNING, reason=call.doing, since=call.since, log=call.log
        )
    has_ended = progress and progress.ended in (Ending.COMPLETE, Ending.ABANDONED)
    if progress and has_ended and not facts.work:
        return _as_ended(task, progress, facts)
    if progress and not has_ended:
        return _as_answered(task._replace(since=facts.answered), progress.answer, facts)
    if facts.agent:
        return _as_working(
            task._replace(since=facts.work.last_change or facts.made), facts
        )
    if facts.work or facts.has_had_a_commit:
        return task._replace(
            state=TaskState.STALLED,
            reason=f"{work_in_words(facts.work)}, and nobody is closing it",
            since=facts.work.last_change or facts.made,
            next=command("landed", "close", facts.path),
        )
    return task


def of_ending(path: Path, ending: CloseEnding) -> Task:
    """Return a task as its last close has left it."""
    reason = ending.reason
    if ending.state is TaskState.LANDED:
        places = (
            f"{short_id(commit)} on {ending.bases.get(name, 'the base')} of {name}"
            for name, commit in ending.landed.items()
        )
        reason = ", ".join(places) or "its close is complete"
    return Task(
        path,
        ending.branch,
        list(ending.originals),
        ending.state,
        reason,
        ending.time,
        sum(map(len, ending.commits.values())),
        ending.landed,
        action="abandoned" if ending.state is TaskState.ABANDONED else "complete",
    )


def _as_ended(task: Task, progress: Progress, facts: TaskFacts) -> Task:
    """Return a task whose last close has ended.

    A close that found no work leaves the task as it was before: given up, or empty.
    """
    found_no_work = facts.found_no_work
    if facts.ending and (facts.ending.close == progress.close or found_no_work):
        ended = of_ending(task.path, facts.ending)
        return ended._replace(branch=ended.branch or task.branch, repos=task.repos)
    task = task._replace(since=facts.answered, action=str(progress.ended))
    if progress.ended is Ending.ABANDONED:
        return task._replace(state=TaskState.ABANDONED, reason="it was given up")
    if found_no_work:
        return task._replace(reason="its close had nothing to land")
    return task._replace(state=TaskState.LANDED, reason="its close is complete")


def _as_answered(task: Task, answer: Mapping[str, str], facts: TaskFacts) -> Task:
    """Return a task whose close is open, by that close's last answer.

    It is waiting for a turn, a merge or the base, or else needs a person if it is
    blocked or asks a question, other than a conflict with an agent there. Otherwise it
    is working if an agent is there, failing after a failure, and else stalled.
    """
    action = answer.get("ACTION")
    task = task._replace(
        reason=reason_in(answer),
        log=Path(answer["LOG_1"]) if "LOG_1" in answer else None,
        action=action,
        # An answer's own NEXT may say that a step is done, which nobody here knows.
        next=command("landed", "close", task.path),
    )
    is_a_conflict = answer.get("CONTEXT") == "rebase_conflict"
    is_waiting = action == "await_turn" or answer.get("WAITING") == "yes"
    if is_waiting and facts.has_moved:  # so `landed close --all` passes it over
        task = task._replace(reason="it has commits that its close has not seen")
    if facts.work.unfinished and not is_a_conflict:
        task = task._replace(reason=work_in_words(facts.work))
    if is_waiting and not (facts.has_moved or facts.work.unfinished):
        return task._replace(state=TaskState.WAITING)
    if action in ("blocked", "user_input") and not (is_a_conflict and facts.agent):
        return task._replace(state=TaskState.NEEDS_PERSON)
    if facts.agent:
        return task._replace(state=TaskState.WORKING, next=None)
    if action == "verify_recover" and not is_waiting:
        return task._replace(state=TaskState.FAILING)
    return task._replace(state=TaskState.STALLED)


def reason_in(answer: Mapping[str, str]) -> str:
    """Return what a close waits for or has failed on, by the keys of its answer."""
    if "BEHIND" in answer:
        return f"{answer['AHEAD']} ahead; it is the turn of {answer['BEHIND']}"
    if "FAILURE_1" in answer:
        return answer["FAILURE_1"]
    if answer.get("CONTEXT") == "rebase_conflict" and answer.get("CONFLICTS"):
        return f"its rebase has a conflict in {answer['CONFLICTS']}"
    if "PROMPT" not in answer:
        return "its close was cut short"
    if answer["ACTION"] == answer.get("STEP") and "WAITING" not in answer:
        return f"{answer['STEP']} is still to do: {answer['PROMPT']}"
    return answer["PROMPT"]


def _as_working(task: Task, facts: TaskFacts) -> Task:
    """Return the task as working, with a reason that names the agent and its work."""
    so_far = work_in_words(facts.work) if facts.work else "no work yet"
    reason = f"process {facts.agent}; {so_far}"
    return task._replace(state=TaskState.WORKING, reason=reason)


def work_in_words(work: UnlandedWork) -> str:
    """Return the most pressing thing about a task's work, in a few words."""
    if work.unfinished:
        return f"git {work.unfinished} is unfinished"
    if work.commits:
        return f"{work.commits} unlanded commit{'' if work.commits == 1 else 's'}"
    if work.uncommitted:
        return (
            f"{work.uncommitted} uncommitted file{'' if work.uncommitted == 1 else 's'}"
        )
    return "its commits were pushed by hand or thrown away"
