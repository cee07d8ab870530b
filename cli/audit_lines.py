"""An audit as one list, for plain lines and for the terminal alike."""

from typing import Literal, NamedTuple

from landed.cli.output import with_cure
from landed.verify.audit.report import Audit, AuditedSlot, Branch, Checkout
from landed.verify.judge.policy import WorkState
from landed.verify.support.remedy import Remedy, argv, cure_of, local
from landed.verify.support.text import listing

_TROUBLES = {
    "moved": "moved without git's knowledge",
    "forgotten": "git has forgotten it",
    "missing": "its folder is not there",
}


class Line(NamedTuple):
    row: Branch | Checkout | AuditedSlot
    word: str
    kind: Literal["branch", "worktree", "slot"]
    place: str
    branch: str
    detail: str
    remedies: tuple[Remedy, ...] = ()

    def __str__(self) -> str:
        text = f"{self.word:11} {self.kind} {self.place} {self.branch}: {self.detail}"
        text += f"; state: {self.row.state}"
        if isinstance(self.row, Branch) and self.row.subject:
            # A subject must not pass for the next field, which is a command.
            whose = f'"{self.row.subject}" by {self.row.author}'
            text += "; " + whose.replace(";", ",")
        return with_cure(text, cure_of(self.remedies))


def audit_lines(found: Audit) -> list[Line]:
    # A clean main checkout would only repeat its branch's line.
    checkouts = [row for row in found.checkouts if row.linked or row.uncommitted]
    lines = [
        *(_branch(row, found.name(row.repo)) for row in found.branches),
        *(_checkout(row, found.name(row.path)) for row in checkouts),
        *(_slot(row, found.name(row.report.path)) for row in found.slots),
    ]
    return sorted(lines, key=lambda line: not line.row.stranded)


def _branch(row: Branch, place: str) -> Line:
    finding = row.finding
    word, detail = str(finding.verdict), finding.describe()
    if row.false_stamp:
        word = "false_stamp"
    elif row.state is WorkState.DROPPED:
        word = row.state
    elif row.state is WorkState.LONG_LIVED:
        word, detail = row.state, "all of it is on the remote"
    elif row.ruling.line:
        detail += f", in {row.ruling.line} and not in {row.base}"
    return Line(row, word, "branch", place, row.branch or "-", detail, finding.remedies)


def _checkout(row: Checkout, place: str) -> Line:
    finding = row.ruling.finding
    word = "uncommitted" if row.uncommitted else finding.verdict
    trouble = _TROUBLES.get(row.trouble, finding.cause) if row.trouble else ""
    detail = "; ".join(filter(None, [trouble, listing(row.uncommitted, 3)])) or "clean"
    remedies = row.remedies if row.trouble else ()
    return Line(row, word, "worktree", place, row.branch or "HEAD", detail, remedies)


def _slot(row: AuditedSlot, place: str) -> Line:
    if row.empty or not row.report.failures:
        where = "archived" if row.archived else "live"
        return Line(row, row.verdict, "slot", place, "-", where)
    detail = f"{len(row.report.failures)} of its checks failed"
    look = local("see which", argv("landed", "verify", row.report.path))
    return Line(row, row.verdict, "slot", place, "-", detail, (look,))
