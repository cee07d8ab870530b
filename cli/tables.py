"""What a terminal shows in place of plain lines. Only a terminal pays for rich."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from landed.cli.failure_lines import without_code
from landed.verify.git.run import split_quoted_output
from landed.verify.proof.finding import short_id
from landed.verify.slot.location import slot_file
from landed.verify.support.remedy import Effect, Remedy
from landed.verify.support.text import escape
from landed.verify.verification.report import Check, Report, Status

if TYPE_CHECKING:
    from landed.orchestrator.close.status import CloseStatus, StepStatus

_CHECK_COLOURS = {
    Status.PASS: "green",
    Status.WARN: "yellow",
    Status.UNKNOWN: "yellow",
    Status.FAIL: "red",
}
# By the value of a step's `State`, so that `landed verify` need not import the close.
_STEP_COLOURS = {
    "pending": "dim",
    "done": "green",
    "skipped": "yellow",
    "forced": "yellow",
    "skipped_error": "red",
}
_SYMBOLS = {Status.PASS: "✓", Status.WARN: "!", Status.FAIL: "✗", Status.UNKNOWN: "?"}
_STATE_IN_WORDS = {
    "active": "no close has begun",
    "closing:review": "a step is still to do",
    "closing:verified": "nothing is pushed yet",
    "closing:promoted": "nothing is pushed yet",
    "closing:pushed": "the work has not landed yet",
    "closing:merged": "the work has landed",
    "closing:stamped": "the work has landed, and its branch is closed",
    "idle": "the close is complete",
    "abandoned": "the close was given up",
}
_REPOS_IN_A_GRID = 5  # as many as fit in 80 columns


class _VerifiedWork(NamedTuple):
    """The work that one row of a verification's table is about."""

    repo: str | None
    tip: str | None
    commit: str | None


def _text(words: object, style: str = "") -> Text:
    """Return words as escaped text in a style, so that rich takes none for markup."""
    return Text(escape(words), style)


def error_text(words: object) -> Text:
    """Return words as escaped text, in which quoted output of git's has its lines."""
    return Text("\n".join(split_quoted_output(escape(words))))


def _table(*headings: str) -> Table:
    """Return an empty table with these column headings, in our plain style."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(_text(heading), overflow="fold")
    return table


def _print_after_a_blank_line(console: Console, table: Table) -> None:
    """Print a blank line and then a table."""
    console.print(Padding(table, (1, 0, 0, 0), expand=False))


def _print_note(console: Console, status: Status, words: object) -> None:
    """Print a status's coloured symbol, and words that wrap beside it."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(_text(_SYMBOLS[status], _CHECK_COLOURS[status]), error_text(words))
    _print_after_a_blank_line(console, grid)


def print_remedies(console: Console, remedies: Sequence[Remedy], indent: int) -> None:
    """Print each remedy: what it does, and under that its commands.

    The terminal does the wrapping, so that a command can be copied whole.
    """
    margin = " " * indent
    for index, remedy in enumerate(remedies):
        lead = "or " if index else "→ "
        warning = "" if remedy.effect is Effect.LOCAL else f" ({remedy.effect})"
        says = Text.assemble((margin + lead, "dim"), escape(remedy.says), warning)
        console.print(says, soft_wrap=True)
        if remedy.commands:
            typed = escape(remedy.shorten_commands(Path.cwd()))
            console.print(Text(f"{margin}  {typed}", "cyan"), soft_wrap=True)


def print_report(report: Report) -> None:
    """Print a verification as a table, then each failure and warning with remedies."""
    console = Console(highlight=False)
    in_slot = slot_file(report.path) is not None
    if (table := _destinations_table(report.checks, in_slot)).row_count:
        console.print(table)
    unpassed = report.having(Status.FAIL, Status.UNKNOWN) + report.having(Status.WARN)
    # One remedy often clears several checks, so it is shown once, after them all.
    by_remedies: dict[tuple[Remedy, ...], list[Check]] = {}
    for check in unpassed:
        if in_slot or not _is_said_of_the_remote_too(check, unpassed):
            by_remedies.setdefault(check.remedies, []).append(check)
    for remedies, checks in by_remedies.items():
        for check in checks:
            _print_note(console, check.status, check)
        print_remedies(console, remedies, indent=2)
    console.print()


