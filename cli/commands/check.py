"""`landed check`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from landed.cli.options import HERE, Json, branch_names
from landed.cli.output import progress, progress_bar, say, say_json
from landed.cli.revision_options import Into, RepoPath
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Effect
from landed.verify.support.text import FILE_LIMIT, decode, escape, listing

if TYPE_CHECKING:
    from landed.verify.proof.finding import Finding
    from landed.verify.proof.patch import Patch
    from landed.verify.verification.revision import CheckResult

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
            "request as #N or by its URL. Default: HEAD.",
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
    """Prove that branches, commits, ranges or requests landed.

    Exits 0 for landed and no_work, 1 for not_landed and reverted, 3 for unknown.
    """
    from landed.verify.verification.revision import check

    rev, *more = names or ["HEAD"]
    if stdin or more:
        if diff and not json:
            raise BadParameter(
                "a patch is for one name: add --json", param_hint="--diff"
            )
        listed = [*(names or ()), *(_names_in_the_input() if stdin else ())]
        raise Exit(_run_many(repo, listed, into, json, offline, each, diff))
    with progress("proving"):
        answer = check(repo, rev, into, offline=offline, each=each, diff=diff)
    if json:
        say_json(_as_json(answer, each))
    elif diff:
        # Standard output is the patch alone, so that it can be piped to git apply.
        for line in _lines(rev, answer):
            print(escape(line), file=sys.stderr)
        if answer.patch:
            _say_patch(answer.patch)
    else:
        say(*_lines(rev, answer))
    raise Exit(answer.finding.exit_code)


def _names_in_the_input() -> list[str]:
    from landed.verify.verification.many import names_in

    return names_in(decode(sys.stdin.buffer.read(FILE_LIMIT + 1), "the list"))


def _run_many(
    repo: Path,
    names: list[str],
    into: str | None,
    json: bool,
    offline: bool,
    each: bool,
    diff: bool,
) -> int:
    from landed.cli import check_rows
    from landed.verify.support.tally import Tally
    from landed.verify.verification import many

    if not names:
        raise LandedError(
            "the list is empty, so nothing was proved", "give one name a line"
        )
    with progress_bar("proving") as draw:
        answers = many.check_all(
            repo, names, into, Tally(draw), offline=offline, each=each, diff=diff
        )
    if json:
        for name, answer in zip(names, answers, strict=True):
            say_json({"name": name, **_as_json(answer, each)})
    else:
        check_rows.show(names, answers)
    return many.exit_code(answers)


def _as_json(answer: "CheckResult", each: bool) -> dict[str, object]:
    keys = answer.finding.as_json()
    if each:
        keys["commits"] = [
            {**finding.as_json(), "subject": subject}
            for subject, finding in answer.commits
        ]
    if patch := answer.patch:
        keys["diff"] = patch.missing.decode(errors="surrogateescape")
        keys["edits"] = patch.edits.decode(errors="surrogateescape")
    return keys


def _lines(rev: str, answer: "CheckResult") -> list[str]:
    from landed.verify.proof.finding import short
    from landed.verify.wipes.undone import describe

    finding = answer.finding
    lines = [f"{finding.verdict}: {rev}: {finding.describe()}"]
    for subject, each in answer.commits:
        lines.append(f"  {each.verdict:10} {short(each.commit)} {subject}")
    lines += (f"undone: {describe(wipe)}" for wipe in finding.undone)
    lines += (f"note: {note}" for note in finding.notes)
    return lines + _cures(finding)


def _cures(finding: "Finding") -> list[str]:
    """Return the first remedy, and the choices after advice or after a publishing."""
    remedies = list(finding.remedies)
    if sys.stdout.isatty():
        remedies = [remedy.as_typed_in(Path.cwd()) for remedy in remedies]
    lines = [f"cure: {remedy}" for remedy in remedies[:1]]
    choices = [remedy for remedy in remedies[1:] if remedy.commands]
    if remedies and remedies[0].effect is Effect.PUBLISHES:
        choices = [each for each in choices if each.effect is Effect.LOCAL][:1]
    elif remedies and remedies[0].commands:
        choices = []
    return lines + [f"or, to {remedy.says}: {remedy}" for remedy in choices]


def _say_patch(patch: "Patch") -> None:
    if patch.replaced:
        note = f"the patch replaces the target's own lines in {listing(patch.replaced)}"
        print(escape(f"note: {note}"), file=sys.stderr)
    if patch.edits:
        print("Nothing is missing. The review changed the work so:", file=sys.stderr)
        print(_printable(patch.edits), file=sys.stderr)
    if sys.stdout.isatty() and patch.missing:
        print(_printable(patch.missing))
    else:
        sys.stdout.buffer.write(patch.missing)


def _printable(patch: bytes) -> str:
    """A file's contents must not move the cursor."""
    lines = patch.decode(errors="replace").removesuffix("\n").split("\n")
    return "\n".join(escape(line.expandtabs()) for line in lines)
