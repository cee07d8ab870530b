"""What the checker is given: the work by the judge, and a witness by the search."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.git.store import Change


class Work(NamedTuple):
    """All that the tip has and the target's first-parent line lacks."""

    tip: Oid
    starts: tuple[Oid, ...] = ()  # of a range; what lies under them is not its work
    is_exempt: IsExempt | None = None
    # Asked only of commits that an earlier merge has brought to the target.
    is_inherited: Callable[[Oid], bool] = lambda _: False
    pull_request_heads: tuple[
        Oid, ...
    ] = ()  # the heads through which it may have landed
    # The next three are for the vetoes, which the checker does not ask.
    made_here: Callable[[], Collection[Oid]] = tuple  # by the branch's reflog
    given_up: Collection[Oid] = ()  # tips whose loss a person has confirmed
    is_into_pull_request: bool = False  # the target is the head of a pull request


class WitnessStep(NamedTuple):
    """The change from `start` to `end` holds in `at`, with paths renamed as `moved`."""

    start: Oid | None  # None for a history that shares nothing with the target
    end: Oid
    at: Oid
    moved: tuple[tuple[str, str], ...] = ()
    pull_request_head: Oid | None = (
        None  # `at` is in this head, which a later step ends with
    )

    def as_json(self) -> dict[str, object]:
        moved = dict(self.moved)
        return {"from": self.start, "to": self.end, "at": self.at, "moved": moved}


class WitnessRefused(Exception):
    """The witness does not show a landing. Another one still may."""

    def __init__(self, why: str, lacking: Sequence[Change] = ()) -> None:
        super().__init__(why)
        self.lacking = lacking


class Discarded(WitnessRefused):
    """The commit `by` landed one part of the work, and removed another."""

    def __init__(self, by: Oid, lacking: Sequence[Change]) -> None:
        super().__init__("a later step removes what an earlier one brought", lacking)
        self.by = by


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise WitnessRefused(otherwise)
