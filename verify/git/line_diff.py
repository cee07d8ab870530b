"""The one line differ, for bytes that git has read.

pygit2 opens no repository for a diff, so it works with every repository format.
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
        """Return the index, in the old version, just past the removed lines."""
        return self.old_start + len(self.removed)

    @property
    def new_end(self) -> int:
        """Return the index, in the new version, just past the added lines."""
        return self.new_start + len(self.added)


def is_binary(content: bytes) -> bool:
    """Return whether git would take this for binary: it has a NUL near its start."""
    return b"\0" in content[:SNIFFED_BYTES]


def split_lines(content: bytes) -> list[bytes]:
    """Split into lines that keep their endings: after each line feed, as git does."""
    return io.BytesIO(content).readlines()


def hunks(old: bytes, new: bytes) -> list[Hunk]:
    """List the hunks that turn old into new, top to bottom. Both are taken as text."""
    if old == new:
        return []
    patch = _load_differ()(old, new)
    old_lines, new_lines = split_lines(old), split_lines(new)
    found = []
    for hunk in patch.hunks:
        old_start, removed = _slice_lines(old_lines, hunk.old_start, hunk.old_lines)
        new_start, added = _slice_lines(new_lines, hunk.new_start, hunk.new_lines)
        found.append(Hunk(old_start, removed, new_start, added))
    return found


@cache
def _load_differ() -> "Callable[[bytes, bytes], Patch]":
    """Import pygit2, and return its function that diffs two texts without context."""
    import ssl

    # pygit2 will not load without a place for certificates, though we need none.
    found = ssl.get_default_verify_paths()
    name = found.openssl_capath_env
    given = os.environ.get(name)
    if not (found.cafile or found.capath):
        os.environ[name] = os.path.dirname(__file__)
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    if given is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = given
    return partial(Patch.create_from, flag=DiffOption.FORCE_TEXT, context_lines=0)


def _slice_lines(
    lines: list[bytes], number: int, count: int
) -> tuple[int, tuple[bytes, ...]]:
    """Return the index at which one side of a hunk begins, and that side's lines.

    `number` is as a diff gives it: counted from 1, and for an empty side the number of
    the line above.
    """
    start = number - 1 if count else number
    return start, tuple(lines[start : start + count])
