"""Plain output: stable lines for pipes, in which users' text cannot pass for ours."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from landed.verify.git.run import split_quoted_output
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, remedy_label
from landed.verify.support.shell import path_argument
from landed.verify.support.text import escape

if TYPE_CHECKING:
    from landed.verify.verification.report import Report

COMMAND_INDENT = "    "  # of a command on a line of its own
_BAR_WIDTH = 24


def prepare_stdout() -> None:
    """Have standard output escape what it cannot encode, instead of failing."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(*lines: object) -> None:
    """Print each value as one line, with its control characters escaped.

    On a terminal, output of git's that a value quotes gets its own lines back.
    """
    texts = [escape(line) for line in lines]
    if sys.stdout.isatty():
        texts = [each for text in texts for each in _split_unless_a_command(text)]
    sys.stdout.write("".join(f"{text}\n" for text in texts))


def _split_unless_a_command(text: str) -> list[str]:
    """Return text as lines for a terminal. An indented command has to stay whole."""
    return [text] if text.startswith(COMMAND_INDENT) else split_quoted_output(text)


def say_json(value: object) -> None:
    """Print a value as one line of JSON."""
    import json

    print(json.dumps(value, default=str))


def complain(message: object) -> None:
    """Print a message to standard error, after `landed: `.

    An error's remedy follows it, on a terminal in a line of its own.
    """
    _show_status_line("")
    if not (isinstance(message, LandedError) and message.remedies):
        cause, remedy = str(message), None
    else:
        cause, remedy = message.cause, message.remedies[0]
    if sys.stderr.isatty():
        lines = split_quoted_output(f"landed: {cause}")
        if remedy:
            lines.append(f"landed: remedy: {remedy_in_a_line(remedy)}")
    else:
        lines = [f"landed: {cause}; cure: {remedy}" if remedy else f"landed: {cause}"]
    for line in lines:
        print(escape(line), file=sys.stderr)


def remedy_in_a_line(remedy: Remedy) -> str:
    """Return a remedy for a person: its commands as typed from here, or its advice."""
    return str(remedy.shorten_commands(Path.cwd())) if remedy.commands else remedy.says


def with_remedy(text: object, remedy: str) -> str:
    """Return the text with the remedy and its label after it, if there is one."""
    return f"{text}; {remedy_label(sys.stdout)}: {remedy}" if remedy else str(text)


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as `1 commit` or `2 branches`."""
    plural = "es" if noun.endswith("ch") else "s"
    return f"{count} {noun}{'' if count == 1 else plural}"


def shorter_path(path: Path) -> str:
    """Return a path as relative to here or as it is given, whichever is shorter."""
    return min(map(path_argument, (os.path.relpath(path), str(path))), key=len)


def say_report(report: "Report") -> None:
    """Print one line for each check of a verification, with its first remedy."""
    for check in report.checks:
        say(with_remedy(f"{check.status:7} {check}", check.cure))


def say_verified(report: "Report") -> None:
    """Print `VERIFIED=yes` or `VERIFIED=no`."""
    print("VERIFIED=yes" if report.verified else "VERIFIED=no")


def _show_status_line(text: str) -> None:
    """Show text on a line that the next one writes over, if stderr is a terminal."""
    if sys.stderr.isatty():
        width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        narrow = escape(text).encode("ascii", "replace").decode()
        print(f"\r{narrow:{width}.{width}}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """Show what is under way on a terminal, and clear that afterwards.

    It yields a function that adds a detail to what is shown.
    """
    _show_status_line(f"{doing} ...")
    try:
        yield lambda what: _show_status_line(f"{doing}: {what}")
    finally:
        _show_status_line("")


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int, str], None]]:
    """Show a progress bar on a terminal, and clear it afterwards.

    It yields a function that takes the number done, the total and the present name.
    """
    with progress(doing) as show:

        def draw(done: int, total: int, name: str) -> None:
            """Show the bar with `done` of `total` filled, and the present name."""
            filled = "#" * (_BAR_WIDTH * done // total)
            show(f"[{filled:-<{_BAR_WIDTH}}] {done}/{total} {name}")

        yield draw