def _is_said_of_the_remote_too(check: Check, checks: Sequence[Check]) -> bool:
    """Return whether a check of the local base only repeats one of the remote's."""
    if check.name != "original":
        return False
    return any(
        other.name == "remote"
        and (other.repo, other.tip) == (check.repo, check.tip)
        and (other.status, other.remedies) == (check.status, check.remedies)
        for other in checks
    )


def _destinations_table(checks: Sequence[Check], in_slot: bool) -> Table:
    """Return a table with a row for each tip: do the original and remote have it?

    Outside a slot, the original is just the repository that one is in.
    """
    rows: dict[_VerifiedWork, dict[str, Check]] = {}
    for check in checks:
        if check.finding is not None:
            work = _VerifiedWork(check.repo, check.tip, check.finding.commit)
            rows.setdefault(work, {})[check.name] = check
    local = "in the original" if in_slot else "landed locally"
    remote = "on the remote" if in_slot else "landed on the remote"
    table = _table("repo", "work", local, remote)
    for work, by_place in rows.items():
        cells = [
            _destination_cell(by_place.get(each)) for each in ("original", "remote")
        ]
        table.add_row(_text(work.repo), _text(work.tip), *cells)
    return table


def _destination_cell(check: Check | None) -> Text:
    """Return the cell with one destination's proof or verdict, or a dash for none."""
    if check is None or check.finding is None:
        return _text("-", "dim")
    finding = check.finding
    words = finding.verdict.replace("_", " ")
    if finding.proof:
        words = f"found {short_id(finding.landing)[:7]}"
    return _text(f"{_SYMBOLS[check.status]} {words}", _CHECK_COLOURS[check.status])


def print_status(status: "CloseStatus") -> None:
    """Print a close's state, a grid of its steps by repo, and the next command."""
    console = Console(highlight=False)
    console.print(Text("state: ") + Text(_close_state_in_words(status), "bold"))
    repos = list(dict.fromkeys(row.repo for row in status.rows if row.repo))
    several_repos = len(repos) > 1
    if status.rows:
        first_grid = _steps_table(status.rows, repos[:_REPOS_IN_A_GRID], several_repos)
        _print_after_a_blank_line(console, first_grid)
    # The steps of the whole slot go in the first grid only.
    rows_of_repos = [row for row in status.rows if row.repo]
    for start in range(_REPOS_IN_A_GRID, len(repos), _REPOS_IN_A_GRID):
        shown = repos[start : start + _REPOS_IN_A_GRID]
        _print_after_a_blank_line(
            console, _steps_table(rows_of_repos, shown, several_repos)
        )
    for row in status.rows:
        if row.error:
            error = without_code(row.error)
            _print_note(console, Status.FAIL, f"{row.step} failed: {error}")
    if to_settle := status.conflict or status.question:
        _print_note(console, Status.WARN, to_settle)
    if status.next:
        console.print(Text("\nnext: ") + Text(status.next, "cyan"), soft_wrap=True)


def _close_state_in_words(status: "CloseStatus") -> str:
    """Return where a close stands, for a person. What has stopped it comes first."""
    if status.conflict:
        return "the close has stopped at a conflict"
    if status.question:
        return "the close waits for a decision"
    if status.next and any(row.error for row in status.rows):
        return "a step has failed"
    return _STATE_IN_WORDS.get(status.state, status.state)


def _state_in_words(row: "StepStatus") -> str:
    """Return a step's state for a person. One that gave an error reads "failed"."""
    return "failed" if row.state == "skipped_error" else row.state


def _steps_table(
    rows: "list[StepStatus]", repos: list[str], several_repos: bool
) -> Table:
    """Return a table of the steps' states, with a column for each of these repos.

    `several_repos` only adds `(all)` to the name of each step of the whole slot.
    """
    table = _table("step", *repos or [""])
    for name in dict.fromkeys(row.name for row in rows):
        cells = {
            row.repo: _text(_state_in_words(row), _STEP_COLOURS[row.state])
            for row in rows
            if row.name == name
        }
        if None in cells:
            title = f"{name} (all)" if several_repos else name
            table.add_row(_text(title), cells[None])
        else:
            table.add_row(_text(name), *(cells.get(repo, "") for repo in repos))
    return table
