"""`landed slot archive`"""

from landed.cli.options import SlotName
from landed.cli.output import progress, say

EXAMPLES = ["slot archive 7"]


def run(slot: SlotName = ".") -> None:
    """Move a slot to the attic, unless work or a person is still in it."""
    from landed.orchestrator.slots import manage

    with progress("verifying"):
        moved = manage.archive(manage.find_slot(slot))
    say(moved)
