"""`landed restore`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landed.cli.options import HERE

EXAMPLES = ["restore fees --into origin/main"]


def run(
    rev: Annotated[str, Argument(metavar="REV", help="The work that was undone.")],
    into: Annotated[str, Option(metavar="REV", help="The target that lacks it.")],
    since: Annotated[
        str | None, Option("--from", metavar="REV", help="Where the work began.")
    ] = None,
    repo: Annotated[Path, Option(metavar="PATH", help="The checkout.")] = HERE,
) -> None:
    """For remedies: merge the target, and put reverted or discarded work back."""
    from landed.orchestrator import carry
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.slot.location import existing_path

    carry.restore(enclosing_repo(existing_path(repo)), rev, since, into)
