"""What `landed close --all` prints: a row for each close, as soon as it answers."""

import sys
from pathlib import Path

from landed.cli.output import counted, progress, say, say_json
from landed.orchestrator.close.results import CloseComplete
from landed.orchestrator.tasks import close_all, finding_tasks, states
from landed.orchestrator.tasks.close_all import CalledClose
from landed.verify.proof.finding import short_id

_ACTION_IN_WORDS = {
    "user_input": "needs you",
    "blocked": "needs you",
    "verify_recover": "failing",
    "await_turn": "waiting",
}


def call_and_show(path: Path, json: bool) -> int:
    """Call every open close under a path, and return 1 if any is still open, else 0."""
    calls = close_all.call_each(finding_tasks.find(path), progress)
    called = []
    for each in calls:
        called.append(each)
        if not json:
            say(_row(each))
            sys.stdout.flush()
    still_open = sum(not _is_complete(each) for each in called)
    if json:
        say_json({"schema": 1, "closes": list(map(_as_json, called))})
    elif sys.stdout.isatty():
        say(f"Called {counted(len(called), 'close')}. Still open: {still_open}.")
    return 1 if still_open else 0


def _is_complete(called: CalledClose) -> bool:
    """Return whether the close could be called, and answered that it is complete."""
    return called.answer is not None and isinstance(called.answer.result, CloseComplete)


def _row(called: CalledClose) -> str:
    """Return a close's `ACTION`, its branch, its folder, and why it is still open.

    A terminal gets the action in the words of `landed status`.
    """
    if not called.answer:
        action, reason = "error", str(called.error)
    else:
        keys, landed = called.answer.keys, called.answer.announcements.landed
        action = "waiting" if keys.get("WAITING") else keys["ACTION"]
        reason = keys.get("REASON") or states.reason_in(keys)
        if _is_complete(called):
            reason = ", ".join(
                f"{each.repo} {short_id(each.commit)}" for each in landed
            )
    if sys.stdout.isatty():
        action = _ACTION_IN_WORDS.get(action, action)
    return f"{action:14} {called.branch or '-'} {called.path}: {reason}"


def _as_json(called: CalledClose) -> dict[str, object]:
    """Return a close's folder and branch, with the keys of its answer."""
    keys: dict[str, object] = {"ACTION": "error", "REASON": str(called.error)}
    if called.answer:
        keys = called.answer.as_json()
        del keys["schema"]
    return {"path": called.path, "branch": called.branch, **keys}
