"""The progress file, which says what the close has done so far.

Losing it costs repeated steps and never work, which the pins keep.
"""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

import tomli_w

from landed.orchestrator.state import files
from landed.verify.git.run import Oid
from landed.verify.records import progress_file
from landed.verify.records.pins import Mode
from landed.verify.support.remedy import Remedy

# Runs of a landing step in one call, yields of a judgment before a person is asked, and
# failures alike before the close is blocked.
ATTEMPTS = 3


class Ending(StrEnum):
    """How a close has ended, if it has."""

    NONE = ""  # the close is open
    COMPLETE = "complete"
    ABANDONED = "abandoned"
    UNOPENED = "unopened"  # it failed before anything was pinned


class State(StrEnum):
    """How far one step has come."""

    PENDING = "pending"
    DONE = "done"
    SKIPPED = "skipped"  # chosen
    SKIPPED_ERROR = "skipped_error"  # failed, and passed over
    FORCED = "forced"


@dataclass
class StepState:
    """What the progress file has of one step. The fields' names are stored."""

    state: State = State.PENDING
    attempts: int = 0  # runs of a mechanical step, or yields of a judgment
    error: str = ""
    remedies: tuple[Remedy, ...] = ()
    produced: int = 0  # how many findings the caller reported
    tips: dict[str, Oid] = field(default_factory=dict)  # what a required step saw
    recheck: bool = False  # our rebase left the answer standing, but not its `check`

    def __post_init__(self) -> None:
        """Turn a state that was read as text into a `State`."""
        self.state = State(self.state)


@dataclass
class Progress:
    """The content of the progress file. The fields' names are stored."""

    close: str  # its id
    last_yielded: str = ""  # the key of the step or question last handed out
    yielded_about: str = ""  # what exactly a confirmation would confirm
    steps: dict[str, StepState] = field(default_factory=dict)
    deselected: list[str] = field(default_factory=list)  # by `sweep_selected=`
    gate_failure: str = ""  # a digest of the last failure
    gate_failures: int = 0  # how often it came in a row
    retry: bool = False  # the gate has failed, so failed steps get another go
    answer: dict[str, str] = field(default_factory=dict)  # for the agents' stop hook

    # Once the close has ended, and its record is gone, these say what it ended with.
    ended: Ending = Ending.NONE
    tips: dict[str, Oid] = field(default_factory=dict)
    worked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    bases: dict[str, str] = field(default_factory=dict)  # those that into= set
    own_configs: dict[str, str] = field(default_factory=dict)
    mode: Mode = "close"

    def __post_init__(self) -> None:
        """Turn an ending that was read as text into an `Ending`."""
        self.ended = Ending(self.ended)

    def step_state(self, key: str) -> StepState:
        """Return the state of the step with this key, or a pending one if it has none.

        That pending one is not kept, so changing it changes nothing here.
        """
        return self.steps.get(key) or StepState()

    def keys_in_state(self, state: State) -> list[str]:
        """List the keys of the steps that are recorded in this state."""
        return [key for key, step in self.steps.items() if step.state is state]


def load(path: Path, with_steps: bool = True) -> Progress | None:
    """Read a progress file. Return None if it is absent, damaged or edited.

    One that is read without its steps is only to be shown, and never saved.
    """
    table = progress_file.read(path, with_steps)
    if table is None:
        return None
    del table["checksum"], table["version"]
    try:
        steps = {key: StepState(**step) for key, step in table.pop("steps").items()}
        return Progress(**table, steps=steps)
    except (TypeError, ValueError):
        return None


def save(path: Path, progress: Progress) -> None:
    """Write a progress file atomically, with the checksum that shows later edits."""
    body = tomli_w.dumps(progress_file.encode_table(asdict(progress)))
    files.replace(path, progress_file.add_checksum(body).encode())
