"""`landed recover`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from landed.cli.options import HERE

EXAMPLES = ["recover"]


def run(
    repo: Annotated[Path, Option(metavar="PATH", help="The checkout.")] = HERE,
) -> None:
    """For remedies: finish a move, or undo a rebase, that was cut short."""
    from landed.cli.output import say
    from landed.orchestrator.state import locks
    from landed.orchestrator.steps import conflict, move
    from landed.verify.git.repo import Repo, enclosing_repo
    from landed.verify.slot.location import existing_path

    checkout = enclosing_repo(existing_path(repo))
    with locks.bases_locked([checkout.common_dir]):
        move.finish(checkout)
        for kept in conflict.abort_if_cut_short(Repo(checkout.path)):
            say(kept)
