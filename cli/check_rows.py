"""The answers for a list of names, one row each."""

import sys
from collections import Counter
from collections.abc import Sequence

from landed.cli.output import say
from landed.verify.proof.finding import short
from landed.verify.verification.revision import CheckResult
from landed.verify.wipes.undone import describe

_WIDEST_NAME = 30  # that the others are padded to


def show(names: Sequence[str], answers: Sequence[CheckResult]) -> None:
    width = min(max(map(len, names)), _WIDEST_NAME)
    for name, (finding, commits, _) in zip(names, answers, strict=True):
        undone = (f"undone: {describe(wipe)}" for wipe in finding.undone)
        detail = "; ".join([finding.describe(), *undone, *finding.notes])
        say(f"{finding.verdict:10}  {name:{width}}  {detail}")
        say(*(f"  {f.verdict:10} {short(f.commit)} {title}" for title, f in commits))
    if sys.stdout.isatty():
        counts = Counter(answer.finding.verdict for answer in answers)
        total = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        is_fine = all(answer.finding.ok for answer in answers)
        say(total if is_fine else f"{total}. For a cure, check one name by itself.")
