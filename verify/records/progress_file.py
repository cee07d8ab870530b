"""The form of `.close-progress`. It is a claim, so verification takes only warnings."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Effect, Remedy
from landed.verify.support.text import read_text

Table = dict[str, Any]

VERSION = 2
# What version 1 lacks, each with the value that says nothing. In place of a step's
# `remedies` it has `cure`, as text.
_SINCE_2: Table = {"bases": {}, "own_configs": {}, "mode": "close"}
_SINCE_2_IN_A_STEP: Table = {"remedies": (), "recheck": False}

# Characters for one step's remedies. The whole file has to stay under its size limit.
_REMEDY_LIMIT = 30_000
# TOML cannot hold a name that is not UTF-8, so its odd bytes go to a private plane.
_STORED_AS = {0xDC80 + byte: 0x10FE80 + byte for byte in range(128)}
_STANDS_FOR = {stored: byte for byte, stored in _STORED_AS.items()}


class Newer(LandedError):
    pass


def seal(body: str) -> str:
    """The file's first line: a checksum, which tells an edit from our own write."""
    return f'checksum = "{hashlib.sha256(body.encode()).hexdigest()}"\n'


def sealed(body: str) -> str:
    body = body.translate(_STORED_AS)
    return seal(body) + body


def as_stored(table: Table) -> Table:
    """In version 1 if that can hold it, so that an older landed can still verify."""
    steps = table["steps"]
    says_more = any(_says(step, _SINCE_2_IN_A_STEP) for step in steps.values())
    if says_more or _says(table, _SINCE_2):
        encoded = {
            key: {**step, "remedies": _encode(step["remedies"])}
            for key, step in steps.items()
        }
        return {"version": VERSION, **table, "steps": encoded}
    older = {
        key: {**_without(step, _SINCE_2_IN_A_STEP), "cure": ""}
        for key, step in steps.items()
    }
    return {"version": 1, **_without(table, _SINCE_2), "steps": older}


def _says(table: Table, blanks: Table) -> bool:
    return any(table[key] != blank for key, blank in blanks.items())


def _without(table: Table, keys: Table) -> Table:
    return {key: value for key, value in table.items() if key not in keys}


def _encode(remedies: Sequence[Remedy]) -> str:
    import json

    text = json.dumps(remedies)
    if len(text) <= _REMEDY_LIMIT:
        return text
    return json.dumps([Remedy("another call of the close shows what to do")])


def _decode(text: str) -> tuple[Remedy, ...]:
    import json

    return tuple(
        Remedy(says, Effect(effect), tuple(map(tuple, commands)))
        for says, effect, commands in json.loads(text)
    )


def read(path: Path) -> Table | None:
    """The file's table in today's form, or None if it is absent, damaged or edited."""
    if not path.is_file():
        return None
    import tomllib

    try:
        text = read_text(path)
        table = tomllib.loads(text.translate(_STANDS_FOR))
    except (LandedError, OSError, ValueError, RecursionError):
        return None
    body = text.partition("\n")[2]
    if text != seal(body) + body:
        return None
    if table.get("version") not in (1, VERSION):
        raise Newer(f"a newer landed wrote {path}", "upgrade landed")
    for step in table["steps"].values():
        if table["version"] == 1:
            cure = step.pop("cure")
            step["remedies"] = (Remedy(cure),) if cure else ()
        else:
            step["remedies"] = _decode(step["remedies"])
    return table


def failed_steps(path: Path, close: str | None = None) -> dict[str, LandedError]:
    """Return the last error of each step that failed, in any close or only in this one.

    A required command stays failed while a later call is trying it again.
    """
    table = read(path)
    if not table or close not in (None, table["close"]):
        return {}
    return {
        key: LandedError(step["error"] or "it is being tried again", *step["remedies"])
        for key, step in table["steps"].items()
        if step["state"] == "skipped_error"
        or (step["state"] == "pending" and step["attempts"] and step.get("tips"))
    }
