"""`landed close --all`: one call of every close that is open."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.close import loop
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.state import locks
from landed.orchestrator.tasks import lost_folders
from landed.orchestrator.tasks.finding_tasks import Fleet, TaskFolder
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error

# Shows what is under way while a block runs, and gives it a function for the details.
ShowProgress = Callable[[str], AbstractContextManager[Callable[[str], None]]]


class CalledClose(NamedTuple):
    """One task's close, with what it has answered."""

    path: Path
    branch: str | None
    answer: CloseAnswer | None  # None if it could not be called
    error: LandedError | None = None


def call_each(fleet: Fleet, progress: ShowProgress) -> Iterator[CalledClose]:
    """Call each open close once, with no answer to any step, and yield what it says.

    A base that has failed is tested afresh, once for them all.
    """
    began = time.time()
    for folder in fleet.folders:
        try:
            with progress(f"closing {folder.branch or folder.path.name}") as tick:
                called = _call(folder, began, tick)
        except Exception as error:
            called = CalledClose(
                folder.path, folder.branch, None, as_landed_error(error)
            )
        if called:
            yield called
    for folder in filter(lost_folders.has_open_close, fleet.lost):
        yield CalledClose(
            folder.path, folder.branch, None, lost_folders.as_error(folder)
        )


def _call(
    folder: TaskFolder, began: float, tick: Callable[[str], None]
) -> CalledClose | None:
    """Call a task's close. Return None if it has none open."""
    if folder.error:
        raise folder.error
    slot = Slot(folder.path)
    if not slot.record:
        return None
    if locks.is_held(folder.state_dir):
        running = LandedError("a call of it is running", "let that call finish")
        return CalledClose(folder.path, slot.branch, None, running)
    answer = loop.resume(slot, began, tick)
    return CalledClose(folder.path, slot.branch, answer) if answer else None
