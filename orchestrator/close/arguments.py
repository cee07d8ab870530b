"""Parsing the `key=value` words of a call, ours and work-end's."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state.outcomes import CallRefused
from landed.verify.records.pins import Mode
from landed.verify.support.text import did_you_mean

_ANSWERS = (
    "step_done",
    "skip_step",
    "force_done",
    "sweep_selected",
    "keep_private",
    "abandon",
)
_ANSWER_SWITCHES = ("abort", "conflict_resolved", "reconfigure")
_LOCATORS = ("slot_path", "project", "workspace")
_OPTIONS = ("dry_run", "produced", "base_branch", "into", "mode", "wait")
# work-end passes these. Most are claims about state, which we read for ourselves.
_IGNORED = (
    "branch",
    "conflict_repo",
    "covers",
    "family_root",
    "in_slot",
    "issue_repo",
    "meta_state",
    "on_main",
    "plan_path",
    "skip_user_input_steps",
    "slot_num",
)
_KEYS = (*_ANSWERS, *_ANSWER_SWITCHES, *_LOCATORS, *_OPTIONS, *_IGNORED)
_USUAL_WAIT = "60"
_MODES: dict[str, Mode | None] = {"": None, "close": "close", "sync": "sync"}


class CloseArguments(NamedTuple):
    """The parsed words of one call of `landed close`."""

    verb: str  # the key of the call's one answer, such as `step_done`; or empty
    value: str  # the value of that key
    produced: int | None
    base_branch: str
    into: str
    mode: Mode | None  # None if it is not given
    dry_run: bool
    wait: float  # seconds, for the turn


def _is_pair(word: str) -> bool:
    """Return whether a word has the form `key=value`, and so is not a path."""
    return word.partition("=")[0].replace("-", "_").isidentifier() and "=" in word


def path_to_close(words: Sequence[str]) -> Path:
    """Return the path that a call names, as a word or by a key. The default is `.`."""
    pairs = dict(word.split("=", 1) for word in words if _is_pair(word))
    paths = [word for word in words if not _is_pair(word)]
    paths += [pairs[key] for key in _LOCATORS if key in pairs]
    return Path(next(filter(None, paths), "."))


def is_dry_run(words: Sequence[str]) -> bool:
    """Return whether the words have `dry_run=yes`, without parsing the rest.

    A dry run that cannot be parsed must not be logged either.
    """
    pairs = (word.lower().partition("=") for word in words)
    return any(key == "dry_run" and value.strip() == "yes" for key, _, value in pairs)


def limiting_words(words: Sequence[str]) -> list[str]:
    """List the words `into=`, `mode=` and `dry_run=`, as they were typed.

    They say where the work may go, and how far.
    """
    return [word for word in words if word.startswith(("into=", "mode=", "dry_run="))]


def parse(words: Sequence[str]) -> CloseArguments:
    """Parse a call's words, or raise `CallRefused` if one of them is wrong."""
    given = _parse_pairs(words)
    verb, value = _parse_answer(given)
    if "into" in given and not given["into"]:
        raise CallRefused("invalid_argument", "into needs the name of a branch")
    mode = given.get("mode", "")
    if mode.lower() not in _MODES:
        raise CallRefused(
            "invalid_argument", f"there is no mode {mode}: use close or sync"
        )
    return CloseArguments(
        verb=verb,
        value=value,
        produced=_parse_count(given.get("produced")),
        base_branch=given.get("base_branch", ""),
        into=given.get("into", ""),
        mode=_MODES[mode.lower()],
        dry_run=_is_on(given, "dry_run"),
        wait=_parse_seconds(given.get("wait", _USUAL_WAIT)),
    )


def _parse_pairs(words: Sequence[str]) -> dict[str, str]:
    """Return each key's value. Refuse a second path, and an unknown or clashing key."""
    paths = [word for word in words if not _is_pair(word)]
    if len(paths) > 1:
        reason = f"{paths[1]} is neither the path nor key=value"
        raise CallRefused("invalid_argument", reason)
    given: dict[str, str] = {}
    for word in filter(_is_pair, words):
        key, _, value = word.partition("=")
        if key not in _KEYS:
            reason = f"unknown key {key}{did_you_mean(key, _KEYS)}"
            raise CallRefused("unknown_argument", reason)
        if given.setdefault(key, value.strip()) != value.strip():
            raise CallRefused("invalid_argument", f"{key} is given twice")
    return given


def _is_on(given: dict[str, str], switch: str) -> bool:
    """Return whether a switch is given as `yes`. Refuse any value but yes and no."""
    said = given.get(switch, "no").lower()
    if said not in ("yes", "no"):
        raise CallRefused("invalid_argument", f"{switch} takes yes or no")
    return said == "yes"


def _parse_answer(given: dict[str, str]) -> tuple[str, str]:
    """Return the key and value of the call's one answer, or two empty strings.

    An answer is a key such as `step_done`. Two of them are refused.
    """
    verbs = [key for key in _ANSWERS if key in given]
    verbs += [key for key in _ANSWER_SWITCHES if _is_on(given, key)]
    if len(verbs) > 1:
        reason = f"one answer per call, not {' and '.join(verbs)}"
        raise CallRefused("invalid_argument", reason)
    if not verbs:
        return "", ""
    if verbs == ["abort"]:
        return "abandon", "aborted"
    if verbs == ["abandon"] and not given["abandon"]:
        raise CallRefused("invalid_argument", "abandon needs a reason")
    return verbs[0], given[verbs[0]]


def _parse_seconds(typed: str) -> float:
    """Return the value of `wait=`, or refuse it if it is no number of seconds."""
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", typed):
        raise CallRefused("invalid_argument", "wait takes a number of seconds")
    return float(typed)


def _parse_count(typed: str | None) -> int | None:
    """Return the value of `produced=`, or None if it has none. Refuse a bad one."""
    if typed is None:
        return None
    if not (typed.isascii() and typed.isdigit() and len(typed) < 10):
        raise CallRefused("invalid_argument", "produced takes a count")
    return int(typed)
