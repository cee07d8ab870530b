"""Recognizing work-end's state files and links, which are nobody's work."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from landed.verify.support.errors import LandedError
from landed.verify.support.text import read_text

_STATE_FILE = re.compile(
    r"""(design/)?(
        JOURNAL\.md | proj | wksp
      | \.( plan(-next)? | queue | meta | landed | workspace
          | phase-a-complete | artifacts-promoted
          | (execute|close|work)-progress(\.done|\.tmp)? | close-state
          | (close|wrap)-log\.jsonl | close-report\.json | land-ledger\.jsonl
          | squash-plan([^/]*\.json)? | rebase-onto-[^/]* | audit/findings\.jsonl
      )
    )""",
    re.VERBOSE,
)
_PLAN_HEADING = re.compile(r"(?im)^\s*##\s*(state|queue)\s*$")
_PLAN_ENTRY = re.compile(r"(?im)^\s*(state\s*:|[-*]\s*\[[ x]\].*#\d)")
_SHARED_NOTES = ("proj/CLAUDE.md", "wksp/CLAUDE.md")


def is_state_file(path: str, subfolders: Collection[str]) -> bool:
    """Return whether a path is one of work-end's state files, such as `.plan`.

    It has to lie at the top of the repo or of one of the subfolders, which end in `/`.
    """
    roots = (root for root in ("", *subfolders) if path.startswith(root))
    return any(_STATE_FILE.fullmatch(path, len(root)) for root in roots)


def has_plan(folder: Path) -> bool:
    """Return whether a folder has a `.plan` or `.queue` in work-end's format.

    Anyone may have a file of that name.
    """
    return any(_is_plan(folder / name) for name in (".plan", ".queue"))


def _is_plan(file: Path) -> bool:
    """Return whether a file has a heading and an entry as work-end's plan has."""
    try:
        text = read_text(file)
    except LandedError:  # absent, or not text
        return False
    return bool(_PLAN_HEADING.search(text) and _PLAN_ENTRY.search(text))


def is_link(clone: Path, path: str, original: Path) -> bool:
    """Return whether a path in a clone is a symbolic link that work-end made.

    Such a link joins a project and its workspace, or shares a folder of the original.
    """
    file = clone / path
    if not file.is_symlink():
        return False
    if path in ("wksp", "proj") or os.readlink(file) in _SHARED_NOTES:
        return True
    shared = original / path
    return "/" not in path and clone != original and file.resolve() == shared.resolve()
