"""The exceptions with which a call of the close stops short of the end."""

from pathlib import Path
from typing import Literal

from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy

# What a person is asked about. It is empty for a judgment that the caller can make.
Context = Literal[
    "",
    "rebase_conflict",
    "work_dropped",
    "undoes_work",
    "carries_branch",
    "hazard",
]


# Begins the error of a required command that fails on the base alone, too.
BASE_FAILING = "BASE_FAILING"


class CallRefused(Exception):
    """The call was not allowed, and nothing has changed."""

    def __init__(self, code: str, reason: str, step: str | None = None) -> None:
        super().__init__(reason)
        self.code = code  # the answer's ERROR
        self.reason = reason
        self.step = step  # the key of the step that the call named, if any


class Ask(Exception):
    """Raised to hand a step to the caller, or with a `context` a question to a person.

    `keys` has the details, by the names of the answer's keys. `about` says exactly what
    a confirmation would confirm.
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
    """Raised while pull requests wait to be merged by other people.

    However often this is the answer, it is no failure.
    """


class Stuck(LandedError):
    """A mechanical step failed in a way that another attempt would not mend."""

    def __init__(self, code: str, cause: str, *remedies: Remedy | str) -> None:
        """Put the error's code, such as `DIRTY`, in front of its cause."""
        super().__init__(f"{code}: {cause}", *remedies)


class LoggedFailure(LandedError):
    """The failure of a command, whose output is in the file `log`."""

    def __init__(self, error: LandedError, log: Path) -> None:
        """Copy an error's cause and remedies, and add the path of its log."""
        super().__init__(error.cause, *error.remedies)
        self.log = log


class BaseFailing(LoggedFailure):
    """A required command fails on the base alone too, so the work has only to wait."""
