"""Telling whether an agent would run our hooks, and what the user has yet to do."""

import os
import shlex
import shutil
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path

from landed.hooks.agents import entries, jsonc
from landed.hooks.agents.kinds import Agent
from landed.hooks.agents.settings import AgentFiles
from landed.hooks.install import post_checkout
from landed.hooks.install.health import HookHealth
from landed.orchestrator.state.files import read_or_empty
from landed.verify.git.repo import Repo, is_repo
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local

_CODEX_RULE = 'prefix_rule(pattern=["landed", "close"], decision="allow")'


def examine(agent_files: AgentFiles) -> HookHealth | None:
    """Return a status row: whether the agent would run our stop hook, or why not.

    Return None if nothing of ours is installed in these files.
    """
    installed = agent_files.settings_with_our_hooks()
    if not installed:
        return None

    def health(runs: bool, detail: str, *remedies: Remedy) -> HookHealth:
        """Return the report on this agent's stop hook, with the user's tasks."""
        hook = f"{agent_files.agent.name} stop hook"
        tasks = (*manual_tasks(agent_files), *_tasks_for_worktrees(agent_files))
        return HookHealth(agent_files.skill.root, hook, runs, detail, remedies, tasks)

    try:
        found = agent_files.entries()
    except LandedError as error:
        return health(False, error.cause, *error.remedies)
    if not found:
        return None
    file = installed[0].path
    reinstall = _remedy_to_reinstall(agent_files)
    stop_event = agent_files.agent.events["stop"]
    stop = next((entry for entry in found if entry.event == stop_event), None)
    if not stop:
        return health(False, f"{file} has no stop hook", reinstall)
    if not _finds_its_program(stop):
        return health(False, "its program is gone", reinstall)
    if switch := _setting_that_disables_hooks(agent_files, file):
        return health(False, f"{switch} in {file}", Remedy("remove that setting"))
    if _awaits_trust(agent_files):
        return health(False, f"{file} is not trusted yet")
    detail = f"{file}, with --guard {stop.guard}"
    current = {entry.event for entry in found if entry.is_current(agent_files.agent)}
    if current != agent_files.agent.hooks.keys():
        return health(True, f"{detail}, but out of date", reinstall)
    return health(True, detail)


def examine_worktree(
    agent_files: AgentFiles, with_hooks: Collection[AgentFiles]
) -> HookHealth | None:
    """Return the row of a linked worktree, which ought to have its checkout's hooks.

    `with_hooks` are the other places that have our hooks. Return None if the worktree
    has none and needs none, as its main checkout lacks them or the user's hold there.
    """
    agent, tree = agent_files.agent, Repo(agent_files.skill.root)
    if row := examine(agent_files):
        return row._replace(todo=())  # the main checkout's row has those
    main = AgentFiles.in_folder(agent, tree.common_dir.parent)
    if main not in with_hooks or AgentFiles.for_user(agent) in with_hooks:
        return None
    detail = "this worktree lacks the hooks of its main checkout"
    remedies = (_remedy_to_reinstall(main),)
    return HookHealth(tree.path, f"{agent.name} stop hook", False, detail, remedies)


def examine_slot(
    agent_files: AgentFiles, with_hooks: Collection[AgentFiles], family: Path
) -> HookHealth | None:
    """Return the row of a folder in a slot, which ought to have its family's hooks.

    `with_hooks` are the other places that have our hooks. Return None if the folder has
    none and needs none, as the family root lacks them or the user's hold there.
    """
    agent = agent_files.agent
    if row := examine(agent_files):
        return row
    root = AgentFiles.in_folder(agent, family)
    if root not in with_hooks or AgentFiles.for_user(agent) in with_hooks:
        return None
    detail = "this slot lacks the hooks of its family root"
    remedies = (_remedy_to_reinstall(root),)
    hook = f"{agent.name} stop hook"
    return HookHealth(agent_files.skill.root, hook, False, detail, remedies)


