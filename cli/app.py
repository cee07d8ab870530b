"""The subcommands of `landed`, each with its examples."""

from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

from . import acting, hook_commands, reading, slot_commands

app = Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
hooks = Typer(no_args_is_help=True, help="Install the git hooks and the coding agents' hooks.")
slot = Typer(no_args_is_help=True, help="Make, list, archive and restore slots.")


def _add(group: Typer, function: Callable[..., None], *examples: str, name: str | None = None) -> None:
    group.command(name, epilog="\n\n".join(f"$ landed {example}" for example in examples))(function)


_add(app, reading.audit, "audit", "audit ~/src --json")
_add(app, reading.check, "check my-branch", "check HEAD --into main --json")
_add(app, reading.verify, "verify", "verify slots/7 --strict --covers engine:12")
_add(app, acting.close, "close", "close slots/7 step_done=review:engine")
_add(app, reading.status, "status slots/7")
_add(app, reading.log, "log slots/7 --event gate-failed", "log --all --since 2026-01-31 --json")
_add(app, acting.drop, "drop spike --reason 'a dead end'")
_add(app, acting.init, "init", "init slots/7 --preset work-end")
_add(hooks, hook_commands.install, "hooks install", "hooks install slots/7 --agent claude")
_add(hooks, hook_commands.status, "hooks status --check")
_add(hooks, hook_commands.uninstall, "hooks uninstall")
_add(slot, slot_commands.new, "slot new engine ledger --branch issue-12-fees --issue acme/engine#12")
_add(slot, slot_commands.list_slots, "slot list", name="list")
_add(slot, slot_commands.archive, "slot archive 7")
_add(slot, slot_commands.restore, "slot restore 7")
app.add_typer(hooks, name="hooks")
app.add_typer(slot, name="slot")


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"landed {version('landed')}")
        raise Exit


@app.callback(epilog="Start with: landed audit")
def _options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Did this work really land? Proved from git objects, never taken on anyone's word."""
