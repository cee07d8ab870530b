"""Checking the tables of a config, and finding the line to blame in its text."""

import re
from collections.abc import Container, Mapping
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
    text: str
    source: str
    start: int = 0  # the line from which a key is looked for

    def load(self) -> Table:
        import tomllib

        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            at = re.search(r"at line (\d+)", str(error))
            line = at[1] if at else len(self.text.splitlines())
            cause = f"{self.source}:{line}: invalid TOML: {error}"
            raise LandedError(cause, "correct that line") from None

    def _lines_like(self, pattern: str) -> list[int]:
        like = re.compile(pattern, re.IGNORECASE)
        return [n for n, line in enumerate(self.text.split("\n")) if like.match(line)]

    def from_step(self, index: int) -> "ConfigText":
        starts = self._lines_like(r"\s*\[\[\s*step\s*\]\]")
        return self._replace(start=starts[index] if index < len(starts) else 0)

    def refuse(self, key: str, why: str) -> NoReturn:
        naming = self._lines_like(rf"\s*\[*\s*[\"']?{re.escape(key)}[\"']?\s*[=\].]")
        line = next((each for each in naming if each >= self.start), self.start)
        raise LandedError(f"{self.source}:{line + 1}: {why}", "correct that line")

    def checked(
        self, given: Table, known: Types, misplaced: Container[str] = ()
    ) -> Table:
        """With its keys as we spell them, and each value of its key's type."""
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

    def require_choice(self, table: Table, key: str, one: str, other: str) -> None:
        if key in table:
            table[key] = table[key].lower()
            if table[key] not in (one, other):
                self.refuse(key, f'{key} must be "{one}" or "{other}"')

    def require_strings(self, table: Table, *keys: str) -> None:
        for key in keys:
            words = table.get(key, ())
            if not all(isinstance(word, str) and "\0" not in word for word in words):
                self.refuse(key, f"{key} must be a list of strings")
            if key in table:
                table[key] = tuple(words)
