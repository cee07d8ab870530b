"""The one kind of error we raise: what went wrong, and what to do about it."""

from landed.verify.support.remedy import Remedy, format_first_remedy


class LandedError(Exception):
    """An error to show to the user: its cause, and the remedies for it.

    A remedy given as a string is advice for a person, and never a command. An empty
    string is left out.
    """

    def __init__(self, cause: str, *remedies: Remedy | str) -> None:
        """Keep the cause and the remedies, making a Remedy of each string."""
        super().__init__(cause)
        self.cause = cause
        self.remedies = tuple(
            Remedy(each) if isinstance(each, str) else each for each in remedies if each
        )

    @property
    def first_remedy(self) -> str:
        """Return the first remedy as one line for a shell, or "" if there is none."""
        return format_first_remedy(self.remedies)

    def __str__(self) -> str:
        """Return the cause, followed by the first remedy if there is one."""
        if self.first_remedy:
            return f"{self.cause}; remedy: {self.first_remedy}"
        return self.cause


class TimedOut(LandedError):
    """A time limit ran out. Trying again at once would only wait as long again."""


def as_landed_error(error: Exception) -> LandedError:
    """Return the error if it is a LandedError, and else one that describes it.

    This is for the boundaries at which any error must become `unknown`, not a verdict.
    """
    if isinstance(error, LandedError):
        return error
    if isinstance(error, OSError):
        return LandedError(
            str(error), "check that the path exists and that you may use it"
        )
    return LandedError(f"internal error: {error!r}", "report this as a bug in landed")
