"""The commands that move refs or write config."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .output import progress, say, say_json
from .reading import HERE, Json


class Preset(StrEnum):
    DEFAULT = "default"
    WORK_END = "work-end"


def close(
    words: Annotated[
        list[str] | None,
        Argument(metavar="[PATH] [KEY=VALUE]...", help="Where, and at most one answer.", show_default=False),
    ] = None,
    json: Json = False,
) -> None:
    """Land the work and prove it, one judgment at a time.

    Each call prints one answer; NEXT= is the command to run after acting on it.

    step_done=STEP, skip_step=STEP  answer the step last yielded
    sweep_selected=A,B              choose among its ITEMS
    force_done=STEP                 record a failed step as done by hand
    conflict_resolved=yes           look again after a rebase conflict
    reconfigure=yes                 adopt an edited landed.toml
    abandon=REASON                  end the close, keeping the work
    dry_run=yes                     say what would happen
    """
    from ..orchestrator.close import close as run_close

    with progress("closing") as tick:
        answer = run_close(words or [], tick)
    if json:
        say_json({"schema": 1, **answer.keys})
    else:
        say(*(f"{key}={value}" for key, value in answer.keys.items()))
    raise Exit(answer.exit_code)


def drop(
    branch: Annotated[str, Argument(metavar="BRANCH", help="The branch to give up.", show_default=False)],
    reason: Annotated[str, Option(help="Why, for the worklog.", show_default=False)],
    repo: Annotated[Path, Option(metavar="PATH", help="The repository.")] = HERE,
) -> None:
    """Give up a branch, so that it can be deleted. A ref keeps its work."""
    from ..orchestrator import pinning
    from ..verify.places import existing
    from ..verify.repo import enclosing_repo
    from ..verify.site import Site

    say(f"KEPT={pinning.drop(Site(repo), enclosing_repo(existing(repo)), branch, reason)}")


def init(
    path: Annotated[
        Path, Argument(metavar="[PATH]", help="A slot, a repository or a family root.", show_default=False)
    ] = HERE,
    preset: Annotated[Preset, Option(help="Which steps to start with.")] = Preset.DEFAULT,
) -> None:
    """Write a landed.toml to start from. In a repository, commit it."""
    from ..orchestrator import starter

    say(f"wrote {starter.write(path, preset)}")
