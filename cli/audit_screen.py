"""An audit on a terminal: a line for each branch, the work most at risk first."""

import time
from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from landed.cli.ages import as_age
from landed.cli.audit_lines import AuditRow, audit_rows
from landed.cli.output import counted, shorter_path
from landed.cli.tables import error_text, print_remedies
from landed.verify.audit.report import Audit, AuditedBranch, AuditedCheckout
from landed.verify.judge.policy import WorkState
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.slot.location import slot_file
from landed.verify.support.shell import command
from landed.verify.support.text import escape, listing


class _Heading(NamedTuple):
    """What stands above the rows of one state."""

    colour: str
    meaning: str


_HEADINGS = {
    WorkState.ONLY_HERE: _Heading("red", "not landed, and on no remote"),
    WorkState.REVERTED: _Heading("red", "landed, and then undone"),
    WorkState.UNKNOWN: _Heading("yellow", "could not be judged"),
    WorkState.PUSHED: _Heading("yellow", "not landed, but safe on a remote"),
    WorkState.DROPPED: _Heading("", "given up, and kept by a ref"),
    WorkState.LONG_LIVED: _Heading("", "long-lived branches, all pushed"),
    WorkState.LANDED: _Heading("green", "proved"),
    WorkState.NO_WORK: _Heading("", "nothing to land"),
}
FOLDED = frozenset({WorkState.LONG_LIVED, WorkState.LANDED, WorkState.NO_WORK})
_ENDING_KEPT = 5  # characters of a name that is too long


def print_audit(audit: Audit, folded: Collection[WorkState], verbose: bool) -> None:
    """Print an audit's rows under a heading for each state, and the number stranded.

    A state in `folded` gets a summary in place of its rows, but for broken worktrees.
    """
    rows = list(filter(_is_worth_showing, audit_rows(audit)))
    several_repos = len({branch.repo for branch in audit.branches}) > 1
    screen = _Screen(several_repos, verbose)
    screen.fit_names([row for row in rows if row.audited.state not in folded])
    for state in WorkState:
        group = [row for row in rows if row.audited.state is state]
        if group and state in folded:
            screen.print_heading(state, screen.summary(state, group, audit.root))
            group = list(filter(_is_a_broken_worktree, group))
        elif group:
            screen.print_heading(state, _HEADINGS[state].meaning)
        for row in group:
            screen.print_row(row)
    needs_hint = audit.exit_code and not verbose
    hints = ["--verbose shows what to do"] if needs_hint else []
    if unjudged := sum(row.audited.state is WorkState.UNKNOWN for row in rows):
        hints.insert(0, f"{unjudged} more could not be judged")
    hint = f"  ({'; '.join(hints)})" if hints else ""
    screen.print(Text.assemble(f"STRANDED={audit.stranded_count}", (hint, "dim")))


def _is_a_broken_worktree(row: AuditRow) -> bool:
    """Return whether a row is a worktree with a defect, as when it is moved or gone."""
    return isinstance(row.audited, AuditedCheckout) and row.audited.defect is not None


def _is_a_branch_outside_slots(row: AuditRow) -> bool:
    """Return whether a row is a branch of a repository that lies in no slot's folder.

    Pruning leaves the branches of a slot's repositories alone.
    """
    if not isinstance(row.audited, AuditedBranch):
        return False
    return not any(map(slot_file, row.audited.repo.parents))


def _is_worth_showing(row: AuditRow) -> bool:
    """Return False for a clean, intact checkout or a landed base, and else True.

    Such a checkout only repeats its branch, and a base that is pushed is not work.
    """
    audited = row.audited
    if isinstance(audited, AuditedCheckout):
        return bool(audited.uncommitted or audited.defect)
    if isinstance(audited, AuditedBranch):
        return not (audited.branch == audited.base and audited.finding.ok)
    return True


