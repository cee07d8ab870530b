"""`landed compare`"""

import sys
from typing import Annotated

from typer import Argument, Exit, Option

from landed.cli.options import HERE, Json, RepoPath, branch_names
from landed.cli.output import complain, progress_bar, say_json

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
    shown = [row for row in found.rows if show_all or row.needs_attention]
    if json:
        say_json(found.as_json())
    elif sys.stdout.isatty():
        from landed.cli import compare_screen

        compare_screen.show(found, shown, target)
    else:
        from landed.cli import compare_text

        compare_text.show(found, shown, target)
    raise Exit(found.exit_code)
