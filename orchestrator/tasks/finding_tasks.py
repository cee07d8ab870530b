"""Finding the tasks of a family or a repository, with one git process for each repo."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import worklog
from landed.verify.git.repo import Repo, enclosing_repo, is_repo
from landed.verify.records import pins
from landed.verify.slot.location import (
    ATTIC,
    PROGRESS,
    Location,
    existing_path,
    list_repos,
    slot_file,
    slot_folders,
)
from landed.verify.slot.original import find_original
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import parallel


class TaskFolder(NamedTuple):
    """A slot or a worktree, before anything in it has been read."""

    path: Path
    repository: Repo | None = None  # that of a worktree; None for a slot
    branch: str | None = None  # the one that a worktree has checked out
    head: str | None = None
    error: LandedError | None = None  # why a repository's worktrees cannot be listed
    # For a worktree that git has removed, the id of the close that was open there.
    removed_during: str | None = None

    @property
    def state_dir(self) -> Path:
        """Return the folder that has its close's progress, and its lock."""
        return Repo(self.path).git_dir if self.repository else self.path


class Fleet(NamedTuple):
    """The tasks of a family or a repository, and the repositories that they are of."""

    originals: Sequence[Repo]
    folders: Sequence[TaskFolder]
    # Worktrees that only git still lists or that were removed during a close, and slots
    # without their `.slot` file.
    lost: Sequence[TaskFolder] = ()


def is_family_root(path: Path) -> bool:
    """Return whether this folder holds slots or repositories, and is neither itself.

    It is False inside a slot. Inside a repository, only slots make it a family root.
    """
    path = path.resolve()
    if not path.is_dir() or is_repo(path) or slot_file(path):
        return False
    if any(slot_file(each) for each in path.parents):
        return False
    is_in_a_repository = any(map(is_repo, path.parents))
    return bool((list_repos(path) and not is_in_a_repository) or _slots_of(path))


def find(path: Path) -> Fleet:
    """Return the tasks of the family root, or of the slot or repository, at `path`.

    A slot stands for its family. A repository stands for its worktrees, and for those
    slots beside it that have a clone of it.
    """
    path = existing_path(path)
    if is_family_root(path):
        return _of_family(path)
    location = Location(path)
    if location.slot_file:
        if location.family:
            return _of_family(location.family)
        return Fleet([], [TaskFolder(location.root)])
    original = find_original(enclosing_repo(path), in_slot=False)
    name, family = original.path.name, original.path.parent
    slots = [TaskFolder(slot) for slot in _slots_of(family) if is_repo(slot / name)]
    slots += [each for each in _lost_slots_of(family) if is_repo(each.path / name)]
    return _as_fleet([original], [*slots, *_checkouts_of(original)])


def _of_family(root: Path) -> Fleet:
    """Return a family's repositories, with its slots and their worktrees as tasks."""
    repos = [Repo(folder.resolve()) for folder in list_repos(root)]
    originals = [repo for repo in repos if not (repo.path / ".git").is_file()]
    slots = [TaskFolder(slot) for slot in _slots_of(root)]
    listed = parallel(lambda repo: list(_checkouts_of(repo)), originals)
    checkouts = [each for some in listed for each in some]
    return _as_fleet(originals, [*slots, *_lost_slots_of(root), *checkouts])


def _as_fleet(originals: Sequence[Repo], folders: Sequence[TaskFolder]) -> Fleet:
    """Return a fleet of these folders, with those that are lost set apart."""
    whole, lost = [], []
    for folder in folders:
        if folder.removed_during:
            lost.append(folder)
        elif is_repo(folder.path) if folder.repository else slot_file(folder.path):
            whole.append(folder)
        else:
            lost.append(folder)
    return Fleet(originals, whole, lost)


def _lost_slots_of(family: Path) -> Iterator[TaskFolder]:
    """Yield the folders among a family's live slots that have clones but no `.slot`."""
    for folder in slot_folders(family):
        if folder.name == ATTIC:
            continue
        for child in sorted(folder.iterdir()):
            is_a_draft = child.name.startswith(".")
            if is_a_draft or slot_file(child) or is_repo(child):
                continue
            if any(map(Path.is_dir, child.glob("*/.git"))):
                yield TaskFolder(child.resolve())


def _slots_of(family: Path) -> list[Path]:
    """List a family's slots, the archived ones too."""
    children = (child for folder in slot_folders(family) for child in folder.iterdir())
    return sorted(child.resolve() for child in children if slot_file(child))


def _checkouts_of(original: Repo) -> Iterator[TaskFolder]:
    """Yield a repository's worktrees, and its own checkout if a close has run there."""
    try:
        main, *linked = original.worktrees()
    except LandedError as error:
        yield TaskFolder(original.path, original, error=error)
        return
    if (original.git_dir / PROGRESS).exists():
        yield TaskFolder(original.path, original, main.branch, main.head)
    for tree in linked:
        is_part_of_a_slot = slot_file(tree.path.parent)
        if not is_part_of_a_slot:
            yield TaskFolder(tree.path, original, tree.branch, tree.head)
    checked_out = {tree.branch for tree in (main, *linked)}
    for folder in _removed_during_a_close(original):
        if not folder.branch or folder.branch not in checked_out:
            yield folder


def _removed_during_a_close(original: Repo) -> list[TaskFolder]:
    """List the worktrees that git has forgotten, though their closes still pin work."""
    try:
        pinned = pins.list_repository_pins(original, "open")
    except LandedError:  # the repository's other tasks will say so
        return []
    removed: dict[str, TaskFolder] = {}
    for pin in pinned:
        name, close = pin.worktree, pin.close
        if not name or (original.common_dir / "worktrees" / name).exists():
            continue
        if close in removed and removed[close].branch:
            continue
        removed[close] = TaskFolder(
            _logged_folder(close) or original.path.parent / name,
            original,
            None if pin.branch == "HEAD" else pin.branch,
            original.branches.get(pin.branch, pin.commit),
            removed_during=close,
        )
    # A slot's worktree is part of the slot's task.
    return [each for each in removed.values() if not slot_file(each.path)]


def _logged_folder(close: str) -> Path | None:
    """Return the folder in which a close ran, or None if the worklog does not tell."""
    with contextlib.suppress(LandedError):
        for row in worklog.events({"close": close}, None, None, limit=1):
            return Path(row["slot"])
    return None
