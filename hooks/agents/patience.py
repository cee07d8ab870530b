"""How often the stop hook sends an agent back. Some agents would go round for ever."""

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


class _Tally(NamedTuple):
    reason: str = ""
    for_that_reason: int = 0
    in_a_row: int = 0

    def after(self, reason: str) -> "_Tally":
        before = self.for_that_reason if reason == self.reason else 0
        return _Tally(reason, before + 1, self.in_a_row + 1)

    @property
    def excess(self) -> int:
        return max(self.for_that_reason - RETRIES, self.in_a_row - IN_A_ROW, 0)


class Patience:
    """One installed hook's. An agent may run several, which must not share a count."""

    def __init__(self, location: Location, agent: str, guard: str) -> None:
        self._location = location
        self._file = location.state_dir / f".close-stops-{agent}-{guard}"

    def renew(self) -> None:
        with contextlib.suppress(OSError):
            self._file.unlink()

    def may_insist(self, event: Event, reason: str) -> bool:
        try:
            excess = self._count(event.session, reason).excess
        except OSError:  # with no count, once is all that is safe
            excess = int(event.was_sent_back)
        if excess == 1:
            self._log_giving_up(event.session, reason)
        return not excess

    def _count(self, session: str, reason: str) -> _Tally:
        tallies = self._load()
        tally = tallies.pop(session, _Tally()).after(reason)
        recent = [*tallies.items(), (session, tally)][-_SESSIONS_KEPT:]
        stored = {"version": _VERSION, "sessions": dict(recent)}
        files.replace(self._file, json.dumps(stored).encode())
        return tally

    def _load(self) -> dict[str, _Tally]:
        """Losing the count costs only a few more turns."""
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads(files.text_of(self._file))
            if stored["version"] == _VERSION:
                sessions = stored["sessions"]
                return {
                    name: _Tally(reason, int(for_that_reason), int(in_a_row))
                    for name, (reason, for_that_reason, in_a_row) in sessions.items()
                }
        return {}

    def _log_giving_up(self, session: str, reason: str) -> None:
        from landed.orchestrator.state.worklog import Worklog
        from landed.verify.slot.slot import Slot

        with contextlib.suppress(LandedError):
            log = Worklog(Slot(self._location.root))
            log("stop-hook-gave-up", session=session, reason=reason)
