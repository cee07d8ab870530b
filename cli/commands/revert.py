"""`landed revert`"""

from typing import Annotated

from typer import Argument, Exit, Option

from landed.cli.options import HERE
from landed.cli.output import complain, counted, progress, say, shorter_path

EXAMPLES = [
    "revert slots/7 --reason 'it broke billing'",
    "revert fees --reason 'too slow'",
]


def run(
    task: Annotated[
        str,
        Argument(
            metavar="TASK",
            help="A slot or a worktree, or the branch of a close.",
            show_default=False,
        ),
    ],
    reason: Annotated[
        str, Option(help="Why, for the commit and the worklog.", show_default=False)
    ],
) -> None:
    """Make a new task that takes back what a task has landed, and print its folder.

    It publishes nothing. Exits 1 at a conflict.
    """
    from landed.cli.slot_making import make_slot
    from landed.orchestrator.tasks.revert import revert
    from landed.verify.support.shell import command
    from landed.verify.support.text import listing

    with progress("reverting"):
        made = revert(task, reason, HERE, make_slot)
    say(made.folder)
    for warning in made.warnings:
        complain(warning)
    close = command("landed", "close", shorter_path(made.folder))
    for checkout, paths in made.conflicts.items():
        complain(
            f"git revert has stopped in {shorter_path(checkout)}, at a conflict in "
            f"{listing(paths)}. Settle it, git add the files, "
            "and run git revert --continue"
        )
    if made.conflicts:
        complain(f"then land it with: {close}")
        raise Exit(1)
    complain(f"reverted {counted(made.commits, 'commit')}. To land that: {close}")
