"""What differs between a checkout's HEAD, its index and its files."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.run import Git, Oid, encode_lines

_FLAGS = "--porcelain=v2 -z --no-renames -uall --ignore-submodules=none"
# A row of `git ls-files -svz` for a regular file that git was told not to look at.
_HIDDEN_FILE = re.compile(
    r"\x00(?P<tag>[hsS]) 100\d+ (?P<blob>\w+) 0\t(?P<path>[^\x00]+)"
)


class FileStatus(NamedTuple):
    """What `git status` says of one path."""

    path: str  # that of an untracked repository ends in "/"
    code: str  # git's two letters, for the index and the file; "." is unchanged
    submodule: str = "N..."  # "S", then C if it has moved, and M or U if it is dirty
    recorded: Oid = ""  # what HEAD has there
    unmerged: bool = False
    has_another_mode: bool = False  # on disk than in HEAD

    @property
    def is_untracked(self) -> bool:
        """Return whether git does not track this path."""
        return self.code == "??"

    @property
    def is_staged(self) -> bool:
        """Return whether the index differs from HEAD at this path."""
        return self.code[0] not in ".?"

    @property
    def is_unstaged(self) -> bool:
        """Return whether the file on disk differs from the index, or is untracked."""
        return self.code[1] != "."

    @property
    def is_submodule(self) -> bool:
        """Return whether this path is a submodule."""
        return self.submodule.startswith("S")


def read(git: Git, only: Sequence[str] = ()) -> list[FileStatus]:
    """List modified, staged and untracked paths, whatever the user's config hides.

    If `only` has any paths, nothing outside them is listed.
    """
    git = git.with_env(GIT_LITERAL_PATHSPECS="1")
    return _parse_status(git("status", *_FLAGS.split(), "--", *only))


def read_tracked(git: Git) -> list[FileStatus]:
    """List the tracked paths that differ from HEAD, in the index or on disk."""
    flags = ("--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=untracked")
    return _parse_status(git("status", *flags, "--untracked-files=no"))


def _parse_status(output: str) -> list[FileStatus]:
    """List the files in the output of `git status --porcelain=v2 -z`."""
    rows = output.split("\0")
    return [_parse_row(row) for row in rows if row and not row.startswith("#")]


def _parse_row(row: str) -> FileStatus:
    """Parse one row of `git status --porcelain=v2`: untracked, unmerged or changed."""
    if row.startswith("?"):
        return FileStatus(row[2:], "??")
    if row.startswith("u"):
        _, code, submodule, *_, ours, _, path = row.split(" ", 10)
        return FileStatus(path, code, submodule, ours, unmerged=True)
    _, code, submodule, old_mode, _, mode, recorded, _, path = row.split(" ", 8)
    return FileStatus(
        path, code, submodule, recorded, has_another_mode=mode != old_mode
    )


def hidden_edits(git: Git, only: Sequence[str] = ()) -> dict[str, str]:
    """Return the edited files that git was told not to look at, each with its flag.

    The flag is "assume-unchanged" or "skip-worktree". If `only` has any paths, nothing
    outside them is listed.
    """
    git = git.with_env(GIT_LITERAL_PATHSPECS="1")
    index = git("ls-files", "-svz", "--sparse", "--", *only)
    rows = _HIDDEN_FILE.finditer("\0" + index)
    flagged = [row for row in rows if (git.path / row["path"]).is_file()]
    blobs = hash_files(git, [row["path"] for row in flagged])
    return {
        row["path"]: "assume-unchanged" if row["tag"] == "h" else "skip-worktree"
        for row, blob in zip(flagged, blobs, strict=True)
        if blob != row["blob"]
    }


def hash_files(git: Git, paths: Sequence[str], *flags: str) -> list[Oid]:
    """Return the blob that each of these files would be committed as."""
    if not paths:
        return []
    asked = encode_lines(map(_quoted, paths))
    return git("hash-object", *flags, "--stdin-paths", stdin=asked).split()


def _quoted(path: str) -> str:
    """Return a path in double quotes, escaped as git reads it from standard input."""
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
