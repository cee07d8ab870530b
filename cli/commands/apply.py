"""`landed apply`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from landed.cli.options import HERE

EXAMPLES = ["apply fees --from fees~2 -- src/fees.py"]


def run(
    rev: Annotated[str, Argument(metavar="REV", help="Where the change ends.")],
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="Only these, from the top of the tree."),
    ] = None,
    since: Annotated[
        str | None,
        Option("--from", metavar="REV", help="Where it begins. Default: no files."),
    ] = None,
    message: Annotated[
        str | None, Option("--message", "-m", metavar="TEXT", help="For the commit.")
    ] = None,
    again: Annotated[
        bool, Option("--again", help="Say in the message that it had been undone.")
    ] = False,
    onto: Annotated[
        str | None, Option(metavar="REV", help="Use a new branch from this commit.")
    ] = None,
    folder: Annotated[
        Path | None, Option("--in", metavar="PATH", help="A worktree for that branch.")
    ] = None,
    repo: Annotated[Path, Option(metavar="PATH", help="The checkout.")] = HERE,
) -> None:
    """For remedies: commit the change between two commits on the current branch."""
    from landed.orchestrator import carry
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.remedies.reapplying import MESSAGE
    from landed.verify.slot.location import existing_path

    if bool(onto) != bool(folder):
        raise BadParameter("give both --onto and --in, or neither")
    checkout = enclosing_repo(existing_path(repo))
    if onto and folder:
        rev = carry.resolve_or_fetch(checkout, rev)
        if since:
            since = carry.resolve_or_fetch(checkout, since)
        checkout = carry.ensure_worktree(checkout, rev, onto, folder)
    carry.apply(checkout, since, rev, paths or (), MESSAGE if again else message)
