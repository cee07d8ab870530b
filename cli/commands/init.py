"""`landed init`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landed.cli.options import HERE
from landed.cli.output import say

EXAMPLES = ["init", "init slots/7 --preset work-end"]


class Preset(StrEnum):
    """The sets of steps that `landed init` can start a config with."""

    DEFAULT = "default"
    WORK_END = "work-end"


def run(
    path: Annotated[
        Path,
        Argument(
            metavar="[PATH]",
            help="A slot, a repository or a family root.",
            show_default=False,
        ),
    ] = HERE,
    preset: Annotated[
        Preset, Option(help="Which steps to start with.")
    ] = Preset.DEFAULT,
) -> None:
    """Write a landed.toml to start from. In a repository, commit it."""
    from landed.orchestrator.slots import starter

    say(f"wrote {starter.write_starter_config(path, preset)}")
