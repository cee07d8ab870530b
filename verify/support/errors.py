"""The one kind of error we raise: what went wrong, and what to do about it."""

from landed.verify.support.remedy import Remedy, first_remedy_of


class LandedError(Exception):
    """A remedy given as a string is advice for a person, and never a command."""

    def __init__(self, cause: str, *remedies: Remedy | str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedies = tuple(
            Remedy(each) if isinstance(each, str) else each for each in remedies if each
        )

    @property
    def first_remedy(self) -> str:
        return first_remedy_of(self.remedies)

    def __str__(self) -> str:
        return (
            f"{self.cause}; cure: {self.first_remedy}"
            if self.first_remedy
            else self.cause
        )


class TimedOut(LandedError):
    """A time limit ran out. Trying again at once would only wait as long again."""


def as_landed_error(error: Exception) -> LandedError:
    """For the boundaries at which any error must become `unknown`, not a verdict."""
    if isinstance(error, LandedError):
        return error
    if isinstance(error, OSError):
        return LandedError(
            str(error), "check that the path exists and that you may use it"
        )
    return LandedError(f"internal error: {error!r}", "report this as a bug in landed")
