"""`landed-hook`: what the shims, hook managers and agents call.

It starts without typer, and each hook imports only what it needs.
"""

import sys

from landed.hooks.agents.kinds import HOOKS as AGENT_HOOKS
from landed.verify.support.process import run_as_command

USAGE = """\
usage: landed-hook pre-push REMOTE URL | pre-receive | pre-commit
       landed-hook start | tool | stop [--agent NAME] [--guard close|pushed|landed]"""


def shim() -> None:
    """Installed shims call this, with the hook's name and the hook that runs next."""
    hook, then, *args = sys.argv[1:]
    run_as_command(lambda: _git_hook(hook, args, then))


def main() -> None:
    run_as_command(_run)


def _run() -> None:
    hook, *args = sys.argv[1:] or [""]
    if hook in AGENT_HOOKS:
        _agent_hook(hook, args)
    elif (hook == "pre-push" and args) or hook in ("pre-receive", "pre-commit"):
        _git_hook(hook, args)
    else:
        print(USAGE, file=sys.stderr)
        sys.exit(2)


def _git_hook(hook: str, args: list[str], then: str = "") -> None:
    from landed.hooks.push.respond import respond

    sys.exit(respond(hook, args, then))


def _agent_hook(hook: str, args: list[str]) -> None:
    from landed.hooks.agents.respond import respond

    respond(hook, args)
