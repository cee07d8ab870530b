"""What the checker is given, and the errors with which it refuses.

The judge says what the work is. That is the question, and is taken as it comes. The
search supplies a witness, which is a list of steps. None of that is trusted.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.git.store import Change

# Pairs of a file's path in the work, and its other path in the target.
MovedPaths = tuple[tuple[str, str], ...]


class Work(NamedTuple):
    """What has to land: all that the tip has and the target's first parents lack."""

    tip: Oid
    # Where a range begins. What lies under these commits is not its work.
    starts: tuple[Oid, ...] = ()
    # Picks the changes that need not land.
    is_exempt: IsExempt | None = None
    # Picks commits under the tip that are somebody else's. It is asked only of those
    # that an earlier merge has brought to the target.
    is_inherited: Callable[[Oid], bool] = lambda _: False
    # The heads of the pull requests through which it may have landed.
    pull_request_heads: tuple[Oid, ...] = ()

    # The rest is for the vetoes, which the checker does not ask.

    # Returns the commits that the branch's reflog shows were made on it.
    made_here: Callable[[], Collection[Oid]] = tuple
    # Earlier tips whose loss a person has confirmed.
    given_up: Collection[Oid] = ()
    # The target is itself the head of a pull request.
    is_into_pull_request: bool = False


class WitnessStep(NamedTuple):
    """The claim that the change from `start` to `end` holds in the commit `at`."""

    start: Oid | None  # None for a history that shares nothing with the target
    end: Oid
    at: Oid
    moved: MovedPaths = ()  # the files that have other paths in `at`
    # If set, `at` is in this head's history, and a later step ends with the head.
    pull_request_head: Oid | None = None

    def as_json(self) -> dict[str, object]:
        """Return the step as `check --json` prints it."""
        moved = dict(self.moved)
        return {"from": self.start, "to": self.end, "at": self.at, "moved": moved}


class WitnessRefused(Exception):
    """The witness does not show a landing. Another one still may."""

    def __init__(self, why: str, lacking: Sequence[Change] = ()) -> None:
        """Keep the reason, and the changes that did not hold if that is the reason."""
        super().__init__(why)
        self.lacking = lacking


class Discarded(WitnessRefused):
    """A refusal because one commit landed a part of the work, and removed another."""

    def __init__(self, by: Oid, lacking: Sequence[Change]) -> None:
        """Keep that commit, and the changes that it removed."""
        super().__init__("a later step removes what an earlier one brought", lacking)
        self.by = by


def require(condition: object, otherwise: str) -> None:
    """Raise `WitnessRefused` with the reason `otherwise` if the condition is false."""
    if not condition:
        raise WitnessRefused(otherwise)
