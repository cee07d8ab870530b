"""`landed slot list`: a family's slots by number, each in its state as a task."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.close import status
from landed.orchestrator.slots.manage import slots_near
from landed.orchestrator.tasks import finding_tasks, overview
from landed.orchestrator.tasks.finding_tasks import Fleet, TaskFolder
from landed.orchestrator.tasks.task import Task, TaskState
from landed.verify.slot.location import ATTIC
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import parallel


class SlotSummary(NamedTuple):
    """One slot's row. The field names are keys of its JSON."""

    path: Path
    state: TaskState
    branch: str | None
    repos: Sequence[str]
    error: str  # why it cannot be read, if it cannot
    action: str | None  # of the close's last answer
    reason: str
    running: bool
    archived: bool
    close_state: str  # as `landed status` names it


def summarise_family(path: Path) -> list[SlotSummary]:
    """Return a summary of each slot in the nearest family at or above a path."""
    return _summarise(slots_near(path))


def summarise_slot(root: Path) -> SlotSummary:
    """Return the summary of one slot."""
    return _summarise([root])[0]


def _summarise(slots: Sequence[Path]) -> list[SlotSummary]:
    """Return the summaries of these slots of one family, in their order."""
    if not slots:
        return []
    originals = finding_tasks.find(slots[0]).originals
    fleet = Fleet(originals, [TaskFolder(slot) for slot in slots])
    tasks = {task.path: task for task in overview.read(fleet, since=None)}
    return parallel(_with_state_of_the_close, [tasks[slot] for slot in slots])


def _with_state_of_the_close(task: Task) -> SlotSummary:
    """Return a task's summary, for which its close's steps are read as well."""
    close_state = "unreadable"
    with contextlib.suppress(LandedError, OSError):
        close_state = status.read_status(Slot(task.path)).state
    return SlotSummary(
        task.path,
        task.state,
        task.branch,
        task.repos,
        task.reason if close_state == "unreadable" else "",
        task.action,
        task.reason,
        task.state is TaskState.RUNNING,
        task.path.parent.name == ATTIC,
        close_state,
    )
