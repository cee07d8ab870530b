"""Lists of names for `landed check`: reading one, its limit, and its exit code."""

import re
from collections.abc import Sequence
from pathlib import Path

from landed.verify.support.errors import LandedError
from landed.verify.support.tally import Tally
from landed.verify.verification.checking import CheckResult, check_names

MOST_NAMES = 5000  # a server takes only so many refs by name in one fetch

# What lists put before a name: bullets, numbers, check boxes, and git's `*` and `+`.
_BULLETS = re.compile(r"\s*(?:(?:[-*+•–>]|\d+[.)]|\[[ xX]?\])\s+)*")
_NUMBER_IN_PROSE = re.compile(r"[(\[`]*([#!]?[0-9]+)(?:[)\]`:;,.].*)?")
_INVISIBLE = re.compile("[\ufeff\u200b]|\x1b\\[[0-9;]*m")  # such as colour codes


def parse_names(text: str) -> list[str]:
    """List the first word of each line that has one, without bullets or punctuation."""
    names = []
    for line in _INVISIBLE.sub("", text).split("\n"):
        if words := _BULLETS.sub("", line, count=1).split():
            names.append(_strip_punctuation(words[0]))
    return names


def _strip_punctuation(word: str) -> str:
    """Return the name in a word of prose: `(#5)`, `#5:` and `[#5](...)` all give `#5`.

    No name ends in such punctuation.
    """
    in_prose = _NUMBER_IN_PROSE.fullmatch(word)
    if in_prose and not in_prose[1].isdecimal():
        return in_prose[1]
    return word.strip("`").rstrip(",;:") or word


def exit_code(answers: Sequence[CheckResult]) -> int:
    """Return 1 if any answer is a no, 0 if all are yeses, and otherwise 3 (unknown)."""
    codes = {answer.finding.exit_code for answer in answers}
    if 1 in codes:
        return 1
    return 0 if codes == {0} else 3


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
    """Return a result for each name of a list. Raise if the list is too long.

    Any other error gives `unknown`, to the names that it concerns.
    """
    if len(names) > MOST_NAMES:
        cause = f"the list has {len(names)} names, and the limit is {MOST_NAMES}"
        raise LandedError(cause, "ask about it in parts")
    return check_names(
        path,
        names,
        into,
        offline=offline,
        each=each,
        diff=diff,
        in_a_list=True,
        tally=tally,
    )
