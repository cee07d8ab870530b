"""The rule for wipes, applied to each of a target's last landings.

Only one window of landings is kept, so memory does not grow with the range.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.support.problem import Problem, as_problem
from landed.verify.wipes.edit import Edit
from landed.verify.wipes.history import History
from landed.verify.wipes.rule import WINDOW, Wipe, find_wipe, is_repaired


@dataclass
class Scan:
    target: Oid
    landings: int = 0  # how many were looked at
    undone: list[Wipe] = field(default_factory=list)  # the most suspect first
    repaired: list[Wipe] = field(default_factory=list)  # the lines are back
    skipped: set[str] = field(default_factory=set)  # paths past the size limit
    problem: Problem | None = None  # why the scan is not complete


def scan(
    store: Store, target: Oid, last: int, show: Callable[[int], None] = lambda _: None
) -> Scan:
    result, history = Scan(target), History(store)
    later: deque[Edit] = deque()
    try:
        for depth, victim in enumerate(history.landings(target, last + WINDOW)):
            for culprit in later:
                if wipe := find_wipe(victim, culprit):
                    is_back = is_repaired(victim, wipe, target)
                    (result.repaired if is_back else result.undone).append(wipe)
            if depth >= WINDOW:
                later.popleft()
            if depth < last:
                later.append(victim)
                result.landings += 1
                show(result.landings)
    except Exception as error:
        result.problem = as_problem(error)
    result.problem = result.problem or history.gap
    result.skipped = history.too_large
    # To put back what an accident changed is to repair it.
    accidents = {wipe.by for wipe in result.repaired}
    result.undone = [wipe for wipe in result.undone if wipe.victim not in accidents]
    result.undone.sort(key=lambda wipe: wipe.rank, reverse=True)
    return result
