"""The rule for wipes, applied to each of a target's last landings.

Only one window of landings is kept, so memory does not grow with the range.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.wipes.changed_lines import ChangedLines
from landed.verify.wipes.landings import LandingReader
from landed.verify.wipes.rule import WINDOW, Wipe, find_wipe, is_repaired


@dataclass
class Scan:
    """The wipes that were found among a target's last landings."""

    target: Oid
    landings: int = 0  # how many were looked at
    undone: list[Wipe] = field(default_factory=list)  # the most suspect first
    repaired: list[Wipe] = field(default_factory=list)  # the lines are back
    skipped: set[str] = field(default_factory=set)  # paths past the size limit
    error: LandedError | None = None  # why the scan is not complete

    def record_any_wipe(self, victim: ChangedLines, culprit: ChangedLines) -> None:
        """If the culprit wiped the victim, add that to `undone` or to `repaired`."""
        wipe = find_wipe(victim, culprit)
        if not wipe:
            return
        if is_repaired(victim, wipe, self.target):
            self.repaired.append(wipe)
        else:
            self.undone.append(wipe)


def scan(
    store: Store,
    target: Oid,
    last: int,
    show_progress: Callable[[int], None] = lambda _: None,
) -> Scan:
    """Return the wipes that the target's `last` landings made of those before them.

    An error is returned with what was found until then. `show_progress` is told how
    many landings have been read.
    """
    result, reader = Scan(target), LandingReader(store)
    later_landings: deque[ChangedLines] = deque()  # those within the window
    try:
        for depth, landing in enumerate(reader.read(target, last + WINDOW)):
            for later in later_landings:
                result.record_any_wipe(landing, later)
            if depth >= WINDOW:
                later_landings.popleft()
            if depth < last:
                for victim, merge in _list_discarded_commits(landing):
                    result.record_any_wipe(victim, merge)
                later_landings.append(landing)
                result.landings += 1
                show_progress(result.landings)
    except Exception as error:
        result.error = as_landed_error(error)
    result.error = result.error or reader.missing_object_error
    result.skipped = reader.too_large
    # To put back what an accident changed is to repair it.
    accidents = {wipe.by for wipe in result.repaired}
    result.undone = [wipe for wipe in result.undone if wipe.victim not in accidents]
    result.undone.sort(key=lambda wipe: wipe.rank, reverse=True)
    return result


def _list_discarded_commits(
    landing: ChangedLines,
) -> Iterator[tuple[ChangedLines, ChangedLines]]:
    """If the landing is a merge that took nothing, yield its other side's last commits.

    Each is paired with the change from that side to the merge. After a pull, that side
    is the base as others had published it.
    """
    store = landing.store
    if landing.changes or store.root_tree(landing.base) != store.root_tree(landing.tip):
        return
    parents = store.commit(landing.tip).parents
    for side in parents[1:]:
        merge = ChangedLines.read_range(store, side, landing.tip)
        recent = ("--first-parent", f"--max-count={WINDOW}")
        for commit in store.commits(side, [parents[0]], *recent):
            yield ChangedLines.read_commit(store, commit), merge
