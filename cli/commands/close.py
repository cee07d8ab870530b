"""`landed close`"""

import sys
from typing import Annotated

from typer import Argument, Exit

from landed.cli.options import Json
from landed.cli.output import progress, say, say_json

EXAMPLES = ["close", "close slots/7 step_done=review:engine"]


def run(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[PATH] [KEY=VALUE]...",
            help="Where, and at most one answer.",
            show_default=False,
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Land the work and prove it, one judgment at a time.

    Each call gives one answer, and the command to run after acting on it.
    Piped, the answer is KEY=value lines.

    step_done=STEP, skip_step=STEP  answer the step last yielded
    sweep_selected=A,B              choose among its ITEMS
    force_done=STEP                 record a failed step as done by hand
    conflict_resolved=yes           go on after a rebase conflict
    keep_private=REPO               land without the original's unpushed commits
    into=LINE                       land on the line that the work was forked from
    mode=sync                       land and prove, but leave the slot open
    wait=SECONDS                    wait this long for a turn (default 60)
    reconfigure=yes                 adopt an edited landed.toml
    abandon=REASON                  end the close, keeping the work
    dry_run=yes                     say what would happen
    """
    from landed.orchestrator.close import loop

    with progress("closing") as tick:
        answer = loop.close(words or [], tick)
    if json:
        say_json(answer.as_json())
    elif sys.stdout.isatty():
        from landed.cli.close_sentences import render_sentences

        say(*render_sentences(answer))
    else:
        say(*(f"{key}={value}" for key, value in answer.keys.items()))
    raise Exit(answer.exit_code)
