"""A task as `landed status --all` shows it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class TaskState(StrEnum):
    """In the order in which they are shown: those that need a person come first."""

    NEEDS_PERSON = "needs_person"
    FAILING = "failing"
    STALLED = "stalled"
    WAITING = "waiting"
    RUNNING = "running"
    WORKING = "working"
    LANDED = "landed"
    REVERTED = "reverted"
    ABANDONED = "abandoned"
    EMPTY = "empty"

    @property
    def has_ended(self) -> bool:
        """Return whether the task has landed, was reverted, or was given up."""
        return self in (TaskState.LANDED, TaskState.REVERTED, TaskState.ABANDONED)


class Task(NamedTuple):
    """A slot or worktree, with its state and the reason for that."""

    path: Path
    branch: str | None  # None if it is detached
    repos: Sequence[str]
    state: TaskState
    reason: str
    since: datetime | None  # when it came into this state
    commits: int = 0  # those that have not landed, or else those that have
    landed: Mapping[str, str] = {}  # by repo, the commit that brought its work
    log: Path | None = None  # the output of the command that is running, or has failed
    next: str | None = None  # the command that takes it further
    action: str | None = None  # of its close's last answer

    def as_json(self) -> dict[str, object]:
        """Return the task's fields by name, with `since` in ISO 8601."""
        since = self.since.isoformat(timespec="seconds") if self.since else None
        return {**self._asdict(), "since": since}
