"""`landed slot restore`"""

from landed.cli.options import SlotName
from landed.cli.output import say

EXAMPLES = ["slot restore 7"]


def run(slot: SlotName = ".") -> None:
    """Move a slot back from the attic."""
    from landed.orchestrator.slots import manage

    say(manage.restore(manage.find_slot(slot)))
