"""Where each slot of a family stands, as recorded. No remote is asked."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.close import status
from landed.orchestrator.slots.manage import slots_near
from landed.orchestrator.state import locks
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import as_landed_error
from landed.verify.support.threads import parallel


class Overview(NamedTuple):
    path: Path
    state: str
    branch: str | None = None
    repos: tuple[str, ...] = ()
    error: str = ""
    action: str | None = None  # of the close's last answer
    reason: str | None = None
    running: bool = False  # a call, now


def of_family(path: Path) -> list[Overview]:
    return parallel(of_slot, slots_near(path))


def of_slot(root: Path) -> Overview:
    running = locks.is_held(root)
    try:
        slot = Slot(root)
        close = status.recorded(slot)
        state = status.summarise(*close).state if close else "active"
        row = Overview(
            root,
            "archived" if slot.location.archived else state,
            slot.branch,
            tuple(slot.repos),
            running=running,
        )
    except Exception as error:  # as when a close archives it just now
        cause = str(as_landed_error(error))
        return Overview(root, "unreadable", error=cause, running=running)
    if not close:
        return row
    _, progress = close
    action = str(progress.ended) or progress.answer.get("ACTION")
    return row._replace(action=action, reason=_reason(progress.answer))


def _reason(answer: Mapping[str, str]) -> str | None:
    if "BEHIND" in answer:
        return f"{answer['AHEAD']} ahead; it is the turn of {answer['BEHIND']}"
    return answer.get("FAILURE_1") or answer.get("PROMPT")
