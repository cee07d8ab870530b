"""`landed prune`"""

import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import BadParameter, Exit, Option, confirm

from landed.cli.ages import parse_age
from landed.cli.options import HERE, FolderPath, Json
from landed.cli.output import progress, progress_bar, say, say_json

if TYPE_CHECKING:
    from landed.orchestrator.prune.items import PruneResult

EXAMPLES = ["prune", "prune ~/src --older-than 30d --remote --yes", "prune --undo"]


def run(
    path: FolderPath = HERE,
    yes: Annotated[bool, Option("--yes", "-y", help="Do it without asking.")] = False,
    older_than: Annotated[
        timedelta | None,
        Option(
            metavar="AGE",
            parser=parse_age,
            help="Only if the last commit is older: 12h, 30d, 2w, 6mo or 1y.",
        ),
    ] = None,
    remote: Annotated[
        bool, Option("--remote", help="Delete each branch on its remote too.")
    ] = False,
    all_remote: Annotated[
        bool,
        Option("--all-remote", help="And landed branches that only the remote has."),
    ] = False,
    ignored: Annotated[
        bool, Option("--ignored", help="Give up a worktree's ignored files for good.")
    ] = False,
    dropped: Annotated[
        bool, Option("--dropped", help="Also remove branches that were given up.")
    ] = False,
    undo: Annotated[
        bool, Option("--undo", help="Bring back what the last run removed.")
    ] = False,
    json: Json = False,
) -> None:
    """Remove landed branches and worktrees, and archive closed slots.

    It shows its plan and asks. Without a terminal, it does nothing without --yes.

    Exits 1 if something could not be done, else 3 if anything is unknown.
    """
    from landed.cli import prune_lines
    from landed.orchestrator.prune import planning, removal, restoring
    from landed.orchestrator.prune.options import PruneOptions
    from landed.verify.support.tally import Tally

    if undo:
        if older_than is not None or remote or all_remote or ignored or dropped:
            raise BadParameter("--undo takes only PATH and --json")
        with progress("restoring"):
            restored = restoring.undo(path)
        _print_and_exit(restored, "restored", json, prune_lines.undo_lines(restored))

    choices = PruneOptions(older_than, remote, all_remote, ignored, dropped)
    with progress_bar("proving") as draw:
        plan = planning.plan_pruning(path, choices, Tally(draw))
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not json
    if not plan.items or not (yes or can_ask):
        _print_and_exit(plan, "planned", json, prune_lines.dry_run_lines(plan))
    if not json:
        say(*prune_lines.plan_lines(plan))
    if not (yes or confirm("Prune these?")):
        raise Exit(plan.exit_code)
    with progress("pruning"):
        done = removal.carry_out(plan)
    _print_and_exit(done, "pruned", json, prune_lines.pruned_lines(done, path))


def _print_and_exit(
    outcome: "PruneResult", action: str, json: bool, lines: list[str]
) -> NoReturn:
    """Print the result as JSON or else these lines, and exit with the result's code.

    `action` is only the value of the JSON key of that name.
    """
    if json:
        say_json({"schema": 1, "action": action, **outcome.as_json()})
    else:
        say(*lines)
    raise Exit(outcome.exit_code)
