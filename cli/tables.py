"""What a terminal shows in place of plain lines. Only a terminal pays for rich."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from landed.verify.proof.finding import short
from landed.verify.support.remedy import Effect, Remedy
from landed.verify.support.text import escape
from landed.verify.verification.report import Check, Report, Status

if TYPE_CHECKING:
    from landed.orchestrator.close.status import CloseStatus as CloseStatus
    from landed.orchestrator.close.status import StepStatus

_COLOURS = {
    **dict.fromkeys(("pass", "done"), "green"),
    **dict.fromkeys(("warn", "unknown", "skipped", "forced"), "yellow"),
    **dict.fromkeys(("fail", "error-skipped"), "red"),
}
_MARKS = {Status.PASS: "✓", Status.WARN: "!", Status.FAIL: "✗", Status.UNKNOWN: "?"}
_REPOS_IN_A_GRID = 5  # as many as fit in 80 columns


def _text(words: object, like: str = "") -> Text:
    """Text, never markup. `like` is the word that chooses its colour."""
    return Text(escape(words), _COLOURS.get(like, "dim" if like else ""))


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(_text(heading), overflow="fold")
    return table


def _print_apart(console: Console, table: Table) -> None:
    console.print(Padding(table, (1, 0, 0, 0), expand=False))


def _print_note(console: Console, status: Status, words: object) -> None:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(_text(_MARKS[status], status), _text(words))
    _print_apart(console, grid)


def print_remedies(console: Console, remedies: Sequence[Remedy], indent: int) -> None:
    """The terminal does the wrapping, so that a command can be copied whole."""
    margin = " " * indent
    for index, remedy in enumerate(remedies):
        lead = "or " if index else "→ "
        warning = "" if remedy.effect is Effect.LOCAL else f" ({remedy.effect})"
        says = Text.assemble((margin + lead, "dim"), escape(remedy.says), warning)
        console.print(says, soft_wrap=True)
        if remedy.commands:
            typed = escape(remedy.as_typed_in(Path.cwd()))
            console.print(Text(f"{margin}  {typed}", "cyan"), soft_wrap=True)


def report(found: Report) -> None:
    console = Console(highlight=False)
    if (table := _hops_table(found)).row_count:
        console.print(table)
    troubles = found.having(Status.FAIL, Status.UNKNOWN) + found.having(Status.WARN)
    for check, following in zip(troubles, [*troubles[1:], None], strict=False):
        _print_note(console, check.status, check)
        # One remedy often clears several lines: show it after the last of them.
        if following is None or following.remedies != check.remedies:
            print_remedies(console, check.remedies, indent=2)
    console.print()


def _hops_table(found: Report) -> Table:
    rows: dict[tuple[str | None, ...], dict[str, Check]] = {}
    for check in found.checks:
        if check.finding is not None:
            work = (check.repo, check.tip, check.finding.commit)
            rows.setdefault(work, {})[check.name] = check
    table = _table("repo", "work", "original", "remote")
    for (repo, tip, _), hops in rows.items():
        cells = (_hop_cell(hops.get(hop)) for hop in ("original", "remote"))
        table.add_row(_text(repo), _text(tip), *cells)
    return table


def _hop_cell(check: Check | None) -> Text:
    if check is None or check.finding is None:
        return _text("-", "none")
    finding = check.finding
    words = finding.verdict.replace("_", " ")
    if finding.proof:
        words = f"{finding.proof} {short(finding.landing)[:7]}"
    return _text(f"{_MARKS[check.status]} {words}", check.status)


def status(found: "CloseStatus") -> None:
    console = Console(highlight=False)
    console.print(Text("state: ") + Text(found.state, "bold"))
    repos = list(dict.fromkeys(row.repo for row in found.rows if row.repo))
    for first in range(0, len(repos) or bool(found.rows), _REPOS_IN_A_GRID):
        shown = repos[first : first + _REPOS_IN_A_GRID]
        # The steps of the whole slot go in the first grid only.
        rows = [row for row in found.rows if row.repo or not first]
        _print_apart(console, _steps_table(rows, shown, several=len(repos) > 1))
    for row in found.rows:
        if row.error:
            _print_note(console, Status.FAIL, row)
    if found.next:
        console.print(Text("\nnext: ") + Text(found.next, "cyan"), soft_wrap=True)


def _steps_table(rows: "list[StepStatus]", repos: list[str], several: bool) -> Table:
    table = _table("step", *repos or [""])
    for name in dict.fromkeys(row.name for row in rows):
        cells = {
            row.repo: _text(row.word, row.word) for row in rows if row.name == name
        }
        if None in cells:
            table.add_row(_text(f"{name} (all)" if several else name), cells[None])
        else:
            table.add_row(_text(name), *(cells.get(repo, "") for repo in repos))
    return table
