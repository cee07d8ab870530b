"""What to do about an error or a failed check, as data.

The first remedy that is given for anything is safe to run unread.
"""

import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, TextIO

from landed.verify.support.shell import command, harmless_advice, path_argument

Command = tuple[str, ...]


class Effect(StrEnum):
    """What running a remedy does, in the order of how much thought each deserves."""

    LOCAL = "local"
    PUBLISHES = "publishes"
    DISCARDS = "discards"


class AdvicePart(NamedTuple):
    """One sentence of longer advice, without its full stop, and any commands in it."""

    says: str
    commands: tuple[Command, ...] = ()


class Remedy(NamedTuple):
    """One thing that the user can do: its description, its effect and its commands."""

    says: str  # what goes where
    effect: Effect = Effect.LOCAL
    commands: tuple[Command, ...] = ()  # none, if it takes a person
    # The advice of `says` in parts, for a terminal. These are not stored or in JSON.
    parts: tuple[AdvicePart, ...] = ()

    def __str__(self) -> str:
        """Return the commands as one line for a shell, or the advice if it has none."""
        if self.commands:
            return " && ".join(command(*words) for words in self.commands)
        return harmless_advice(self.says)

    def shorten_commands(self, folder: Path) -> "Remedy":
        """Return this remedy with its commands shortened for a shell in this folder.

        A person at a terminal need not be told where they are.
        """
        commands = tuple(_shorten_command(words, folder) for words in self.commands)
        return self._replace(commands=commands)

    def then(self, other: "Remedy") -> "Remedy":
        """Return one remedy that does this one and then the other.

        Its effect is the graver of the two.
        """
        return Remedy(
            f"{self.says}, then {other.says}",
            max(self.effect, other.effect, key=list(Effect).index),
            self.commands + other.commands,
        )

    def as_json(self) -> dict[str, object]:
        """Return the remedy as a JSON object, with `says`, `effect` and `commands`."""
        says = self.says if self.commands else str(self)
        return {"says": says, "effect": self.effect, "commands": self.commands}


def _shorten_command(words: Command, folder: Path) -> Command:
    """Return a git or landed command as one would type it in this folder.

    A `-C` or `--repo` that names the folder is dropped, and landed's paths become
    relative. Any other command is unchanged.
    """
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
            typed.append(_shorten_path(word, folder))
        else:
            typed.append(word)
    return (*typed, *words[end:])


def _shorten_path(path: str, folder: Path) -> str:
    """Return an absolute path as a relative one from the folder, if that is shorter."""
    return min(path, path_argument(os.path.relpath(path, folder)), key=len)


def argv(*words: str | os.PathLike[str]) -> Command:
    """Return these words and paths as a command, which is a tuple of strings."""
    return tuple(os.fspath(word) for word in words)


def local(says: str, *commands: Command) -> Remedy:
    """Return a remedy that neither publishes nor discards anything."""
    return Remedy(says, Effect.LOCAL, commands)


def publishes(says: str, *commands: Command) -> Remedy:
    """Return a remedy that is marked as publishing work to other people."""
    return Remedy(says, Effect.PUBLISHES, commands)


def discards(says: str, *commands: Command) -> Remedy:
    """Return a remedy that is marked as throwing work away."""
    return Remedy(says, Effect.DISCARDS, commands)


def advice_in_parts(*parts: AdvicePart) -> Remedy:
    """Return advice of several sentences, which a terminal shows line by line."""
    sentences = [
        f"{part.says}: {local(part.says, *part.commands)}"
        if part.commands
        else part.says
        for part in parts
    ]
    return Remedy(". ".join(sentences), parts=parts)


def format_first_remedy(remedies: Sequence[Remedy]) -> str:
    """Return the first remedy as one line for a shell, or "" if there is none."""
    return str(remedies[0]) if remedies else ""


def remedy_keys(remedies: Sequence[Remedy]) -> dict[str, object]:
    """Return the keys with which every JSON answer gives its remedies.

    `cure` is the first remedy on one line, and `remedies` has them all as objects.
    """
    return {
        "cure": format_first_remedy(remedies),
        "remedies": [remedy.as_json() for remedy in remedies],
    }


def remedy_label(stream: TextIO) -> str:
    """Return the label of a first remedy: "remedy" on a terminal, and else "cure"."""
    return "remedy" if stream.isatty() else "cure"
