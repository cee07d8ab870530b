"""Checking the tables of a config, and finding the line to blame in its text."""

import re
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean

Table = dict[str, Any]
Types = Mapping[str, tuple[type, ...]]

_TYPE_NAMES = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a table",
}


class ConfigText(NamedTuple):
    """A config's text, which checks values and raises errors that name their line."""

    text: str
    source: str  # what errors call the file
    start: int = 0  # the line from which a key is looked for

    def load(self) -> Table:
        """Parse the TOML and return its top table. Raise if the syntax is wrong."""
        import tomllib

        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            named = re.search(r"at line (\d+)", str(error))
            line = named[1] if named else len(self.text.splitlines())
            cause = f"{self.source}:{line}: invalid TOML: {error}"
            raise LandedError(cause, "correct that line") from None

    def _matching_lines(self, pattern: str) -> list[int]:
        """List the numbers, from 0, of the lines that begin with a pattern."""
        regex = re.compile(pattern, re.IGNORECASE)
        lines = enumerate(self.text.split("\n"))
        return [number for number, line in lines if regex.match(line)]

    def start_at_step(self, index: int) -> "ConfigText":
        """Return a copy whose errors look for a key from this `[[step]]` onwards."""
        starts = self._matching_lines(r"\s*\[\[\s*step\s*\]\]")
        return self._replace(start=starts[index] if index < len(starts) else 0)

    def refuse(self, key: str, why: str) -> NoReturn:
        """Raise an error that says `why`, and names the line that has the key."""
        with_the_key = self._matching_lines(
            rf"\s*\[*\s*[\"']?{re.escape(key)}[\"']?\s*[=\].]"
        )
        line = next((each for each in with_the_key if each >= self.start), self.start)
        raise LandedError(f"{self.source}:{line + 1}: {why}", "correct that line")

    def check_keys(
        self, given: Table, known: Types, misplaced: Container[str] = ()
    ) -> Table:
        """Return a table with its keys spelled our way and its strings stripped.

        Raise if a key is unknown or given twice, or if its value has the wrong type.
        `misplaced` are keys that belong at the top of the file, and not in this table.
        """
        table = {}
        for typed, value in given.items():
            key = typed.strip().lower().replace("-", "_")
            if key in misplaced:
                why = f"unknown key {typed} (it belongs above the first table)"
                self.refuse(typed, why)
            if key not in known:
                self.refuse(typed, f"unknown key {typed}{did_you_mean(key, known)}")
            if key in table:
                self.refuse(typed, f"{key} is given twice")
            if type(value) not in known[key]:
                self.refuse(typed, f"{key} must be {_TYPE_NAMES[known[key][0]]}")
            table[key] = value.strip() if isinstance(value, str) else value
        return table

    def check_choice(self, key: str, typed: str, choices: Sequence[str]) -> str:
        """Return a key's value in lower case. Raise unless it is one of the choices."""
        if typed.lower() not in choices:
            allowed = " or ".join(f'"{choice}"' for choice in choices)
            self.refuse(key, f"{key} must be {allowed}")
        return typed.lower()

    def check_strings(self, key: str, words: list[Any]) -> tuple[str, ...]:
        """Return a key's list as a tuple. Raise unless all are strings with no NUL."""
        if not all(isinstance(word, str) and "\0" not in word for word in words):
            self.refuse(key, f"{key} must be a list of strings")
        return tuple(words)
