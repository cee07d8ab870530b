"""The arguments and options that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

HERE = Path()

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Offline = Annotated[
    bool, Option("--offline", help="Ask no remote; stop at the original.")
]
Setup = Annotated[
    bool, Option("--setup", help="Run the config's setup command in each new clone.")
]
SlotPath = Annotated[
    Path,
    Argument(
        metavar="[PATH]",
        help="A slot or repository, or anything in one.",
        show_default=False,
    ),
]
FolderPath = Annotated[
    Path,
    Argument(
        metavar="[PATH]",
        help="A repository, or a folder of repositories and slots.",
        show_default=False,
    ),
]
SlotName = Annotated[
    str, Argument(metavar="[SLOT]", help="Its number or path.", show_default=False)
]


def branch_names(context: Context) -> list[str]:
    """List the branches and tracking refs of `--repo`, or of here, for completion."""
    from landed.verify.git.repo import enclosing_repo
    from landed.verify.support.errors import LandedError

    try:
        repo = enclosing_repo(Path(context.params.get("repo") or HERE).resolve())
        names = [*repo.branches, *repo.refs_with_prefix("refs/remotes/")]
    except LandedError:
        return []
    # Shells put a completion on the line unquoted, so offer none that they would run.
    plain = (name for name in names if re.fullmatch(r"[\w./@+,-]+", name))
    return [name for name in plain if not name.endswith("/HEAD")]


# For the commands that ask about revisions.
Rev = Annotated[
    str,
    Argument(
        metavar="[REV]",
        help="A branch or commit, the range A..B, or one commit's change, C^!.",
        autocompletion=branch_names,
    ),
]
Into = Annotated[
    str | None,
    Option(
        metavar="REV",
        help="The target. Default: the remote's base branch, asked now.",
        autocompletion=branch_names,
    ),
]
RepoPath = Annotated[Path, Option(metavar="PATH", help="The repository.")]


class AgentName(StrEnum):
    """The coding agents that `--agent` can name."""

    CLAUDE = "claude"
    CODEX = "codex"
    GEMINI = "gemini"
    CURSOR = "cursor"
    COPILOT = "copilot"


# For the `hooks` commands.
Agents = Annotated[
    list[AgentName] | None,
    Option("--agent", case_sensitive=False, help="A coding agent's hooks and skill."),
]
ForUser = Annotated[
    bool, Option("--global", help="For all of your repositories, in place of PATH.")
]
