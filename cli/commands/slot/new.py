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
        Option("--from", metavar="LINE", help="Start from this line, and land on it."),
    ] = None,
    setup: Setup = False,
    json: Json = False,
) -> None:
    """Make a slot: a clone of each repo on a new branch. Prints its path."""
    from functools import partial

    from landed.hooks.install.inheritance import equip_slot
    from landed.hooks.install.shims import install
    from landed.orchestrator.slots import new, overview
    from landed.verify.slot.location import list_repos

    wish = new.NewSlotOptions(branch, issue, covers, base)
    with progress("cloning"):
        made = new.create_slot(
            repos, wish, family, partial(install, hook="pre-push"), complain
        )
        for warning in equip_slot(made, list_repos(made)):
            complain(warning)
    if json:
        say_json({"schema": 1, **overview.summarise_slot(made)._asdict()})
    else:
        say(made)
    if setup:
        new.run_setup(made, None, complain)
