"""What a hook has to say about a push."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.text import escape


class HookResult:
    def __init__(self) -> None:
        self.refusals: list[LandedError] = []
        self.warnings: list[LandedError] = []
        self.notes: list[str] = []

    @contextmanager
    def refusing_on_error(self) -> Iterator[None]:
        """A rule refuses by raising, and one that cannot decide refuses too."""
        try:
            yield
        except Exception as error:
            self.refusals.append(as_landed_error(error))

    def report(self) -> None:
        if self.refusals:
            _report("refused", self.refusals)
            return
        _report("warning", self.warnings)
        for note in self.notes:
            _say("note", note)


def _report(kind: str, problems: list[LandedError]) -> None:
    for problem in {str(each): each for each in problems}.values():
        _say(kind, problem.cause)
        for number, remedy in enumerate(problem.remedies):
            if remedy.commands:
                _say("or" if number else "advice", remedy.says)
                _say("with" if number else "cure", remedy)
            else:
                _say("or" if number else "cure", remedy)


def _say(label: str, text: object) -> None:
    print(escape(f"landed: {label}: {text}"), file=sys.stderr)
