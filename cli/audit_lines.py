"""An audit as one list of rows, for plain lines and for the terminal alike."""

from typing import Literal, NamedTuple

from landed.cli.output import with_remedy
from landed.verify.audit.report import (
    Audit,
    AuditedBranch,
    AuditedCheckout,
    AuditedSlot,
)
from landed.verify.judge.policy import WorkState
from landed.verify.support.remedy import Remedy, argv, format_first_remedy, local
from landed.verify.support.text import listing

_DEFECTS = {
    "moved": "moved without git's knowledge",
    "forgotten": "git has forgotten it",
    "missing": "its folder is not there",
}


class AuditRow(NamedTuple):
    """One branch, worktree or slot of an audit, with the text to show for it."""

    audited: AuditedBranch | AuditedCheckout | AuditedSlot
    label: str  # its verdict, or a word such as `uncommitted` in place of that
    kind: Literal["branch", "worktree", "slot"]
    path: str  # of its repository, worktree or slot, as the audit names it
    branch: str
    detail: str
    remedies: tuple[Remedy, ...] = ()

    def __str__(self) -> str:
        """Return the row as one line of space-separated text, with its first remedy."""
        audited = self.audited
        text = f"{self.label:11} {self.kind} {self.path} {self.branch}: {self.detail}"
        text += f"; state: {audited.state}"
        if isinstance(audited, AuditedBranch) and audited.subject:
            # A subject must not pass for the next field, which is a command.
            whose = f'"{audited.subject}" by {audited.author}'
            text += "; " + whose.replace(";", ",")
        return with_remedy(text, format_first_remedy(self.remedies))


def audit_rows(audit: Audit) -> list[AuditRow]:
    """List a row for each branch, worktree and slot, the stranded ones first.

    A main checkout gets a row only if it has uncommitted files.
    """
    # A clean main checkout would only repeat its branch's row.
    checkouts = [each for each in audit.checkouts if each.linked or each.uncommitted]
    rows = [
        *(_branch_row(each, audit.display_name(each.repo)) for each in audit.branches),
        *(_checkout_row(each, audit.display_name(each.path)) for each in checkouts),
        *(
            _slot_row(each, audit.display_name(each.report.path))
            for each in audit.slots
        ),
    ]
    return sorted(rows, key=lambda row: not row.audited.stranded)


def _branch_row(branch: AuditedBranch, path: str) -> AuditRow:
    """Return the row for a branch, which says whether and where it has landed."""
    finding = branch.finding
    label, detail = str(finding.verdict), finding.describe()
    if branch.false_stamp:
        label = "false_stamp"
    elif branch.state is WorkState.DROPPED:
        label = branch.state
    elif branch.state is WorkState.LONG_LIVED:
        label, detail = branch.state, "all of it is on the remote"
    elif branch.assessment.landed_on:
        detail += f", in {branch.assessment.landed_on} and not in {branch.base}"
    name = branch.branch or "-"
    return AuditRow(branch, label, "branch", path, name, detail, finding.remedies)


def _checkout_row(checkout: AuditedCheckout, path: str) -> AuditRow:
    """Return the row for a worktree, with any defect and its uncommitted files."""
    finding = checkout.assessment.finding
    label = "uncommitted" if checkout.uncommitted else finding.verdict
    defect = _DEFECTS.get(checkout.defect, finding.cause) if checkout.defect else ""
    uncommitted = listing(checkout.uncommitted, 3)
    detail = "; ".join(filter(None, [defect, uncommitted])) or "clean"
    remedies = checkout.remedies if checkout.defect else ()
    name = checkout.branch or "HEAD"
    return AuditRow(checkout, label, "worktree", path, name, detail, remedies)


def _slot_row(slot: AuditedSlot, path: str) -> AuditRow:
    """Return the row for a slot, which says how many of its checks failed, if any."""
    if slot.empty or not slot.report.failures:
        where = "archived" if slot.archived else "live"
        return AuditRow(slot, slot.verdict, "slot", path, "-", where)
    detail = f"{len(slot.report.failures)} of its checks failed"
    verify = local("see which", argv("landed", "verify", slot.report.path))
    return AuditRow(slot, slot.verdict, "slot", path, "-", detail, (verify,))
