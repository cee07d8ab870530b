"""Reading `.close-progress`, and the form in which a close stores it.

It is a claim, so verification takes only warnings from it.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Effect, Remedy
from landed.verify.support.text import read_text

Table = dict[str, Any]

VERSION = 2

# Characters for one step's remedies. The whole file has to stay under its size limit.
_REMEDY_LIMIT = 30_000
# TOML cannot hold a name that is not UTF-8, so its odd bytes go to a private plane.
_STORED_AS = {0xDC80 + byte: 0x10FE80 + byte for byte in range(128)}
_STANDS_FOR = {stored: byte for byte, stored in _STORED_AS.items()}
# A step's table as we write it: a header, and every line up to the next header.
_STEP_TABLE = re.compile(r"^\[steps\..*\n(?:(?!\[).*\n)*", re.MULTILINE)


def checksum_line(body: str) -> str:
    """Return the file's first line: a checksum, which tells an edit from our write."""
    return f'checksum = "{hashlib.sha256(body.encode()).hexdigest()}"\n'


def add_checksum(body: str) -> str:
    """Return the text to store for a TOML body, with its checksum as the first line."""
    body = body.translate(_STORED_AS)
    return checksum_line(body) + body


def encode_table(table: Table) -> Table:
    """Return the progress ready for TOML: with its version, and remedies as JSON."""
    steps = {
        key: {**step, "remedies": _encode_remedies(step["remedies"])}
        for key, step in table["steps"].items()
    }
    return {"version": VERSION, **table, "steps": steps}


def _encode_remedies(remedies: Sequence[Remedy]) -> str:
    """Return the remedies as JSON. If that is too long, advice takes their place."""
    import json

    text = json.dumps([(each.says, each.effect, each.commands) for each in remedies])
    if len(text) <= _REMEDY_LIMIT:
        return text
    return _encode_remedies([Remedy("another call of the close shows what to do")])


def _decode_remedies(text: str) -> tuple[Remedy, ...]:
    """Return the remedies that were stored as this JSON."""
    import json

    return tuple(
        Remedy(says, Effect(effect), tuple(map(tuple, commands)))
        for says, effect, commands in json.loads(text)
    )


def read(path: Path, with_steps: bool = True) -> Table | None:
    """Return the file's table, or None if it is absent, damaged or edited.

    In either version, each step comes with `Remedy` objects. Raise if a newer landed
    wrote the file. The steps are most of it, so it is quicker to read without them.
    """
    if not path.is_file():
        return None
    import tomllib

    try:
        text = read_text(path)
        wanted = text if with_steps else _STEP_TABLE.sub("", text)
        table = tomllib.loads(wanted.translate(_STANDS_FOR))
    except (LandedError, OSError, ValueError, RecursionError):
        return None
    body = text.partition("\n")[2]
    if text != checksum_line(body) + body:
        return None
    if table.get("version") not in (1, VERSION):
        raise LandedError(f"a newer landed wrote {path}", "upgrade landed")
    for step in table.setdefault("steps", {}).values():
        if table["version"] == 1:
            advice = step.pop("cure")  # it kept only the first remedy, as text
            step["remedies"] = (Remedy(advice),) if advice else ()
        else:
            step["remedies"] = _decode_remedies(step["remedies"])
    return table


def failed_steps(path: Path, close: str | None = None) -> dict[str, LandedError]:
    """Map the key of each failed step in the progress file to its last error.

    With `close`, the result is empty unless the file is of the close with that id. A
    required command stays failed while a later call is trying it again.
    """
    table = read(path)
    if not table or close not in (None, table["close"]):
        return {}
    return {
        key: LandedError(step["error"] or "it is being tried again", *step["remedies"])
        for key, step in table["steps"].items()
        if _has_failed(step)
    }


def _has_failed(step: Table) -> bool:
    """Return whether a step failed and was passed over, or is being tried again."""
    if step["state"] == "pending":
        return bool(step["attempts"] and step.get("tips"))
    return bool(step["state"] == "skipped_error")
