"""The ways in which a call stops short of the end."""

from pathlib import Path
from typing import Literal

from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy

Context = Literal[
    "",
    "step_failed",
    "rebase_conflict",
    "work_dropped",
    "undoes_work",
    "carries_branch",
    "hazard",
]


class CallRefused(Exception):
    """The call was not allowed, and nothing has changed."""

    def __init__(self, code: str, reason: str, step: str | None = None) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.step = step


class Ask(Exception):
    """A step needs judgment. With a context, it is a person's.

    `about` says exactly what a confirmation would confirm.
    """

    def __init__(
        self,
        step: str,
        prompt: str,
        keys: dict[str, str],
        context: Context = "",
        about: str = "",
    ) -> None:
        super().__init__(prompt)
        self.step = step
        self.prompt = prompt
        self.context = context
        self.about = about
        self.keys = keys


class Wait(Ask):
    """Other people have to act. However often this is the answer, it is no failure."""


class Stuck(LandedError):
    """A mechanical step failed in a way that another attempt would not mend."""

    def __init__(self, code: str, cause: str, *remedies: Remedy | str) -> None:
        super().__init__(f"{code}: {cause}", *remedies)


class LoggedFailure(LandedError):
    """The failure of a command, whose output is in the file `log`."""

    def __init__(self, problem: LandedError, log: Path) -> None:
        super().__init__(problem.cause, *problem.remedies)
        self.log = log
