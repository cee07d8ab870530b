"""`landed backport`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from landed.cli.options import HERE, RepoPath, branch_names
from landed.cli.output import complain, counted, progress, say, shorter_path

EXAMPLES = ["backport '#512' --into release/1.x", "backport v2.0..main --into 1.x"]


def run(
    names: Annotated[
        list[str],
        Argument(
            metavar="NAME...",
            help="A commit, a range, or a branch or pull request that has landed.",
            autocompletion=branch_names,
        ),
    ],
    into: Annotated[
        str,
        Option(
            metavar="BRANCH",
            help="The branch that is to get them.",
            autocompletion=branch_names,
        ),
    ],
    folder: Annotated[
        Path | None,
        Option("--in", metavar="PATH", help="Default: beside the repository."),
    ] = None,
    repo: RepoPath = HERE,
) -> None:
    """Cherry-pick work for another branch, in a new worktree, and print its folder.

    It publishes nothing. Exits 1 at a conflict, or if there is nothing to pick.
    """
    from landed.orchestrator.backport import backport
    from landed.verify.proof.finding import short_id
    from landed.verify.support.shell import command
    from landed.verify.support.text import listing

    with progress("picking"):
        made = backport(repo, names, into, folder)
    for warning in made.picks.warnings:
        complain(warning)
    if skipped := made.picks.skipped:
        complain(f"skipped, as {made.into} has them: {listing(map(short_id, skipped))}")
    if not made.folder:
        if not made.picks.partly_gone:
            complain(f"there is nothing to bring to {made.into}")
        raise Exit(1)
    say(made.folder)
    close = command("landed", "close", shorter_path(made.folder))
    if empty := made.came_out_empty:
        complain(
            f"picking {listing(map(short_id, empty))} changed nothing. "
            f"If {made.into} has that code in another file, port the change by hand"
        )
    if made.conflicts:
        complain(
            f"the cherry-pick has stopped at a conflict in {listing(made.conflicts)}"
        )
        complain(f"settle it there, run git cherry-pick --continue, and then: {close}")
        raise Exit(1)
    picked = len(made.picks.commits) - len(made.came_out_empty)
    if not picked:
        complain(f"nothing was picked. To land a port that you commit there: {close}")
        raise Exit(1)
    complain(
        f"picked {counted(picked, 'commit')}. To land that on {made.into}: {close}"
    )
