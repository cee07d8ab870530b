"""What a git hook has to say about a push, and how it is printed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import remedy_label
from landed.verify.support.text import escape


class HookResult:
    """The refusals, warnings and notes that a hook collects about one push."""

    def __init__(self) -> None:
        self.refusals: list[LandedError] = []
        self.warnings: list[LandedError] = []
        self.notes: list[str] = []

    @contextmanager
    def refusing_on_error(self) -> Iterator[None]:
        """Catch any exception in the block, and record it as a refusal.

        A rule refuses by raising, and one that cannot decide refuses too.
        """
        try:
            yield
        except Exception as error:
            self.refusals.append(as_landed_error(error))

    def report(self) -> None:
        """Print the refusals to stderr or, with none, the warnings and notes."""
        if self.refusals:
            _print_errors("refused", self.refusals)
            return
        _print_errors("warning", self.warnings)
        for note in self.notes:
            _print_line("note", note)


def _print_errors(kind: str, errors: list[LandedError]) -> None:
    """Print each distinct error to stderr under the label `kind`, with remedies."""
    for error in {str(each): each for each in errors}.values():
        _print_line(kind, error.cause)
        for number, remedy in enumerate(error.remedies):
            if remedy.commands:
                _print_line("or" if number else "advice", remedy.says)
                _print_line("with" if number else remedy_label(sys.stderr), remedy)
            else:
                _print_line("or" if number else remedy_label(sys.stderr), remedy)


def _print_line(label: str, text: object) -> None:
    """Print `landed: <label>: <text>` to stderr, with control characters escaped."""
    print(escape(f"landed: {label}: {text}"), file=sys.stderr)
