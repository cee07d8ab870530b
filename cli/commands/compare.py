"""`landed compare`"""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from landed.cli.options import HERE, Json, RepoPath, branch_names
from landed.cli.output import complain, progress_bar, say, say_json

if TYPE_CHECKING:
    from landed.verify.releases.compare import ComparedLanding

EXAMPLES = [
    "compare origin/main origin/1.x",
    "compare v1.4.0..origin/1.x origin/main --all",
    "compare origin/main origin/1.x --path 'src/*' --json",
]


def run(
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            help="The branch that has the landings, or a range of it.",
            autocompletion=branch_names,
        ),
    ],
    target: Annotated[
        str,
        Argument(
            metavar="TARGET",
            help="The branch that may lack them.",
            autocompletion=branch_names,
        ),
    ],
    paths: Annotated[
        list[str] | None,
        Option("--path", metavar="GLOB", help="Only landings that change such a path."),
    ] = None,
    show_all: Annotated[
        bool, Option("--all", help="Also show those that are there, or are ignored.")
    ] = False,
    offline: Annotated[bool, Option("--offline", help="Ask no remote.")] = False,
    repo: RepoPath = HERE,
    json: Json = False,
) -> None:
    """List the landings of one branch that have not reached another.

    Exits 1 if any is missing and not in .landed-ignore, and 3 if any is unknown.
    """
    from landed.verify.releases.compare import compare
    from landed.verify.support.tally import Tally

    with progress_bar("comparing") as draw:
        found = compare(repo, source, target, paths or [], Tally(draw), offline)
    for warning in found.warnings:
        complain(warning)
    shown = [row for row in found.rows if show_all or row.exit_code]
    if json:
        say_json(found.as_json())
    elif sys.stdout.isatty():
        from landed.cli import compare_screen

        compare_screen.show(found, shown, target)
    else:
        say(*map(_plain_row, shown))
    raise Exit(found.exit_code)


def _plain_row(row: "ComparedLanding") -> str:
    """Return the short commit, verdict, `#N` or `-`, and title, with spaces between.

    After `; ` comes the reason why the row is ignored, or else any cause of its
    verdict.
    """
    landing = row.landing
    number = f"#{landing.pull_request}" if landing.pull_request else "-"
    line = f"{landing.commit[:12]} {row.finding.verdict} {number} {landing.title}"
    if row.withdrawn_by:
        return f"{line}; withdrawn by {row.withdrawn_by[:12]}"
    if row.ignored:
        return f"{line}; ignored: {row.ignored}"
    return f"{line}; {row.finding.cause}" if row.finding.cause else line
