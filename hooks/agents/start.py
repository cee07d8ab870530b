"""The start hook: record the agent as an occupant, and tell it of an open close.

`.occupant-pid` lists the agents at work in a slot or a worktree. The archive and
pruning wait until they exit. A worktree's file is in its git folder.
"""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from landed.hooks.agents import open_close
from landed.hooks.agents.event import Event
from landed.orchestrator.state import files
from landed.verify.git.repo import Repo
from landed.verify.git.run import execute
from landed.verify.slot.location import OCCUPANTS, Location
from landed.verify.support.shell import command

_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh", "fish")


class _RunningProcess(NamedTuple):
    """A process's program name, and the id of its parent."""

    name: str
    parent_pid: int


def begin_session(event: Event) -> str:
    """Record the agent as an occupant, and return a message about any open close.

    The message is empty if no close is open where the agent works.
    """
    locations = list(open_close.working_locations(event))
    for location in locations:
        _record_occupant(location)
    messages = [_describe_open_close(location) for location in locations]
    return "\n".join(message for message in messages if message)


def _describe_open_close(location: Location) -> str | None:
    """Return a message that a close is open and what to do, or None if none is."""
    answer = open_close.last_answer(location)
    if answer is None:
        return None
    opening = f"A `landed close` is open in {location.root}."
    if open_close.waits_for_a_person(answer):
        again = command("landed", "close", location.root)
        return f"{opening} It waits for a person. To see for what, run: {again}"
    action = open_close.describe_next_action(location, answer)
    return f"{opening} The work there is not finished until it completes.\n{action}"


def _record_occupant(location: Location) -> None:
    """Add the calling agent to `.occupant-pid`, and remove those that have exited.

    Only a live slot or a linked worktree has that file.
    """
    can_be_removed = location.slot_file or Repo(location.root).linked
    if not can_be_removed or location.archived:
        return
    agent_pid = _calling_agent_pid()
    if agent_pid is None:
        return
    file = location.state_dir / OCCUPANTS
    listed = [
        int(word) for word in files.read_or_empty(file).split() if word.isdecimal()
    ]
    others = [pid for pid in listed if pid != agent_pid and _find_process(pid)]
    text = "".join(f"{pid}\n" for pid in (agent_pid, *others))
    with contextlib.suppress(OSError):  # a slot that we may not write to
        files.replace(file, text.encode())


def _calling_agent_pid() -> int | None:
    """Return the id of our nearest ancestor process that is not a shell, if any.

    Agents run a hook's command through one or more shells.
    """
    pid = os.getppid()
    while pid and (process := _find_process(pid)):
        if process.name not in _SHELLS:
            return pid
        pid = process.parent_pid
    return None


def _find_process(pid: int) -> _RunningProcess | None:
    """Return the name and parent of a process, or None if it is not running."""
    if os.path.isdir("/proc/self"):  # Linux, where a container often has no `ps`
        stat = files.read_or_empty(
            Path(f"/proc/{pid}/stat")
        )  # "pid (name) state ppid ..."
        pid_and_name, _, after_name = stat.rpartition(") ")
        if not pid_and_name:
            return None
        name = pid_and_name.partition("(")[2]
        return _RunningProcess(name, int(after_name.split()[1]))
    ps = ("ps", "-o", "ppid=", "-o", "comm=", "-p", str(pid))
    row = os.fsdecode(execute(ps, Path("/"), os.environ).stdout).split(maxsplit=1)
    if not row:
        return None
    parent_pid, program = row
    return _RunningProcess(Path(program.strip()).name.lstrip("-"), int(parent_pid))
