"""`landed compare` on a terminal: a row for each landing, and a count of each kind."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from landed.cli.compare_text import summary, word_for
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.releases import ignore_file
from landed.verify.releases.compare import ComparedLanding, Comparison
from landed.verify.support.shell import command
from landed.verify.support.text import escape

_COLOURS = {
    "missing": "red",
    "reverted": "red",
    "unknown": "yellow",
    "partial": "yellow",
    "there": "green",
}
_WIDTH_WITH_AUTHORS = 100


def show(found: Comparison, shown: Sequence[ComparedLanding], target: str) -> None:
    """Print the rows in `shown`, and the counts of all the rows in `found`.

    If a landing is missing from a target branch, it also says how to backport one.
    `target` only appears in the message for an empty comparison.
    """
    console = Console(highlight=False)
    if shown:
        console.print(_table(shown, console.width >= _WIDTH_WITH_AUTHORS))
    console.print(Text(escape(summary(found, target)), "bold"))
    if found.exit_code == 1 and found.target_branch:
        backport = command(
            "landed", "backport", "COMMIT", "--into", found.target_branch
        )
        console.print(Text.assemble("To bring one over: ", (escape(backport), "cyan")))
        console.print(
            Text(f"If one is meant to be missing, list it in {ignore_file.NAME} there.")
        )


def _table(rows: Sequence[ComparedLanding], with_authors: bool) -> Table:
    """Return the rows as a table, in which a long subject is cut short."""
    table = Table.grid(padding=(0, 1), expand=True)
    for _ in range(3):
        table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, ratio=1)
    if with_authors:
        table.add_column(no_wrap=True, max_width=20)
    for row in rows:
        landing, word = row.landing, word_for(row)
        number = f"#{landing.pull_request}" if landing.pull_request else ""
        cells = [
            Text(word, _COLOURS.get(word, "dim")),
            Text(short_id(landing.commit), "dim"),
            Text(number),
            Text(escape(landing.title.removesuffix(f" ({number})"))),
        ]
        if with_authors:
            cells.append(Text(escape(landing.author), "dim"))
        table.add_row(*cells)
        if detail := _detail_of(row):
            table.add_row("", "", "", Text(escape(detail), "dim", no_wrap=False))
    return table


def _detail_of(row: ComparedLanding) -> str:
    """Return why a row is ignored, reverted or unknown, or else what is gone of it."""
    finding = row.finding
    if row.withdrawn_by:
        return f"its own branch reverted it in {short_id(row.withdrawn_by)}"
    if row.ignored:
        return row.ignored
    if finding.discarded or finding.verdict in (Verdict.REVERTED, Verdict.UNKNOWN):
        return finding.describe()
    return "; ".join(row.notes)
