"""Driving a close from Python. `docs/reference.md` has an example."""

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
        """Return ACTION: the key of a step to do, or a word such as `complete`."""
        return self.keys["ACTION"]

    @property
    def step(self) -> str | None:
        """Return STEP, the key of the step or question to answer, or None."""
        return self.keys.get("STEP")

    def all(self, key: str) -> list[str]:
        """List the values of a numbered key: `all("warning")` has each `WARNING_n`."""
        values = []
        for name, value in self.keys.items():
            stem, _, number = name.rpartition("_")
            if stem == key.upper() and number.isdigit():
                values.append(value)
        return values

    def __bool__(self) -> bool:
        """Return whether the close is complete."""
        return self.action == "complete"

    def __getitem__(self, key: str) -> str:
        """Return the value of a key, in upper or lower case. Raise if it is absent."""
        return self.keys[key.upper()]

    def __getattr__(self, key: str) -> str | None:
        """Return the value of the key with this name, or None if it is absent."""
        if key.startswith("_") or key == "keys":
            raise AttributeError(key)
        return self.keys.get(key.upper())


def close(path: str | os.PathLike[str] = ".", **words: object) -> Answer:
    """Make one call of `landed close PATH key=value ...`, and return its answer.

    True and False stand for yes and no. A call that is refused, or that fails, is an
    answer too: nothing is raised.
    """
    typed = [
        f"{key}={_as_typed(value)}" for key, value in words.items() if value is not None
    ]
    answer = loop.close([os.path.abspath(path), *typed])
    return Answer(answer.keys, answer.exit_code)


def _as_typed(value: object) -> str:
    """Return a Python value as it is typed after `key=`: yes, no, `a,b` or text."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ",".join(value)
    return str(value)
