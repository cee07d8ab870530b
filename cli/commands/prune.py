"""`landed prune`"""

import re
import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import BadParameter, Exit, Option, confirm

from landed.cli.options import HERE, Json, Under
from landed.cli.output import progress, progress_bar, say, say_json

if TYPE_CHECKING:
    from landed.orchestrator.prune.items import PruneResult

EXAMPLES = ["prune", "prune ~/src --older-than 30d --remote --yes", "prune --undo"]

_HOURS = {"hour": 1, "day": 24, "week": 24 * 7, "month": 24 * 30, "year": 24 * 365}
_SHORT = {"h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}


def _age(typed: str) -> timedelta:
    parts = re.fullmatch(r"([0-9]{1,5})[ .]?([a-z]+?)s?", typed.strip().lower())
    unit = parts and _SHORT.get(parts[2], parts[2])
    if not parts or unit not in _HOURS:
        raise BadParameter("give a number and a unit: 12h, 30d, 2w, 6mo or 1y")
    return timedelta(hours=int(parts[1]) * _HOURS[unit])


def run(
    path: Under = HERE,
    yes: Annotated[bool, Option("--yes", "-y", help="Do it without asking.")] = False,
    older_than: Annotated[
        timedelta | None,
        Option(
            metavar="AGE",
            parser=_age,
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
        if older_than is not None or remote or all_remote or ignored:
            raise BadParameter("--undo takes only PATH and --json")
        with progress("restoring"):
            restored = restoring.undo(path)
        _finish(restored, "restored", json, prune_lines.undone(restored))

    choices = PruneOptions(older_than, remote, all_remote, ignored)
    with progress_bar("proving") as draw:
        plan = planning.make(path, choices, Tally(draw))
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not json
    if not plan.items or not (yes or can_ask):
        _finish(plan, "planned", json, prune_lines.not_done(plan))
    if not json:
        say(*prune_lines.planned(plan))
    if not (yes or confirm("Prune these?")):
        raise Exit(plan.exit_code)
    with progress("pruning"):
        done = removal.carry_out(plan)
    _finish(done, "pruned", json, prune_lines.done(done, path))


def _finish(
    outcome: "PruneResult", action: str, json: bool, lines: list[str]
) -> NoReturn:
    if json:
        say_json({"schema": 1, "action": action, **outcome.as_json()})
    else:
        say(*lines)
    raise Exit(outcome.exit_code)
