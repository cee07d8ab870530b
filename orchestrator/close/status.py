"""Where a close stands, as recorded. Reading it changes nothing and asks no remote."""

from typing import NamedTuple

from landed.orchestrator.state import progress as progress_store
from landed.orchestrator.state.plan import Plan, plan
from landed.orchestrator.state.progress import Ending, Progress, State
from landed.verify.slot.location import PROGRESS
from landed.verify.slot.slot import Slot

# The state that a close has reached once every step of these names has ended.
_LIFECYCLE = (
    ("closing:promoted", ("promote",)),
    ("closing:pushed", ("rebase", "push")),
    ("closing:merged", ("await_merge", "land")),
    ("closing:stamped", ("stamp",)),
)


class StepStatus(NamedTuple):
    step: str
    name: str
    repo: str | None
    state: State
    attempts: int
    error: str

    @property
    def word(self) -> str:
        return "error-skipped" if self.state is State.SKIPPED_ERROR else self.state

    @property
    def has_ended(self) -> bool:
        """The close goes on past a failed promotion, but not past a failed landing."""
        if self.state is State.SKIPPED_ERROR:
            return self.name == "promote"
        return self.state in (State.DONE, State.FORCED)

    def __str__(self) -> str:
        line = f"{self.step} {self.word}"
        if self.error:
            line += f" (attempts: {self.attempts}; last error: {self.error})"
        return line


class CloseStatus(NamedTuple):
    state: str
    rows: list[StepStatus]
    next: str = ""

    def as_json(self) -> dict[str, object]:
        return {
            "schema": 1,
            "state": self.state,
            "next": self.next or None,
            "steps": [row._asdict() for row in self.rows],
        }


def unfinished(steps: Plan, progress: Progress) -> list[str]:
    """The configured steps that still stand between the work and its landing."""
    states = ((step, progress.of(step.key).state) for step in steps.configured)
    return [
        step.key
        for step, state in states
        if state is State.PENDING or (step.required and state is not State.DONE)
    ]


def summarise(steps: Plan, progress: Progress) -> CloseStatus:
    rows = []
    for step in steps.steps:
        seen = progress.of(step.key)
        repo = step.repo or None
        rows.append(
            StepStatus(step.key, step.name, repo, seen.state, seen.attempts, seen.error)
        )
    if progress.ended is Ending.COMPLETE:
        return CloseStatus("idle", rows)
    if progress.ended:
        return CloseStatus(progress.ended, rows)
    state = "closing:review" if unfinished(steps, progress) else _reached(rows)
    return CloseStatus(state, rows, progress.answer.get("NEXT", ""))


def _reached(rows: list[StepStatus]) -> str:
    reached = "closing:verified"
    for state, names in _LIFECYCLE:
        if not all(row.has_ended for row in rows if row.name in names):
            break
        reached = state
    return reached


def recorded(slot: Slot) -> tuple[Plan, Progress] | None:
    """The open close, else the last one."""
    progress = progress_store.load(slot.location.state_dir / PROGRESS)
    if record := slot.record:
        if not progress or progress.close != record.close:
            progress = Progress(record.close)
        progress.ended = Ending.NONE
        return plan(slot, record.worked, record.own_configs, record.mode), progress
    if progress and progress.ended in (Ending.COMPLETE, Ending.ABANDONED):
        steps = plan(slot, progress.worked, progress.own_configs, progress.mode)
        return steps, progress
    return None


def status(slot: Slot) -> CloseStatus:
    found = recorded(slot)
    return summarise(*found) if found else CloseStatus("active", [])
