"""The processes that work in a slot or a worktree, whose folder must not vanish."""

import contextlib
import os
import re
import stat
from pathlib import Path

from landed.verify.slot.location import OCCUPANTS
from landed.verify.support.process import is_alive
from landed.verify.support.text import read_text

_AGENT_PROGRAMS = (b"claude", b"codex", b"gemini", b"cursor-agent", b"copilot")


def agents_by_folder() -> dict[Path, int]:
    """Return the id of a running coding agent for each folder in which one works.

    Only Linux tells. This finds those that our start hook has not recorded.
    """
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            if (process / "comm").read_bytes().strip() in _AGENT_PROGRAMS:
                found[(process / "cwd").readlink()] = int(process.name)
    return found


def recorded_pids(folder: Path) -> list[int]:
    """List the process ids in a folder's `.occupant-pid` that are still running."""
    file = folder / OCCUPANTS
    text = read_text(file) if file.is_file() else ""
    listed = map(int, re.findall(r"(?m)^.*?\b([1-9]\d{0,8})\b", text))
    return list(filter(is_alive, listed))


def working_pids(folder: Path) -> list[int]:
    """List the ids of processes that work or write in a folder, but for our own gits.

    Only Linux tells. Elsewhere an agent is known only if our start hook has seen it.
    """
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            if _uses_folder(process, folder) and not _is_our_own_git(process):
                found.append(int(process.name))
    return found


def _uses_folder(process: Path, folder: Path) -> bool:
    """Return whether a process runs in a folder, or has a file there open to write.

    `process` is its folder in /proc.
    """
    if (process / "cwd").readlink().is_relative_to(folder):
        return True
    for link in (process / "fd").iterdir():
        with contextlib.suppress(OSError):  # it has been closed
            is_writable = link.lstat().st_mode & stat.S_IWUSR
            if is_writable and link.readlink().is_relative_to(folder):
                return True
    return False


def _is_our_own_git(process: Path) -> bool:
    """Return whether a process, given by its folder in /proc, is a git that we ran."""
    fields_after_the_name = (process / "stat").read_bytes().rpartition(b") ")[2].split()
    parent = int(fields_after_the_name[1])
    return parent == os.getpid() and (process / "comm").read_bytes() == b"git\n"
