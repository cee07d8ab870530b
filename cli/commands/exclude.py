"""`landed exclude`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landed.cli.options import HERE

EXAMPLES = ["exclude .env node_modules/"]


def run(
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="From the top of the checkout.")
    ],
    repo: Annotated[Path, Option(metavar="PATH", help="The checkout.")] = HERE,
) -> None:
    """For remedies: have git ignore just these files and folders, in this clone."""
    from landed.orchestrator import excluding
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.slot.location import existing

    excluding.exclude(enclosing_repo(existing(repo)), paths)
