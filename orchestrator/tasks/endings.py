"""How closes have ended, as the worklog has it.

It outlives a task's folder, and an agent often removes its worktree when it is done.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from landed.orchestrator.state import worklog
from landed.orchestrator.tasks.task import TaskState
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError

_STATE_AFTER = {
    "complete": TaskState.LANDED,
    "abandoned": TaskState.ABANDONED,
    "reverted": TaskState.REVERTED,
}


class CloseEnding(NamedTuple):
    """One event of the worklog. The mappings are by the repo's name."""

    state: TaskState
    time: datetime
    slot: str  # the task's folder, as the worklog names it
    close: str | None
    branch: str | None
    reason: str
    landed: Mapping[str, Oid]  # the commit that brought the work
    commits: Mapping[str, Sequence[Oid]]  # all that it put on the base, oldest first
    bases: Mapping[str, str]
    originals: Mapping[str, str]


def read(since: datetime | None = None) -> list[CloseEnding]:
    """List the endings since that time, oldest first. Raise if the log is damaged."""
    return sorted(_endings(since), key=lambda ending: ending.time)


def latest_by_task(since: datetime | None) -> dict[str, CloseEnding]:
    """Return each folder's last ending, or none at all if the log cannot be read.

    A close that completes again does not replace its earlier ending.
    """
    latest: dict[str, CloseEnding] = {}
    with contextlib.suppress(LandedError):
        for ending in read(since):
            earlier = latest.get(ending.slot)
            is_repeated = earlier and ending.close == earlier.close
            if not (is_repeated and ending.state is TaskState.LANDED):
                latest[ending.slot] = ending
    return latest


def _endings(since: datetime | None) -> Iterator[CloseEnding]:
    """Yield the endings since that time. A close that found no work has none."""
    for event, state in _STATE_AFTER.items():
        for row in worklog.events({"event": event}, None, since, None):
            if not row.get("had_work", True):
                continue
            yield CloseEnding(
                state,
                datetime.fromisoformat(row["time"]),
                row["slot"],
                row["close"],
                row["branch"],
                row.get("reason", ""),
                row.get("landed", {}),
                row.get("commits", {}),
                row.get("bases", {}),
                row.get("originals", {}),
            )
