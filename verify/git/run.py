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

_REPOSITORY_VARIABLES = """
ALTERNATE_OBJECT_DIRECTORIES ATTR_SOURCE COMMON_DIR CONFIG DIFF_OPTS DIR GLOB_PATHSPECS
ICASE_PATHSPECS IMPLICIT_WORK_TREE INDEX_FILE INTERNAL_SUPER_PREFIX LITERAL_PATHSPECS
NAMESPACE NOGLOB_PATHSPECS OBJECT_DIRECTORY PREFIX QUARANTINE_PATH REFLOG_ACTION
REPLACE_REF_BASE SHALLOW_FILE WORK_TREE
"""
_INHERITED = frozenset(f"GIT_{name}" for name in _REPOSITORY_VARIABLES.split())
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
_BEFORE_QUOTED_OUTPUT = re.compile(r"\b(?:git|gh)(?: [a-z-]+){1,2} failed: ")


def own_environment() -> dict[str, str]:
    """Return the user's environment, less whatever ties git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    """Return the environment in which we run git, with these variables added.

    It has no prompts, editors, grafts or replace refs, and no tie to a repository.
    """
    return {**own_environment(), **_ALWAYS, **extra}


def require_recent_git() -> None:
    """Raise if the git on PATH is older than the oldest that we support."""
    found = _git_version(os.environ.get("PATH"))
    if found < OLDEST_GIT:
        have, need = (".".join(map(str, each)) for each in (found, OLDEST_GIT))
        cause = f"git {have} is too old: landed needs git {need} or later"
        raise LandedError(cause, "install a newer git, and put it first on PATH")


@cache
def _git_version(_search_path: str | None) -> tuple[int, ...]:
    """Return git's major and minor version. The argument only keys the cache.

    A git that names no version is taken for the oldest that we support.
    """
    said = execute(("git", "version"), Path("/"), own_environment()).stdout
    return tuple(map(int, re.findall(rb"\d+", said)[:2])) or OLDEST_GIT


def execute(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes = b"",
    timeout: float | None = None,
) -> Completed:
    """Run a program to its end, and return its exit status and its output.

    A status other than 0 raises nothing. `timeout` is in seconds, and None means no
    limit.
    """
    if timeout is not None:
        return run_limited(argv, cwd, env, stdin, timeout)
    subcommand = next((word for word in argv[1:] if not word.startswith("-")), "")
    if subcommand in _RUNNING_HOOKS:
        return run_with_hooks(argv, cwd, env, stdin)
    return run_unlimited(argv, cwd, env, stdin)


def encode_lines(lines: Iterable[str]) -> bytes:
    """Return the lines as bytes for a command's input, each ending in a line feed."""
    return os.fsencode("".join(f"{line}\n" for line in lines))


def summarise_output(output: bytes) -> str:
    """Return the last six lines of a program's output, joined by " | ".

    Blank lines and git's "hint:" lines are left out.
    """
    lines = map(str.strip, output[-4000:].decode(errors="replace").splitlines())
    telling = [line for line in lines if line and not line.startswith("hint:")]
    return " | ".join(telling[-6:])


def split_quoted_output(text: str) -> list[str]:
    """Return a message as lines for a person, with the output that it quotes set off.

    That undoes `summarise_output`. An error is stored and piped as one line, so its
    words are all that show where the quotation begins.
    """
    # A remedy that follows may have " | " in a command, and has to stay whole.
    message, label, remedy = text.partition("; remedy: ")
    start = _BEFORE_QUOTED_OUTPUT.search(message)
    if not start or " | " not in message[start.end() :]:
        return [text]
    quoted = [f"  | {line}" for line in message[start.end() :].split(" | ")]
    quoted[-1] += label + remedy
    return [message[: start.end()].rstrip(), *quoted]


class GitFailed(LandedError):
    """Raised when git exits with a status that the caller did not allow."""


class Git:
    """Runs git in one directory. `remedy` is what to do if it fails there."""

    def __init__(
        self, path: Path, env: Mapping[str, str], remedy: Remedy | str = ""
    ) -> None:
        """Note the directory, the whole environment, and the remedy for a failure."""
        self.path = path
        self.env = env
        self.remedy = remedy

    def call(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        timeout: float | None = None,
    ) -> Completed:
        """Run git, and return its exit status and its output as bytes.

        Raise GitFailed unless the status is in `ok`.
        """
        done = execute(("git", *args), self.path, self.env, stdin, timeout)
        if done.returncode not in ok:
            require_recent_git()
            said = summarise_output(done.stdout[-400:] + done.stderr)
            raise GitFailed(f"git {args[0]} failed: {said}", self.remedy)
        return done

    def __call__(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        timeout: float | None = None,
    ) -> str:
        """Run git, and return its standard output as text, less the last line feed.

        Raise GitFailed unless its exit status is in `ok`.
        """
        done = self.call(*args, stdin=stdin, ok=ok, timeout=timeout)
        return os.fsdecode(done.stdout).removesuffix("\n")

    def settings(self, *flags: str, ok: Container[int] = (0,)) -> list[tuple[str, str]]:
        """List the keys and values that `git config` gives, in order with repeats."""
        settings = []
        for entry in self("config", "-z", *flags, ok=ok).split("\0")[:-1]:
            key, has_value, value = entry.partition("\n")
            settings.append((key, value if has_value else "true"))
        return settings

    def with_env(self, **extra: str) -> "Git":
        """Return a Git like this one, with these environment variables set too."""
        return Git(self.path, {**self.env, **extra}, self.remedy)

    def with_config(self, *settings: str) -> "Git":
        """Return a Git that runs as if each `key=value` had been given to `git -c`.

        They come after the user's own, and so outrank them.
        """
        given = self.env.get("GIT_CONFIG_PARAMETERS", "")
        quoted = ("'" + each.replace("'", "'\\''") + "'" for each in settings)
        return self.with_env(GIT_CONFIG_PARAMETERS=" ".join([given, *quoted]).strip())

    def pipe(self, *args: str) -> "subprocess.Popen[bytes]":
        """Start git with pipes to its input and output, and return the process."""
        return subprocess.Popen(
            ("git", *args),
            cwd=self.path,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
