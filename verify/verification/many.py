"""`check` of a list of names. They share one walk and one fetch, and nothing else."""

import re
from collections.abc import Sequence
from pathlib import Path

from landed.verify.judge.ranges import WorkNames
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding
from landed.verify.support.cores import on_every_core
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.tally import Tally
from landed.verify.verification.revision import CheckResult, answer

MOST_NAMES = 5000  # a server takes only so many refs by name in one fetch

# What lists put before a name: bullets, numbers, check boxes, and git's own marks.
_LEAD = re.compile(r"\s*(?:(?:[-*+•–>]|\d+[.)]|\[[ xX]?\])\s+)*")
_IN_PROSE = re.compile(r"[(\[`]*([#!]?[0-9]+)(?:[)\]`:;,.].*)?")
_INVISIBLE = re.compile("[\ufeff\u200b]|\x1b\\[[0-9;]*m")  # such as colour codes


def names_in(text: str) -> list[str]:
    """The first word of each line that has one."""
    lines = _INVISIBLE.sub("", text).split("\n")
    words = (_LEAD.sub("", line, count=1).split() for line in lines)
    return [_bare(line[0]) for line in words if line]


def _bare(word: str) -> str:
    """`(#5)`, `#5:` and `[#5](...)` all mean `#5`. No name ends in such a mark."""
    in_prose = _IN_PROSE.fullmatch(word)
    if in_prose and not in_prose[1].isdecimal():
        return in_prose[1]
    return word.strip("`").rstrip(",;:") or word


def exit_code(answers: Sequence[CheckResult]) -> int:
    codes = {each.finding.exit_code for each in answers}
    return 1 if 1 in codes else 0 if codes == {0} else 3


def check_all(
    path: Path,
    names: Sequence[str],
    into: str | None,
    tally: Tally,
    *,
    offline: bool = False,
    each: bool = False,
    diff: bool = False,
) -> list[CheckResult]:
    """One for each name. An error gives `unknown`, to the names that it concerns."""
    if len(names) > MOST_NAMES:
        cause = f"the list has {len(names)} names, and the limit is {MOST_NAMES}"
        raise LandedError(cause, "ask about it in parts")
    answers: dict[str, CheckResult] = {}
    try:
        with Revisions(path, into, offline) as revisions:
            target = revisions.target.commit
            works = _works(revisions, list(dict.fromkeys(names)), answers)
            tips = list(dict.fromkeys(works.values()))
            tally.expect(len(tips))
            findings = revisions.judge.prove_all(tips, target, tick=tally.tick)

            def in_full(proved: tuple[Tip, Finding]) -> CheckResult:
                try:
                    return answer(revisions, *proved, each=each, diff=diff)
                except Exception as error:
                    return _unknown(error, proved[0])

            proved = list(zip(tips, findings, strict=True))
            full = on_every_core(in_full, proved, alone=not revisions.store.is_whole)
            by_tip = dict(zip(tips, full, strict=True))
            answers |= {name: by_tip[work] for name, work in works.items()}
    except Exception as error:
        return [answers.get(name) or _unknown(error) for name in names]
    return [answers[name] for name in names]


def _works(
    revisions: Revisions, names: list[str], failures: dict[str, CheckResult]
) -> dict[str, Tip]:
    reader, works = WorkNames(revisions, in_a_list=True), {}
    reader.expect(names)
    for name in names:
        try:
            works[name] = reader.work(name)
        except Exception as error:
            failures[name] = _unknown(error)
    return works


def _unknown(error: Exception, work: Tip | None = None) -> CheckResult:
    return CheckResult(
        Finding.unknown(as_landed_error(error), work.commit if work else None)
    )
