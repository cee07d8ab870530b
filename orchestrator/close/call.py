"""What lasts as long as one call of a close. None of it is about the repos."""

from collections import Counter
from dataclasses import dataclass, field

from landed.orchestrator.queue.turn import Turn
from landed.verify.verification.verifier import Tick


@dataclass
class Call:
    tick: Tick
    patience: float  # seconds to wait for the turn
    turn: Turn = field(default_factory=Turn)
    taken: Counter[str] = field(default_factory=Counter)  # by the step's key
    batch_limit: int | None = None  # once a batch has not landed
    is_verified: bool = False
