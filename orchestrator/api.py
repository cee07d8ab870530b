"""Driving a close from Python. `docs/fleet.md` has a whole program."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from landed.orchestrator.close import loop

__all__ = ["Answer", "close"]


@dataclass(frozen=True)
class Answer:
    """One answer of a close. It is true only when the close is complete.

    Each key that `landed close` prints is an attribute in lower case, such as `prompt`
    or `failure_1`. One that this answer lacks is None.
    """

    keys: Mapping[str, str]
    exit_code: int

    @property
    def action(self) -> str:
        return self.keys["ACTION"]

    @property
    def step(self) -> str | None:
        return self.keys.get("STEP")

    def all(self, key: str) -> list[str]:
        """The values of a numbered key: `all("warning")` has each `WARNING_n`."""
        named = ((name.rpartition("_"), value) for name, value in self.keys.items())
        return [v for (stem, _, n), v in named if stem == key.upper() and n.isdigit()]

    def __bool__(self) -> bool:
        return self.action == "complete"

    def __getitem__(self, key: str) -> str:
        return self.keys[key.upper()]

    def __getattr__(self, key: str) -> str | None:
        if key.startswith("_") or key == "keys":
            raise AttributeError(key)
        return self.keys.get(key.upper())


def close(path: str | os.PathLike[str] = ".", **words: object) -> Answer:
    """One call of `landed close PATH key=value ...`. True and False are yes and no.

    A call that is refused, or that fails, is an answer too: nothing is raised.
    """
    typed = [f"{key}={_as_typed(v)}" for key, v in words.items() if v is not None]
    answer = loop.close([os.path.abspath(path), *typed])
    return Answer(answer.keys, answer.exit_code)


def _as_typed(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ",".join(value) if isinstance(value, list | tuple) else str(value)
