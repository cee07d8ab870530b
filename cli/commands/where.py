"""`landed where`"""

from typing import TYPE_CHECKING

from typer import Exit

from landed.cli.options import HERE, Json
from landed.cli.output import complain, progress, say, say_json
from landed.cli.revision_options import RepoPath, Rev

if TYPE_CHECKING:
    from landed.verify.verification.where import OnBranch, Reach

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
        width = max(len(line.branch) for line in reach.branches)
        for line in reach.branches:
            say(f"{line.branch:{width}}  {line.finding.verdict:10}  {_detail(line)}")
        notes = (note for line in reach.branches for note in line.finding.notes)
        say(*(f"note: {note}" for note in dict.fromkeys(notes)))
    raise Exit(reach.exit_code)


def _detail(line: "OnBranch") -> str:
    if line.finding.verdict != "landed":
        return line.finding.describe()
    release = f"released in {line.released_in}" if line.released_in else "not released"
    return f"{line.finding.describe()}, {release}"


def _as_json(reach: "Reach") -> dict[str, object]:
    lines = [
        {"branch": branch, **finding.as_json(), "released_in": released_in}
        for branch, finding, released_in in reach.branches
    ]
    problem = reach.error
    return {
        "schema": 1,
        "commit": reach.commit,
        "lines": lines,
        "cause": problem.cause if problem else "",
        "cure": problem.first_remedy if problem else "",
    }
