"""What differs between a checkout's HEAD, its index and its files."""

import re
from typing import NamedTuple

from landed.verify.git.run import Git, Oid, as_input

_FLAGS = "--porcelain=v2 -z --no-renames -uall --ignore-submodules=none"
_HIDDEN_FILE = re.compile(r"\x00([hsS]) 100\d+ (\w+) 0\t([^\x00]+)")


class FileStatus(NamedTuple):
    path: str  # that of an untracked repository ends in "/"
    code: str  # git's two letters, for the index and the file; "." is unchanged
    submodule: str = "N..."  # "S", then C if it has moved, and M or U if it is dirty
    recorded: Oid = ""  # what HEAD has there
    unmerged: bool = False

    @property
    def is_untracked(self) -> bool:
        return self.code == "??"

    @property
    def is_staged(self) -> bool:
        return self.code[0] not in ".?"

    @property
    def is_unstaged(self) -> bool:
        return self.code[1] != "."

    @property
    def is_submodule(self) -> bool:
        return self.submodule.startswith("S")


def read(git: Git) -> list[FileStatus]:
    """Modified, staged and untracked paths, whatever the user's config hides."""
    rows = git("status", *_FLAGS.split()).split("\0")
    return [_parse(row) for row in rows if row and not row.startswith("#")]


def _parse(row: str) -> FileStatus:
    if row.startswith("?"):
        return FileStatus(row[2:], "??")
    if row.startswith("u"):
        _, code, submodule, *_, ours, _, path = row.split(" ", 10)
        return FileStatus(path, code, submodule, ours, unmerged=True)
    _, code, submodule, *_, recorded, _, path = row.split(" ", 8)
    return FileStatus(path, code, submodule, recorded)


def hidden_edits(git: Git) -> dict[str, str]:
    """Edited files that git was told not to look at, and the flag that hides each."""
    index = git("ls-files", "-svz", "--sparse")
    flagged = [
        (tag, recorded, path)
        for tag, recorded, path in _HIDDEN_FILE.findall("\0" + index)
        if (git.path / path).is_file()
    ]
    if not flagged:
        return {}
    asked = as_input(_quoted(path) for _, _, path in flagged)
    blobs = git("hash-object", "--stdin-paths", stdin=asked).split()
    return {
        path: "assume-unchanged" if tag == "h" else "skip-worktree"
        for (tag, recorded, path), blob in zip(flagged, blobs, strict=True)
        if blob != recorded
    }


def _quoted(path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
