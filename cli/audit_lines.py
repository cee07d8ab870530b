"""An audit as one list, for plain lines and for the terminal alike."""

from typing import Literal, NamedTuple

from landed.cli.output import with_remedy
from landed.verify.audit.report import Audit, AuditedBranch, AuditedSlot, Checkout
from landed.verify.judge.policy import WorkState
from landed.verify.support.remedy import Remedy, argv, first_remedy_of, local
from landed.verify.support.text import listing

_TROUBLES = {
    "moved": "moved without git's knowledge",
    "forgotten": "git has forgotten it",
    "missing": "its folder is not there",
}


class AuditRow(NamedTuple):
    row: AuditedBranch | Checkout | AuditedSlot
    word: str
    kind: Literal["branch", "worktree", "slot"]
    place: str
    branch: str
    detail: str
    remedies: tuple[Remedy, ...] = ()

    def __str__(self) -> str:
        text = f"{self.word:11} {self.kind} {self.place} {self.branch}: {self.detail}"
        text += f"; state: {self.row.state}"
        if isinstance(self.row, AuditedBranch) and self.row.subject:
            # A subject must not pass for the next field, which is a command.
            whose = f'"{self.row.subject}" by {self.row.author}'
            text += "; " + whose.replace(";", ",")
        return with_remedy(text, first_remedy_of(self.remedies))


def audit_lines(found: Audit) -> list[AuditRow]:
    # A clean main checkout would only repeat its branch's line.
    checkouts = [row for row in found.checkouts if row.linked or row.uncommitted]
    lines = [
        *(_branch(row, found.name(row.repo)) for row in found.branches),
        *(_checkout(row, found.name(row.path)) for row in checkouts),
        *(_slot(row, found.name(row.report.path)) for row in found.slots),
    ]
    return sorted(lines, key=lambda line: not line.row.stranded)


def _branch(row: AuditedBranch, place: str) -> AuditRow:
    finding = row.finding
    word, detail = str(finding.verdict), finding.describe()
    if row.false_stamp:
        word = "false_stamp"
    elif row.state is WorkState.DROPPED:
        word = row.state
    elif row.state is WorkState.LONG_LIVED:
        word, detail = row.state, "all of it is on the remote"
    elif row.assessment.landed_on:
        detail += f", in {row.assessment.landed_on} and not in {row.base}"
    return AuditRow(
        row, word, "branch", place, row.branch or "-", detail, finding.remedies
    )


def _checkout(row: Checkout, place: str) -> AuditRow:
    finding = row.assessment.finding
    word = "uncommitted" if row.uncommitted else finding.verdict
    trouble = _TROUBLES.get(row.defect, finding.cause) if row.defect else ""
    detail = "; ".join(filter(None, [trouble, listing(row.uncommitted, 3)])) or "clean"
    remedies = row.remedies if row.defect else ()
    return AuditRow(
        row, word, "worktree", place, row.branch or "HEAD", detail, remedies
    )


def _slot(row: AuditedSlot, place: str) -> AuditRow:
    if row.empty or not row.report.failures:
        where = "archived" if row.archived else "live"
        return AuditRow(row, row.verdict, "slot", place, "-", where)
    detail = f"{len(row.report.failures)} of its checks failed"
    look = local("see which", argv("landed", "verify", row.report.path))
    return AuditRow(row, row.verdict, "slot", place, "-", detail, (look,))
