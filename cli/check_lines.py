"""Printing the answers of `landed check`: as lines, as a patch, or as JSON."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from landed.cli.output import say
from landed.verify.proof.finding import short_id
from landed.verify.support.remedy import Effect, Remedy
from landed.verify.support.text import escape, listing
from landed.verify.verification.checking import CheckResult
from landed.verify.wipes.undone import describe_wipe

if TYPE_CHECKING:
    from landed.verify.proof.patch import Patch

_WIDEST_NAME = 30  # that the others are padded to


def answer_as_json(answer: CheckResult, each: bool) -> dict[str, object]:
    """Return the JSON for one name: its finding, any patch, with `each` its commits."""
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


def answer_lines(name: str, answer: CheckResult) -> list[str]:
    """Return the lines for one name: its verdict, commits, notes and remedies."""
    finding = answer.finding
    return [
        f"{finding.verdict}: {name}: {finding.describe()}",
        *_commit_lines(answer),
        *(f"undone: {describe_wipe(wipe)}" for wipe in finding.undone),
        *(f"note: {note}" for note in finding.notes),
        *_remedy_lines(finding.remedies),
    ]


def print_rows(names: Sequence[str], answers: Sequence[CheckResult]) -> None:
    """Print one row for each name's answer, and on a terminal the totals."""
    width = min(max(map(len, names)), _WIDEST_NAME)
    for name, answer in zip(names, answers, strict=True):
        finding = answer.finding
        undone = (f"undone: {describe_wipe(wipe)}" for wipe in finding.undone)
        detail = "; ".join([finding.describe(), *undone, *finding.notes])
        say(f"{finding.verdict:10}  {name:{width}}  {detail}", *_commit_lines(answer))
    if sys.stdout.isatty():
        counts = Counter(answer.finding.verdict for answer in answers)
        total = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        is_fine = all(answer.finding.ok for answer in answers)
        say(total if is_fine else f"{total}. For a remedy, check one name by itself.")


def _commit_lines(answer: CheckResult) -> list[str]:
    """Return a line with the verdict of each commit that `--each` has asked about."""
    return [
        f"  {finding.verdict:10} {short_id(finding.commit)} {subject}"
        for subject, finding in answer.commits
    ]


def _remedy_lines(remedies: Sequence[Remedy]) -> list[str]:
    """Return a line for the first remedy, and one for each alternative worth showing.

    One that publishes is followed by the first that is local, and advice by all that
    have commands. Any other stands alone.
    """
    if not remedies:
        return []
    if sys.stdout.isatty():
        remedies = [remedy.shorten_commands(Path.cwd()) for remedy in remedies]
    first, *others = remedies
    runnable = [remedy for remedy in others if remedy.commands]
    alternatives = []
    if first.effect is Effect.PUBLISHES:
        local = next((each for each in runnable if each.effect is Effect.LOCAL), None)
        if local:
            alternatives = [local]
    elif not first.commands:
        alternatives = runnable
    if not sys.stdout.isatty():
        return [f"cure: {first}", *(f"or, to {r.says}: {r}" for r in alternatives)]
    lines = [f"To {first.says}:", f"    {first}"]
    if not first.commands:
        lines = [f"remedy: {first.says}"]
    for each in alternatives:
        lines += [f"Or, to {each.says}:", f"    {each}"]
    return lines


def print_patch(patch: "Patch") -> None:
    """Print what is missing to standard output, and any notes to standard error."""
    if patch.replaced:
        note = f"the patch replaces the target's own lines in {listing(patch.replaced)}"
        print(escape(f"note: {note}"), file=sys.stderr)
    if patch.edits:
        print("Nothing is missing. Its pull request changed it so:", file=sys.stderr)
        print(_printable(patch.edits), file=sys.stderr)
    if sys.stdout.isatty() and patch.missing:
        print(_printable(patch.missing))
    else:
        sys.stdout.buffer.write(patch.missing)


def _printable(patch: bytes) -> str:
    """Return a patch as escaped text, so that a file cannot move the cursor."""
    lines = patch.decode(errors="replace").removesuffix("\n").split("\n")
    return "\n".join(escape(line.expandtabs()) for line in lines)
