"""Records kept between runs, in the user's cache folder. Nothing in it is trusted.

A key picks one of a fixed number of small files, so the cache cannot outgrow its limit
and needs no cleaning. Any trouble with it only means that nothing was remembered.
"""

import hashlib
import json
import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from landed.verify.support.folders import cache_folder, make_private

FILES = 4096
FILE_BYTES = 16 << 10  # which makes 64 MiB in all
_RECORDS = 8  # in a file, latest first
_FORMAT = "v1"
_OFF = ("off", "0", "no", "false")
_DECIDING = ("git", "checker", "replay", "vetoes", "proof")  # folders of our source

Record = dict[str, Any]


def is_on() -> bool:
    return os.environ.get("LANDED_CACHE", "").strip().lower() not in _OFF


def key_of(*question: object) -> str:
    return hashlib.sha256(repr((_our_version(), question)).encode()).hexdigest()


def records(key: str) -> list[Record]:
    return [record for its_key, record in _read(key) if its_key == key]


def add(key: str, record: Record, replacing: Record | None = None) -> None:
    others = (row for row in _read(key) if row != (key, replacing))
    rows = [(key, record), *others][:_RECORDS]
    while len(packed := zlib.compress(json.dumps(rows).encode())) > FILE_BYTES:
        rows.pop()
    with suppress(OSError, RuntimeError):
        file = _file(key)
        make_private(file.parent)
        # Whoever reads it half written finds the checksum wrong.
        file.write_bytes(packed)


def _read(key: str) -> list[tuple[str, Record]]:
    try:
        rows = json.loads(zlib.decompress(_file(key).read_bytes()))
        return [(its_key, dict(record)) for its_key, record in rows]
    except (OSError, RuntimeError, zlib.error, ValueError, TypeError):
        return []


def _file(key: str) -> Path:
    return cache_folder() / _FORMAT / f"{int(key, 16) % FILES:03x}"


@cache
def _our_version() -> int:
    """When the code was installed, or last edited. Its number may stay the same."""
    source = Path(__file__).parent.parent
    files = (file for name in _DECIDING for file in os.scandir(source / name))
    return max(file.stat().st_mtime_ns for file in files if file.is_file())
