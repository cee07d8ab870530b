"""What a verification found, and the one rule that turns that into yes or no."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from landed.verify.proof.finding import Finding
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, first_remedy_of, remedy_keys


class Status(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    UNKNOWN = "unknown"


class Check(NamedTuple):
    repo: str | None
    name: str
    status: Status
    detail: str
    remedies: tuple[Remedy, ...] = ()
    tip: str | None = None
    where: str | None = None
    finding: Finding | None = None
    harmless: bool = False  # whatever its status, no work would be lost with the slot

    @classmethod
    def of(
        cls, repo: str | None, name: str, status: Status, problem: LandedError
    ) -> "Check":
        return cls(repo, name, status, problem.cause, problem.remedies)

    @property
    def holds_archive(self) -> bool:
        return self.status is not Status.PASS and not self.harmless

    @property
    def cure(self) -> str:
        return first_remedy_of(self.remedies)

    def __str__(self) -> str:
        return f"{self.repo}: {self.detail}" if self.repo else self.detail

    def as_json(self) -> dict[str, object]:
        return {
            **self._asdict(),
            **remedy_keys(self.remedies),
            "finding": None if self.finding is None else self.finding.as_json(),
        }


class Report(NamedTuple):
    path: Path
    checks: tuple[Check, ...]
    strict: bool = False

    def having(self, *statuses: Status) -> list[Check]:
        return [check for check in self.checks if check.status in statuses]

    @property
    def failures(self) -> list[Check]:
        warnings = [Status.WARN] if self.strict else []
        return self.having(Status.FAIL, Status.UNKNOWN, *warnings)

    @property
    def verified(self) -> bool:
        """Nothing failed, and something was in fact put to the proof."""
        proved = any(check.finding is not None for check in self.checks)
        return proved and not self.failures

    def __bool__(self) -> bool:
        return self.verified

    @property
    def exit_code(self) -> int:
        if self.verified:
            return 0
        only_unknown = self.having(Status.UNKNOWN) and not self.having(Status.FAIL)
        return 3 if only_unknown else 1

    def as_json(self) -> dict[str, object]:
        checks = [check.as_json() for check in self.checks]
        return {
            "schema": 1,
            "path": str(self.path),
            "verified": self.verified,
            "checks": checks,
        }
