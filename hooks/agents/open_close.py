"""Is a close open where the agent works, and what does it ask for?

Mostly none is, and the file system alone shows that.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from landed.hooks.agents.event import Event
from landed.verify.git.repo import Repo
from landed.verify.slot.location import PROGRESS, Location, repos_in
from landed.verify.support.errors import LandedError
from landed.verify.support.shell import command

Answer = dict[str, str]

_OPEN_PINS = "refs/landed/open"
_WORTH_REPEATING = (
    "STEP",
    "PROMPT",
    "PRODUCED",
    "REPO_PATH",
    "WILL_PUSH",
    "DIFF",
    "FAILURE",
    "REMEDY",
    "EFFECT",
)


def locations(event: Event) -> Iterator[Location]:
    """The slots and repositories that the agent works in."""
    for folder in event.folders:
        try:
            yield Location(Path(folder))
        except LandedError:
            continue


def last_answer(location: Location) -> Answer | None:
    """What the open close last said, which may be nothing. None if none is open."""
    if not _may_be_open(location):
        return None
    from landed.orchestrator.state import progress
    from landed.verify.slot.slot import Slot

    kept = progress.load(location.state_dir / PROGRESS)
    if kept and not kept.ended:
        return kept.answer
    # With the progress gone, the pins still tell.
    return {} if Slot(location.root).record else None


def is_for_a_person(answer: Answer) -> bool:
    """The close waits for a decision or for a review, which the agent cannot give."""
    asks = answer.get("ACTION") in ("user_input", "blocked")
    return asks or answer.get("WAITING") == "yes"


def is_in_line(answer: Answer) -> bool:
    return answer.get("ACTION") == "await_turn"


def next_action(location: Location, answer: Answer) -> str:
    again = answer.get("NEXT") or command("landed", "close", location.root)
    if is_in_line(answer):
        # The time tells one call's answer from the next, so that an agent that keeps
        # calling does not use up the stop hook's patience.
        when = time.ctime((location.state_dir / PROGRESS).stat().st_mtime)
        return f"At {when} it was waiting for its turn. To wait on, run: {again}"
    said = [
        f"{key}={value}"
        for key, value in answer.items()
        if key.startswith(_WORTH_REPEATING)
    ]
    if not said:
        return f"Run: {again}"
    return "\n".join([*said, f"Do that, then run: {again}"])


def _may_be_open(location: Location) -> bool:
    """Erring towards yes only costs time."""
    file = location.state_dir / PROGRESS
    if file.is_file() and b'\nended = ""\n' in file.read_bytes():
        return True
    folders = repos_in(location.root) if location.slot_file else [location.root]
    return any(_may_have_pins(Repo(folder).common_dir) for folder in folders)


def _may_have_pins(git_dir: Path) -> bool:
    if (git_dir / _OPEN_PINS).exists() or (git_dir / "reftable").exists():
        return True
    packed = git_dir / "packed-refs"
    return packed.is_file() and _OPEN_PINS.encode() in packed.read_bytes()
