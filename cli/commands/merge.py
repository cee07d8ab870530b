"""`landed merge`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landed.cli.options import HERE

EXAMPLES = ["merge origin/main"]


def run(
    rev: Annotated[str, Argument(metavar="REV", help="What to merge.")],
    repo: Annotated[Path, Option(metavar="PATH", help="The checkout.")] = HERE,
) -> None:
    """For remedies: merge a commit, with no editor, and sparing ignored files."""
    from landed.orchestrator import carry
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.slot.location import existing_path

    carry.merge(enclosing_repo(existing_path(repo)), rev)
