"""What an audit found, and which of it counts as stranded."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.remedy import Remedy, remedy_keys
from landed.verify.verification.report import Report, Status

WorktreeDefect = Literal["moved", "forgotten", "missing", "unreadable"]


class AuditedBranch(NamedTuple):
    repo: Path
    branch: str | None  # or a stash; None if the repository could not be read
    assessment: Assessment
    base: str | None = None
    false_stamp: bool = False
    committed: int | None = None  # the tip's time, in seconds since 1970
    commits: int | None = None  # counted only on request
    subject: str = ""  # of the tip
    author: str = ""

    @property
    def finding(self) -> Finding:
        return self.assessment.finding

    @property
    def state(self) -> WorkState:
        return self.assessment.state

    @property
    def stranded(self) -> bool:
        return self.assessment.stranded

    def as_json(self) -> dict[str, object]:
        return {
            "path": str(self.repo),
            "branch": self.branch,
            **self.finding.as_json(),
            "state": self.state,
            "subject": self.subject,
            "author": self.author,
            "line": self.assessment.landed_on,
            "stranded": self.stranded,
            "false_stamp": self.false_stamp,
            "dropped": self.assessment.context.dropped and not self.finding.ok,
        }


class Checkout(NamedTuple):
    path: Path
    branch: str | None
    assessment: Assessment
    uncommitted: list[str]
    linked: bool
    defect: WorktreeDefect | None = None  # between the folder and git's record of it
    remedies: tuple[Remedy, ...] = ()

    @property
    def state(self) -> WorkState:
        return self.assessment.state

    @property
    def stranded(self) -> bool:
        """Its commits are counted with their branch."""
        return bool(self.uncommitted)

    def as_json(self) -> dict[str, object]:
        return {
            "path": str(self.path),
            "branch": self.branch,
            "verdict": self.assessment.finding.verdict,
            "state": self.state,
            "uncommitted": self.uncommitted,
            "trouble": self.defect,
            **remedy_keys(self.remedies),
        }


class AuditedSlot(NamedTuple):
    report: Report
    archived: bool
    empty: bool  # an early attic entry, with markers and no repos
    worst: WorkState | None  # of the stranded work in its repos

    @property
    def stranded(self) -> bool:
        """It fails, and not only because work was given up."""
        failures = [] if self.empty else self.report.having(Status.FAIL)
        return any(check.holds_archive or self.worst for check in failures)

    @property
    def verdict(self) -> str:
        if self.empty:
            return "empty"
        if self.report.verified:
            return Verdict.LANDED
        failed = self.report.having(Status.FAIL)
        return Verdict.NOT_LANDED if failed else Verdict.UNKNOWN

    @property
    def state(self) -> WorkState:
        if self.stranded:
            return self.worst or WorkState.ONLY_HERE  # as for a false claim
        if self.verdict == Verdict.NOT_LANDED:
            unsure = self.report.having(Status.UNKNOWN)
            return WorkState.UNKNOWN if unsure else WorkState.DROPPED
        return WorkState.NO_WORK if self.empty else WorkState(self.verdict)

    def as_json(self) -> dict[str, object]:
        return {
            **self.report.as_json(),
            "verdict": self.verdict,
            "state": self.state,
            "archived": self.archived,
        }


class Audit(NamedTuple):
    root: Path
    branches: list[AuditedBranch]
    checkouts: list[Checkout]
    slots: list[AuditedSlot]

    @property
    def _rows(self) -> list[AuditedBranch | Checkout | AuditedSlot]:
        return [*self.branches, *self.checkouts, *self.slots]

    @property
    def stranded(self) -> int:
        return sum(row.stranded for row in self._rows)

    @property
    def exit_code(self) -> int:
        if self.stranded:
            return 1
        return 3 if any(row.state is WorkState.UNKNOWN for row in self._rows) else 0

    def only(self, states: Collection[WorkState]) -> "Audit":
        """What is unknown stays, because it might be in any of these states."""
        kept = {*states, WorkState.UNKNOWN}
        return Audit(
            self.root,
            [row for row in self.branches if row.state in kept],
            [row for row in self.checkouts if row.state in kept],
            [row for row in self.slots if row.state in kept],
        )

    def name(self, path: Path) -> str:
        if path == self.root:
            return path.name
        inside = path.is_relative_to(self.root)
        return str(path.relative_to(self.root) if inside else path)

    def as_json(self) -> dict[str, object]:
        return {
            "schema": 1,
            "stranded": self.stranded,
            "branches": [
                {"repo": self.name(row.repo), **row.as_json()} for row in self.branches
            ],
            "worktrees": [row.as_json() for row in self.checkouts],
            "slots": [row.as_json() for row in self.slots],
        }
