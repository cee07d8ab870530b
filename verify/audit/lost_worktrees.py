"""Worktree folders that git has lost track of: moved by hand, or forgotten."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import as_input

# Where people and their tools keep worktrees, seen from the main checkout.
_USUAL_FOLDERS = ("..", ".", "worktrees", ".worktrees", ".claude/worktrees")


def recorded_path(worktree: Repo) -> Path:
    """Where its repository believes that a linked worktree is."""
    recorded = os.fsdecode((worktree.git_dir / "gitdir").read_bytes()).rstrip("\r\n")
    return (worktree.git_dir / recorded).resolve().parent


def has_moved(worktree: Repo) -> bool:
    return worktree.linked and recorded_path(worktree) != worktree.path


def is_forgotten(worktree: Repo) -> bool:
    """Its repository has dropped its HEAD and index, as `git worktree prune` does."""
    admin = worktree.git_dir
    is_worktree = admin.parent.name == "worktrees"
    return is_worktree and not admin.exists() and (admin.parents[1] / "HEAD").is_file()


def owner(repo: Repo) -> Path:
    """The git folder that holds a checkout's branches."""
    return repo.git_dir.parents[1] if is_forgotten(repo) else repo.common_dir


class Finder:
    """Looks for them near repositories, reading each folder once."""

    def __init__(self, known: Iterable[Path]) -> None:
        self._known = _lost_among(known)
        self._in_folder: dict[Path, list[Repo]] = {}

    def of(self, repo: Repo, worktrees: Iterable[Path]) -> list[Repo]:
        """`worktrees` are the paths that git lists, the main checkout first."""
        main, *linked = worktrees
        folders = {(main / name).resolve() for name in _USUAL_FOLDERS}
        folders |= {path.parent for path in linked}
        near = [lost for folder in folders for lost in self._search(folder)]
        found = {lost.path: lost for lost in (*self._known, *near)}
        ours = (path for path in found if owner(found[path]) == repo.common_dir)
        return [found[path] for path in sorted(ours)]

    def _search(self, folder: Path) -> list[Repo]:
        if folder not in self._in_folder:
            children = []
            with contextlib.suppress(OSError):
                children = list(folder.iterdir())
            self._in_folder[folder] = _lost_among(children)
        return self._in_folder[folder]


def _lost_among(folders: Iterable[Path]) -> list[Repo]:
    found = []
    for folder in folders:
        with contextlib.suppress(OSError):  # not every folder nearby is ours to read
            if (folder / ".git").is_file():
                repo = Repo(folder.resolve())
                if is_forgotten(repo) or has_moved(repo):
                    found.append(repo)
    return found


def unsaved_files(forgotten: Repo) -> list[str]:
    """With no index to compare to: the files whose content its repository lacks."""
    git = forgotten.quiet.with_env(
        GIT_DIR=str(owner(forgotten)),
        GIT_WORK_TREE=str(forgotten.path),
        GIT_INDEX_FILE=str(forgotten.git_dir / "index"),  # absent, and so empty
    )
    listed = git("ls-files", "--others", "--exclude-standard", "-z").split("\0")
    paths = [path for path in listed if _is_plain_file(forgotten.path / path)]
    # Git reads one path a line, and unquotes one that starts with a quote.
    asked = [path for path in paths if "\n" not in path]
    lines = as_input(f"./{path}" for path in asked)
    blobs = git.call("hash-object", "--no-filters", "--stdin-paths", stdin=lines).stdout
    answers = git("cat-file", "--batch-check", stdin=blobs).splitlines()
    saved = {
        path
        for path, answer in zip(asked, answers, strict=True)
        if not answer.endswith("missing")
    }
    return [path for path in paths if path not in saved]


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
