"""Plain output: stable lines for pipes, in which users' text cannot pass for ours."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from landed.verify.support.text import escape

if TYPE_CHECKING:
    from landed.verify.verification.report import Report

_BAR_WIDTH = 24


def prepare() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(*lines: object) -> None:
    sys.stdout.write("".join(f"{escape(line)}\n" for line in lines))


def say_json(value: object) -> None:
    import json

    print(json.dumps(value, default=str))


def complain(message: object) -> None:
    _show_in_passing("")
    print(f"landed: {escape(message)}", file=sys.stderr)


def with_remedy(text: object, cure: str) -> str:
    return f"{text}; cure: {cure}" if cure else str(text)


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{count} {noun}{'' if count == 1 else plural}"


def near(path: Path) -> str:
    """The shorter way to write a path, from here or from the root."""
    return min(os.path.relpath(path), str(path), key=len)


def say_report(report: "Report") -> None:
    for check in report.checks:
        say(with_remedy(f"{check.status:7} {check}", check.cure))


def say_verified(report: "Report") -> None:
    print("VERIFIED=yes" if report.verified else "VERIFIED=no")


def _show_in_passing(text: str) -> None:
    """On a terminal, a line that the next one writes over."""
    if sys.stderr.isatty():
        width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        narrow = escape(text).encode("ascii", "replace").decode()
        print(f"\r{narrow:{width}.{width}}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """Says what is under way, and is gone afterwards."""
    _show_in_passing(f"{doing} ...")
    try:
        yield lambda what: _show_in_passing(f"{doing}: {what}")
    finally:
        _show_in_passing("")


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int, str], None]]:
    """The same, for work that can be counted."""
    with progress(doing) as show:

        def draw(done: int, total: int, name: str) -> None:
            filled = "#" * (_BAR_WIDTH * done // total)
            show(f"[{filled:-<{_BAR_WIDTH}}] {done}/{total} {name}")

        yield draw
