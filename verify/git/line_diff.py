"""Line diffs of bytes that git has read.

pygit2 opens no repository for these, so they work with every repository format.
Importing it costs as much as a whole check, so that waits for the first diff.
"""

import io
import os
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pygit2 import Patch

SNIFFED_BYTES = 8000  # as far as git looks to tell a binary file


class Hunk(NamedTuple):
    """A run of changed lines, without context. Lines keep their endings."""

    old_start: int  # how many lines of the old version come before it
    removed: tuple[bytes, ...]
    new_start: int  # the same for the new version
    added: tuple[bytes, ...]

    @property
    def old_end(self) -> int:
        return self.old_start + len(self.removed)

    @property
    def new_end(self) -> int:
        return self.new_start + len(self.added)


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:SNIFFED_BYTES]


def lines_of(content: bytes) -> list[bytes]:
    """Split as git does: after each line feed, and nowhere else."""
    return io.BytesIO(content).readlines()


def hunks(old: bytes, new: bytes) -> list[Hunk]:
    """What turns old into new, top to bottom. Both are taken as text."""
    if old == new:
        return []
    patch = _differ()(old, new)
    old_lines, new_lines = lines_of(old), lines_of(new)
    return [
        Hunk(
            *_span(old_lines, hunk.old_start, hunk.old_lines),
            *_span(new_lines, hunk.new_start, hunk.new_lines),
        )
        for hunk in patch.hunks
    ]


@cache
def _differ() -> "Callable[[bytes, bytes], Patch]":
    import ssl

    # pygit2 will not load without a place for certificates, though we need none.
    found = ssl.get_default_verify_paths()
    name, given = found.openssl_capath_env, os.environ.get(found.openssl_capath_env)
    if not (found.cafile or found.capath):
        os.environ[name] = os.path.dirname(__file__)
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    if given is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = given
    return partial(Patch.create_from, flag=DiffOption.FORCE_TEXT, context_lines=0)


def _span(lines: list[bytes], number: int, count: int) -> tuple[int, tuple[bytes, ...]]:
    """A diff counts from 1, and gives an empty span the number of the line above."""
    start = number - 1 if count else number
    return start, tuple(lines[start : start + count])
