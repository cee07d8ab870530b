"""`landed compare` in plain text: the rows for a pipe, and the summary."""

import sys
from collections import Counter
from collections.abc import Sequence

from landed.cli.output import complain, counted, say
from landed.verify.proof.finding import Verdict
from landed.verify.releases.compare import ComparedLanding, Comparison

_WORDS = {
    Verdict.NOT_LANDED: "missing",
    Verdict.REVERTED: "reverted",
    Verdict.UNKNOWN: "unknown",
    Verdict.LANDED: "there",
    Verdict.NO_WORK: "no change",
}


def show(found: Comparison, shown: Sequence[ComparedLanding], target: str) -> None:
    """Print the rows in `shown`, and on standard error the ignored ones and a summary.

    A log then tells what was let pass, while a script reads only the rows it asked for.
    """
    say(*map(_plain_row, shown))
    sys.stdout.flush()  # or a log of both streams has the summary first
    printed = {row.landing.commit for row in shown}
    for row in found.rows:
        if word_for(row) == "ignored" and row.landing.commit not in printed:
            landing = row.landing
            complain(f"ignored {landing.commit[:12]} {landing.title}; {row.ignored}")
    complain(summary(found, target))


def summary(found: Comparison, target: str) -> str:
    """Return a line that counts the rows of each kind, or says that there are none."""
    if not found.rows:
        return f"No landing to bring to {target}"
    counts = Counter(map(word_for, found.rows))
    parts = ", ".join(f"{count} {word}" for word, count in counts.most_common())
    return f"{counted(len(found.rows), 'landing')}: {parts}"


def word_for(row: ComparedLanding) -> str:
    """Return `withdrawn`, `ignored`, `partial`, or else the word for its verdict."""
    if row.withdrawn_by:
        return "withdrawn"
    if row.ignored:
        return "ignored"
    return "partial" if row.notes else _WORDS[row.finding.verdict]


def _plain_row(row: ComparedLanding) -> str:
    """Return the short commit, verdict, `#N` or `-`, and title, with spaces between.

    After `; ` comes the reason why the row is ignored, or else any cause of its
    verdict, or what is gone of it.
    """
    landing = row.landing
    number = f"#{landing.pull_request}" if landing.pull_request else "-"
    line = f"{landing.commit[:12]} {row.finding.verdict} {number} {landing.title}"
    if row.withdrawn_by:
        return f"{line}; withdrawn by {row.withdrawn_by[:12]}"
    if row.ignored:
        return f"{line}; ignored: {row.ignored}"
    if row.finding.cause:
        return f"{line}; {row.finding.cause}"
    return "; ".join([line, *(f"note: {note}" for note in row.notes)])
