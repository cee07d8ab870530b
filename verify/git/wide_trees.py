"""Finding rows in a tree object without parsing all of it.

A row is a mode, a space, a name, a NUL and an id of `width` raw bytes. An id can hold
any byte, but a NUL with no other in the `width` bytes before it has to end a name.
"""

import re

from landed.verify.support.halving import longest

Rows = dict[bytes, tuple[bytes, bytes]]  # a name's mode and raw id


def _row(width: int) -> re.Pattern[bytes]:
    return re.compile(rb"(?s)0*(\d+) ([^\0]+)\0(.{%d})" % width)


def parsed(body: bytes, width: int) -> Rows:
    return {name: (mode, raw) for mode, name, raw in _row(width).findall(body)}


def row_named(body: bytes, width: int, name: bytes) -> tuple[bytes, bytes] | None:
    sought, end = b" %s\0" % name, len(body)
    while (at := body.rfind(sought, 0, end)) >= 0:
        around = body[_start_before(body, width, at) : at + len(sought) + width]
        if row := parsed(around, width).get(name):
            return row
        end = at + len(sought) - 1
    return None


def differing_parts(old: bytes, new: bytes, width: int) -> tuple[Rows, Rows]:
    """The rows of each, less most of those with which both begin and end."""
    shorter = min(len(old), len(new))
    head = longest(lambda low, high: old[low:high] == new[low:high], shorter)
    tail = longest(
        lambda low, high: old[-high : -low or None] == new[-high : -low or None],
        shorter - head,
    )
    start = _start_before(old, width, head)
    rest = len(old) - _start_after(old, width, len(old) - tail)
    before, after = (body[start : len(body) - rest] for body in (old, new))
    return parsed(before, width), parsed(after, width)


def _ends_a_name(body: bytes, width: int, nul: int) -> bool:
    return body.find(b"\0", max(nul - width, 0), nul) < 0


def _start_before(body: bytes, width: int, at: int) -> int:
    """Where some row begins, at or before this byte. No later byte is looked at."""
    nul = max(at - width, 0)
    while (nul := body.rfind(b"\0", 0, nul)) >= 0:
        if _ends_a_name(body, width, nul):
            return nul + 1 + width
    return 0


def _start_after(body: bytes, width: int, at: int) -> int:
    """The same, at or after it. No earlier byte is looked at."""
    nul = at + width - 1
    while (nul := body.find(b"\0", nul + 1)) >= 0:
        if _ends_a_name(body, width, nul):
            return nul + 1 + width
    return len(body)
