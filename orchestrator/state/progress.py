"""What the close has done so far.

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

# Runs of a step of the tail in one call, yields of a judgment before a person is asked,
# and failures alike before the close is blocked.
ATTEMPTS = 3


class Ending(StrEnum):
    NONE = ""  # the close is open
    COMPLETE = "complete"
    ABANDONED = "abandoned"
    UNOPENED = "unopened"  # it failed before anything was pinned


class State(StrEnum):
    PENDING = "pending"
    DONE = "done"
    SKIPPED = "skipped"  # chosen
    SKIPPED_ERROR = "skipped_error"  # failed, and passed over
    FORCED = "forced"


@dataclass
class StepState:
    state: State = State.PENDING
    attempts: int = 0  # runs of a mechanical step, or yields of a judgment
    error: str = ""
    remedies: tuple[Remedy, ...] = ()
    produced: int = 0
    tips: dict[str, Oid] = field(default_factory=dict)  # what a required step saw
    recheck: bool = False  # our rebase left the answer standing, but not its `check`

    def __post_init__(self) -> None:
        self.state = State(self.state)


@dataclass
class Progress:
    close: str
    last_yielded: str = ""
    yielded_about: str = ""  # what exactly a confirmation would confirm
    steps: dict[str, StepState] = field(default_factory=dict)
    deselected: list[str] = field(default_factory=list)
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
        self.ended = Ending(self.ended)

    def of(self, key: str) -> StepState:
        return self.steps.get(key) or StepState()

    def having(self, state: State) -> list[str]:
        return [key for key, step in self.steps.items() if step.state is state]


def load(path: Path) -> Progress | None:
    table = progress_file.read(path)
    if table is None:
        return None
    del table["checksum"], table["version"]
    try:
        steps = {key: StepState(**step) for key, step in table.pop("steps").items()}
        return Progress(**table, steps=steps)
    except (TypeError, ValueError):
        return None


def save(path: Path, progress: Progress) -> None:
    body = tomli_w.dumps(progress_file.as_stored(asdict(progress)))
    files.replace(path, progress_file.sealed(body).encode())
