"""Moving a slot's folder. Nothing is deleted, and whatever points at it stays whole."""

import os
from collections.abc import Iterator
from pathlib import Path

from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Stuck
from landed.verify.audit.lost_worktrees import has_moved
from landed.verify.git.repo import Repo, is_repo
from landed.verify.remote.urls import local_path
from landed.verify.slot.location import ATTIC
from landed.verify.slot.slot import Slot


def move(slot: Slot, to: Path) -> Path:
    """Move a slot's folder, mend the paths that lead to it, and return its new path.

    Every repository is usable after each stage, so a crash does no harm.
    """
    if os.path.lexists(to):
        code = "NOT_ARCHIVED" if to.parent.name == ATTIC else "NOT_RESTORED"
        raise Stuck(code, f"{to} exists", "rename that folder")

    def new_path(path: Path) -> Path:
        """Return where a path is after the move. One outside the slot is unchanged."""
        inside = path.is_relative_to(slot.root)
        return to / path.relative_to(slot.root) if inside else path

    for repo in slot.repos.values():
        _make_paths_absolute(repo, slot.root)
    alternates = _alternates_to_rewrite(slot)
    # Until the folder has moved, each of these files names both places.
    for file, object_folders in alternates.items():
        _write_alternates(file, [*object_folders, *map(new_path, object_folders)])
    linked_worktrees = {  # git lists the main worktree first
        name: [new_path(tree.path) for tree in repo.worktrees()[1:]]
        for name, repo in slot.repos.items()
        if not repo.linked
    }
    to.parent.mkdir(exist_ok=True)
    slot.root.rename(to)
    for file, object_folders in alternates.items():
        _write_alternates(new_path(file), list(map(new_path, object_folders)))
    after = Slot(to)
    for repo in after.repos.values():
        hooks = Path(repo.config.get("core.hookspath", ""))
        if hooks.is_relative_to(slot.root):  # or git would silently run no hooks
            repo.git("config", "core.hooksPath", str(new_path(hooks)))
    for name, trees in linked_worktrees.items():
        if present := [str(tree) for tree in trees if tree.exists()]:
            after.repos[name].git("worktree", "repair", *present)
    repair(after)
    return to


def moved_worktrees(slot: Slot) -> list[Repo]:
    """List the slot's worktrees that git still has at another path, and would prune."""
    return [repo for repo in slot.repos.values() if has_moved(repo)]


def repair(slot: Slot) -> None:
    """Run `git worktree repair` for each of the slot's worktrees that has moved."""
    for repo in moved_worktrees(slot):
        Repo(repo.common_dir).git("worktree", "repair", str(repo.path))


def _make_paths_absolute(repo: Repo, root: Path) -> None:
    """Make a worktree's link, or a clone's remote URLs that leave `root`, absolute.

    Relative paths that lead out of the slot would miss from one folder deeper.
    """
    if repo.linked:
        files.replace(repo.path / ".git", os.fsencode(f"gitdir: {repo.git_dir}\n"))
        return
    for name, url in repo.remotes.items():
        path = local_path(repo, url)
        if path and url.startswith(".") and not path.is_relative_to(root):
            repo.git("remote", "set-url", "--", name, str(path))


def _alternates_to_rewrite(slot: Slot) -> dict[Path, list[Path]]:
    """Map each alternates file that lies in the slot or names it to what it names."""
    family = slot.location.family or slot.location.home.parent
    object_folders = {
        file: _read_alternates(file) for file in _alternates_files(family)
    }
    return {
        file: paths
        for file, paths in object_folders.items()
        if any(path.is_relative_to(slot.root) for path in (file, *paths))
    }


def _alternates_files(family: Path) -> Iterator[Path]:
    """Yield the `objects/info/alternates` file of each repository under this folder."""
    for folder, children, _ in os.walk(family):
        if "objects" in children and is_repo(Path(folder)):
            # In a git folder, only the submodules can have more.
            children[:] = [child for child in children if child == "modules"]
            if (file := Path(folder, "objects/info/alternates")).is_file():
                yield file


def _read_alternates(file: Path) -> list[Path]:
    """List the object folders that an alternates file names, as absolute paths."""
    objects = file.parent.parent
    lines = filter(None, files.read_or_empty(file).split("\n"))
    return [(objects / line).resolve() for line in lines if not line.startswith("#")]


def _write_alternates(file: Path, paths: list[Path]) -> None:
    """Rewrite an alternates file to name each of these object folders once."""
    lines = (f"{path}\n" for path in dict.fromkeys(paths))
    files.replace(file, os.fsencode("".join(lines)))