class _Screen:
    """Prints an audit's headings and rows, in columns that fit the terminal."""

    def __init__(self, several_repos: bool, verbose: bool) -> None:
        self.console = Console(highlight=False)
        self.several_repos = several_repos
        self.verbose = verbose
        self.name_width = 0

    def fit_names(self, rows: list[AuditRow]) -> None:
        """Make the column of names as wide as these rows need, up to 45% of a line."""
        widest = max((cell_len(self._row_name(row)) for row in rows), default=0)
        self.name_width = max(12, min(widest, self.console.width * 9 // 20))

    def print(self, text: Text) -> None:
        """Print one line, cut off at the terminal's width unless it is verbose."""
        if not self.verbose:
            text.truncate(self.console.width, overflow="ellipsis")
        self.console.print(text, soft_wrap=True)

    def print_heading(self, state: WorkState, words: str) -> None:
        """Print a state's name in its colour, and these words after it."""
        colour = _HEADINGS[state].colour
        self.print(Text.assemble((state, f"bold {colour}"), ": ", escape(words)))

    def summary(self, state: WorkState, group: list[AuditRow], root: Path) -> str:
        """Return the text that stands for the folded rows of one state.

        That is a few of their names or, for landed work, counts and how to prune it.
        """
        if state is not WorkState.LANDED:
            return listing(map(self._row_name, group), 5)
        kinds = Counter(row.kind for row in group)
        total = ", ".join(counted(count, kind) for kind, count in kinds.items())
        if not any(map(_is_a_branch_outside_slots, group)):
            return total
        where = [] if root == Path.cwd() else [shorter_path(root)]
        return f"{total}. To remove: {command('landed', 'prune', *where)}"

    def print_row(self, row: AuditRow) -> None:
        """Print a row's name, age, size and detail, and if verbose its remedies."""
        audited, name = row.audited, self._row_name(row)
        if not self.verbose:
            name = _shortened(name, self.name_width)
        name += " " * (self.name_width - cell_len(name))
        facts = f"{'':4}  {row.kind:11}"
        if isinstance(audited, AuditedBranch):
            count = audited.commits
            commits = "" if count is None else counted(count, "commit")
            facts = f"{_age(audited.committed):>4}  {commits:11}"
        detail = row.detail if self.verbose else _brief_detail(row)
        start = Text.assemble("  ", name, " ", (facts, "dim"), " ")
        if self.verbose or start.cell_len + cell_len(detail) <= self.console.width:
            self.print(start + error_text(detail))
        else:
            self.print(start)
            self.console.print(Padding(error_text(detail), (0, 0, 0, 4), expand=False))
        if not self.verbose:
            return
        if isinstance(audited, AuditedBranch) and audited.subject:
            self.print(Text(escape(f"    {_subject_and_author(audited)}"), "dim"))
        remedies = (
            audited.remedies if isinstance(audited, AuditedCheckout) else row.remedies
        )
        print_remedies(self.console, remedies, indent=4)

    def _row_name(self, row: AuditRow) -> str:
        """Return a row's branch, after its repo if there are several, or its path."""
        audited = row.audited
        if isinstance(audited, AuditedCheckout):
            return escape(shorter_path(audited.path) if audited.linked else row.path)
        if not (isinstance(audited, AuditedBranch) and audited.branch):
            return escape(row.path)
        if self.several_repos:
            return escape(f"{row.path}: {audited.branch}")
        return escape(audited.branch)


def _shortened(name: str, width: int) -> str:
    """Return a name that fits the width, with an ellipsis before its last characters.

    Names differ by a number near their beginning, or else at their very end.
    """
    if cell_len(name) <= width:
        return name
    ending = name[-_ENDING_KEPT:]
    return f"{set_cell_size(name, width - cell_len(ending) - 1)}…{ending}"


def _brief_detail(row: AuditRow) -> str:
    """Return the short form of a row's detail, which is shown without `--verbose`."""
    audited = row.audited
    if isinstance(audited, AuditedCheckout) and not audited.defect:
        return f"uncommitted {row.detail}"
    if not isinstance(audited, AuditedBranch):
        return row.detail
    finding, whose = audited.finding, _subject_and_author(audited)
    if finding.verdict is Verdict.LANDED:
        branch = audited.assessment.landed_on or audited.base
        return f"in {branch} at {short_id(finding.landing)}; {whose}"
    if finding.verdict is Verdict.REVERTED:
        return f"undone by {short_id(finding.reverted_by)}; {whose}"
    is_long_lived = audited.state is WorkState.LONG_LIVED
    if finding.verdict is not Verdict.NOT_LANDED or is_long_lived:
        return row.detail
    if audited.false_stamp:
        return f"false stamp; {whose}"
    if finding.landed_up_to:
        return f"landed in part; {whose}"
    return whose


def _subject_and_author(branch: AuditedBranch) -> str:
    """Return `subject (author)` for the commit at a branch's tip."""
    return f"{branch.subject} ({branch.author})"


def _age(committed: int | None) -> str:
    """Return how long ago a Unix time was, such as `3d` or `now`; nothing for None."""
    if committed is None:
        return ""
    return as_age(timedelta(seconds=time.time() - committed))
