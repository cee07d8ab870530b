"""What the `hooks` commands act on: a repository, a slot, a family or the user."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from landed.hooks.agents.kinds import AGENTS
from landed.hooks.agents.settings import AgentFiles
from landed.hooks.install import shims
from landed.orchestrator.state import locks
from landed.verify.git.repo import Repo, is_repo
from landed.verify.slot.location import (
    ATTIC,
    PROGRESS,
    Location,
    existing_path,
    list_repos,
    slot_file,
    slot_folders,
)


class InstallScope(NamedTuple):
    """The repositories and folders that a `landed hooks` command acts on."""

    root: Path | None  # of the slot, family or repository; None for the user
    repos: list[Repo]

    @classmethod
    def for_path(cls, path: Path, for_user: bool) -> "InstallScope":
        """Return the scope of the slot, family or repo at a path, or the user's."""
        if for_user:
            return cls(None, [])
        path = existing_path(path)
        if checkouts := _checkouts_of_family(path):
            return cls(path, checkouts)
        location = Location(path)
        folders = list_repos(location.root) if location.slot_file else [location.root]
        return cls(location.root, [Repo(folder) for folder in folders])

    @property
    def repos_with_those_of_slots(self) -> list[Repo]:
        """List the repositories in scope and, for a family, the clones in its slots."""
        clones = (repo for slot in self.list_slots() for repo in slot.main_checkouts)
        return [*self.repos, *clones]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold a lock on each git folder and hooks folder that may be changed.

        Another install would take our shim for the user's hook, or the reverse.
        """
        folders = set() if self.root else {Path.home()}
        # Repositories can share a folder of hooks.
        for repo in self.repos_with_those_of_slots:
            folders |= {repo.common_dir, shims.folder_in_use(repo)}
        with ExitStack() as held:
            for folder in sorted({each.resolve() for each in folders if each.is_dir()}):
                held.enter_context(locks.locked(folder))
            yield

    def list_agent_files(self, agent_names: Iterable[str]) -> list[AgentFiles]:
        """List the settings and skill files of each agent, for each folder in scope.

        An agent reads the settings of the folder that it is started in.
        """
        agents = [AGENTS[name] for name in dict.fromkeys(agent_names)]
        if not self.root:
            return [AgentFiles.for_user(agent) for agent in agents]
        folders = dict.fromkeys([self.root, *(repo.path for repo in self.repos)])
        if self.root == Path.home().resolve() and not is_repo(self.root):
            del folders[self.root]  # the settings there are those of `--global`
        return [
            AgentFiles.in_folder(agent, each) for agent in agents for each in folders
        ]

    def list_inherited_files(self, agent_names: Iterable[str]) -> list[AgentFiles]:
        """List each agent's files in the linked worktrees of the main checkouts.

        A worktree that is in scope itself, as in a family root, is left out.
        """
        in_scope = {repo.path for repo in self.repos}
        agents = [AGENTS[name] for name in dict.fromkeys(agent_names)]
        return [
            AgentFiles.in_folder(agent, tree.path)
            for repo in self.main_checkouts
            for tree in repo.worktrees()[1:]
            if is_repo(tree.path) and tree.path not in in_scope
            for agent in agents
        ]

    def list_slot_files(self, agent_names: Iterable[str]) -> list[AgentFiles]:
        """List each agent's files in a family's slots, their repos and worktrees.

        Those that `list_inherited_files` has are left out.
        """
        names = list(agent_names)
        inherited = self.list_inherited_files(names)
        return [
            place
            for slot in self.list_slots()
            for place in slot.list_agent_files(names) + slot.list_inherited_files(names)
            if place not in inherited
        ]

    def list_slots(self) -> list["InstallScope"]:
        """List the scope of each live slot, if this is the scope of a family root."""
        if not self.root or not _checkouts_of_family(self.root):
            return []
        folders = (each for each in slot_folders(self.root) if each.name != ATTIC)
        children = sorted(child for folder in folders for child in folder.iterdir())
        return [
            InstallScope.for_path(child, for_user=False)
            for child in children
            if slot_file(child) and not child.name.startswith(".")  # not half made
        ]

    @property
    def main_checkouts(self) -> list[Repo]:
        """List the repositories in scope that are not linked worktrees."""
        return [repo for repo in self.repos if not repo.linked]


def _checkouts_of_family(folder: Path) -> list[Repo]:
    """List the checkouts directly in a family root, or none if the folder is not one.

    A folder of submodules is part of its repository. So inside a repository, only a
    folder that has slots is a family root.
    """
    if not folder.is_dir() or is_repo(folder) or (folder / PROGRESS).exists():
        return []
    if any(map(slot_file, (folder, *folder.parents))):
        return []
    if any(map(is_repo, folder.parents)) and not slot_folders(folder):
        return []
    return [repo for repo in map(Repo, list_repos(folder)) if not repo.bare]
