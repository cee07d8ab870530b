"""`landed close`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from landed.cli.options import Json
from landed.cli.output import progress, say, say_json

EXAMPLES = ["close", "close slots/7 step_done=review:engine", "close --all"]


def run(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[PATH] [KEY=VALUE]...",
            help="Where, and at most one answer.",
            show_default=False,
        ),
    ] = None,
    every_close: Annotated[
        bool,
        Option("--all", help="Call every open close once. It begins none."),
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
    json: Json = False,
) -> None:
    """Land the work and prove it, one judgment at a time.

    Each call gives one answer, and the command to run after acting on it.
    Piped, the answer is KEY=value lines.

    step_done=STEP, skip_step=STEP  answer the step last asked for
    sweep_selected=A,B              choose among its ITEMS
    force_done=STEP                 record a failed step as done by hand
    conflict_resolved=yes           go on after a rebase conflict
    keep_private=REPO               land without the original's unpushed commits
    into=BRANCH                     land on the branch that the work began on
    mode=sync                       land and prove, but leave the slot open
    wait=SECONDS                    wait this long for a turn (default 60)
    reconfigure=yes                 adopt an edited landed.toml
    abandon=REASON                  end the close, keeping the work
    """
    from landed.orchestrator.close import loop

    words = words or []
    if every_close:
        from landed.cli.close_all_lines import call_and_show

        if dry_run or len(words) > 1 or any(_is_an_answer(word) for word in words):
            raise BadParameter("it takes only PATH and --json", param_hint="--all")
        raise Exit(call_and_show(Path(*words), json))
    with progress("closing") as tick:
        answer = loop.close([*words, "dry_run=yes"] if dry_run else words, tick)
    if json:
        say_json(answer.as_json())
    elif sys.stdout.isatty():
        from landed.cli.close_sentences import render_sentences

        say(*render_sentences(answer))
    else:
        say(*(f"{key}={value}" for key, value in answer.keys.items()))
    raise Exit(answer.exit_code)


def _is_an_answer(word: str) -> bool:
    """Return whether a word contains `=`, and is not a path that exists."""
    return "=" in word and not Path(word).exists()
