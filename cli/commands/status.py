"""`landed status`"""

import sys

from landed.cli.options import HERE, Json, SlotPath
from landed.cli.output import say, say_json

EXAMPLES = ["status slots/7"]


def run(path: SlotPath = HERE, json: Json = False) -> None:
    """Show where the close stands, step by step."""
    from landed.orchestrator.close.status import read_status
    from landed.verify.slot.slot import Slot

    slot = Slot(path)
    found = read_status(slot)
    if json:
        say_json(found.as_json())
    elif sys.stdout.isatty():
        from landed.cli import tables
        from landed.cli.close_sentences import shorten_close_command

        if not slot.config.promote:
            rows = [row for row in found.rows if row.name != "promote"]
            found = found._replace(rows=rows)
        tables.print_status(found._replace(next=shorten_close_command(found.next)))
    else:
        say(f"STATE={found.state}", *found.rows)
        if found.next:
            say(f"NEXT={found.next}")
