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
    from landed.hooks.install import agent_health, health, inheritance
    from landed.hooks.install.scope import InstallScope

    scope = InstallScope.for_path(path, for_user)
    # The clones in slots are given pre-push along with an agent's hooks.
    clones = (repo for slot in scope.list_slots() for repo in slot.main_checkouts)
    equipped = [repo for repo in clones if inheritance.has_agent_hooks(repo.path)]
    repos = [*scope.repos, *equipped]
    found = [each for repo in repos for each in health.examine_repository(repo)]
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
    for place in scope.list_slot_files(AgentName):
        assert scope.root
        if row := agent_health.examine_slot(place, with_hooks, scope.root):
            found.append(row)
    # A worktree in a family root is found there, and again through its repository.
    found = list(dict.fromkeys(found))

    if json:
        say_json({"schema": 1, "hooks": [each.as_json() for each in found]})
    else:
        for each in found:
            word = "active" if each.runs else "off"
            line = f"{word:6} {each.hook} in {each.checkout}: {each.detail}"
            say(with_remedy(line, each.remedy))
            say(*(f"       to do: {task}" for task in each.todo))
    raise Exit(int(check and not all(each.runs for each in found)))
