"""`landed status`"""

import sys

from landed.cli.options import HERE, Json, Where
from landed.cli.output import say, say_json

EXAMPLES = ["status slots/7"]


def run(path: Where = HERE, json: Json = False) -> None:
    """Show where the close stands, step by step."""
    from landed.orchestrator.close.status import status as read_status
    from landed.verify.slot.slot import Slot

    slot = Slot(path)
    found = read_status(slot)
    if json:
        say_json(found.as_json())
    elif sys.stdout.isatty():
        from landed.cli import close_lines, tables

        applies = (r for r in found.rows if r.name != "promote" or slot.config.promote)
        again = found.next and close_lines.as_typed(found.next).strip()
        tables.status(found._replace(rows=list(applies), next=again))
    else:
        say(f"STATE={found.state}", *found.rows)
        if found.next:
            say(f"NEXT={found.next}")
