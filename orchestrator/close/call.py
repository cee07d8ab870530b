"""What lasts as long as one call of a close."""

from collections import Counter
from dataclasses import dataclass, field

from landed.orchestrator.queue.turn import Turn
from landed.orchestrator.state.pushed import Rebased
from landed.verify.verification.verifier import Tick


@dataclass
class Call:
    tick: Tick
    patience: float  # seconds to wait for the turn
    turn: Turn = field(default_factory=Turn)
    taken: Counter[str] = field(default_factory=Counter)  # by the step's key
    rebased: dict[str, Rebased] = field(default_factory=dict)  # by the repo's name
    # The pushed commit that each repo's branch has been moved to, or left behind by.
    followed: dict[str, Rebased] = field(default_factory=dict)
    batch_limit: int | None = None  # once a batch has been tried
    is_verified: bool = False
