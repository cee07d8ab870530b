"""`landed slot list`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from landed.cli.options import HERE, Json
from landed.cli.output import say, say_json

EXAMPLES = ["slot list"]


def run(
    path: Annotated[
        Path,
        Argument(
            metavar="[PATH]",
            help="The family root, or anything under it.",
            show_default=False,
        ),
    ] = HERE,
    json: Json = False,
) -> None:
    """List a family's slots, the archived ones last, and what each close waits for."""
    from landed.orchestrator.tasks import slot_list

    found = slot_list.summarise_family(path)
    if json:
        say_json({"schema": 1, "slots": [slot._asdict() for slot in found]})
        return
    for slot in found:
        name, repos = slot.path.name, ",".join(slot.repos)
        work = f"{slot.branch or '-'}  {repos}"
        reason = f"{slot.action}: {slot.reason}" if slot.action else slot.reason
        say(f"{name:4} {slot.state:12} {work}  {slot.path}  {reason}")
