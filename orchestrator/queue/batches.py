"""Which of the closes that wait a batch may take along.

A batch that fails has a culprit. The queue keeps its closes as suspects, and whichever
of them has the turn takes half of those that are left.
"""

from collections.abc import Sequence

from landed.orchestrator.queue import tickets
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.queue.turn import Turn


def candidates(turn: Turn, head: str, limit: int) -> tuple[dict[str, Ticket], int]:
    """By their closes and in order, and how many of them there is room for."""
    waiting = turn.others()
    suspects = tickets.failed_batch(turn.originals[0])
    if head not in suspects:
        return waiting, limit - 1
    left = {close: ticket for close, ticket in waiting.items() if close in suspects}
    return left, min(limit, (len(left) + 1) // 2) - 1


def note_failure(turn: Turn, closes: Sequence[str]) -> None:
    tickets.note_failed_batch(turn.originals[0], closes)


def note_culprit(turn: Turn, close: str) -> None:
    """This close has failed alone, which clears the other suspects."""
    if turn.originals and close in tickets.failed_batch(turn.originals[0]):
        note_failure(turn, [])