def manual_tasks(agent_files: AgentFiles) -> Iterator[str]:
    """Yield what the user has to do by hand for the hooks to work, as sentences.

    Those are the things, such as trusting a folder, that we must not do for them.
    """
    if agent_files.agent.name == "gemini":
        yield "trust the folder when Gemini asks, or it runs no hooks"
    elif agent_files.agent.name == "copilot" and not agent_files.is_for_user:
        yield "trust the folder when Copilot CLI asks, or it runs no hooks"
    elif agent_files.agent.name == "codex":
        yield from _manual_tasks_for_codex(agent_files)


def _tasks_for_worktrees(agent_files: AgentFiles) -> Iterator[str]:
    """Yield a task if a main checkout would not pass its hooks on to new worktrees."""
    repo = Repo(agent_files.skill.root)
    if agent_files.is_for_user or not is_repo(repo.path) or repo.linked:
        return
    if not post_checkout.is_installed(repo):
        reinstall = _remedy_to_reinstall(agent_files)
        yield f"for new worktrees to get these hooks, run: {reinstall}"


def _manual_tasks_for_codex(agent_files: AgentFiles) -> Iterator[str]:
    """Yield what a Codex user has yet to do: trust the hooks, and allow the close."""
    hooks_file = agent_files.settings.path
    config_file = _codex_config_file(agent_files.agent)
    if _awaits_trust(agent_files):
        yield "trust the hooks with /hooks in Codex, which ignores them until then"
    elif hooks_file.stat().st_mtime > config_file.stat().st_mtime:
        yield "look at /hooks in Codex: a hook that has changed needs trust again"
    rules = Path(agent_files.agent.user_folder(), "rules")
    if not any('"landed"' in read_or_empty(file) for file in rules.glob("*.rules")):
        yield (
            "Codex's sandbox stops a close from writing to .git and pushing; "
            f"to allow that, add to {rules}/default.rules: {_CODEX_RULE}"
        )


def _codex_config_file(codex: Agent) -> Path:
    """Return the path of the user's `config.toml` for Codex."""
    return Path(codex.user_folder(), "config.toml")


def _remedy_to_reinstall(agent_files: AgentFiles) -> Remedy:
    """Return the remedy that runs `landed hooks install` for these files."""
    where = "--global" if agent_files.is_for_user else agent_files.skill.root
    install = argv(
        "landed", "hooks", "install", where, "--agent", agent_files.agent.name
    )
    return local("install the hooks again", install)


def _finds_its_program(entry: entries.HookEntry) -> bool:
    """Return whether the entry's command would find a `landed-hook` to run.

    An entry names the program or its folder, and also tries the PATH.
    """
    words = shlex.split(entry.command)
    folders = [word.removesuffix("/landed-hook") for word in words]
    search_path = os.pathsep.join(
        [*filter(os.path.isabs, folders), *os.get_exec_path()]
    )
    return bool(shutil.which("landed-hook", path=search_path))


def _setting_that_disables_hooks(agent_files: AgentFiles, file: Path) -> str | None:
    """Describe the setting in this file that turns all hooks off, or return None."""
    settings = jsonc.loads(entries.read_settings(file, agent_files.agent))
    if settings.get("disableAllHooks"):
        return "disableAllHooks is true"
    hooks_config = settings.get("hooksConfig")
    if isinstance(hooks_config, dict) and hooks_config.get("enabled") is False:
        return "hooksConfig.enabled is false"
    return None


def _awaits_trust(agent_files: AgentFiles) -> bool:
    """Return whether the agent is Codex, and the user has yet to trust our hook.

    Codex keeps what the user has trusted under the path of the hooks' file.
    """
    if agent_files.agent.name != "codex":
        return False
    if not agent_files.settings.path.exists():
        return True
    config = read_or_empty(_codex_config_file(agent_files.agent))
    try:
        trusted = tomllib.loads(config).get("hooks", {}).get("state", {})
    except tomllib.TOMLDecodeError:
        return True
    return not any(
        key.startswith(f"{agent_files.settings.path}:stop:") for key in trusted
    )
