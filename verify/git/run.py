"""The only module that starts git, and so the only one that decides its environment.

Hooks inherit variables that point git at the hooked repository whatever directory we
name, and grafts and replace refs can fake ancestry. Both are removed here. Settings
from `git -c`, and GIT_ASKPASS, stay: CI systems and editors pass credentials in them.
"""

import os
import re
import subprocess
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from landed.verify.support.errors import LandedError
from landed.verify.support.programs import (
    Completed,
    run_limited,
    run_unlimited,
    run_with_hooks,
)
from landed.verify.support.remedy import Remedy

Oid = str

OLDEST_GIT = (2, 38)  # the first with merge-tree --write-tree

_TIES = """
ALTERNATE_OBJECT_DIRECTORIES ATTR_SOURCE COMMON_DIR CONFIG DIFF_OPTS DIR GLOB_PATHSPECS
ICASE_PATHSPECS IMPLICIT_WORK_TREE INDEX_FILE INTERNAL_SUPER_PREFIX LITERAL_PATHSPECS
NAMESPACE NOGLOB_PATHSPECS OBJECT_DIRECTORY PREFIX QUARANTINE_PATH REFLOG_ACTION
REPLACE_REF_BASE SHALLOW_FILE WORK_TREE
"""
_INHERITED = frozenset(f"GIT_{name}" for name in _TIES.split())
_ALWAYS = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": "",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
    "LANGUAGE": "en",
}
# The git commands that write a ref or the index, and so may run a hook.
_RUNNING_HOOKS = frozenset(
    {"add", "branch", "checkout", "cherry-pick", "commit", "hook", "merge", "read-tree"}
    | {"rebase", "reset", "stash", "symbolic-ref", "update-index", "update-ref"}
    | {"worktree"}
)


def own_environment() -> dict[str, str]:
    """The user's environment, less whatever ties git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    return {**own_environment(), **_ALWAYS, **extra}


def require_recent_git() -> None:
    found = _version(os.environ.get("PATH"))
    if found < OLDEST_GIT:
        have, need = (".".join(map(str, each)) for each in (found, OLDEST_GIT))
        cause = f"git {have} is too old: landed needs git {need} or later"
        raise LandedError(cause, "install a newer git, and put it first on PATH")


@cache
def _version(_search_path: str | None) -> tuple[int, ...]:
    said = execute(("git", "version"), Path("/"), own_environment()).stdout
    return tuple(map(int, re.findall(rb"\d+", said)[:2])) or OLDEST_GIT


def execute(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes = b"",
    timeout: float | None = None,
) -> Completed:
    """Run a program to its end, and return its exit status and its output."""
    if timeout is not None:
        return run_limited(argv, cwd, env, stdin, timeout)
    subcommand = next((word for word in argv[1:] if not word.startswith("-")), "")
    if subcommand in _RUNNING_HOOKS:
        return run_with_hooks(argv, cwd, env, stdin)
    return run_unlimited(argv, cwd, env, stdin)


def as_input(lines: Iterable[str]) -> bytes:
    """For a command that reads one name or request a line."""
    return os.fsencode("".join(f"{line}\n" for line in lines))


def last_words(output: bytes) -> str:
    """The end of a program's output, on one line and without git's hints."""
    lines = map(str.strip, output[-4000:].decode(errors="replace").splitlines())
    telling = [line for line in lines if line and not line.startswith("hint:")]
    return " | ".join(telling[-6:])


class GitFailed(LandedError):
    pass


class Git:
    """Git, in one directory. `cure` is what to do if it fails there."""

    def __init__(
        self, path: Path, env: Mapping[str, str], cure: Remedy | str = ""
    ) -> None:
        self.path = path
        self.env = env
        self.remedy = cure

    def call(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        timeout: float | None = None,
    ) -> Completed:
        done = execute(("git", *args), self.path, self.env, stdin, timeout)
        if done.returncode not in ok:
            require_recent_git()
            said = last_words(done.stdout[-400:] + done.stderr)
            raise GitFailed(f"git {args[0]} failed: {said}", self.remedy)
        return done

    def __call__(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        timeout: float | None = None,
    ) -> str:
        done = self.call(*args, stdin=stdin, ok=ok, timeout=timeout)
        return os.fsdecode(done.stdout).removesuffix("\n")

    def settings(self, *flags: str, ok: Container[int] = (0,)) -> list[tuple[str, str]]:
        """The keys and values that `git config` lists, in order and with repeats."""
        entries = self("config", "-z", *flags, ok=ok).split("\0")[:-1]
        parts = (entry.partition("\n") for entry in entries)
        return [(key, value if is_given else "true") for key, is_given, value in parts]

    def with_env(self, **extra: str) -> "Git":
        return Git(self.path, {**self.env, **extra}, self.remedy)

    def with_config(self, *settings: str) -> "Git":
        """As if each `key=value` had been given to `git -c`, after the user's own."""
        given = self.env.get("GIT_CONFIG_PARAMETERS", "")
        quoted = ("'" + each.replace("'", "'\\''") + "'" for each in settings)
        return self.with_env(GIT_CONFIG_PARAMETERS=" ".join([given, *quoted]).strip())

    def pipe(self, *args: str) -> "subprocess.Popen[bytes]":
        """A git that stays up and answers requests, until its input is closed."""
        return subprocess.Popen(
            ("git", *args),
            cwd=self.path,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
