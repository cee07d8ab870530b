"""What `landed close` says to a person: its answer's keys, as sentences."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from landed.cli.output import counted, near
from landed.orchestrator.close.answers import CloseAnswer
from landed.verify.proof.finding import short
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Effect, Remedy
from landed.verify.support.shell import command

Keys = Mapping[str, str]

_STEPS_OF_THE_TAIL = {
    "run promote": "copy the documents into the project",
    "run rebase:": "rebase the work of ",
    "run push:": "push for review the work of ",
    "run await_merge:": "wait for the merge of ",
    "run land:": "update the base of ",
    "run stamp:": "mark as closed the branch of ",
    "run close_issues": "close the issues",
    "run archive": "archive the slot",
}
_PASSED_OVER = {
    "SKIPPED": "Skipped",
    "SKIPPED_ERROR": "Failed, and passed over",
    "FORCED": "Recorded as done by hand",
}


def lines(answer: CloseAnswer) -> list[str]:
    keys, action = answer.keys, answer.keys["ACTION"]
    failure = partial(_failure, answer.remedies)
    tellers: dict[str, Callable[[Keys], Iterator[str]]] = {
        "complete": _complete,
        "verify_recover": failure,
        "blocked": failure,
        "user_input": _question,
        "await_turn": _in_line,
        "abandoned": _abandoned,
        "dry_run": _rehearsal,
        "error": _refusal,
    }
    tell = _in_review if "WAITING" in keys else tellers.get(action, _judgment)
    warnings = (f"Warning: {each}" for each in _all(keys, "WARNING"))
    left_out = (f"Left off the base: {each}" for each in _all(keys, "LEFT_OUT"))
    return [*_landings(keys), *left_out, *warnings, *tell(keys)]


def _all(keys: Keys, name: str) -> list[str]:
    return [value for key, value in keys.items() if re.fullmatch(rf"{name}_\d+", key)]


def as_typed(line: str) -> str:
    """A command on a line of its own, without the path if that is where we are."""
    try:
        here = command("landed", "close", Location(Path()).root)
    except LandedError:
        return f"    {line}"
    return "    " + re.sub(rf"^{re.escape(here)}(?= |$)", "landed close", line)


def _landings(keys: Keys) -> Iterator[str]:
    for landing in _all(keys, "LANDED"):
        repo, commit = landing.rsplit(" ", 1)
        yield f"The work of {repo} has landed as {short(commit)}."
    for push in _all(keys, "WILL_PUSH"):
        if parts := re.fullmatch(r"(.+?) (\d+) (.+) (\S+)", push):
            repo, count, remote, branch = parts.groups()
            commits = counted(int(count), "commit")
            yield f"This close will push {commits} of {repo} to {branch} of {remote}."


def _complete(keys: Keys) -> Iterator[str]:
    for key, words in _PASSED_OVER.items():
        if keys.get(key):
            yield f"{words}: {keys[key].replace(',', ', ')}."
    if "ARCHIVED" in keys:
        yield f"The slot is archived in {near(Path(keys['ARCHIVED']))}."
    yield "The close is complete, and verified."


def _judgment(keys: Keys) -> Iterator[str]:
    name, _, repo = keys["STEP"].partition(":")
    yield f"The next step is {name}{repo and f', in {repo}'}. {keys['PROMPT']}"
    if keys.get("DIFF_RANGE"):
        where = near(Path(keys.get("REPO_PATH", ".")))
        ends = "..".join(map(short, keys["DIFF_RANGE"].split("..")))
        yield "To see the change:"
        yield as_typed(
            command("git", *(["-C", where] if where != "." else []), "diff", ends)
        )
    if "ITEMS" in keys:
        yield "Take out the steps that do not apply, and run:"
    else:
        yield "When you have done that, run:"
    yield as_typed(keys["NEXT"])


def _question(keys: Keys) -> Iterator[str]:
    if keys["CONTEXT"] == "step_failed":
        yield from _judgment(keys)
        return
    yield keys["PROMPT"]
    for key in ("CONFLICTS", "PATHS", "UNDOES", "BRANCHES"):
        if keys.get(key, "") not in keys["PROMPT"]:
            yield f"{key.capitalize()}: {keys[key]}"
    if keys.get("RESTORE"):
        yield from ("To put the work back, run:", as_typed(keys["RESTORE"]))
    if keys.get("CONFIRM"):
        yield from ("If it was meant, run:", as_typed(keys["CONFIRM"]))
    when = "If not, mend the branch and run:" if "CONFIRM" in keys else "To go on, run:"
    yield from (when, as_typed(keys["NEXT"]))


def _in_review(keys: Keys) -> Iterator[str]:
    repos = keys["REPOS"].replace(",", ", ")
    yield f"The work of {repos} is pushed for review, and has not landed yet."
    yield keys["PROMPT"]
    yield from ("After the merge, or after you amend it, run:", as_typed(keys["NEXT"]))


def _in_line(keys: Keys) -> Iterator[str]:
    ahead = counted(int(keys["AHEAD"]), "close")
    whose = near(Path(keys["BEHIND"]))
    if "HOLDER_PID" in keys:
        whose += f" (process {keys['HOLDER_PID']})"
    yield f"This close has {ahead} ahead of it, and it is the turn of {whose}."
    yield f"It has waited for {keys['WAITED']} s, and keeps its place. To wait on, run:"
    yield as_typed(keys["NEXT"])


def _failure(remedies: Sequence[Sequence[Remedy]], keys: Keys) -> Iterator[str]:
    again = ", for the same reason as before" if keys["ACTION"] == "blocked" else ""
    yield f"The work has not landed{again}."
    for number, choices in enumerate(remedies, 1):
        yield f"- {keys[f'FAILURE_{number}']}"
        if log := keys.get(f"LOG_{number}"):
            yield f"  All of its output is in {log}"
        for place, remedy in enumerate(choices):
            yield from _remedy(remedy, is_first=not place)
    last = remedies[-1][0].commands[-1:]
    if not (last and last[0][:2] == ("landed", "close")):
        yield from ("Then run:", as_typed(keys["NEXT"]))


def _remedy(remedy: Remedy, is_first: bool) -> Iterator[str]:
    says = remedy.says
    if not remedy.commands:
        yield f"  {'Cure' if is_first else 'Or'}: {says}"
        return
    effect = "" if remedy.effect is Effect.LOCAL else f" (this {remedy.effect})"
    yield f"  {'To' if is_first else 'Or, to'} {says}{effect}:"
    yield f"    {remedy.as_typed_in(Path.cwd())}"


def _abandoned(keys: Keys) -> Iterator[str]:
    yield f"The close is given up, and did not complete: {keys['REASON']}"
    yield from (f"The work is kept as {ref}" for ref in _all(keys, "KEPT"))


def _rehearsal(keys: Keys) -> Iterator[str]:
    yield "Nothing was changed. The close would:"
    for thing in _all(keys, "WOULD"):
        step, colon, repo = thing.partition(":")
        words = _STEPS_OF_THE_TAIL.get(step + colon)
        yield f"  - {words + repo if words else thing}"
    yield from ("To do that, run:", as_typed(keys["NEXT"]))


def _refusal(keys: Keys) -> Iterator[str]:
    yield f"Nothing was changed: {keys['REASON']}"
    yield from ("To see where the close stands, run:", as_typed(keys["NEXT"]))
