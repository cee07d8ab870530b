"""`landed check`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from landed.cli.options import HERE, Into, Json, RepoPath, branch_names
from landed.cli.output import progress, progress_bar, say, say_json
from landed.verify.support.errors import LandedError
from landed.verify.support.text import FILE_LIMIT, decode, escape

EXAMPLES = [
    "check",
    "check my-branch --diff",
    "check '#512' '#530' --into release/1.x",
    "check --stdin < requests.txt",
    "check 'v1.0..v1.1' --into release/1.x --each",
]


def run(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME]...",
            help="A branch, a commit, the range A..B, one commit's change C^!, or a "
            "pull request as #N or by its URL. Default: HEAD.",
            show_default=False,
            autocompletion=branch_names,
        ),
    ] = None,
    into: Into = None,
    stdin: Annotated[
        bool, Option("--stdin", help="Also take the first word of each line of input.")
    ] = False,
    each: Annotated[
        bool, Option("--each", help="Also answer for every commit, oldest first.")
    ] = False,
    diff: Annotated[
        bool, Option("--diff", help="Print what is missing, as a patch for the target.")
    ] = False,
    offline: Annotated[bool, Option("--offline", help="Ask no remote.")] = False,
    repo: RepoPath = HERE,
    json: Json = False,
) -> None:
    """Prove that branches, commits, ranges or pull requests landed.

    Exits 0 for landed and no_work, 1 for not_landed and reverted, 3 for unknown.
    """
    from landed.cli import check_lines
    from landed.verify.verification.checking import check

    rev, *more = names or ["HEAD"]
    if stdin or more:
        if diff and not json:
            raise BadParameter(
                "a patch is for one name: add --json", param_hint="--diff"
            )
        listed = list(names or ())
        if stdin:
            listed += _names_in_the_input()
        raise Exit(_check_many(repo, listed, into, json, offline, each, diff))
    with progress("proving"):
        answer = check(repo, rev, into, offline=offline, each=each, diff=diff)
    if json:
        say_json(check_lines.answer_as_json(answer, each))
    elif diff:
        # Standard output is the patch alone, so that it can be piped to git apply.
        for line in check_lines.answer_lines(rev, answer):
            print(escape(line), file=sys.stderr)
        if answer.patch:
            check_lines.print_patch(answer.patch)
    else:
        say(*check_lines.answer_lines(rev, answer))
    raise Exit(answer.finding.exit_code)


def _names_in_the_input() -> list[str]:
    """Read standard input, and list the first word of each of its lines."""
    from landed.verify.verification.name_lists import parse_names

    return parse_names(decode(sys.stdin.buffer.read(FILE_LIMIT + 1), "the list"))


def _check_many(
    repo: Path,
    names: list[str],
    into: str | None,
    json: bool,
    offline: bool,
    each: bool,
    diff: bool,
) -> int:
    """Check several names, print an answer for each, and return the exit code."""
    from landed.cli import check_lines
    from landed.verify.support.tally import Tally
    from landed.verify.verification import name_lists

    if not names:
        raise LandedError(
            "the list is empty, so nothing was proved", "give one name a line"
        )
    with progress_bar("proving") as draw:
        answers = name_lists.check_all(
            repo, names, into, Tally(draw), offline=offline, each=each, diff=diff
        )
    if json:
        for name, answer in zip(names, answers, strict=True):
            say_json({"name": name, **check_lines.answer_as_json(answer, each)})
    else:
        check_lines.print_rows(names, answers)
    return name_lists.exit_code(answers)
