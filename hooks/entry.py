"""`landed-hook`: what the shims, hook managers and agents call.

It starts without typer, and each hook imports only what it needs.
"""

import sys

from landed.hooks.agents.kinds import HOOKS as AGENT_HOOKS
from landed.verify.support.process import run_as_command

USAGE = """\
usage: landed-hook pre-push REMOTE URL | pre-receive | pre-commit
       landed-hook new-worktree | chain [HOOK ARG...]
       landed-hook start | tool | stop [--agent NAME] [--guard close|pushed|landed]"""


def shim() -> None:
    """Run the git hook that `sys.argv` names, and exit with its code.

    Installed shims call this with the hook's name, the path of the hook that runs next,
    and git's arguments.
    """
    hook, then, *args = sys.argv[1:]
    run_as_command(lambda: _git_hook(hook, args, then))


def main() -> None:
    """Run `landed-hook`, ending cleanly on a signal or a closed pipe."""
    run_as_command(_run)


def _run() -> None:
    """Run the hook that `sys.argv` names, or else print the usage and exit 2."""
    hook, *args = sys.argv[1:] or [""]
    if hook in AGENT_HOOKS:
        _agent_hook(hook, args)
    elif (hook == "pre-push" and args) or hook in ("pre-receive", "pre-commit"):
        _git_hook(hook, args)
    elif hook == "new-worktree":
        _equip_new_worktree()
    elif hook == "chain":
        _run_kept_hook(args)
    else:
        print(USAGE, file=sys.stderr)
        sys.exit(2)


def _git_hook(hook: str, args: list[str], then: str = "") -> None:
    """Run our git hook, then the hook at `then` if ours passes, and exit."""
    from landed.hooks.push.respond import respond

    sys.exit(respond(hook, args, then))


def _equip_new_worktree() -> None:
    """Give the worktree that we are in the agents' hooks of its main checkout."""
    from pathlib import Path

    from landed.hooks.install.inheritance import equip_worktree
    from landed.verify.git.repo import Repo
    from landed.verify.support.errors import as_landed_error
    from landed.verify.support.text import escape

    try:
        warnings = list(equip_worktree(Repo(Path.cwd())))
    except Exception as error:
        warnings = [f"the agents' hooks were not installed: {as_landed_error(error)}"]
    for warning in warnings:
        print(f"landed: {escape(warning)}", file=sys.stderr)


def _run_kept_hook(words: list[str]) -> None:
    """Run a hook whose place ours has taken, and exit as it does.

    With no hook named, exit 0. That tells a script that this program still works.
    """
    if not words:
        return
    from pathlib import Path

    from landed.hooks.push import chain

    hook, *args = words
    sys.exit(chain.run(Path(hook), args, b""))


def _agent_hook(hook: str, args: list[str]) -> None:
    """Answer an agent's start, tool or stop hook, from the event on stdin."""
    from landed.hooks.agents.respond import respond

    respond(hook, args)
