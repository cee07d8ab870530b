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
    """One branch, stash or detached HEAD in an audit, with the judge's assessment."""

    repo: Path
    branch: str | None  # or a stash; None if the repository could not be read
    assessment: Assessment
    base: str | None = None
    false_stamp: bool = False  # its tip says "closed", and its work has not landed
    committed: int | None = None  # the tip's time, in seconds since 1970
    commits: int | None = None  # counted only if the options ask for it
    subject: str = ""  # of the tip
    author: str = ""

    @property
    def finding(self) -> Finding:
        """Return the proof's finding on whether the branch has landed."""
        return self.assessment.finding

    @property
    def state(self) -> WorkState:
        """Return the state of the branch's work, such as `landed` or `only_here`."""
        return self.assessment.state

    @property
    def stranded(self) -> bool:
        """Return whether its work is unlanded or reverted, and was not given up."""
        return self.assessment.stranded

    def as_json(self) -> dict[str, object]:
        """Return the branch's row for `landed audit --json`."""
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


class AuditedCheckout(NamedTuple):
    """One working tree in an audit: its uncommitted files, and its HEAD's state."""

    path: Path
    branch: str | None
    assessment: Assessment
    uncommitted: list[str]
    linked: bool
    defect: WorktreeDefect | None = None  # between the folder and git's record of it
    remedies: tuple[Remedy, ...] = ()

    @property
    def state(self) -> WorkState:
        """Return the state of its HEAD's work, or `only_here` if it has edits."""
        return self.assessment.state

    @property
    def stranded(self) -> bool:
        """Return whether it has uncommitted files.

        Its commits are counted with their branch.
        """
        return bool(self.uncommitted)

    def as_json(self) -> dict[str, object]:
        """Return the worktree's row for `landed audit --json`."""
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
    """One slot in an audit, with the report of its verification."""

    report: Report
    archived: bool
    empty: bool  # an early attic entry, with markers and no repos
    worst_state: WorkState | None  # of the stranded work in its repos

    @property
    def stranded(self) -> bool:
        """Return whether a check of the slot fails, other than for work given up.

        That is a failure which keeps it from being archived, or any failure if its
        repos have stranded work. A slot with no repos is never stranded.
        """
        if self.empty:
            return False
        failures = self.report.having(Status.FAIL)
        return any(check.holds_archive or self.worst_state for check in failures)

    @property
    def verdict(self) -> str:
        """Return "landed", "not_landed" or "unknown", or "empty" if it has no repo."""
        if self.empty:
            return "empty"
        if self.report.verified:
            return Verdict.LANDED
        failed = self.report.having(Status.FAIL)
        return Verdict.NOT_LANDED if failed else Verdict.UNKNOWN

    @property
    def state(self) -> WorkState:
        """Return the slot's state: that of its most at-risk work, if it is stranded.

        Otherwise it follows from the verdict.
        """
        if self.stranded:
            return self.worst_state or WorkState.ONLY_HERE  # as for a false claim
        if self.verdict == Verdict.NOT_LANDED:
            unsure = self.report.having(Status.UNKNOWN)
            return WorkState.UNKNOWN if unsure else WorkState.DROPPED
        return WorkState.NO_WORK if self.empty else WorkState(self.verdict)

    def as_json(self) -> dict[str, object]:
        """Return the slot's row for `landed audit --json`."""
        return {
            **self.report.as_json(),
            "verdict": self.verdict,
            "state": self.state,
            "archived": self.archived,
        }


class Audit(NamedTuple):
    """Every branch, checkout and slot that an audit found under its root."""

    root: Path
    branches: list[AuditedBranch]
    checkouts: list[AuditedCheckout]
    slots: list[AuditedSlot]

    @property
    def _rows(self) -> list[AuditedBranch | AuditedCheckout | AuditedSlot]:
        """List the branches, the checkouts and the slots together."""
        return [*self.branches, *self.checkouts, *self.slots]

    @property
    def stranded_count(self) -> int:
        """Return how many branches, checkouts and slots have stranded work."""
        return sum(row.stranded for row in self._rows)

    @property
    def exit_code(self) -> int:
        """Return 1 if anything is stranded, else 3 if anything is unknown, else 0."""
        if self.stranded_count:
            return 1
        return 3 if any(row.state is WorkState.UNKNOWN for row in self._rows) else 0

    def with_states(self, states: Collection[WorkState]) -> "Audit":
        """Return the audit with only the rows that are in these states, or unknown.

        What is unknown stays, because it might be in any of these states.
        """
        kept = {*states, WorkState.UNKNOWN}
        return Audit(
            self.root,
            [row for row in self.branches if row.state in kept],
            [row for row in self.checkouts if row.state in kept],
            [row for row in self.slots if row.state in kept],
        )

    def display_name(self, path: Path) -> str:
        """Return a path as it is shown: relative to the root, if it is under that.

        The root itself is shown by its folder's name.
        """
        if path == self.root:
            return path.name
        inside = path.is_relative_to(self.root)
        return str(path.relative_to(self.root) if inside else path)

    def as_json(self) -> dict[str, object]:
        """Return the whole answer of `landed audit --json`."""
        return {
            "schema": 1,
            "stranded": self.stranded_count,
            "branches": [
                {"repo": self.display_name(row.repo), **row.as_json()}
                for row in self.branches
            ],
            "worktrees": [row.as_json() for row in self.checkouts],
            "slots": [row.as_json() for row in self.slots],
        }
