"""Giving a worktree or a new slot the agents' hooks of the folders that it comes from.

An error here is a warning, since the worktree or slot has been made and can be used.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from landed.hooks.agents import settings
from landed.hooks.agents.entries import GUARDS
from landed.hooks.agents.kinds import AGENTS, Agent
from landed.hooks.agents.settings import AgentFiles
from landed.hooks.install import post_checkout, shims
from landed.hooks.install.scope import InstallScope
from landed.verify.git.repo import Repo
from landed.verify.slot.location import Location, list_repos
from landed.verify.slot.original import find_original
from landed.verify.support.errors import LandedError, as_landed_error


def equip_worktree(tree: Repo) -> Iterator[str]:
    """Give a worktree the hooks of its main checkout, and yield any warnings."""
    if tree.linked:
        yield from _copy_hooks([tree.worktrees()[0].path], [tree.path])


def equip_existing_worktree(place: AgentFiles, guard: str | None) -> Iterator[str]:
    """Install or update one agent's hooks in a linked worktree, and yield messages.

    With no guard, it keeps its own, or else gets that of its main checkout. Only files
    that git ignores are written, as an agent there may commit whatever git shows.
    """
    tree = Repo(place.skill.root)
    yield from _equip_existing(place, guard, lambda: [tree.worktrees()[0].path])


def equip_existing_slots(
    family: InstallScope, agent_names: Sequence[str], guard: str | None
) -> Iterator[str]:
    """Install or update the agents' hooks in a family's slots, and yield messages.

    With no guard, each folder keeps its own, or else gets the strictest in the family.
    The clones get the git hooks that those of a new slot get.
    """
    if not agent_names:
        return
    sources = [place.skill.root for place in family.list_agent_files(agent_names)]
    for place in family.list_slot_files(agent_names):
        yield from _equip_existing(place, guard, lambda: sources)
    for slot in family.list_slots():
        _install_git_hooks(slot.main_checkouts)


def _equip_existing(
    place: AgentFiles, guard: str | None, list_sources: Callable[[], Iterable[Path]]
) -> Iterator[str]:
    """Install or update one agent's hooks in files that git ignores, and say so.

    With no guard, the place keeps its own, or else gets the strictest of the sources.
    """
    agent, folder = place.agent, place.skill.root
    try:
        if not guard and not place.entries():
            guard = _strictest_guard(agent, list_sources())
        warnings = list(settings.install_unseen(place, guard or place.guard))
        settings.update_unseen(place)
    except (LandedError, OSError) as error:
        warnings = [_warning(agent, folder, error)]
    yield from warnings or [f"installed {agent.title}'s hooks in {folder}"]


def equip_slot(root: Path, new_clones: Iterable[Path]) -> Iterator[str]:
    """Give a slot the hooks of its family root, and of its new clones' originals.

    They go in its root and in every repo, along with those that the root has already.
    Yield any warnings.
    """
    originals = (find_original(Repo(clone), in_slot=True) for clone in new_clones)
    sources = [root, *(original.path for original in originals)]
    family = Location(root).family
    if family and family != Path.home().resolve():  # the user's hooks hold everywhere
        sources.append(family)
    clones = list_repos(root)
    yield from _copy_hooks(sources, [root, *clones])
    _install_git_hooks(map(Repo, clones))


def _install_git_hooks(clones: Iterable[Repo]) -> None:
    """Install pre-push and post-checkout in those clones that have an agent's hooks."""
    for clone in clones:
        if not clone.linked and has_agent_hooks(clone.path):
            shims.install(clone, "pre-push")
            post_checkout.install(clone)


def has_agent_hooks(folder: Path) -> bool:
    """Return whether our hooks are installed in the folder for any agent."""
    places = (AgentFiles.in_folder(agent, folder) for agent in AGENTS.values())
    return any(place.settings_with_our_hooks() for place in places)


def _copy_hooks(sources: Sequence[Path], targets: Sequence[Path]) -> Iterator[str]:
    """Install in each target the hooks of each agent that has them in any source."""
    for agent in AGENTS.values():
        try:
            guard = _strictest_guard(agent, sources)
            if not guard:
                continue
            for target in targets:
                place = AgentFiles.in_folder(agent, target)
                yield from settings.install_unseen(place, guard)
        except (LandedError, OSError) as error:
            yield _warning(agent, targets[0], error)


def _warning(agent: Agent, folder: Path, error: Exception) -> str:
    """Return the warning that an error has kept an agent's hooks out of a folder."""
    cause = as_landed_error(error).cause
    return (
        f"{agent.title}'s hooks were not installed: {cause}; correct that, "
        f"and run `landed hooks install --agent {agent.name}` in {folder}"
    )


def _strictest_guard(agent: Agent, folders: Iterable[Path]) -> str | None:
    """Return the agent's strictest guard in these folders. None if it has no hooks."""
    places = (AgentFiles.in_folder(agent, folder) for folder in folders)
    installed = {place.guard for place in places if place.entries()}
    return next((guard for guard in reversed(GUARDS) if guard in installed), None)
