r"""The only source of a yes: a witness that is checked against git's objects.

Nothing here samples, guesses or gives up, and nothing that a search found is trusted.

      A---B          the work, whose tip is B
     /
    F---M---S---T    the target; S is A and B squashed

    F..B at S    accepted: merging the change from F to B into S changes nothing
    F..B at M    refused: the change does not hold in M
    A..B at S    refused: no step covers F..A
    F..A at S    refused: the steps do not reach the tip

Work may also land through a pull request that others added to:

      A---B---H      the pull request, whose head H rewords a line of B
     /
    F---M---S        the target; S is A, B and H squashed

F..B does not hold in S. The witness has two steps instead: F..B at B, which is checked
with H as the target, and then F..H at S.
"""

from collections.abc import Iterator, Sequence

from landed.verify.checker.steps import StepChecker
from landed.verify.checker.store import CheckerStore
from landed.verify.checker.witness import WitnessStep, Work, require
from landed.verify.git.graph import Graph
from landed.verify.git.merge import Merger
from landed.verify.git.run import Oid
from landed.verify.git.store import Store


class Checker:
    """The checker's own reading of one target's graph, and its own merges.

    One serves all witnesses for that target. It is never given the search's.
    """

    def __init__(self, store: Store, target: Oid) -> None:
        """Start with nothing read, and take only git's objects from the store."""
        own_store = CheckerStore(store)
        self.history = Graph(own_store, target)
        self.merger = Merger(own_store)


class Yes:
    """A witness that the checker accepted: its `steps` land `tip` in `target`."""

    def __init__(
        self, checker: Checker, work: Work, steps: Sequence[WitnessStep]
    ) -> None:
        """Check the steps, and raise `WitnessRefused` unless they land all the work."""
        target = StepChecker(checker.history, checker.merger, work)
        pull_requests: dict[Oid, StepChecker] = {}  # by their heads
        for step in steps:
            if head := step.pull_request_head:
                is_named = head in work.pull_request_heads
                require(is_named, "a step is in no pull request of this work")
                if head not in pull_requests:
                    pull_requests[head] = target.start_pull_request(head)
                pull_requests[head].accept(step)
            else:
                target.accept(step)
                if step.end in pull_requests:
                    target.accept_pull_request(pull_requests.pop(step.end), step)
        require(work.tip in target.landings, "the steps do not reach the tip")
        self.tip = work.tip
        self.target = checker.history.tip
        self.steps = tuple(steps)

    def __iter__(self) -> Iterator[WitnessStep]:
        """Iterate over the steps."""
        return iter(self.steps)

    def __eq__(self, other: object) -> bool:
        """Return whether the other is a yes with the same tip, target and steps."""
        return isinstance(other, Yes) and vars(self) == vars(other)

    def __hash__(self) -> int:
        """Return a hash of the steps."""
        return hash(self.steps)
