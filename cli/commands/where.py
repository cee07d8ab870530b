"""`landed where`"""

from typing import TYPE_CHECKING

from typer import Exit

from landed.cli.options import HERE, Json, RepoPath, Rev
from landed.cli.output import complain, progress, say, say_json

if TYPE_CHECKING:
    from landed.verify.verification.where import BranchResult, WhereResult

EXAMPLES = ["where 'a1b2c3d^!'", "where my-branch --json"]


def run(rev: Rev = "HEAD", repo: RepoPath = HERE, json: Json = False) -> None:
    """Show which release lines have some work, and its first release on each.

    Exits 0 if a line has it, 1 if none does, 3 if any answer is unknown.
    """
    from landed.verify.verification.where import where

    with progress("proving") as show:
        reach = where(repo, rev, show)
    if json:
        say_json(_as_json(reach))
    elif reach.error:
        complain(reach.error)
    else:
        width = max(len(each.branch) for each in reach.branches)
        for each in reach.branches:
            say(f"{each.branch:{width}}  {each.finding.verdict:10}  {_detail(each)}")
        notes = (note for each in reach.branches for note in each.finding.notes)
        say(*(f"note: {note}" for note in dict.fromkeys(notes)))
    raise Exit(reach.exit_code)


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
        }
        for each in reach.branches
    ]
    error = reach.error
    return {
        "schema": 1,
        "commit": reach.commit,
        "lines": branches,
        "cause": error.cause if error else "",
        "cure": error.first_remedy if error else "",
    }
