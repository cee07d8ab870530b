"""`landed hooks uninstall`"""

from typer import BadParameter

from landed.cli.options import HERE, AgentName, Agents, ForUser, SlotPath
from landed.cli.output import say

EXAMPLES = ["hooks uninstall", "hooks uninstall --global --agent codex"]


def run(path: SlotPath = HERE, agent: Agents = None, for_user: ForUser = False) -> None:
    """Remove our hooks, and put back what was there. With --agent, only its hooks."""
    from landed.hooks.agents import settings
    from landed.hooks.install import inheritance, post_checkout, shims, user_wide
    from landed.hooks.install.scope import InstallScope

    if for_user and path != HERE:
        raise BadParameter("it takes no PATH", param_hint="--global")

    scope = InstallScope.for_path(path, for_user)
    places = scope.list_agent_files(agent or AgentName)
    places += scope.list_inherited_files(agent or AgentName)
    places += scope.list_slot_files(agent or AgentName)
    repos = scope.repos_with_those_of_slots
    for place in places:
        place.entries()  # settings that cannot be read stop us before we begin
    with scope.locked():
        done = [line for place in places for line in settings.uninstall(place)]
        removed = []
        for repo in repos:
            if agent and (repo.linked or inheritance.has_agent_hooks(repo.path)):
                continue  # new worktrees still have hooks to get
            removed += post_checkout.uninstall(repo)
        if not agent:
            removed += user_wide.uninstall() if for_user else []
            removed += [where for repo in repos for where in shims.uninstall(repo)]
        done += [f"removed our hook: {where}" for where in removed]
    say(*done or ["nothing of ours is installed"])
