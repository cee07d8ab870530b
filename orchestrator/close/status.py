"""Where a close stands, as recorded. Reading it changes nothing and asks no remote."""

import contextlib
from typing import NamedTuple

from landed.orchestrator.state import progress as progress_store
from landed.orchestrator.state.plan import Plan, make_plan
from landed.orchestrator.state.progress import Ending, Progress, State
from landed.verify.slot.location import PROGRESS
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError

# The state that a close has reached once every step of these names has ended.
_LIFECYCLE = (
    ("closing:promoted", ("promote",)),
    ("closing:pushed", ("rebase", "push")),
    ("closing:merged", ("await_merge", "land")),
    ("closing:stamped", ("stamp",)),
)


class StepStatus(NamedTuple):
    """Where one step stands. The fields' names are the keys of `status --json`."""

    step: str  # its key
    name: str
    repo: str | None  # None for a step of the whole slot
    state: State
    attempts: int
    error: str

    @property
    def label(self) -> str:
        """Return the step's state as it is shown, such as `done` or `error-skipped`."""
        return "error-skipped" if self.state is State.SKIPPED_ERROR else self.state

    @property
    def has_ended(self) -> bool:
        """Return whether the close has got past this built-in step.

        It goes on past a failed promotion, but not past a failed landing.
        """
        if self.state is State.SKIPPED_ERROR:
            return self.name == "promote"
        return self.state in (State.DONE, State.FORCED)

    def __str__(self) -> str:
        """Return the step's key and state, with its attempts and any error."""
        text = f"{self.step} {self.label}"
        if self.error:
            text += f" (attempts: {self.attempts}; last error: {self.error})"
        return text


class CloseStatus(NamedTuple):
    """Where a close stands as a whole, and each of its steps."""

    state: str  # such as `active`, `closing:review` or `idle`
    rows: list[StepStatus]
    next: str = ""  # the command that the last answer gave to go on
    # For a terminal: what a person has to settle before the close can go on.
    conflict: str = ""
    question: str = ""

    def as_json(self) -> dict[str, object]:
        """Return what `landed status --json` prints."""
        return {
            "schema": 1,
            "state": self.state,
            "next": self.next or None,
            "steps": [row._asdict() for row in self.rows],
        }


def unfinished_steps(plan: Plan, progress: Progress) -> list[str]:
    """List the keys of configured steps that are pending, or required and not done."""
    states = ((step, progress.step_state(step.key).state) for step in plan.configured)
    return [
        step.key
        for step, state in states
        if state is State.PENDING or (step.required and state is not State.DONE)
    ]


def summarise(plan: Plan, progress: Progress) -> CloseStatus:
    """Return the status of a close and of each step, from its plan and its progress."""
    rows = []
    for step in plan.steps:
        seen = progress.step_state(step.key)
        repo = step.repo or None
        rows.append(
            StepStatus(step.key, step.name, repo, seen.state, seen.attempts, seen.error)
        )
    if progress.ended is Ending.COMPLETE:
        return CloseStatus("idle", rows)
    if progress.ended:
        return CloseStatus(progress.ended, rows)
    state = (
        "closing:review" if unfinished_steps(plan, progress) else _lifecycle_state(rows)
    )
    return CloseStatus(state, rows, progress.answer.get("NEXT", ""))


def _lifecycle_state(rows: list[StepStatus]) -> str:
    """Return how far the built-in steps have come, such as `closing:pushed`."""
    reached = "closing:verified"
    for state, names in _LIFECYCLE:
        if not all(row.has_ended for row in rows if row.name in names):
            break
        reached = state
    return reached


def recorded_close(slot: Slot) -> tuple[Plan, Progress] | None:
    """Return the plan and progress of the open close, or else of the last one.

    None means that the slot has had no close that is still known.
    """
    progress = progress_store.load(slot.location.state_dir / PROGRESS)
    if record := slot.record:
        if not progress or progress.close != record.close:
            progress = Progress(record.close)
        progress.ended = Ending.NONE
        return make_plan(slot, record.worked, record.own_configs, record.mode), progress
    if progress and progress.ended in (Ending.COMPLETE, Ending.ABANDONED):
        plan = make_plan(slot, progress.worked, progress.own_configs, progress.mode)
        return plan, progress
    return None


def read_status(slot: Slot) -> CloseStatus:
    """Return the status of a slot's open or last close. With none, it is `active`."""
    found = recorded_close(slot)
    if not found:
        return CloseStatus("active", [])
    plan, progress = found
    status = summarise(plan, progress)._replace(conflict=_describe_conflicts(slot))
    # A conflict may have been settled or aborted since, so that is read from git.
    if progress.answer.get("CONTEXT", "") not in ("", "rebase_conflict"):
        status = status._replace(question=progress.answer.get("PROMPT", ""))
    return status


def _describe_conflicts(slot: Slot) -> str:
    """Return what to do about each rebase of the open close that has stopped, or ""."""
    if not (slot.record and slot.record.replays):
        return ""
    from landed.orchestrator.steps import conflict  # which is slow to import

    prompts = []
    for name in slot.record.replays.keys() & slot.repos.keys():
        with contextlib.suppress(LandedError, OSError):  # the next call reports that
            if ask := conflict.question_if_stopped(slot.record, name, slot.repos[name]):
                prompts.append(ask.prompt)
    return " ".join(sorted(prompts))
