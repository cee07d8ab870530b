"""`.occupant-pid`: the agents at work in a slot or a worktree.

The archive and pruning wait until they exit. A worktree's file is in its git folder.
"""

import contextlib
import os
from pathlib import Path

from landed.orchestrator.state import files
from landed.verify.git.repo import Repo
from landed.verify.git.run import execute
from landed.verify.slot.location import OCCUPANTS, Location

_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh", "fish")


def record(location: Location) -> None:
    """Add the agent that called this hook, and forget those that have exited."""
    is_a_task = location.slot_file or Repo(location.root).linked
    if not is_a_task or location.archived:
        return
    agent = _calling_agent()
    if agent is None:
        return
    file = location.state_dir / OCCUPANTS
    listed = [int(word) for word in files.text_of(file).split() if word.isdecimal()]
    pids = [agent, *(pid for pid in listed if pid != agent and _process(pid))]
    with contextlib.suppress(OSError):  # a slot that we may not write to
        files.replace(file, "".join(f"{pid}\n" for pid in pids).encode())


def _calling_agent() -> int | None:
    """Our nearest ancestor that is not one of the shells which run a hook's command."""
    pid = os.getppid()
    while pid and (found := _process(pid)):
        name, parent = found
        if name not in _SHELLS:
            return pid
        pid = parent
    return None


def _process(pid: int) -> tuple[str, int] | None:
    """The name and parent of a process that is running."""
    if os.path.isdir("/proc/self"):  # Linux, where a container often has no `ps`
        head, _, tail = files.text_of(Path(f"/proc/{pid}/stat")).rpartition(") ")
        return (head.partition("(")[2], int(tail.split()[1])) if head else None
    asked = ("ps", "-o", "ppid=", "-o", "comm=", "-p", str(pid))
    row = os.fsdecode(execute(asked, Path("/"), os.environ).stdout).split(maxsplit=1)
    return (Path(row[1].strip()).name.lstrip("-"), int(row[0])) if row else None
