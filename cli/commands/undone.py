"""`landed undone`"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from landed.cli.options import HERE, Json, branch_names
from landed.cli.output import counted, progress, say, say_json
from landed.verify.support.remedy import format_first_remedy, remedy_label
from landed.verify.support.text import listing

if TYPE_CHECKING:
    from landed.verify.wipes.suspects import Suspect, Suspects

EXAMPLES = [
    "undone",
    "undone --into release/1.x --last 1000",
    "undone --restore a1b2c3d",
]


def run(
    path: Annotated[
        Path, Argument(metavar="[PATH]", help="The repository.", show_default=False)
    ] = HERE,
    into: Annotated[
        str | None,
        Option(
            metavar="REV",
            help="The target. Default: the remote's base branch, asked now. "
            "A scan takes the long-lived branch that is checked out, if any.",
            autocompletion=branch_names,
        ),
    ] = None,
    last: Annotated[
        int, Option(metavar="N", min=1, help="How many landings to look at.")
    ] = 300,
    restore: Annotated[
        str | None,
        Option(metavar="COMMIT", help="Commit what it wiped, on a new branch."),
    ] = None,
    victim: Annotated[
        list[str] | None,
        Option(metavar="RANGE", help="With --restore: a change that it wiped."),
    ] = None,
    onto: Annotated[
        str | None,
        Option(
            metavar="BRANCH",
            help="With --restore: commit on this branch instead.",
            autocompletion=branch_names,
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Find work that landed, and that a later commit wiped by accident.

    Exits 0 if there is no suspect, 1 if there is, 3 if the history cannot be read.
    """
    from landed.verify.wipes.suspects import find_suspects

    if restore:
        raise Exit(_restore(path, restore, victim or [], into, onto, json))
    if victim or onto:
        raise BadParameter("--victim and --onto go with --restore")
    with progress("scanning") as show:
        found = find_suspects(path, into, last, lambda n: show(f"{n} of {last}"))
    if json:
        say_json(found.as_json())
    else:
        _say_suspects(found)
    raise Exit(found.exit_code)


def _say_suspects(found: "Suspects") -> None:
    """Print each suspected wipe, those repaired since, and the total or the error."""
    from landed.verify.wipes.undone import describe_wipe

    for suspect in found.undone:
        _say_suspect(suspect)
    say(*(f"repaired since: {describe_wipe(each.wipe)}" for each in found.repaired))
    say(*(f"note: {note}" for note in found.notes))
    if found.error:
        remedy = f"{remedy_label(sys.stdout)}: {found.error.first_remedy}"
        say(f"unknown: {found.error.cause}", remedy)
    else:
        culprits = {suspect.wipe.by for suspect in found.undone}
        suspects = counted(len(culprits), "suspect") if culprits else "no suspect"
        say(f"{suspects} in {counted(found.landings, 'landing')} of {found.branch}")


def _say_suspect(suspect: "Suspect") -> None:
    """Print a suspect commit, the work and lines that it wiped, and the remedy."""
    from landed.verify.proof.finding import short_id

    wipe = suspect.wipe
    share = f"{wipe.lines} of {wipe.of} lines ({wipe.lines / wipe.of:.0%})"
    how = ", lost in a merge" if wipe.in_merge else ""
    say(
        f"suspect: {short_id(wipe.by)} {suspect.by_subject}",
        f"  wipes: {short_id(wipe.victim)} {suspect.subject}",
        f"  lines: {share}{how}, in {listing(wipe.paths)}",
        f"  {remedy_label(sys.stdout)}: {format_first_remedy(suspect.remedies)}",
    )


def _restore(
    path: Path,
    by: str,
    victims: Sequence[str],
    into: str | None,
    onto: str | None,
    json: bool,
) -> int:
    """Commit again what the commit `by` wiped, and print what was restored.

    Return the exit code, which is 1 if some files have to be looked over.
    """
    from landed.orchestrator.restore_wiped import restore
    from landed.verify.judge.revisions import Revisions

    with Revisions(path, onto or into) as revisions:
        done = restore(revisions, by, victims, onto)
    if json:
        say_json({"schema": 1, **done._asdict()})
    elif done.branch:
        say(f"restored {listing(done.paths)} on branch {done.branch}")
    elif not done.to_look_over:
        say("nothing to restore: the lines are there")
    if done.to_look_over and not json:
        say(f"look over {listing(done.to_look_over)}: others changed the same lines")
    return 1 if done.to_look_over else 0
