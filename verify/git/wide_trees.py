"""Finding rows in a tree object without parsing all of it.

This exists for speed. A folder of thousands of files has a new tree for each commit
that touches it, and most questions are about one row, or about the few that differ. If
all those trees are parsed, an audit of 3,000 branches that each add a file to one
folder takes half as long again, and more than ten times as long as one of 300. That is
the row `branches_in_an_audit` of benchmarks/scaling.py.

A row is a mode, a space, a name, a NUL and an id of `id_size` raw bytes. An id can hold
any byte, but a NUL with no other in the `id_size` bytes before it has to end a name.
"""

import re

from landed.verify.support.halving import common_prefix_length, common_suffix_length

Row = tuple[bytes, bytes]  # a mode and a raw id
Rows = dict[bytes, Row]  # by name


def parse_rows(body: bytes, id_size: int) -> Rows:
    """Return the mode and raw id of each name in all or part of a tree's bytes."""
    row = re.compile(rb"(?s)0*(\d+) ([^\0]+)\0(.{%d})" % id_size)
    return {name: (mode, raw_id) for mode, name, raw_id in row.findall(body)}


def find_row(body: bytes, id_size: int, name: bytes) -> Row | None:
    """Return the mode and raw id of one name in a tree's bytes, or None if absent."""
    sought, end = b" %s\0" % name, len(body)
    while (offset := body.rfind(sought, 0, end)) >= 0:
        # These bytes may be part of an id or of another name, so their rows are parsed.
        start = _earlier_row_start(body, id_size, offset)
        nearby = body[start : offset + len(sought) + id_size]
        if row := parse_rows(nearby, id_size).get(name):
            return row
        end = offset + len(sought) - 1
    return None


def parse_differing_parts(old: bytes, new: bytes, id_size: int) -> tuple[Rows, Rows]:
    """Return the rows of each tree, less most of those that both begin and end with."""
    prefix = common_prefix_length(old, new)
    suffix = common_suffix_length(old, new, skip=prefix)
    start = _earlier_row_start(old, id_size, prefix)
    rest = len(old) - _later_row_start(old, id_size, len(old) - suffix)
    return (
        parse_rows(old[start : len(old) - rest], id_size),
        parse_rows(new[start : len(new) - rest], id_size),
    )


def _ends_a_name(body: bytes, id_size: int, nul: int) -> bool:
    """Return whether the NUL at this offset surely ends a name, and is in no id."""
    return body.find(b"\0", max(nul - id_size, 0), nul) < 0


def _earlier_row_start(body: bytes, id_size: int, offset: int) -> int:
    """Return where some row begins, at or before this offset. No later byte is read."""
    nul = max(offset - id_size, 0)
    while (nul := body.rfind(b"\0", 0, nul)) >= 0:
        if _ends_a_name(body, id_size, nul):
            return nul + 1 + id_size
    return 0


def _later_row_start(body: bytes, id_size: int, offset: int) -> int:
    """Return where some row begins after this offset, or else the end of the tree.

    No byte before the offset is read.
    """
    nul = offset + id_size - 1
    while (nul := body.find(b"\0", nul + 1)) >= 0:
        if _ends_a_name(body, id_size, nul):
            return nul + 1 + id_size
    return len(body)
