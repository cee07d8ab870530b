"""`landed restack`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from landed.cli.options import HERE
from landed.cli.output import say

EXAMPLES = ["restack", "restack cli docs --from api --onto origin/main"]


def run(
    branches: Annotated[
        list[str] | None,
        Argument(
            metavar="[BRANCH]...",
            help="Those to move, and no others. Default: the current branch's stack.",
            show_default=False,
        ),
    ] = None,
    cut: Annotated[
        str | None,
        Option("--from", metavar="REV", help="The last commit to leave behind."),
    ] = None,
    onto: Annotated[str | None, Option(metavar="REV", help="The new base.")] = None,
    repo: Annotated[Path, Option(metavar="PATH", help="The repository.")] = HERE,
) -> None:
    """Put a stack of branches on the base, without the part that has landed.

    It pushes nothing, and at a conflict it moves none of them.
    """
    from landed.orchestrator.restack.restack import restack, restack_current_branch
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.proof.finding import short_id
    from landed.verify.slot.location import existing_path

    checkout = enclosing_repo(existing_path(repo))
    if branches and cut and onto:
        moves = restack(checkout, branches, cut, onto)
        base, left_out = onto, f"the commits up to {cut}"
    elif branches or cut or onto:
        raise BadParameter("give BRANCH, --from and --onto together, or none of them")
    else:
        base, moves = restack_current_branch(checkout.path)
        left_out = "the commits that have landed"
        if not moves:
            say(
                f"Nothing to restack: no branch in the stack of {checkout.branch} lies "
                f"on commits that were squashed or rebased into its base, {base}."
            )
    for moved in moves:
        say(
            f"Moved {moved.branch} from {short_id(moved.old)} "
            f"to {short_id(moved.new)}, on {base}, without {left_out}."
        )
