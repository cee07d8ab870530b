"""Limiting how often the stop hook sends an agent back.

Some agents would go round for ever.
"""

import contextlib
import json
from typing import NamedTuple

from landed.hooks.agents.event import Event
from landed.orchestrator.state import files
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError

# For one unchanged reason. Claude Code gives up at 8, and reports success.
RETRIES = 5
# For any reasons, since the words of one failure can differ each time.
IN_A_ROW = 100

_VERSION = 1
_SESSIONS_KEPT = 20


class _StopCount(NamedTuple):
    """How often one session has tried to stop. The fields are stored in this order."""

    reason: str = ""  # why it was last sent back
    for_that_reason: int = 0
    in_a_row: int = 0

    def incremented(self, reason: str) -> "_StopCount":
        """Return the count with one more stop. A new reason counts from one."""
        before = self.for_that_reason if reason == self.reason else 0
        return _StopCount(reason, before + 1, self.in_a_row + 1)

    @property
    def excess(self) -> int:
        """Return how many stops are beyond either limit, or 0 if none is."""
        return max(self.for_that_reason - RETRIES, self.in_a_row - IN_A_ROW, 0)


class StopCounter:
    """The file in which one installed stop hook counts each session's stops.

    An agent may run several such hooks, which must not share a count.
    """

    def __init__(self, location: Location, agent: str, guard: str) -> None:
        self._location = location
        self._file = location.state_dir / f".close-stops-{agent}-{guard}"

    def reset(self) -> None:
        """Forget every session's count, by deleting the file."""
        with contextlib.suppress(OSError):
            self._file.unlink()

    def may_send_back(self, event: Event, reason: str) -> bool:
        """Count this stop, and return whether it is still within the limits.

        They are `RETRIES` stops for one reason, and `IN_A_ROW` for any. The first stop
        beyond them is written to the worklog.
        """
        try:
            excess = self._record_stop(event.session, reason).excess
        except OSError:  # with no count, once is all that is safe
            excess = int(event.was_sent_back)
        if excess == 1:
            self._log_giving_up(event.session, reason)
        return not excess

    def _record_stop(self, session: str, reason: str) -> _StopCount:
        """Add one to the session's stored count, and return the new count."""
        counts = self._load()
        count = counts.pop(session, _StopCount()).incremented(reason)
        recent = [*counts.items(), (session, count)][-_SESSIONS_KEPT:]
        stored = {"version": _VERSION, "sessions": dict(recent)}
        files.replace(self._file, json.dumps(stored).encode())
        return count

    def _load(self) -> dict[str, _StopCount]:
        """Read each session's count. Return none if the file is absent or damaged.

        Losing the count costs only a few more turns.
        """
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads(files.read_or_empty(self._file))
            if stored["version"] == _VERSION:
                sessions = stored["sessions"]
                return {
                    name: _StopCount(reason, int(for_that_reason), int(in_a_row))
                    for name, (reason, for_that_reason, in_a_row) in sessions.items()
                }
        return {}

    def _log_giving_up(self, session: str, reason: str) -> None:
        """Note in the worklog that the hook has let an unfinished session stop."""
        from landed.orchestrator.state.worklog import Worklog
        from landed.verify.slot.slot import Slot

        with contextlib.suppress(LandedError):
            log = Worklog(Slot(self._location.root))
            log("stop-hook-gave-up", session=session, reason=reason)
