"""What a worktree has on disk that a new checkout of its commit would not give it.

`git status` is no guide to that. It does not see modes, empty folders, a repository in
a tracked folder, or whatever a filter leaves out of a file.
"""

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import files, generated_files
from landed.verify.git import status
from landed.verify.git.repo import Repo, is_bare
from landed.verify.git.run import GitFailed, Oid
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing

# A worktree's own settings, which people may edit, in its git folder.
_SETTINGS = ("config.worktree", "info/sparse-checkout")
_EXECUTABLE = "100755"


class Layout(NamedTuple):
    """The modes, empty folders and settings of a worktree, which a commit lacks.

    The field names are stored in the journal.
    """

    folder_mode: int  # of the worktree itself; the usual modes follow from it
    modes: dict[str, int]  # of each file and folder that has another than the usual
    empty_folders: list[str]
    converted: list[str]  # files that are as a checkout makes them, and not as stored
    settings: dict[str, str]  # the text of each such file in its git folder


class _TrackedFile(NamedTuple):
    """A file's mode and blob in the index."""

    mode: str
    blob: Oid


def read(tree: Repo, ignored: Collection[str]) -> Layout:
    """Return the layout of a clean worktree. Raise if an undo could not give it back.

    `ignored` are its ignored files and folders, which are no part of the layout.
    """
    tracked = _tracked_files(tree)
    folder_mode = _permissions(tree.path)
    modes, empty_folders, on_disk = {}, [], []
    for path in _walk(tree, set(ignored)):
        file = tree.path / path
        is_folder = file.is_dir() and not file.is_symlink()
        if not is_folder and path not in tracked:
            raise LandedError(f"git does not see {path}")
        if file.is_symlink():
            continue
        if not is_folder:
            on_disk.append(path)
        elif not os.listdir(file):
            empty_folders.append(path)
        if _permissions(file) != _usual_mode(folder_mode, tracked.get(path)):
            modes[path] = _permissions(file)

    converted = _differing_from_blobs(tree, on_disk, tracked)
    if lossy := [path for path in converted if not _is_as_checked_out(tree, path)]:
        raise LandedError(
            f"git would not give back the same bytes for {listing(lossy, 3)}"
        )
    names = (name for name in _SETTINGS if (tree.git_dir / name).is_file())
    settings = {name: files.read_or_empty(tree.git_dir / name) for name in names}
    if generated := generated_files.unedited(tree):
        settings[generated_files.RECORD] = generated_files.format_record(generated)
    return Layout(folder_mode, modes, empty_folders, converted, settings)


def restore_settings(tree: Repo, layout: Layout) -> None:
    """Give a new worktree the old one's settings, before its files are checked out."""
    for name in (*_SETTINGS, generated_files.RECORD):
        file = tree.git_dir / name
        file.unlink(missing_ok=True)  # git has copied the main checkout's
        if name in layout.settings:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(os.fsencode(layout.settings[name]))


def restore_files(tree: Repo, layout: Layout) -> None:
    """Give a new checkout the old worktree's bytes, empty folders and modes."""
    tracked = _tracked_files(tree)
    as_stored = [
        path
        for path in tracked.keys() - set(layout.converted)
        if (tree.path / path).is_file() and not (tree.path / path).is_symlink()
    ]
    rewritten = _differing_from_blobs(tree, as_stored, tracked)
    for path in rewritten:
        content = tree.git.call("cat-file", "blob", tracked[path].blob).stdout
        (tree.path / path).write_bytes(content)
    for path in layout.empty_folders:
        (tree.path / path).mkdir(parents=True, exist_ok=True)
    for path in reversed(list(_walk(tree, set()))):  # a folder after what is in it
        if not (tree.path / path).is_symlink():
            usual = _usual_mode(layout.folder_mode, tracked.get(path))
            (tree.path / path).chmod(layout.modes.get(path, usual))
    generated_files.restore(tree)
    tree.path.chmod(layout.folder_mode)
    if rewritten:  # or git would go by their sizes, and call them modified
        paths = os.fsencode("\0".join(rewritten))
        tree.git("update-index", "-z", "--stdin", stdin=paths)


def _walk(tree: Repo, ignored: set[str]) -> Iterator[str]:
    """Yield the relative path of each file and folder that is not ignored.

    A folder comes before what is in it. Raise at another repository, even among the
    ignored files.
    """

    def fail(error: OSError) -> None:
        """Raise the error, which `os.walk` would otherwise ignore."""
        raise error

    ignored_folders = tuple(name for name in ignored if name.endswith("/"))
    for folder, folders, names in os.walk(tree.path, onerror=fail):
        is_top = Path(folder) == tree.path
        prefix = "" if is_top else f"{os.path.relpath(folder, tree.path)}/"
        is_ignored = prefix.startswith(ignored_folders)
        has_git = ".git" in (*folders, *names)
        if (has_git and not is_top) or (is_ignored and is_bare(Path(folder))):
            raise LandedError(f"there is another repository in it: {folder}")
        if is_ignored:
            continue
        for name in (*folders, *names):
            path = prefix + name
            if path != ".git" and not {path, f"{path}/"} & ignored:
                yield path


def _tracked_files(tree: Repo) -> dict[str, _TrackedFile]:
    """Return the mode and blob of each file in the worktree's index, by path."""
    tracked = {}
    for row in tree.quiet("ls-files", "-sz").split("\0"):
        about, _, path = row.partition("\t")
        if path:
            mode, blob, _stage = about.split()
            tracked[path] = _TrackedFile(mode, blob)
    return tracked


def _differing_from_blobs(
    tree: Repo, paths: list[str], tracked: Mapping[str, _TrackedFile]
) -> list[str]:
    """List the paths whose raw bytes on disk differ from their blob in the index."""
    blobs = status.hash_files(tree.quiet, paths, "--no-filters")
    pairs = zip(paths, blobs, strict=True)
    return [path for path, blob in pairs if blob != tracked[path].blob]


def _is_as_checked_out(tree: Repo, path: str) -> bool:
    """Return whether a new checkout, with its filters, would give the same bytes."""
    try:
        content = tree.quiet.call("cat-file", "--filters", f":0:{path}").stdout
    except GitFailed:
        return False
    return content == (tree.path / path).read_bytes()


def _permissions(path: Path) -> int:
    """Return the permission bits of a file or folder."""
    return stat.S_IMODE(path.stat().st_mode)


def _usual_mode(folder_mode: int, file: _TrackedFile | None) -> int:
    """Return the permissions that a checkout would give a file, or for None a folder.

    They are `folder_mode`, less the execute bits for a file that is not executable.
    """
    if not file:
        return folder_mode
    return folder_mode & (0o777 if file.mode == _EXECUTABLE else 0o666)
