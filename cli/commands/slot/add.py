"""`landed slot add`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landed.cli.options import Setup
from landed.cli.output import complain, progress, say

EXAMPLES = ["slot add ledger", "slot add ~/src/ledger --slot 7 --setup"]


def run(
    repo: Annotated[
        Path,
        Argument(
            metavar="REPO",
            help="The original: its path, or its name in the family root.",
            show_default=False,
        ),
    ],
    slot: Annotated[
        str,
        Option(
            "--slot",
            metavar="SLOT",
            help="Its number or path. Default: the one you are in.",
            show_default=False,
        ),
    ] = ".",
    setup: Setup = False,
) -> None:
    """Bring a repo into a slot and its scope. Prints the clone's path."""
    from functools import partial

    from landed.hooks.install.inheritance import equip_slot
    from landed.hooks.install.shims import install
    from landed.orchestrator.slots import manage, new

    root = manage.find_slot(slot)
    with progress("cloning"):
        made = new.add_repo(root, repo, partial(install, hook="pre-push"), complain)
        for warning in equip_slot(root, [made]):
            complain(warning)
    say(made)
    if setup:
        new.run_setup(root, made, complain)
