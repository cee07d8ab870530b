"""Copying the ignored files that `.worktreeinclude` lists, such as `.env`.

The file has the syntax of `.gitignore`, and a file is copied only if it is both listed
and ignored.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.state import files
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git

LIST_FILE = ".worktreeinclude"
_COPIED = "landed-included-files"  # in the git folder: what the last run copied


def copy_afresh(checkout: StagingCheckout) -> None:
    """Copy the original's listed files into staging, in place of any earlier copies.

    The work's own `.worktreeinclude` counts too, so that a branch can add to it.
    """
    record = checkout.git_dir / _COPIED
    earlier = _split_at_nul(files.read_or_empty(record))
    wanted = _included_files(checkout.original, checkout.path)
    if not (earlier or wanted):
        return

    tracked = set(_split_at_nul(checkout.git("ls-files", "-z")))
    record.write_bytes(os.fsencode("\0".join([*earlier, *wanted])))
    for path in {*earlier, *wanted} - tracked:
        target = checkout.path / path
        if target.parent.resolve() != target.parent:  # it is behind a link
            continue
        is_folder = target.is_dir() and not target.is_symlink()
        if os.path.lexists(target) and not is_folder:
            target.unlink()
        if path in wanted:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout.original.path / path, target)
    record.write_bytes(os.fsencode("\0".join(wanted)))


def copy_into_clone(original: Repo, clone: Repo) -> Iterator[str]:
    """Copy the original's listed files into a new clone, and yield any warnings.

    A file that the clone does not ignore is left out, as it would count as work there.
    """
    wanted = [
        path
        for path in sorted(_included_files(original, clone.path))
        if (clone.path / path).resolve() == clone.path.resolve() / path  # by no link
    ]
    if not wanted:
        return
    for path in _only_ignored(clone.quiet, wanted):
        target = clone.path / path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.exists():
                shutil.copy(original.path / path, target)
        except OSError as error:
            yield f"{original.path / path} was not copied: {error.strerror}"


def _included_files(repo: Repo, destination: Path) -> set[str]:
    """Return a checkout's ignored files that its list names, or the destination's."""
    if repo.bare:
        return set()
    listed: set[str] = set()
    lists = (folder / LIST_FILE for folder in (repo.path, destination))
    for file in filter(Path.is_file, lists):
        flags = ("-z", "--others", "--ignored", f"--exclude-from={file}")
        listed.update(_split_at_nul(repo.quiet("ls-files", *flags)))
    if not listed:
        return set()
    ignored = _only_ignored(repo.quiet, listed)
    return {path for path in ignored if (repo.path / path).is_file()}


def _only_ignored(git: Git, paths: Iterable[str]) -> list[str]:
    """List those of the paths that git ignores."""
    asked = os.fsencode("".join(f"./{path}\0" for path in paths))
    answer = git("check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1))
    return [path.removeprefix("./") for path in _split_at_nul(answer)]


def _split_at_nul(paths: str) -> list[str]:
    """List the paths in a text that has NUL between them."""
    return [path for path in paths.split("\0") if path]
