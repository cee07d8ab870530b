"""`landed hooks install`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from landed.cli.options import HERE, Agents, ForUser, SlotPath
from landed.cli.output import say

EXAMPLES = [
    "hooks install",
    "hooks install slots/7 --agent claude",
    "hooks install --global --agent codex --guard pushed",
]


class Guard(StrEnum):
    """The values of `--guard`: what has to hold before an agent may stop."""

    CLOSE = "close"
    PUSHED = "pushed"
    LANDED = "landed"


_GUARD_HELP = (
    "Send the agent back while a close is open (the default), "
    "until its work is pushed, or until it has landed."
)
_PRE_RECEIVE_HELP = "Guard pushes into this repository. Implied if it is bare."


def run(
    path: SlotPath = HERE,
    agent: Agents = None,
    guard: Annotated[
        Guard | None, Option(case_sensitive=False, help=_GUARD_HELP)
    ] = None,
    for_user: ForUser = False,
    pre_receive: Annotated[
        bool, Option("--pre-receive", help=_PRE_RECEIVE_HELP)
    ] = False,
) -> None:
    """Install pre-push in a repository, slot or family. Existing hooks keep running."""
    from landed.hooks.agents import settings
    from landed.hooks.install import (
        agent_health,
        inheritance,
        managers,
        post_checkout,
        shims,
        user_wide,
    )
    from landed.hooks.install.scope import InstallScope

    if guard and not agent:
        raise BadParameter("name an agent with --agent", param_hint="--guard")
    if for_user and (pre_receive or path != HERE):
        raise BadParameter("it takes no PATH or --pre-receive", param_hint="--global")

    scope = InstallScope.for_path(path, for_user)
    places = scope.list_agent_files(agent or ())
    for place in places:
        place.require_editable()
    with scope.locked():
        for place in places:
            say(*settings.install(place, guard))
        if for_user:
            say(*user_wide.install())
        for repo in scope.repos:
            hook = "pre-receive" if pre_receive or repo.bare else "pre-push"
            where = shims.install(repo, hook)
            say(f"installed {where}")
            if isinstance(where, Path) and (
                caveat := managers.overwrite_warning(repo.path)
            ):
                say(caveat)
            if agent and not repo.linked:
                say(f"installed {post_checkout.install(repo)}")
        for place in scope.list_inherited_files(agent or ()):
            say(*inheritance.equip_existing_worktree(place, guard))
        say(*inheritance.equip_existing_slots(scope, agent or (), guard))
    tasks = (task for place in places for task in agent_health.manual_tasks(place))
    say(*(f"to do: {task}" for task in dict.fromkeys(tasks)))
