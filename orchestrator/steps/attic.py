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
    """Every repository is usable after each stage, so a crash does no harm."""
    if os.path.lexists(to):
        code = "NOT_ARCHIVED" if to.parent.name == ATTIC else "NOT_RESTORED"
        raise Stuck(code, f"{to} exists", "rename that folder")

    def moved(path: Path) -> Path:
        inside = path.is_relative_to(slot.root)
        return to / path.relative_to(slot.root) if inside else path

    for repo in slot.repos.values():
        _make_absolute(repo, slot.root)
    borrowers = _borrowers(slot)
    for file, lenders in borrowers.items():
        _write_alternates(file, [*lenders, *map(moved, lenders)])
    worktrees = {
        name: [moved(tree.path) for tree in repo.worktrees()[1:]]
        for name, repo in slot.repos.items()
        if not repo.linked
    }
    to.parent.mkdir(exist_ok=True)
    slot.root.rename(to)
    for file, lenders in borrowers.items():
        _write_alternates(moved(file), list(map(moved, lenders)))
    after = Slot(to)
    for repo in after.repos.values():
        hooks = Path(repo.config.get("core.hookspath", ""))
        if hooks.is_relative_to(slot.root):  # or git would silently run no hooks
            repo.git("config", "core.hooksPath", str(moved(hooks)))
    for name, trees in worktrees.items():
        if present := [str(tree) for tree in trees if tree.exists()]:
            after.repos[name].git("worktree", "repair", *present)
    repair(after)
    return to


def adrift(slot: Slot) -> list[Repo]:
    """Its worktrees that their originals have at another place, and would prune."""
    return [repo for repo in slot.repos.values() if has_moved(repo)]


def repair(slot: Slot) -> None:
    for repo in adrift(slot):
        Repo(repo.common_dir).git("worktree", "repair", str(repo.path))


def _make_absolute(repo: Repo, root: Path) -> None:
    """Relative paths that lead out of the slot would miss from one folder deeper."""
    if repo.linked:
        files.replace(repo.path / ".git", os.fsencode(f"gitdir: {repo.git_dir}\n"))
        return
    for name, url in repo.remotes.items():
        path = local_path(repo, url)
        if path and url.startswith(".") and not path.is_relative_to(root):
            repo.git("remote", "set-url", "--", name, str(path))


def _borrowers(slot: Slot) -> dict[Path, list[Path]]:
    """The alternates files that lie in the slot or name it, with what they name."""
    family = slot.location.family or slot.location.home.parent
    lenders = {file: _read_alternates(file) for file in _alternates_files(family)}
    return {
        file: paths
        for file, paths in lenders.items()
        if any(path.is_relative_to(slot.root) for path in (file, *paths))
    }


def _alternates_files(family: Path) -> Iterator[Path]:
    for folder, children, _ in os.walk(family):
        if "objects" in children and is_repo(Path(folder)):
            # In a git folder, only the submodules can have more.
            children[:] = [child for child in children if child == "modules"]
            if (file := Path(folder, "objects/info/alternates")).is_file():
                yield file


def _read_alternates(file: Path) -> list[Path]:
    objects = file.parent.parent
    lines = filter(None, files.text_of(file).split("\n"))
    return [(objects / line).resolve() for line in lines if not line.startswith("#")]


def _write_alternates(file: Path, paths: list[Path]) -> None:
    lines = (f"{path}\n" for path in dict.fromkeys(paths))
    files.replace(file, os.fsencode("".join(lines)))
