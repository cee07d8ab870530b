"""The long-lived branches, in the order in which a landing is looked for."""

from collections.abc import Iterator

from landed.verify.git.run import Oid
from landed.verify.judge.revisions import Revisions


def usual_base_first(revisions: Revisions) -> Iterator[tuple[str, Oid]]:
    """Yield each long-lived branch's name and tip, fetching it when its turn comes."""
    destination = revisions.state.destination
    others = sorted(destination.long_lived_branches.keys() - {destination.trunk})
    for branch in (destination.trunk, *others):
        yield branch, revisions.state.judge.long_lived_tip(branch)
