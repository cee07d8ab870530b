"""`landed check`"""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from landed.cli.options import HERE, Json
from landed.cli.output import progress, say, say_json
from landed.cli.revision_options import Into, RepoPath, Rev
from landed.verify.support.text import escape, listing

if TYPE_CHECKING:
    from landed.verify.proof.patch import Patch
    from landed.verify.verification.revision import Answer

EXAMPLES = [
    "check",
    "check my-branch --diff",
    "check 'v1.0..v1.1' --into release/1.x --each",
    "check HEAD --into main --json",
]


def run(
    rev: Rev = "HEAD",
    into: Into = None,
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
    """Prove that a branch, commit or range landed.

    Exits 0 for landed and no_work, 1 for not_landed and reverted, 3 for unknown.
    """
    from landed.verify.verification.revision import check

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


def _as_json(answer: "Answer", each: bool) -> dict[str, object]:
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


def _lines(rev: str, answer: "Answer") -> list[str]:
    from landed.verify.proof.finding import short
    from landed.verify.wipes.undone import describe

    finding = answer.finding
    lines = [f"{finding.verdict}: {rev}: {finding.describe()}"]
    for subject, each in answer.commits:
        lines.append(f"  {each.verdict:10} {short(each.commit)} {subject}")
    lines += (f"undone: {describe(wipe)}" for wipe in finding.undone)
    lines += (f"note: {note}" for note in finding.notes)
    if finding.cure:
        lines.append(f"cure: {finding.cure}")
    return lines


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
