"""`landed recover`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from landed.cli.options import HERE

EXAMPLES = ["recover"]


def run(
    repo: Annotated[Path, Option(metavar="PATH", help="The checkout.")] = HERE,
) -> None:
    """For remedies: finish or take back a move of the checkout that was cut short."""
    from landed.orchestrator.steps import move
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.slot.location import existing

    move.recover(enclosing_repo(existing(repo)))
