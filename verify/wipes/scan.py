"""The rule for wipes, applied to each of a target's last landings.

Only one window of landings is kept, so memory does not grow with the range.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.wipes.edit import ChangedLines
from landed.verify.wipes.history import History
from landed.verify.wipes.rule import WINDOW, Wipe, find_wipe, is_repaired


@dataclass
class Scan:
    target: Oid
    landings: int = 0  # how many were looked at
    undone: list[Wipe] = field(default_factory=list)  # the most suspect first
    repaired: list[Wipe] = field(default_factory=list)  # the lines are back
    skipped: set[str] = field(default_factory=set)  # paths past the size limit
    error: LandedError | None = None  # why the scan is not complete

    def compare(self, victim: ChangedLines, culprit: ChangedLines) -> None:
        if wipe := find_wipe(victim, culprit):
            is_back = is_repaired(victim, wipe, self.target)
            (self.repaired if is_back else self.undone).append(wipe)


def scan(
    store: Store, target: Oid, last: int, show: Callable[[int], None] = lambda _: None
) -> Scan:
    result, history = Scan(target), History(store)
    later: deque[ChangedLines] = deque()
    try:
        for depth, victim in enumerate(history.landings(target, last + WINDOW)):
            for culprit in later:
                result.compare(victim, culprit)
            if depth >= WINDOW:
                later.popleft()
            if depth < last:
                for pair in _sides_left_out(victim):
                    result.compare(*pair)
                later.append(victim)
                result.landings += 1
                show(result.landings)
    except Exception as error:
        result.error = as_landed_error(error)
    result.error = result.error or history.gap
    result.skipped = history.too_large
    # To put back what an accident changed is to repair it.
    accidents = {wipe.by for wipe in result.repaired}
    result.undone = [wipe for wipe in result.undone if wipe.victim not in accidents]
    result.undone.sort(key=lambda wipe: wipe.rank, reverse=True)
    return result


def _sides_left_out(
    landing: ChangedLines,
) -> Iterator[tuple[ChangedLines, ChangedLines]]:
    """For a merge that took nothing: each landing of its other side, and the merge.

    After a pull, that side is the base as others had published it.
    """
    store = landing.store
    if landing.changes or store.root(landing.base) != store.root(landing.tip):
        return
    parents = store.commit(landing.tip).parents
    for side in parents[1:]:
        merge = ChangedLines.between(store, side, landing.tip)
        recent = ("--first-parent", f"--max-count={WINDOW}")
        for commit in store.commits(side, parents[:1], *recent):
            yield ChangedLines.of_commit(store, commit), merge
