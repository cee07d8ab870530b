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


class SlotSummary(NamedTuple):
    """One slot's row in `landed slot list`. The field names are keys of its JSON."""

    path: Path
    state: str
    branch: str | None = None
    repos: tuple[str, ...] = ()
    error: str = ""
    action: str | None = None  # of the close's last answer
    reason: str | None = None  # what that answer waits for, or failed on
    running: bool = False  # a call of the close holds the slot's lock now


def summarise_family(path: Path) -> list[SlotSummary]:
    """Return a summary of each slot in the nearest family at or above a path."""
    return parallel(summarise_slot, slots_near(path))


def summarise_slot(root: Path) -> SlotSummary:
    """Return a slot's state, branch, repos and last answer. It never raises.

    A slot that cannot be read has the state "unreadable".
    """
    running = locks.is_held(root)
    try:
        slot = Slot(root)
        close = status.recorded_close(slot)
        state = status.summarise(*close).state if close else "active"
        row = SlotSummary(
            root,
            "archived" if slot.location.archived else state,
            slot.branch,
            tuple(slot.repos),
            running=running,
        )
    except Exception as error:  # as when a close archives it just now
        cause = str(as_landed_error(error))
        return SlotSummary(root, "unreadable", error=cause, running=running)
    if not close:
        return row
    _, progress = close
    action = str(progress.ended) or progress.answer.get("ACTION")
    return row._replace(action=action, reason=_reason_in_answer(progress.answer))


def _reason_in_answer(answer: Mapping[str, str]) -> str | None:
    """Return what a close's answer waits for or failed on, or None if nothing."""
    if "BEHIND" in answer:
        return f"{answer['AHEAD']} ahead; it is the turn of {answer['BEHIND']}"
    return answer.get("FAILURE_1") or answer.get("PROMPT")
