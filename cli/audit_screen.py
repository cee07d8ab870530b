"""An audit on a terminal: a line for each branch, the work most at risk first."""

import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from landed.cli.audit_lines import AuditRow, audit_lines
from landed.cli.output import counted, near
from landed.cli.tables import print_remedies
from landed.verify.audit.report import Audit, AuditedBranch, Checkout
from landed.verify.judge.policy import WorkState
from landed.verify.proof.finding import Verdict, short
from landed.verify.slot.location import slot_file
from landed.verify.support.shell import command
from landed.verify.support.text import escape, listing

_HEADINGS = {
    WorkState.ONLY_HERE: ("red", "not landed, and on no remote"),
    WorkState.REVERTED: ("red", "landed, and then undone"),
    WorkState.UNKNOWN: ("yellow", "could not be judged"),
    WorkState.PUSHED: ("yellow", "not landed, but safe on a remote"),
    WorkState.DROPPED: ("", "given up, and kept by a ref"),
    WorkState.LONG_LIVED: ("", "long-lived branches, all pushed"),
    WorkState.LANDED: ("green", "proved"),
    WorkState.NO_WORK: ("", "nothing to land"),
}
FOLDED = frozenset({WorkState.LONG_LIVED, WorkState.LANDED, WorkState.NO_WORK})
_AGES = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600))
_ENDING_KEPT = 5  # characters of a name that is too long


def show(found: Audit, folded: Collection[WorkState], verbose: bool) -> None:
    lines = list(filter(_is_news, audit_lines(found)))
    several_repos = len({row.repo for row in found.branches}) > 1
    screen = _Screen(several_repos, verbose)
    screen.fit([line for line in lines if line.row.state not in folded])
    for state in WorkState:
        group = [line for line in lines if line.row.state is state]
        if group and state in folded:
            screen.heading(state, screen.summary(state, group, found.root))
            group = list(filter(_is_troubled, group))
        elif group:
            screen.heading(state, _HEADINGS[state][1])
        for line in group:
            screen.row(line)
    hint = found.exit_code and not verbose
    ending = "  (--verbose shows what to do)" if hint else ""
    screen.print(Text.assemble(f"STRANDED={found.stranded}", (ending, "dim")))


def _is_troubled(line: AuditRow) -> bool:
    return isinstance(line.row, Checkout) and line.row.defect is not None


def _is_for_pruning(line: AuditRow) -> bool:
    """A slot's own branches stay in it."""
    row = line.row
    return isinstance(row, AuditedBranch) and not any(map(slot_file, row.repo.parents))


def _is_news(line: AuditRow) -> bool:
    """A clean worktree repeats its branch, and a base that is pushed is not work."""
    row = line.row
    if isinstance(row, Checkout):
        return bool(row.uncommitted or row.defect)
    return not (
        isinstance(row, AuditedBranch) and row.branch == row.base and row.finding.ok
    )


class _Screen:
    def __init__(self, several_repos: bool, verbose: bool) -> None:
        self.console = Console(highlight=False)
        self.several_repos = several_repos
        self.verbose = verbose
        self.name_width = 0

    def fit(self, lines: list[AuditRow]) -> None:
        widest = max((cell_len(self._name(line)) for line in lines), default=0)
        self.name_width = max(12, min(widest, self.console.width * 9 // 20))

    def print(self, text: Text) -> None:
        if not self.verbose:
            text.truncate(self.console.width, overflow="ellipsis")
        self.console.print(text, soft_wrap=True)

    def heading(self, state: WorkState, says: str) -> None:
        colour = _HEADINGS[state][0]
        self.print(Text.assemble((state, f"bold {colour}"), ": ", escape(says)))

    def summary(self, state: WorkState, group: list[AuditRow], root: Path) -> str:
        if state is not WorkState.LANDED:
            return listing(map(self._name, group), 5)
        kinds = Counter(line.kind for line in group)
        total = ", ".join(counted(count, kind) for kind, count in kinds.items())
        if not any(map(_is_for_pruning, group)):
            return total
        where = [] if root == Path.cwd() else [near(root)]
        return f"{total}. To remove: {command('landed', 'prune', *where)}"

    def row(self, line: AuditRow) -> None:
        name = self._name(line)
        if not self.verbose:
            name = _shortened(name, self.name_width)
        name += " " * (self.name_width - cell_len(name))
        row, facts = line.row, f"{'':4}  {line.kind:11}"
        if isinstance(row, AuditedBranch):
            commits = "" if row.commits is None else counted(row.commits, "commit")
            facts = f"{_age(row.committed):>4}  {commits:11}"
        detail = line.detail if self.verbose else _brief(line)
        self.print(Text.assemble("  ", name, " ", (facts, "dim"), " ", escape(detail)))
        if self.verbose:
            if isinstance(row, AuditedBranch) and row.subject:
                self.print(Text(escape(f"    {_whose(row)}"), "dim"))
            remedies = row.remedies if isinstance(row, Checkout) else line.remedies
            print_remedies(self.console, remedies, indent=4)

    def _name(self, line: AuditRow) -> str:
        row = line.row
        if isinstance(row, Checkout):
            return escape(near(row.path) if row.linked else line.place)
        if not (isinstance(row, AuditedBranch) and row.branch):
            return escape(line.place)
        return escape(
            f"{line.place}: {row.branch}" if self.several_repos else row.branch
        )


def _shortened(name: str, width: int) -> str:
    """Names differ by a number near their beginning, or else at their very end."""
    if cell_len(name) <= width:
        return name
    ending = name[-_ENDING_KEPT:]
    return f"{set_cell_size(name, width - cell_len(ending) - 1)}…{ending}"


def _brief(line: AuditRow) -> str:
    row = line.row
    if isinstance(row, Checkout) and not row.defect:
        return f"uncommitted {line.detail}"
    if not isinstance(row, AuditedBranch):
        return line.detail
    finding = row.finding
    if finding.verdict is Verdict.LANDED:
        where = f"in {row.assessment.landed_on or row.base} at {short(finding.landing)}"
        return f"{where}; {_whose(row)}"
    if finding.verdict is Verdict.REVERTED:
        return f"undone by {short(finding.reverted_by)}; {_whose(row)}"
    if finding.verdict is not Verdict.NOT_LANDED or row.state is WorkState.LONG_LIVED:
        return line.detail
    in_part = "landed in part; " if finding.landed_up_to else ""
    prefix = "false stamp; " if row.false_stamp else in_part
    return prefix + _whose(row)


def _whose(row: AuditedBranch) -> str:
    return f"{row.author}: {row.subject}"


def _age(committed: int | None) -> str:
    if committed is None:
        return ""
    seconds = int(time.time()) - committed
    ages = (f"{seconds // size}{unit}" for unit, size in _AGES if seconds >= size)
    return next(ages, "now")
