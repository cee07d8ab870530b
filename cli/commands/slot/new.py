"""`landed slot new`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landed.cli.options import Json, Setup
from landed.cli.output import complain, progress, say, say_json

EXAMPLES = [
    "slot new engine ledger --branch issue-12-fees --issue acme/engine#12",
    "slot new engine --branch backport-fees --from release/1.x",
]


def run(
    repos: Annotated[
        list[Path],
        Argument(
            metavar="REPO...",
            help="The originals, the primary first.",
            show_default=False,
        ),
    ],
    branch: Annotated[
        str, Option("--branch", "-b", help="The branch to work on.", show_default=False)
    ],
    issue: Annotated[
        str | None, Option(help="The first repo's issue: 12, or owner/repo#12.")
    ] = None,
    covers: Annotated[
        str | None,
        Option(metavar="LIST", help="The Covers: line. Default: every repo."),
    ] = None,
    family: Annotated[
        Path | None,
        Option(
            metavar="PATH", help="Where slots/ goes. Default: beside the first repo."
        ),
    ] = None,
    base: Annotated[
        str | None,
        Option("--from", metavar="BRANCH", help="Start from this, and land on it."),
    ] = None,
    setup: Setup = False,
    json: Json = False,
) -> None:
    """Make a slot: a clone of each repo on a new branch. Prints its path."""
    from landed.cli.slot_making import make_slot
    from landed.orchestrator.slots import new

    with progress("cloning"):
        made = make_slot(repos, new.NewSlotOptions(branch, issue, covers, base), family)
    if json:
        from landed.orchestrator.tasks import slot_list

        say_json({"schema": 1, **slot_list.summarise_slot(made)._asdict()})
    else:
        say(made)
    if setup:
        new.run_setup(made, None, complain)
