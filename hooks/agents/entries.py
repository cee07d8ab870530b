"""Our entries in the text of an agent's settings, among the user's own."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from landed.hooks.agents import jsonc
from landed.hooks.agents.kinds import HOOKS, TASK_COMPLETED, Agent, Json
from landed.verify.support.errors import LandedError
from landed.verify.support.text import read_text

EMPTY = "{}\n"
DEFAULT_GUARD = "close"

# First the program that wrote the entry, as an agent started from a GUI has a bare
# PATH. Then any other, for a teammate's machine. With neither, silence and exit 0.
_LAUNCHER = '"$0" "$@" 2>/dev/null || landed-hook "$@" 2>/dev/null || '
# The same, for an answer that is an exit code and what is on stderr.
_OPEN_LAUNCHER = (
    'for each in "$0" landed-hook; do '
    'command -v "$each" >/dev/null && exec "$each" "$@"; done; true'
)
_OURS = re.compile(rf"landed-hook\S* ({'|'.join(HOOKS)})\b")
_SECONDS = 30
_SECONDS_WITH_NETWORK = 180


class HookEntry(NamedTuple):
    keys: jsonc.Keys  # where it is in the settings
    hook: str
    command: str

    @property
    def guard(self) -> str:
        named = re.search(r"--guard (\w+)", self.command)
        return named[1] if named else DEFAULT_GUARD

    @property
    def event(self) -> str:
        return str(self.keys[1])

    def is_current(self, agent: Agent) -> bool:
        return shlex.quote(_launcher(agent, self.event)) in self.command


def read(file: Path, agent: Agent) -> str:
    """The text of the settings, once we know that we can edit it safely."""
    if not (file.exists() and read_text(file).strip()):
        return EMPTY
    text = file.read_bytes().decode()  # with its own line ends
    cure = "correct it, and run this again (the file was left as it is)"
    try:
        settings = jsonc.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{file}:{error.lineno}: invalid JSON: {error.msg}"
        raise LandedError(cause, cure) from None
    except RecursionError:
        raise LandedError(f"{file} is nested too deeply", cure) from None
    if jsonc.comments(text) and not agent.allows_comments:
        raise LandedError(
            f"{file} has comments, which {agent.title} does not read", cure
        )
    if fault := _fault(settings, agent):
        raise LandedError(f"{file}: {fault}", cure)
    return text


def _fault(settings: Any, agent: Agent) -> str | None:
    if not isinstance(settings, dict):
        return "the settings are not a JSON object"
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict):
        return "hooks is not an object"
    for event in agent.hooks:
        items = hooks.get(event, [])
        if not _are_objects(items):
            return f"hooks.{event} is not a list of objects"
        if not all(_are_objects(item.get("hooks", [])) for item in items):
            return f"hooks.{event} has a group whose hooks are not a list of objects"
    return None


def _are_objects(items: object) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)


def ours(text: str, agent: Agent) -> list[HookEntry]:
    """Those of every version of landed."""
    found = []
    for keys, item in _commands(jsonc.loads(text), agent):
        call = str(item.get("command") or item.get("bash"))
        if named := _OURS.search(call):
            found.append(HookEntry(keys, named[1], call))
    return found


def _commands(settings: Any, agent: Agent) -> Iterator[tuple[jsonc.Keys, Any]]:
    for event in agent.hooks:
        for at, item in enumerate(settings.get("hooks", {}).get(event, [])):
            yield ("hooks", event, at), item
            for inner_at, inner in enumerate(item.get("hooks", [])):
                yield ("hooks", event, at, "hooks", inner_at), inner


def without_ours(text: str, agent: Agent) -> str:
    """Whatever held nothing but an entry of ours goes with it."""
    while found := ours(text, agent):
        keys = found[0].keys
        while len(keys) > 1 and _is_alone(jsonc.loads(text), keys):
            keys = keys[:-1]
        text = jsonc.remove(text, keys)
    return text


def _is_alone(settings: Any, keys: jsonc.Keys) -> bool:
    if keys[-1] == "hooks":  # a group's matcher is nothing without its hooks
        return True
    parent = settings
    for key in keys[:-1]:
        parent = parent[key]
    return len(parent) == 1


def with_ours(text: str, agent: Agent, guard: str) -> str:
    wanted = {event: _entry(agent, event, guard) for event in agent.hooks}
    present = jsonc.loads(text).get("hooks", {})
    in_place = all(entry in present.get(event, []) for event, entry in wanted.items())
    if in_place and len(ours(text, agent)) == len(wanted):
        return text  # Codex would ask for trust again if an entry moved

    text = without_ours(text, agent)
    for key, value in {**agent.preamble, "hooks": {}}.items():
        if key not in jsonc.loads(text):
            text = jsonc.add(text, [], value, key)
    for event, entry in wanted.items():
        if event in jsonc.loads(text)["hooks"]:
            text = jsonc.add(text, ["hooks", event], entry)
        else:
            text = jsonc.add(text, ["hooks"], [entry], event)
    return text


def _launcher(agent: Agent, event: str) -> str:
    if event == TASK_COMPLETED:
        return _OPEN_LAUNCHER
    allow = agent.allow(agent.hooks[event])
    if allow is None:
        return _LAUNCHER + "true"
    return _LAUNCHER + shlex.join(["echo", json.dumps(allow)])


def _entry(agent: Agent, event: str, guard: str) -> Json:
    program = Path(sys.argv[0]).resolve().with_name("landed-hook")
    hook, launcher = agent.hooks[event], _launcher(agent, event)
    words = ("/bin/sh", "-c", launcher, str(program), hook, "--agent", agent.name)
    call = shlex.join(words)
    if hook == "stop" and guard != DEFAULT_GUARD:
        return agent.entry(hook, f"{call} --guard {guard}", _SECONDS_WITH_NETWORK)
    return agent.entry(hook, call, _SECONDS)


def says_nothing(text: str, agent: Agent) -> bool:
    return jsonc.loads(text) in ({}, agent.preamble) and not jsonc.comments(text)
