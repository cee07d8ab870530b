"""What a verification found, and the one rule that turns that into yes or no."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from landed.verify.proof.finding import Finding
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, format_first_remedy, remedy_keys


class Status(StrEnum):
    """How one check came out."""

    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    UNKNOWN = "unknown"


class Check(NamedTuple):
    """One thing that a verification looked at, how it came out, and what to do."""

    repo: str | None  # None for a check of the whole slot
    name: str
    status: Status
    detail: str
    remedies: tuple[Remedy, ...] = ()
    # Only the check of some work in the original or on the remote has the next three.
    tip: str | None = None
    where: str | None = None
    finding: Finding | None = None
    harmless: bool = False  # whatever its status, no work would be lost with the slot

    @classmethod
    def from_error(
        cls, repo: str | None, name: str, status: Status, error: LandedError
    ) -> "Check":
        """Return a check whose detail and remedies are those of the error."""
        return cls(repo, name, status, error.cause, error.remedies)

    @property
    def holds_archive(self) -> bool:
        """Return whether this check keeps the slot from being archived."""
        return self.status is not Status.PASS and not self.harmless

    @property
    def cure(self) -> str:
        """Return the first remedy as a line of text, or "" if there is none."""
        return format_first_remedy(self.remedies)

    def __str__(self) -> str:
        """Return the detail, after the repo's name if there is one."""
        return f"{self.repo}: {self.detail}" if self.repo else self.detail

    def as_json(self) -> dict[str, object]:
        """Return the check as `landed verify --json` prints it."""
        return {
            **self._asdict(),
            **remedy_keys(self.remedies),
            "finding": None if self.finding is None else self.finding.as_json(),
        }


class Report(NamedTuple):
    """All the checks of one verification. If it is `strict`, a warning fails it too."""

    path: Path
    checks: tuple[Check, ...]
    strict: bool = False

    def having(self, *statuses: Status) -> list[Check]:
        """List the checks that have one of these statuses."""
        return [check for check in self.checks if check.status in statuses]

    @property
    def failures(self) -> list[Check]:
        """List the checks that failed or are unknown, and the warnings if strict."""
        warnings = [Status.WARN] if self.strict else []
        return self.having(Status.FAIL, Status.UNKNOWN, *warnings)

    @property
    def verified(self) -> bool:
        """Return whether nothing failed, and something was in fact put to the proof."""
        proved = any(check.finding is not None for check in self.checks)
        return proved and not self.failures

    def __bool__(self) -> bool:
        """Return `verified`. As a plain tuple, a report would always be true."""
        return self.verified

    @property
    def exit_code(self) -> int:
        """Return 0 if verified, 3 if a check is unknown and none failed, and else 1."""
        if self.verified:
            return 0
        only_unknown = self.having(Status.UNKNOWN) and not self.having(Status.FAIL)
        return 3 if only_unknown else 1

    def as_json(self) -> dict[str, object]:
        """Return the report as `landed verify --json` prints it."""
        checks = [check.as_json() for check in self.checks]
        return {
            "schema": 1,
            "path": str(self.path),
            "verified": self.verified,
            "checks": checks,
        }
