"""`landed where`"""

import sys
from typing import TYPE_CHECKING

from typer import Exit

from landed.cli.options import HERE, Json, RepoPath, Rev
from landed.cli.output import complain, progress, say, say_json

if TYPE_CHECKING:
    from landed.verify.verification.where import BranchResult, WhereResult

EXAMPLES = ["where 'a1b2c3d^!'", "where my-branch --json"]


def run(rev: Rev = "HEAD", repo: RepoPath = HERE, json: Json = False) -> None:
    """Show which long-lived branches have some work, and its first release on each.

    Exits 0 if one has it, 1 if none does, 3 if any answer is unknown.
    """
    from landed.verify.verification.where import where

    with progress("proving") as show:
        reach = where(repo, rev, show)
    if json:
        say_json(_as_json(reach))
    elif reach.error:
        complain(reach.error)
    else:
        say(*_lines(reach, fold=sys.stdout.isatty()))
    raise Exit(reach.exit_code)


def _lines(reach: "WhereResult", fold: bool) -> list[str]:
    """Return a line for each branch, and then the notes.

    With `fold`, as on a terminal, several branches that simply lack the work share one
    line, and another names those that were not asked.
    """
    from landed.verify.proof.finding import Verdict, short_id
    from landed.verify.support.shell import command
    from landed.verify.support.text import listing

    lacking = [
        each.branch
        for each in reach.branches
        if each.finding.verdict is Verdict.NOT_LANDED and not each.finding.discarded
    ]
    folded = lacking if fold and len(lacking) > 1 else []
    rows = [each for each in reach.branches if each.branch not in folded]
    width = max((len(each.branch) for each in rows), default=0)
    lines = [
        f"{each.branch:{width}}  {each.finding.verdict:10}  {_detail(each)}"
        for each in rows
    ]
    if folded:
        lines.append(f"not on {', '.join(folded)}")
    if fold and reach.not_asked:
        lines.append(
            f"not asked: {listing(reach.not_asked, 5)}. "
            "`lines` in landed.toml says which branches are long-lived."
        )
    notes = (note for each in rows for note in each.finding.notes)
    lines += (f"note: {note}" for note in dict.fromkeys([*reach.notes, *notes]))
    if others := [each.branch for each in reach.branches if each.has_last_commit]:
        ask = command("landed", "where", f"{short_id(reach.commit)}^!")
        lines.append(
            f"note: that was about the commit with its history. Its own change is on "
            f"{listing(others)}: {ask}"
        )
    return lines


def _detail(answer: "BranchResult") -> str:
    """Return a branch's finding in words and, if the work landed, its first release."""
    from landed.verify.proof.finding import Verdict

    detail = answer.finding.describe()
    if answer.finding.verdict is not Verdict.LANDED:
        return detail
    if answer.released_in:
        return f"{detail}, released in {answer.released_in}"
    return f"{detail}, not released"


def _as_json(reach: "WhereResult") -> dict[str, object]:
    """Return what `--json` prints: each long-lived branch's finding, or an error."""
    branches = [
        {
            "branch": each.branch,
            **each.finding.as_json(),
            "released_in": each.released_in,
            "has_last_commit": each.has_last_commit,
        }
        for each in reach.branches
    ]
    error = reach.error
    return {
        "schema": 1,
        "commit": reach.commit,
        "lines": branches,
        "notes": list(reach.notes),
        "cause": error.cause if error else "",
        "cure": error.first_remedy if error else "",
    }
