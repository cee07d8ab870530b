"""The `landed` command line, put together from the modules of `commands`."""

import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup
from typer.main import get_command

from landed.cli import commands

# The help has a panel for each kind of reader, in this order.
_PANELS = {
    "What has landed?": ("audit", "check", "where", "undone", "prune", "drop"),
    "Landing work": ("close", "status", "revert", "verify", "receipt", "log", "init"),
    "Releases and stacks": ("compare", "backport", "restack"),
    "Hooks, slots and agents": ("hooks", "slot"),
}
_FIRST = (*(name for names in _PANELS.values() for name in names), "new")
# Remedies print these for people to run, and nobody has to learn them.
_PLUMBING = ("apply", "merge", "recover", "restore")


class _Commands(Mapping[str, Any]):
    """A package's commands. Each is built when asked for, so a run pays for one."""

    def __init__(self, package: ModuleType) -> None:
        """List the package's modules as commands, without importing any."""
        self._package = package
        modules = (name.removesuffix(".py") for name in os.listdir(package.__path__[0]))
        self._modules = {
            module.replace("_", "-"): module
            for module in modules
            if module.isidentifier() and not module.startswith("_")
        }

    def __len__(self) -> int:
        """Return how many commands the package has."""
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        """Yield the commands' names in the order of the help."""
        yield from (name for name in _FIRST if name in self._modules)
        yield from sorted(self._modules.keys() - _FIRST)

    def __getitem__(self, name: str) -> Any:
        """Import a command's module, and return it as a command or a group of them."""
        module = import_module(f"{self._package.__name__}.{self._modules[name]}")
        shown = _help_settings(name) if self._package is commands else {}
        if hasattr(module, "__path__"):
            about = module.__doc__
            return _Group(module, name=name, help=about, no_args_is_help=True, **shown)
        examples = "\n\n".join(f"$ landed {words}" for words in module.EXAMPLES)
        single = Typer(add_completion=False)
        single.command(name, epilog=examples, **shown)(module.run)
        return get_command(single)


def _help_settings(name: str) -> dict[str, Any]:
    """Return typer's settings for a command's panel in the help, and for hiding it."""
    panel = next((title for title in _PANELS if name in _PANELS[title]), None)
    return {"rich_help_panel": panel, "hidden": name in _PLUMBING}


class _Group(TyperGroup):
    """A group of commands, which are the modules of a package."""

    def __init__(self, package: ModuleType = commands, **settings: Any) -> None:
        """Make a typer group whose commands are the modules of this package."""
        settings["commands"] = _Commands(package)
        super().__init__(**settings)


app = Typer(
    cls=_Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if asked:
        from importlib.metadata import version

        print(f"landed {version('landed')}")
        raise Exit


@app.callback(epilog="Start with: landed audit")
def _global_options(
    version: Annotated[
        bool,
        Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            help="Show the version.",
        ),
    ] = False,
) -> None:
    """Did this work really land? Proved from git objects, not on anyone's word."""
