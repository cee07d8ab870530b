"""`landed drop`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from landed.cli.options import HERE, branch_names
from landed.cli.output import complain, say

EXAMPLES = ["drop spike old-login --reason 'a dead end'"]


def run(
    branches: Annotated[
        list[str],
        Argument(
            metavar="BRANCH...",
            help="The branches to give up.",
            show_default=False,
            autocompletion=branch_names,
        ),
    ],
    reason: Annotated[str, Option(help="Why, for the worklog.", show_default=False)],
    repo: Annotated[Path, Option(metavar="PATH", help="The repository.")] = HERE,
) -> None:
    """Give up branches, so that they can be deleted. A ref keeps the work of each.

    Exits 3 if any could not be given up.
    """
    from landed.orchestrator.state import pinning
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.slot.location import existing_path
    from landed.verify.slot.slot import Slot
    from landed.verify.support.errors import LandedError

    slot, checkout = Slot(repo), enclosing_repo(existing_path(repo))
    exit_code = 0
    for branch in dict.fromkeys(branches):
        try:
            kept = pinning.give_up_branch(slot, checkout, branch, reason)
        except LandedError as error:
            complain(error)
            exit_code = 3
        else:
            if sys.stdout.isatty():
                say(f"{branch} is given up, and may be deleted. This ref keeps it:")
                say(f"    {kept}")
            else:
                say(f"KEPT={kept}")
    raise Exit(exit_code)
