"""Finding, adding and removing our hook entries in an agent's settings.

The functions work on the JSON text, and leave the user's own entries as they are.
"""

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
GUARDS = (DEFAULT_GUARD, "pushed", "landed")  # from the most lenient to the strictest

# First the program that wrote the entry, as an agent started from a GUI has a bare
# PATH. Then any other, for a teammate's machine. With neither, silence and exit 0.
_LAUNCHER = '"$0" "$@" 2>/dev/null || landed-hook "$@" 2>/dev/null || '
# The same, for an answer that is an exit code and what is on stderr.
_EXIT_CODE_LAUNCHER = (
    'for each in "$0" landed-hook; do '
    'command -v "$each" >/dev/null && exec "$each" "$@"; done; true'
)
_OUR_COMMAND = re.compile(rf"landed-hook\S* ({'|'.join(HOOKS)})\b")
_TIMEOUT_SECONDS = 30
_TIMEOUT_SECONDS_WITH_NETWORK = 180


class HookEntry(NamedTuple):
    """One entry of an agent's settings whose command runs `landed-hook`."""

    keys: jsonc.Keys  # where it is in the settings
    hook: str  # "start", "tool" or "stop"
    command: str

    @property
    def guard(self) -> str:
        """Return the value of the command's `--guard`, or else "close"."""
        match = re.search(r"--guard (\w+)", self.command)
        return match[1] if match else DEFAULT_GUARD

    @property
    def event(self) -> str:
        """Return the agent's name for the event that runs it, such as "Stop"."""
        return str(self.keys[1])

    def is_current(self, agent: Agent) -> bool:
        """Return whether the command has the launcher that we would write today."""
        return shlex.quote(_launcher_script(agent, self.event)) in self.command


def read_settings(file: Path, agent: Agent) -> str:
    """Return the text of a settings file, or "{}" if it is absent or blank.

    Raise if it is not JSON that we can edit safely.
    """
    if not (file.exists() and read_text(file).strip()):
        return EMPTY
    text = file.read_bytes().decode()  # with its own line ends
    remedy = "correct it, and run this again (the file was left as it is)"
    try:
        settings = jsonc.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{file}:{error.lineno}: invalid JSON: {error.msg}"
        raise LandedError(cause, remedy) from None
    except RecursionError:
        raise LandedError(f"{file} is nested too deeply", remedy) from None
    if jsonc.comments(text) and not agent.allows_comments:
        raise LandedError(
            f"{file} has comments, which {agent.title} does not read", remedy
        )
    if defect := _describe_defect(settings, agent):
        raise LandedError(f"{file}: {defect}", remedy)
    return text


def _describe_defect(settings: Any, agent: Agent) -> str | None:
    """Say what is wrong with the shape of parsed settings. None if nothing is."""
    if not isinstance(settings, dict):
        return "the settings are not a JSON object"
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict):
        return "hooks is not an object"
    for event in agent.hooks:
        items = hooks.get(event, [])
        if not _is_list_of_objects(items):
            return f"hooks.{event} is not a list of objects"
        if not all(_is_list_of_objects(item.get("hooks", [])) for item in items):
            return f"hooks.{event} has a group whose hooks are not a list of objects"
    return None


def _is_list_of_objects(items: object) -> bool:
    """Return whether a parsed JSON value is a list that holds only objects."""
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)


def find_ours(text: str, agent: Agent) -> list[HookEntry]:
    """List our hook entries in the settings, whichever release wrote them."""
    found = []
    for keys, item in _hook_items(jsonc.loads(text), agent):
        call = str(item.get("command") or item.get("bash"))
        if match := _OUR_COMMAND.search(call):
            found.append(HookEntry(keys, match[1], call))
    return found


def _hook_items(settings: Any, agent: Agent) -> Iterator[tuple[jsonc.Keys, Any]]:
    """Yield each hook group and hook under the events we use, after its key path."""
    for event in agent.hooks:
        for index, item in enumerate(settings.get("hooks", {}).get(event, [])):
            yield ("hooks", event, index), item
            for inner_index, inner in enumerate(item.get("hooks", [])):
                yield ("hooks", event, index, "hooks", inner_index), inner


def without_ours(text: str, agent: Agent) -> str:
    """Return the settings' text with our hook entries removed.

    A list or object that held nothing but an entry of ours goes with it.
    """
    while found := find_ours(text, agent):
        keys = found[0].keys
        while len(keys) > 1 and _leaves_parent_empty(jsonc.loads(text), keys):
            keys = keys[:-1]
        text = jsonc.remove(text, keys)
    return text


def _leaves_parent_empty(settings: Any, keys: jsonc.Keys) -> bool:
    """Return whether removing the value at `keys` leaves its parent with no use."""
    if keys[-1] == "hooks":  # a group's matcher is nothing without its hooks
        return True
    parent = settings
    for key in keys[:-1]:
        parent = parent[key]
    return len(parent) == 1


def with_ours(text: str, agent: Agent, guard: str) -> str:
    """Return the settings' text with one current entry of ours for each event.

    `guard` becomes the stop hook's `--guard`. The user's own entries stay.
    """
    wanted = {event: _make_entry(agent, event, guard) for event in agent.hooks}
    present = jsonc.loads(text).get("hooks", {})
    in_place = all(entry in present.get(event, []) for event, entry in wanted.items())
    if in_place and len(find_ours(text, agent)) == len(wanted):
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


def _launcher_script(agent: Agent, event: str) -> str:
    """Return the shell script with which an event's entry starts `landed-hook`."""
    if event == TASK_COMPLETED:
        return _EXIT_CODE_LAUNCHER
    neutral_answer = agent.neutral_answer(agent.hooks[event])
    if neutral_answer is None:
        return _LAUNCHER + "true"
    return _LAUNCHER + shlex.join(["echo", json.dumps(neutral_answer)])


def hook_program() -> Path:
    """Return the path of the `landed-hook` beside the program that is running."""
    return Path(sys.argv[0]).resolve().with_name("landed-hook")


def _make_entry(agent: Agent, event: str, guard: str) -> Json:
    """Return the JSON entry that makes the agent call our hook at this event.

    `guard` matters only to a stop hook. Any but "close" gets a longer timeout.
    """
    program = hook_program()
    hook, launcher = agent.hooks[event], _launcher_script(agent, event)
    words = ("/bin/sh", "-c", launcher, str(program), hook, "--agent", agent.name)
    call = shlex.join(words)
    if hook == "stop" and guard != DEFAULT_GUARD:
        return agent.entry(
            hook, f"{call} --guard {guard}", _TIMEOUT_SECONDS_WITH_NETWORK
        )
    return agent.entry(hook, call, _TIMEOUT_SECONDS)


def has_no_content(text: str, agent: Agent) -> bool:
    """Return whether the settings have no comment, and no key but required ones."""
    return jsonc.loads(text) in ({}, agent.preamble) and not jsonc.comments(text)
