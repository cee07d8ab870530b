"""`landed hooks status`"""

from typing import Annotated

from typer import Exit, Option

from landed.cli.options import HERE, AgentName, ForUser, Json, SlotPath
from landed.cli.output import say, say_json, with_remedy

EXAMPLES = ["hooks status --check"]


def run(
    path: SlotPath = HERE,
    json: Json = False,
    check: Annotated[
        bool, Option("--check", help="Exit 1 unless every hook would run.")
    ] = False,
    for_user: ForUser = False,
) -> None:
    """Tell whether git and each agent would run our hooks, and if not, why."""
    from landed.hooks.install import agent_health, health
    from landed.hooks.install.scope import InstallScope

    scope = InstallScope.for_path(path, for_user)
    found = [each for repo in scope.repos for each in health.examine_repository(repo)]
    places = scope.list_agent_files(AgentName)
    if for_user:
        found.append(health.examine_user())
    else:
        places += InstallScope.for_path(path, for_user=True).list_agent_files(AgentName)
    found += filter(None, map(agent_health.examine, places))
    with_hooks = [place for place in places if place.settings_with_our_hooks()]
    for place in scope.list_inherited_files(AgentName):
        if row := agent_health.examine_worktree(place, with_hooks):
            found.append(row)

    if json:
        say_json({"schema": 1, "hooks": [each.as_json() for each in found]})
    else:
        for each in found:
            word = "active" if each.runs else "off"
            line = f"{word:6} {each.hook} in {each.checkout}: {each.detail}"
            say(with_remedy(line, each.remedy))
            say(*(f"       to do: {task}" for task in each.todo))
    raise Exit(int(check and not all(each.runs for each in found)))
