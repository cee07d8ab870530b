"""Making a slot, and bringing one more repo into it."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.slots import clone, slotfile_text
from landed.orchestrator.slots.inherit import Warn
from landed.orchestrator.state.locks import locked
from landed.orchestrator.state.worklog import Worklog
from landed.verify.config import CONFIG, config
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import own_environment
from landed.verify.slot.location import slot_folders
from landed.verify.slot.original import find_original
from landed.verify.slot.slot import Slot, match_name
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, local
from landed.verify.support.shell import command
from landed.verify.support.threads import parallel

PrepareClone = Callable[[Repo], object]  # is given each clone once it is in its place


class NewSlotOptions(NamedTuple):
    """The branch, issue, scope and base that the user chose for a new slot."""

    branch: str
    issue: str | None = None
    covers: str | None = None
    base: str | None = None  # to start from and land on, in place of the base


def create_slot(
    originals: Sequence[Path],
    options: NewSlotOptions,
    family: Path | None,
    prepare_clone: PrepareClone,
    warn: Warn,
) -> Path:
    """Make the next numbered slot, with a clone of each original. Return its root.

    It is all or nothing: a failure removes whatever was made. With no `family`, the
    slot goes beside the first original.
    """
    repos = [_open_original(path) for path in originals]
    names = [repo.path.name for repo in repos]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise _ambiguous_name_error(repeated)
    text = slotfile_text.describe_new_slot(
        names, options.branch, options.issue, options.covers, options.base
    )
    family = (family or repos[0].path.parent).resolve()
    files = (folder / CONFIG for folder in (family, repos[0].path))
    settings = config.read(next(filter(Path.exists, files), None))

    def clone_into_slot(original: Repo) -> None:
        """Clone one original into the unfinished slot, on the slot's branch."""
        start = clone.find_start(original, settings, options.base, warn)
        clone.make_clone(
            original, root / original.path.name, options.branch, start, warn
        )

    with locked(family):
        slots, number = family / "slots", _next_slot_number(family)
        is_first_slot = not slots.exists()
        root = _draft_path(slots, str(number))
        try:
            root.mkdir(parents=True)
            parallel(clone_into_slot, repos)
            root = root.rename(slots / str(number))
            for name in names:
                prepare_clone(Repo(root / name))
            (root / ".slot").write_text(f"# Slot {number}\n{text}", "utf-8")
        except BaseException:
            shutil.rmtree(slots if is_first_slot else root, ignore_errors=True)
            raise
    Worklog(Slot(root))("slot-created", repos=names)
    return root


def add_repo(root: Path, typed: Path, prepare_clone: PrepareClone, warn: Warn) -> Path:
    """Clone one more original into a slot and cover it. Return the clone's path.

    If the slot has a clone of it already, that one is covered.
    """
    with locked(root):
        slot = Slot(root)
        assert slot.file
        if slot.location.archived:
            restore = local("restore it", argv("landed", "slot", "restore", root))
            raise LandedError(f"{root} is in the attic", restore)
        original = _open_original(_resolve_original_path(slot, typed))
        name = _name_of_existing_clone(slot, original)
        if not name:
            name = original.path.name
            _add_clone(slot, original, warn)
            prepare_clone(Repo(root / name))
        slotfile_text.list_and_cover_repo(slot.file, name)
    Worklog(Slot(root))("repo-added", repo=name)
    return root / name


def _resolve_original_path(slot: Slot, typed: Path) -> Path:
    """Return the typed path if it is a repository, and else that in the family root.

    So a bare name means the original of that name, from whichever folder.
    """
    family = slot.location.family
    return family / typed if family and not is_repo(typed) else typed


def _name_of_existing_clone(slot: Slot, original: Repo) -> str | None:
    """Return the name of the slot's clone or worktree of this original, or None."""
    for name, repo in slot.repos.items():
        source = find_original(repo, in_slot=True)
        if original.common_dir in (repo.common_dir, source.common_dir):
            return name
    return None


def _add_clone(slot: Slot, original: Repo, warn: Warn) -> None:
    """Clone an original into an existing slot, on the slot's branch.

    Raise if its name is taken there, or the slot names no branch.
    """
    assert slot.file
    name = original.path.name
    slotfile_text.require_utf8(name)
    if os.path.lexists(slot.root / name) or match_name(name, slot.repos):
        raise LandedError(
            f"the name {name} is taken in {slot.root}", "rename one of them"
        )
    if not slot.branch:
        raise LandedError(f"{slot.file.path} names no branch", "give it a slug: line")
    start = clone.find_start(original, slot.config, slot.file.base, warn)
    draft = _draft_path(slot.root, name)
    try:
        clone.make_clone(original, draft / name, slot.branch, start, warn)
        (draft / name).rename(slot.root / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_path(folder: Path, name: str) -> Path:
    """Return a hidden, random path in the folder, at which to build a slot or clone.

    No command takes it for a slot or a repo until it is whole, and has been renamed.
    """
    return folder / f".new-{name}-{os.urandom(3).hex()}"


def _open_original(path: Path) -> Repo:
    """Return the repository at a path. Raise if there is none, or its name is unfit.

    A `.slot` file would misread a name that is a number, or has a newline or one of
    `,;:#()`.
    """
    repo = Repo(path.resolve())
    if not is_repo(repo.path):
        cause = f"{repo.path} is not a git repository"
        raise LandedError(cause, "name the folders of the originals")
    if repo.path.name.isdecimal() or re.search(r"[,;:#()\n]", repo.path.name):
        raise _ambiguous_name_error(repo.path.name)
    return repo


def _ambiguous_name_error(name: str) -> LandedError:
    """Return the error for a repo's name that a `.slot` file would misread."""
    cause = f"the name {name} would be ambiguous in a .slot file"
    return LandedError(cause, "rename that folder")


def _next_slot_number(family: Path) -> int:
    """Return one more than the family's highest slot number, archived or not."""
    taken = [path.name for folder in slot_folders(family) for path in folder.iterdir()]
    return 1 + max((int(name) for name in taken if name.isdecimal()), default=0)


def run_setup(root: Path, only: Path | None, warn: Warn) -> None:
    """Run the config's `setup` command in each clone, or only in the given one.

    Raise if it fails. The clones are kept even then.
    """
    slot = Slot(root)
    for name, repo in slot.repos.items():
        if only not in (None, root / name):
            continue
        own = repo.path / CONFIG
        setup = config.read(own if own.exists() else None).setup or slot.config.setup
        if not setup:
            warn(f"{name}: landed.toml has no setup command")
            continue
        env = {**own_environment(), "LANDED_SLOT": str(root), "LANDED_REPO": name}
        advice = f"the clone is kept, so finish setting up {repo.path} by hand"
        try:
            # Standard output is for the path that we print.
            subprocess.run(setup, cwd=repo.path, env=env, stdout=sys.stderr, check=True)
        except OSError as error:
            raise LandedError(f"setup: {setup[0]}: {error.strerror}", advice) from None
        except subprocess.CalledProcessError as error:
            cause = f"setup: {command(*setup)} exited with {error.returncode}"
            raise LandedError(cause, advice) from None
