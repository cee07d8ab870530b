"""Making a slot, and bringing one more repo into it."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.slots import clone, describe
from landed.orchestrator.slots.inherit import Warn
from landed.orchestrator.state.locks import locked
from landed.orchestrator.state.worklog import Worklog
from landed.verify.config import CONFIG, config
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import own_environment
from landed.verify.slot.location import slot_folders
from landed.verify.slot.original import original_of
from landed.verify.slot.slot import Slot, match
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, local
from landed.verify.support.shell import command
from landed.verify.support.threads import parallel

Equip = Callable[[Repo], object]  # is given each clone once it is in its place


class Wish(NamedTuple):
    """What a new slot is for."""

    branch: str
    issue: str | None = None
    covers: str | None = None
    base: str | None = None  # to start from and land on, in place of the base


def create(
    originals: Sequence[Path], wish: Wish, family: Path | None, equip: Equip, warn: Warn
) -> Path:
    """All or nothing."""
    repos = [_original(path) for path in originals]
    names = [repo.path.name for repo in repos]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise _ambiguous(twice)
    text = describe.new_slot(names, wish.branch, wish.issue, wish.covers, wish.base)
    family = (family or repos[0].path.parent).resolve()
    files = (folder / CONFIG for folder in (family, repos[0].path))
    settings = config.read(next(filter(Path.exists, files), None))

    def make_clone(original: Repo) -> None:
        start = clone.find_start(original, settings, wish.base, warn)
        clone.make(original, root / original.path.name, wish.branch, start, warn)

    with locked(family):
        slots, number = family / "slots", _next_number(family)
        made = None if slots.exists() else slots
        root = _draft(slots, str(number))
        try:
            root.mkdir(parents=True)
            parallel(make_clone, repos)
            root = root.rename(slots / str(number))
            for name in names:
                equip(Repo(root / name))
            (root / ".slot").write_text(f"# Slot {number}\n{text}", "utf-8")
        except BaseException:
            shutil.rmtree(made or root, ignore_errors=True)
            raise
    Worklog(Slot(root))("slot-created", repos=names)
    return root


def add(root: Path, typed: Path, equip: Equip, warn: Warn) -> Path:
    """Clone one more original into a slot, unless it is there, and cover it."""
    with locked(root):
        slot = Slot(root)
        assert slot.file
        if slot.location.archived:
            restore = local("restore it", argv("landed", "slot", "restore", root))
            raise LandedError(f"{root} is in the attic", restore)
        original = _original(_meant(slot, typed))
        name = _clone_of(slot, original)
        if not name:
            name = original.path.name
            _add_clone(slot, original, warn)
            equip(Repo(root / name))
        describe.add_repo(slot.file, name)
    Worklog(Slot(root))("repo-added", repo=name)
    return root / name


def _meant(slot: Slot, typed: Path) -> Path:
    """A bare name means the original of that name, from whichever folder."""
    family = slot.location.family
    return family / typed if family and not is_repo(typed) else typed


def _clone_of(slot: Slot, original: Repo) -> str | None:
    for name, repo in slot.repos.items():
        source = original_of(repo, in_slot=True)
        if original.common_dir in (repo.common_dir, source.common_dir):
            return name
    return None


def _add_clone(slot: Slot, original: Repo, warn: Warn) -> None:
    assert slot.file
    name = original.path.name
    describe.require_text(name)
    if os.path.lexists(slot.root / name) or match(name, slot.repos):
        raise LandedError(
            f"the name {name} is taken in {slot.root}", "rename one of them"
        )
    if not slot.branch:
        raise LandedError(f"{slot.file.path} names no branch", "give it a slug: line")
    start = clone.find_start(original, slot.config, slot.file.base, warn)
    draft = _draft(slot.root, name)
    try:
        clone.make(original, draft / name, slot.branch, start, warn)
        (draft / name).rename(slot.root / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft(folder: Path, name: str) -> Path:
    """A place that no command takes for a slot or a repo, until it is whole."""
    return folder / f".new-{name}-{os.urandom(3).hex()}"


def _original(path: Path) -> Repo:
    repo = Repo(path.resolve())
    if not is_repo(repo.path):
        cause = f"{repo.path} is not a git repository"
        raise LandedError(cause, "name the folders of the originals")
    if repo.path.name.isdecimal() or re.search(r"[,;:#()\n]", repo.path.name):
        raise _ambiguous(repo.path.name)
    return repo


def _ambiguous(name: str) -> LandedError:
    cause = f"the name {name} would be ambiguous in a .slot file"
    return LandedError(cause, "rename that folder")


def _next_number(family: Path) -> int:
    taken = [path.name for folder in slot_folders(family) for path in folder.iterdir()]
    return 1 + max((int(name) for name in taken if name.isdecimal()), default=0)


def set_up(root: Path, only: Path | None, warn: Warn) -> None:
    """Run the config's `setup` in each clone, or in only one. A failure leaves all."""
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
