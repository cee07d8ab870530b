"""What a git hook has to say about a push, and how it is printed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from landed.verify.git.run import split_quoted_output
from landed.verify.support.errors import LandedError, as_landed_error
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

    def report(self, is_for_a_person: bool) -> None:
        """Print the refusals to stderr or, with none, the warnings and notes."""
        kind = "refused" if self.refusals else "warning"
        errors = {str(each): each for each in self.refusals or self.warnings}
        render = _lines_for_a_person if is_for_a_person else _lines_for_a_program
        lines = [line for error in errors.values() for line in render(kind, error)]
        if not self.refusals:
            lines += [f"landed: note: {note}" for note in self.notes]
        for line in lines:
            print(escape(line), file=sys.stderr)


def _lines_for_a_person(kind: str, error: LandedError) -> list[str]:
    """Return an error under the label `kind`, and its remedies with their commands."""
    lines = split_quoted_output(f"landed: {kind}: {error.cause}")
    for number, remedy in enumerate(error.remedies):
        says = f"landed: {'or' if number else 'remedy'}: {remedy.says}"
        lines += [f"{says}:", f"    {remedy}"] if remedy.commands else [says]
    return lines


def _lines_for_a_program(kind: str, error: LandedError) -> list[str]:
    """Return an error and its remedies as `landed: <label>: <text>` lines.

    As in every pipe, `cure` has the first remedy in a form that a shell may be given.
    """
    lines = [f"landed: {kind}: {error.cause}"]
    for number, remedy in enumerate(error.remedies):
        if not remedy.commands:
            lines.append(f"landed: {'or' if number else 'cure'}: {remedy}")
        elif number:
            lines += [f"landed: or: {remedy.says}", f"landed: with: {remedy}"]
        else:
            lines += [f"landed: advice: {remedy.says}", f"landed: cure: {remedy}"]
    return lines
