"""A quick look at two patches, which spares most pushes the rule for wipes.

It asks less than that rule does, so that it lets by nothing that the rule would find.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from landed.verify.git.run import Git, Oid

WINDOW = 30  # landings
LEAST_SHARE = 0.6
MOST_PATHS = 200  # that go on a command line

_PATCH = ("-p", "-U0", "--full-index", "--no-renames", "--no-color", "--no-prefix")
_NOTHING_ELSE = ("--format=", "--no-show-signature", "--no-ext-diff", "--no-textconv")


class _FilePatch(NamedTuple):
    """One file's part of a patch: its blobs, and the lines removed and added."""

    name: str
    old_blob: Oid | None  # both are None if only the mode changed
    new_blob: Oid | None
    removed: set[str]
    added: set[str]

    def reverses(self, earlier: "_FilePatch") -> bool:
        """Return whether this patch undoes 60% or more of an earlier one."""
        if self.new_blob == earlier.old_blob:
            return True
        put_back = len(self.removed & earlier.added) + len(self.added & earlier.removed)
        changed = len(earlier.added) + len(earlier.removed)
        return put_back > 0 and put_back >= LEAST_SHARE * changed


def reverses_a_recent_change(git: Git, fork: Oid, tip: Oid) -> bool:
    """Return whether, in some file, the branch undoes most of a recent commit.

    Most is 60% of its lines there, and the recent commits are the last 30 first parents
    up to `fork`. It is also True if the branch changes more than 200 files.
    """
    output = git("diff-tree", "-r", "-z", "--raw", *_PATCH, fork, tip)
    raw, _, patch = output.partition("\0\0")
    paths = raw.split("\0")[1::2]
    if not paths:
        return False
    if len(paths) > MOST_PATHS:
        return True
    ours = {change.name: change for change in _parse_patch(patch)}
    window = ("--first-parent", "--ignore-missing", fork, f"^{fork}~{WINDOW}")
    recent = git("log", *_NOTHING_ELSE, *_PATCH, *window, "--", *paths)
    shared = (change for change in _parse_patch(recent) if change.name in ours)
    return any(ours[change.name].reverses(change) for change in shared)


def _parse_patch(patch: str) -> Iterator[_FilePatch]:
    """Yield what the text of a git patch does to each file."""
    for part in f"\n{patch}".split("\ndiff --git ")[1:]:
        head, _, hunks = part.partition("\n@@")
        name, _, details = head.partition("\n")
        removed, added = _significant_lines(hunks, "-"), _significant_lines(hunks, "+")
        blobs = re.findall(r"[0-9a-f]{40,64}", details)
        old_blob, new_blob = blobs[:2] if len(blobs) >= 2 else (None, None)
        yield _FilePatch(name, old_blob, new_blob, removed - added, added - removed)


def _significant_lines(hunks: str, sign: str) -> set[str]:
    """Return the lines that begin with `sign`, without it and stripped.

    Those of fewer than four characters tell nothing, and are left out.
    """
    lines = (line[1:].strip() for line in hunks.split("\n") if line.startswith(sign))
    return {line for line in lines if len(line) >= 4}
