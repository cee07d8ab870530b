"""Worktree folders that git has lost track of: moved by hand, or forgotten."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import encode_lines

# Where people and their tools keep worktrees, seen from the main checkout.
_USUAL_FOLDERS = ("..", ".", "worktrees", ".worktrees", ".claude/worktrees")


def recorded_path(worktree: Repo) -> Path:
    """Return the path at which its repository believes a linked worktree to be."""
    recorded = os.fsdecode((worktree.git_dir / "gitdir").read_bytes()).rstrip("\r\n")
    return (worktree.git_dir / recorded).resolve().parent


def has_moved(worktree: Repo) -> bool:
    """Return whether it is a linked worktree that is not where git recorded it."""
    return worktree.linked and recorded_path(worktree) != worktree.path


def is_forgotten(worktree: Repo) -> bool:
    """Return whether it is a worktree whose repository has deleted its git folder.

    `git worktree prune` does that, and the worktree's HEAD and index go with it.
    """
    git_dir = worktree.git_dir
    is_worktree = git_dir.parent.name == "worktrees"
    return (
        is_worktree and not git_dir.exists() and (git_dir.parents[1] / "HEAD").is_file()
    )


def owning_git_dir(repo: Repo) -> Path:
    """Return the git folder with a checkout's branches, even for a forgotten one."""
    return repo.git_dir.parents[1] if is_forgotten(repo) else repo.common_dir


class LostWorktreeFinder:
    """Finds moved and forgotten worktrees near repositories, reading folders once.

    `known` are checkouts that have been found already, wherever they are.
    """

    def __init__(self, known: Iterable[Path]) -> None:
        self._known = _lost_worktrees_among(known)
        self._in_folder: dict[Path, list[Repo]] = {}

    def find(self, repo: Repo, worktrees: Iterable[Path]) -> list[Repo]:
        """List the repository's moved and forgotten worktrees, sorted by path.

        `worktrees` are the paths that git lists, the main checkout first. It looks
        among the known checkouts, beside each listed worktree, and in `_USUAL_FOLDERS`.
        """
        main, *linked = worktrees
        folders = {(main / name).resolve() for name in _USUAL_FOLDERS}
        folders |= {path.parent for path in linked}
        near = [lost for folder in folders for lost in self._lost_in_folder(folder)]
        found = {lost.path: lost for lost in (*self._known, *near)}
        ours = (
            path for path in found if owning_git_dir(found[path]) == repo.common_dir
        )
        return [found[path] for path in sorted(ours)]

    def _lost_in_folder(self, folder: Path) -> list[Repo]:
        """List the moved and forgotten worktrees directly in a folder, read once."""
        if folder not in self._in_folder:
            children = []
            with contextlib.suppress(OSError):
                children = list(folder.iterdir())
            self._in_folder[folder] = _lost_worktrees_among(children)
        return self._in_folder[folder]


def _lost_worktrees_among(folders: Iterable[Path]) -> list[Repo]:
    """List those of the folders that are moved or forgotten worktrees."""
    found = []
    for folder in folders:
        with contextlib.suppress(OSError):  # not every folder nearby is ours to read
            if (folder / ".git").is_file():
                repo = Repo(folder.resolve())
                if is_forgotten(repo) or has_moved(repo):
                    found.append(repo)
    return found


def unsaved_files(forgotten: Repo) -> list[str]:
    """List the files of a forgotten worktree whose content its repository lacks.

    It has no index to compare them to, so any blob with that content counts as a copy.
    Ignored files and symbolic links are never listed.
    """
    git = forgotten.quiet.with_env(
        GIT_DIR=str(owning_git_dir(forgotten)),
        GIT_WORK_TREE=str(forgotten.path),
        GIT_INDEX_FILE=str(forgotten.git_dir / "index"),  # absent, and so empty
    )
    listed = git("ls-files", "--others", "--exclude-standard", "-z").split("\0")
    paths = [path for path in listed if _is_plain_file(forgotten.path / path)]
    # Git reads one path a line, and unquotes one that starts with a quote.
    asked = [path for path in paths if "\n" not in path]
    lines = encode_lines(f"./{path}" for path in asked)
    blobs = git.call("hash-object", "--no-filters", "--stdin-paths", stdin=lines).stdout
    answers = git("cat-file", "--batch-check", stdin=blobs).splitlines()
    saved = {
        path
        for path, answer in zip(asked, answers, strict=True)
        if not answer.endswith("missing")
    }
    return [path for path in paths if path not in saved]


def _is_plain_file(path: Path) -> bool:
    """Return whether the path is a regular file, and not a link to one."""
    return path.is_file() and not path.is_symlink()
