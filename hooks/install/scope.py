"""What the `hooks` commands act on: a repository, a whole slot, or the user's home."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from landed.hooks.agents.kinds import AGENTS
from landed.hooks.agents.settings import AgentFiles
from landed.hooks.install import shims
from landed.orchestrator.state import locks
from landed.verify.git.repo import Repo
from landed.verify.slot.location import Location, list_repos


class InstallScope(NamedTuple):
    """The repositories and folders that a `landed hooks` command acts on."""

    root: Path | None  # of the slot or repository; None for the user
    repos: list[Repo]

    @classmethod
    def for_path(cls, path: Path, for_user: bool) -> "InstallScope":
        """Return the scope of the slot or repository at a path, or else the user's."""
        if for_user:
            return cls(None, [])
        location = Location(path)
        folders = list_repos(location.root) if location.slot_file else [location.root]
        return cls(location.root, [Repo(folder) for folder in folders])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold a lock on each git folder and hooks folder that may be changed.

        Another install would take our shim for the user's hook, or the reverse.
        """
        folders = set() if self.root else {Path.home()}
        for repo in self.repos:  # repositories can share a folder of hooks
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
        return [
            AgentFiles.in_folder(agent, each) for agent in agents for each in folders
        ]
