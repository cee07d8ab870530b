"""`landed receipt`"""

import shlex
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from landed.cli.options import HERE, Json, RepoPath, branch_names
from landed.cli.output import complain, counted, progress, say, say_json

if TYPE_CHECKING:
    from landed.verify.receipts.statement import StepRun
    from landed.verify.receipts.tested import TestedCommits

EXAMPLES = ["receipt", "receipt v1.4..main --json"]


def run(
    rev: Annotated[
        str | None,
        Argument(
            metavar="[REV | A..B]",
            help="A commit, or a range's first parents. Default: the tip of the base.",
            autocompletion=branch_names,
            show_default=False,
        ),
    ] = None,
    offline: Annotated[
        bool, Option("--offline", help="Go by this clone alone.")
    ] = False,
    repo: RepoPath = HERE,
    json: Json = False,
) -> None:
    """Show whether commits were tested by the close that landed them.

    Exits 0 if all were, 1 if any was not, and 3 if that cannot be told.
    """
    from landed.verify.receipts import tested

    with progress("reading receipts"):
        answer = tested.find_tested_commits(repo, rev, offline)
    if json:
        say_json(_as_json(answer))
    else:
        say(*_answer_lines(answer))
        if answer.error:
            complain(answer.error)
    raise Exit(answer.exit_code)


def _as_json(answer: "TestedCommits") -> dict[str, object]:
    """Return what `--json` prints: each commit with its receipt, and any warnings."""
    commits = []
    for commit, subject in answer.subjects.items():
        receipt = answer.receipts.get(commit)
        shown = receipt.as_json() if receipt else None
        row = {"commit": commit, "subject": subject, "tested": bool(receipt)}
        commits.append({**row, "receipt": shown})
    return {
        "schema": 1,
        "commits": commits,
        "warnings": _warnings(answer),
        "error": str(answer.error) if answer.error else None,
    }


def _warnings(answer: "TestedCommits") -> list[str]:
    """List a warning for each commit whose note could not be read as a receipt."""
    return [f"the note on {commit} {why}" for commit, why in answer.unreadable.items()]


def _answer_lines(answer: "TestedCommits") -> Iterator[str]:
    """Yield for each commit whether it was tested and by which steps, then warnings."""
    from landed.verify.proof.finding import short_id

    for commit, subject in answer.subjects.items():
        receipt = answer.receipts.get(commit)
        if receipt:
            word = "tested"
        elif answer.error:
            word = "unknown"
        else:
            word = "untested"
        yield f"{word:8} {short_id(commit)} {subject}"
        if receipt and receipt.commit == commit:
            yield from map(_passed_step_line, receipt.steps)
        elif receipt and receipt.commit not in answer.subjects:
            yield f"         with {short_id(receipt.commit)}, which was pushed with it"
    yield from (f"warning: {warning}" for warning in _warnings(answer))


@cache  # a project's receipts are much alike
def _passed_step_line(step: "StepRun") -> str:
    """Return the line that says that a step passed, with its command and failures."""
    words = shlex.join(step.command or step.check) or "a judgment"
    failed = counted(step.attempts - 1, "failure")
    again = f", after {failed}" if step.command and step.attempts > 1 else ""
    return f"         {step.name} passed{again}: {words}"
