"""Finding out whether a close is open where the agent works, and what it asks for.

Mostly none is, and the file system alone shows that.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from landed.hooks.agents.event import Event
from landed.verify.git.repo import Repo
from landed.verify.slot.location import PROGRESS, Location, list_repos
from landed.verify.support.errors import LandedError
from landed.verify.support.shell import command

StoredAnswer = dict[str, str]  # the keys and values that a close printed

_OPEN_PINS = "refs/landed/open"
# The beginnings of the keys of an answer that tell the agent what to do.
_WORTH_REPEATING = (
    "STEP",
    "PROMPT",
    "PRODUCED",
    "REPO_PATH",
    "DIFF",
    "FAILURE",
    "REMEDY",
    "EFFECT",
    "CONFLICTS",
)
_HOW_TO_SETTLE = (
    "The conflict is yours to settle. Edit each file so that it keeps what both sides "
    "meant. Never take one side wholesale with --ours, --theirs or --skip. "
    "Ask the user only if the two sides really contradict each other."
)


def working_locations(event: Event) -> Iterator[Location]:
    """Yield the slot or repository of each folder that the agent works in.

    A folder that is in neither is passed over.
    """
    for folder in event.folders:
        try:
            yield Location(Path(folder))
        except LandedError:
            continue


def last_answer(location: Location) -> StoredAnswer | None:
    """Return the open close's last answer, or None if no close is open.

    The answer is empty if the close has not given one, or its progress file is gone.
    """
    if not _may_be_open(location):
        return None
    from landed.orchestrator.state import progress
    from landed.verify.slot.slot import Slot

    stored = progress.load(location.state_dir / PROGRESS)
    if stored and not stored.ended:
        return stored.answer
    # With the progress gone, the pins still tell.
    return {} if Slot(location.root).record else None


def waits_for_a_person(answer: StoredAnswer) -> bool:
    """Return whether the close waits for a decision, a review or a mended base.

    The agent can give none of those. A conflict is the agent's to settle.
    """
    if _is_at_a_conflict(answer):
        return False
    asks = answer.get("ACTION") in ("user_input", "blocked")
    return asks or answer.get("WAITING") == "yes"


def _is_at_a_conflict(answer: StoredAnswer) -> bool:
    """Return whether the close's rebase or merge has stopped at a conflict."""
    asks = answer.get("ACTION") == "user_input"
    return asks and answer.get("CONTEXT") == "rebase_conflict"


def _waits_for_its_turn(answer: StoredAnswer) -> bool:
    """Return whether the close is queued behind another close."""
    return answer.get("ACTION") == "await_turn"


def describe_next_action(location: Location, answer: StoredAnswer) -> str:
    """Return text that tells the agent what the close wants, and what to run."""
    again = answer.get("NEXT") or command("landed", "close", location.root)
    if _waits_for_its_turn(answer):
        # The time tells one call's answer from the next, so that an agent that keeps
        # calling does not use up the stop hook's retries.
        when = time.ctime((location.state_dir / PROGRESS).stat().st_mtime)
        return f"At {when} it was waiting for its turn. To wait on, run: {again}"
    instructions = [
        f"{key}={value}"
        for key, value in answer.items()
        if key.startswith(_WORTH_REPEATING)
    ]
    if _is_at_a_conflict(answer):
        instructions.append(_HOW_TO_SETTLE)
    if not instructions:
        return f"Run: {again}"
    return "\n".join([*instructions, f"Do that, then run: {again}"])


def _may_be_open(location: Location) -> bool:
    """Return False if the file system alone shows that no close is open.

    Erring towards yes only costs time.
    """
    file = location.state_dir / PROGRESS
    if file.is_file() and b'\nended = ""\n' in file.read_bytes():
        return True
    folders = list_repos(location.root) if location.slot_file else [location.root]
    return any(_may_have_open_pins(Repo(folder).common_dir) for folder in folders)


def _may_have_open_pins(git_dir: Path) -> bool:
    """Return False if the git folder surely has no ref under `refs/landed/open`."""
    if (git_dir / _OPEN_PINS).exists() or (git_dir / "reftable").exists():
        return True
    packed = git_dir / "packed-refs"
    return packed.is_file() and _OPEN_PINS.encode() in packed.read_bytes()
