"""What to do about a no, as data. The first remedy of a no is safe to run unread."""

import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from landed.verify.support.shell import command, inert

Command = tuple[str, ...]


class Effect(StrEnum):
    """In the order of how much thought each deserves."""

    LOCAL = "local"
    PUBLISHES = "publishes"
    DISCARDS = "discards"


class Remedy(NamedTuple):
    says: str  # what goes where
    effect: Effect = Effect.LOCAL
    commands: tuple[Command, ...] = ()  # none, if it takes a person

    def __str__(self) -> str:
        """One line for the shell, or the advice if there is nothing to run."""
        if self.commands:
            return " && ".join(command(*words) for words in self.commands)
        return inert(self.says)

    def as_typed_in(self, folder: Path) -> "Remedy":
        """For a person at a terminal, who need not be told where they are."""
        return self._replace(commands=tuple(_from(folder, c) for c in self.commands))

    def then(self, other: "Remedy") -> "Remedy":
        return Remedy(
            f"{self.says}, then {other.says}",
            max(self.effect, other.effect, key=list(Effect).index),
            self.commands + other.commands,
        )

    def as_json(self) -> dict[str, object]:
        return {**self._asdict(), "says": self.says if self.commands else str(self)}


def _from(folder: Path, words: Command) -> Command:
    if words[:3] == ("git", "-C", str(folder)):
        return ("git", *words[3:])
    if words[0] != "landed":
        return words
    end = words.index("--") if "--" in words else len(words)
    typed: list[str] = []
    for word in words[:end]:
        if word == str(folder) and typed[-1] == "--repo":
            typed.pop()
        elif os.path.isabs(word):
            nearer = os.path.relpath(word, folder)
            is_plain = nearer[0] != "-" and "=" not in nearer
            typed.append(min(word, nearer, key=len) if is_plain else word)
        else:
            typed.append(word)
    return (*typed, *words[end:])


def argv(*words: str | os.PathLike[str]) -> Command:
    return tuple(os.fspath(word) for word in words)


def local(says: str, *commands: Command) -> Remedy:
    return Remedy(says, Effect.LOCAL, commands)


def publishes(says: str, *commands: Command) -> Remedy:
    return Remedy(says, Effect.PUBLISHES, commands)


def discards(says: str, *commands: Command) -> Remedy:
    return Remedy(says, Effect.DISCARDS, commands)


def first_remedy_of(remedies: Sequence[Remedy]) -> str:
    """The first remedy, on one line."""
    return str(remedies[0]) if remedies else ""


def remedy_keys(remedies: Sequence[Remedy]) -> dict[str, object]:
    """How every JSON answer gives them."""
    return {
        "cure": first_remedy_of(remedies),
        "remedies": [r.as_json() for r in remedies],
    }
