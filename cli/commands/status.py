"""`landed status`"""

import sys

from landed.cli.options import HERE, Json, Where
from landed.cli.output import say, say_json

EXAMPLES = ["status slots/7"]


def run(path: Where = HERE, json: Json = False) -> None:
    """Show where the close stands, step by step."""
    from landed.orchestrator.close.status import status as read_status
    from landed.verify.slot.slot import Slot

    found = read_status(Slot(path))
    if json:
        say_json(found.as_json())
    elif sys.stdout.isatty():
        from landed.cli import tables

        tables.status(found)
    else:
        say(f"STATE={found.state}", *found.rows)
        if found.next:
            say(f"NEXT={found.next}")
