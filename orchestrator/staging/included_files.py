"""Copying the ignored files that `.worktreeinclude` lists, such as `.env`.

The file has the syntax of `.gitignore`, and a file is copied only if it is both listed
and ignored.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.state import files
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git

NAME = ".worktreeinclude"
_COPIED = "landed-included-files"  # in the git folder: what the last run copied


def copy_afresh(checkout: StagingCheckout) -> None:
    """Replace the earlier copies by the original's files as they are now.

    The work's own list counts too, so that a branch can add to it.
    """
    record = checkout.git_dir / _COPIED
    earlier = _split(files.text_of(record))
    lists = [folder / NAME for folder in (checkout.original.path, checkout.path)]
    wanted = listed_in(checkout.original, filter(Path.is_file, lists))
    if not (earlier or wanted):
        return

    tracked = set(_split(checkout.git("ls-files", "-z")))
    record.write_bytes(os.fsencode("\0".join([*earlier, *wanted])))
    for path in {*earlier, *wanted} - tracked:
        target = checkout.path / path
        if target.parent.resolve() != target.parent:  # it is behind a link
            continue
        if os.path.lexists(target) and not (
            target.is_dir() and not target.is_symlink()
        ):
            target.unlink()
        if path in wanted:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout.original.path / path, target)
    record.write_bytes(os.fsencode("\0".join(wanted)))


def listed_in(repo: Repo, lists: Iterable[Path]) -> set[str]:
    """Return the ignored files of a checkout that any of these lists names."""
    listed: set[str] = set()
    if repo.bare:
        return listed
    for file in lists:
        flags = ("-z", "--others", "--ignored", f"--exclude-from={file}")
        listed.update(_split(repo.quiet("ls-files", *flags)))
    ignored = _ignored(repo.quiet, listed) if listed else []
    return {path for path in ignored if (repo.path / path).is_file()}


def _ignored(git: Git, paths: Iterable[str]) -> list[str]:
    asked = os.fsencode("".join(f"./{path}\0" for path in paths))
    answer = git("check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1))
    return [path.removeprefix("./") for path in _split(answer)]


def _split(paths: str) -> list[str]:
    return [path for path in paths.split("\0") if path]
