"""A project whose every landing can be computed without asking git to merge.

It is a set of files, each a row of regions between fixed lines. An edit names a file by
identity, and not by path.
"""

from itertools import accumulate, chain
from typing import NamedTuple

REGIONS = range(6)


class Edit(NamedTuple):
    file: int
    # A region's number, ("above", region), ("below", region), or one of "mode", "name",
    # "folder", "exists" and "blob".
    field: object
    value: object


def applied(state, edits):
    state = {file: dict(fields) for file, fields in state.items()}
    for file, field, value in edits:
        state[file][field] = value
    return state


def after(state, commits):
    return applied(state, chain.from_iterable(commits))


def text(file, fields):
    lines = []
    for region in REGIONS:
        lines += (f"fixed {file}.{region}.{n}" for n in range(3))
        lines += (*fields["above", region], *fields[region], *fields["below", region])
    return "".join(f"{line}\n" for line in lines).encode("latin-1")


def tree(state):
    return {
        f"{fields['folder']}/{fields['name']}": (
            fields["mode"],
            fields["blob"] or text(file, fields),
        )
        for file, fields in state.items()
        if fields["exists"]
    }


def lost_fields(base, commits, landed):
    """Where the landing differs from the work, in what some commit of that changed."""
    *states, whole = accumulate(commits, applied, initial=base)
    return [
        (file, field)
        for file, fields in whole.items()
        for field, value in fields.items()
        if landed[file][field] != value
        and any(s[file][field] != base[file][field] for s in (*states, whole))
        and tree(applied(landed, [Edit(file, field, value)])) != tree(landed)
        and tree(applied(whole, [Edit(file, field, landed[file][field])]))
        != tree(whole)
    ]


def back_to(state, edits):
    """The edits that undo these."""
    return [Edit(file, field, state[file][field]) for file, field, _ in edits]
