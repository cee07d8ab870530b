"""`landed restack`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landed.cli.options import HERE
from landed.cli.output import say

EXAMPLES = ["restack cli docs --from api --onto origin/main"]


def run(
    branches: Annotated[
        list[str], Argument(metavar="BRANCH...", help="Those to move, and no others.")
    ],
    cut: Annotated[
        str, Option("--from", metavar="REV", help="The last commit to leave behind.")
    ],
    onto: Annotated[str, Option(metavar="REV", help="The new base.")],
    repo: Annotated[Path, Option(metavar="PATH", help="The repository.")] = HERE,
) -> None:
    """For remedies: put a stack of branches on a new base, checked out or not."""
    from landed.orchestrator.restack import restack
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.proof.finding import short
    from landed.verify.slot.location import existing_path

    for moved in restack(enclosing_repo(existing_path(repo)), branches, cut, onto):
        say(f"{moved.branch} is at {short(moved.new)}, and was at {short(moved.old)}")
