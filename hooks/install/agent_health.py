"""Would an agent run our hooks, and what has the user still to do about it?"""

import os
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

from landed.hooks.agents import entries, jsonc
from landed.hooks.agents.settings import Place
from landed.hooks.install.health import Health
from landed.orchestrator.state.files import text_of
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local

_CODEX_RULE = 'prefix_rule(pattern=["landed", "close"], decision="allow")'


def examine(place: Place) -> Health | None:
    """None if nothing of ours is installed there."""
    installed = place.files_with_ours()
    if not installed:
        return None

    def health(runs: bool, detail: str, *remedies: Remedy) -> Health:
        hook = f"{place.agent.name} stop hook"
        return Health(place.skill.root, hook, runs, detail, remedies, (*todo(place),))

    try:
        found = place.entries()
    except LandedError as problem:
        return health(False, problem.cause, *problem.remedies)
    if not found:
        return None
    file = installed[0].path
    at_the_end = place.agent.events["stop"]
    stop = next((entry for entry in found if entry.event == at_the_end), None)
    if not stop:
        return health(False, f"{file} has no stop hook", _reinstall(place))
    if not _finds_its_program(stop):
        return health(False, "its program is gone", _reinstall(place))
    if switch := _switched_off_by(place, file):
        return health(False, f"{switch} in {file}", Remedy("remove that setting"))
    if _awaits_trust(place):
        return health(False, f"{file} is not trusted yet")
    detail = f"{file}, with --guard {stop.guard}"
    current = {entry.event for entry in found if entry.is_current(place.agent)}
    if current != place.agent.hooks.keys():
        return health(True, f"{detail}, but out of date", _reinstall(place))
    return health(True, detail)


def todo(place: Place) -> Iterator[str]:
    """What we must not do on the user's behalf."""
    if place.agent.name == "gemini":
        yield "trust the folder when Gemini asks, or it runs no hooks"
    elif place.agent.name == "copilot" and not place.is_for_user:
        yield "trust the folder when Copilot CLI asks, or it runs no hooks"
    elif place.agent.name == "codex":
        yield from _todo_for_codex(place)


def _todo_for_codex(place: Place) -> Iterator[str]:
    if _awaits_trust(place):
        yield "trust the hooks with /hooks in Codex, which ignores them until then"
    elif place.settings.path.stat().st_mtime > _codex_config(place).stat().st_mtime:
        yield "look at /hooks in Codex: a hook that has changed needs trust again"
    rules = Path(place.agent.user_folder(), "rules")
    if not any('"landed"' in text_of(file) for file in rules.glob("*.rules")):
        yield (
            "Codex's sandbox stops a close from writing to .git and pushing; "
            f"to allow that, add to {rules}/default.rules: {_CODEX_RULE}"
        )


def _codex_config(place: Place) -> Path:
    return Path(place.agent.user_folder(), "config.toml")


def _reinstall(place: Place) -> Remedy:
    where = "--global" if place.is_for_user else place.skill.root
    install = argv("landed", "hooks", "install", where, "--agent", place.agent.name)
    return local("install the hooks again", install)


def _finds_its_program(entry: entries.HookEntry) -> bool:
    """An entry names the program or its folder, and also tries the PATH."""
    words = shlex.split(entry.command)
    folders = [word.removesuffix("/landed-hook") for word in words]
    search_path = os.pathsep.join(
        [*filter(os.path.isabs, folders), *os.get_exec_path()]
    )
    return bool(shutil.which("landed-hook", path=search_path))


def _switched_off_by(place: Place, file: Path) -> str | None:
    settings = jsonc.loads(entries.read(file, place.agent))
    if settings.get("disableAllHooks"):
        return "disableAllHooks is true"
    hooks_config = settings.get("hooksConfig")
    if isinstance(hooks_config, dict) and hooks_config.get("enabled") is False:
        return "hooksConfig.enabled is false"
    return None


def _awaits_trust(place: Place) -> bool:
    """Codex keeps what the user has trusted under the path of the hooks' file."""
    if place.agent.name != "codex":
        return False
    if not place.settings.path.exists():
        return True
    config = text_of(_codex_config(place))
    try:
        trusted = tomllib.loads(config).get("hooks", {}).get("state", {})
    except tomllib.TOMLDecodeError:
        return True
    return not any(key.startswith(f"{place.settings.path}:stop:") for key in trusted)
