"""A coding agent's stop hook: while a close is open, send the agent back with the next action.

The agents ignore a hook that fails or prints anything unexpected, and some never stop asking.
So this always exits 0, prints two keys or nothing, and keeps its own count.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

from ..orchestrator import files, progress
from ..orchestrator.files import text_of
from ..verify.places import PROGRESS, Place
from ..verify.problem import Problem, as_problem
from ..verify.site import Site
from ..verify.text import command, escape
from .updates import INPUT_LIMIT

RETRIES = 5  # with no change in the close; Claude Code gives up at 8 and reports success
_COUNT = ".close-stops"
_FOR_A_PERSON = ("user_input", "blocked")


def _next_action(place: Place) -> str | None:
    kept = progress.load(place.state_dir / PROGRESS)
    is_open = not kept.ended if kept else Site(place.root).record  # with the progress gone, the pins still tell
    if not is_open:
        return None
    answer = kept.answer if kept else {}
    if answer.get("ACTION") in _FOR_A_PERSON:
        return None
    said = [
        f"{key}={value}"
        for key, value in answer.items()
        if key.startswith(("STEP", "PROMPT", "DIFF", "FAILURE", "REMEDY"))
    ]
    again = answer.get("NEXT") or escape(command("landed", "close", place.root))
    return "\n".join(["The close is still open, so the work is not finished.", *said, f"Do that, then run: {again}"])


def _within_retries(place: Place, session: object, reason: str) -> bool:
    file = place.state_dir / _COUNT
    key = hashlib.sha256(ascii((session, reason)).encode()).hexdigest()
    counted = re.fullmatch(rf"v1 {key} (\d+)\n", text_of(file))
    count = int(counted[1]) + 1 if counted else 1
    files.replace(file, f"v1 {key} {count}\n".encode())
    return count <= RETRIES


def decide(event: dict[str, object]) -> str | None:
    """Why the agent may not stop yet, if it may not."""
    try:
        place = Place(Path(str(event.get("cwd") or ".")))
    except Problem:
        return None  # not in a repository
    try:
        reason = _next_action(place)
    except Problem as problem:
        reason = f"The close cannot be read: {escape(problem)}" if (place.state_dir / PROGRESS).exists() else None
    if not reason:
        return None
    try:
        return reason if _within_retries(place, event.get("session_id"), reason) else None
    except OSError:  # with no count, once is all that is safe
        return None if event.get("stop_hook_active") else reason


def main() -> None:
    try:
        reason = decide(json.loads(sys.stdin.buffer.read(INPUT_LIMIT).decode("utf-8-sig")))
    except Exception as error:
        print(f"landed: the stop hook could not decide: {escape(as_problem(error).cause)}", file=sys.stderr)
        return
    if reason:
        print(json.dumps({"decision": "block", "reason": reason}))
