"""Which of the closes that wait a batch may take along.

If a batch fails, one of its closes is to blame. The queue keeps them as suspects, and
whichever of them has the turn takes half of those that are left.
"""

from collections.abc import Sequence

from landed.orchestrator.queue import tickets
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.queue.turn import Turn


def candidates(turn: Turn, head: str, limit: int) -> tuple[dict[str, Ticket], int]:
    """Return the waiting closes that may join a batch, and how many of them fit in.

    Their tickets are by the closes' ids, first come first. `head` is the close that has
    the turn, and `limit` the size of the batch with it. If `head` was in the batch that
    last failed, only the others of that batch may join, and the new batch is at most
    half its size.
    """
    waiting = turn.other_tickets()
    suspects = tickets.read_failed_batch(turn.originals[0])
    if head not in suspects:
        return waiting, limit - 1
    others = {close: ticket for close, ticket in waiting.items() if close in suspects}
    half = (len(others) + 1) // 2
    return others, min(limit, half) - 1


def note_failure(turn: Turn, closes: Sequence[str]) -> None:
    """Record the closes of a batch that has failed, as the only suspects."""
    tickets.write_failed_batch(turn.originals[0], closes)


def clear_suspects_if_to_blame(turn: Turn, close: str) -> None:
    """Clear a failed batch's suspects if this close, which failed alone, is one."""
    if turn.originals and close in tickets.read_failed_batch(turn.originals[0]):
        tickets.write_failed_batch(turn.originals[0], [])
