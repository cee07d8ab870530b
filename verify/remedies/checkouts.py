"""The commands with which a remedy gets a branch into a checkout, and closes it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.records import pins
from landed.verify.remote.remote import Remote
from landed.verify.slot import slotfile
from landed.verify.slot.location import Location
from landed.verify.support.remedy import Command, Remedy, argv


class BranchCheckout(NamedTuple):
    """A checkout that has the branch once `setup` has run."""

    path: Path
    branch: str
    setup: tuple[Command, ...] = ()

    def before(self, remedy: Remedy) -> Remedy:
        """Return a remedy that begins by getting the branch checked out here."""
        return remedy._replace(commands=self.setup + remedy.commands)

    def merge(self, commit: Oid) -> Command:
        return argv("landed", "merge", abbreviated(commit), "--repo", self.path)

    def restore(self, base: Oid | None, tip: Oid, target: Oid) -> Command:
        since = ("--from", abbreviated(base)) if base else ()
        words = (abbreviated(tip), *since, "--into", abbreviated(target))
        return argv("landed", "restore", *words, "--repo", self.path)

    def apply(
        self, old: Oid | None, new: Oid, paths: tuple[str, ...], *options: str
    ) -> Command:
        options += ("--from", abbreviated(old)) if old else ()
        where = ("--repo", str(self.path))
        only = ["--", *paths] if paths else []
        return argv("landed", "apply", abbreviated(new), *options, *where, *only)


def abbreviated(commit: Oid) -> str:
    """For our own commands, which refuse an ambiguous id and fetch an absent one."""
    return commit[:12]


def in_place(repo: Repo, branch: str, start: Oid) -> BranchCheckout:
    """Where the branch is, or else this checkout. If absent, it begins at start."""
    if path := repo.holder(branch):
        return BranchCheckout(path, branch)
    how = [branch] if branch in repo.branches else ["--no-track", "-c", branch, start]
    flags = ["-q", "--no-overwrite-ignore"]
    if (ref := repo.refs.get(HEADS + branch)) and ref.checked_out_in:
        flags.append("--ignore-other-worktrees")  # one whose folder is gone
    return BranchCheckout(repo.path, branch, (repo.argv("switch", *flags, *how),))


def for_a_stray(repo_state: RepoState, commit: Oid) -> BranchCheckout:
    """The branch for the repo's work. A detached HEAD with none gets a new one."""
    repo, branch = repo_state.repo, repo_state.branch
    if not branch and not repo.branch:
        branch = repo.free_branch_name("work")
    return in_place(repo, branch or repo_state.base, commit)


def new_worktree(repo_state: RepoState, name: str, start: Oid) -> BranchCheckout:
    """A checkout beside the repository or its slot. A new branch begins at start."""
    repo, location = repo_state.repo, repo_state.slot.location
    folder = location.family or location.root.parent
    stem = re.sub(r"[^\w.-]+", "-", f"{repo.path.name}-{name}")
    path, number = folder / stem, 1
    while os.path.lexists(path):
        number += 1
        path = folder / f"{stem}-{number}"
    add = repo.argv(*adding_a_worktree(repo, path, name, start))
    return BranchCheckout(path, name, (add,))


def adding_a_worktree(repo: Repo, path: Path, branch: str, start: Oid) -> list[str]:
    if branch in repo.branches:
        return ["worktree", "add", "-q", "--force", str(path), branch]
    return ["worktree", "add", "-q", "-b", branch, str(path), start]


def carrying_branch(work: Oid, target: Oid) -> str:
    return f"land-{work[:7]}-on-{target[:7]}"


def for_carrying(repo_state: RepoState, work: Oid, target: Oid) -> BranchCheckout:
    """A branch from the target for this work. Asked again, it is the same one."""
    name = carrying_branch(work, target)
    if path := repo_state.repo.holder(name):
        return BranchCheckout(path, name)
    return new_worktree(repo_state, name, target)


def for_closing(
    repo_state: RepoState, branch: str | None, commit: Oid
) -> BranchCheckout:
    """A checkout in which a close would land this branch or commit, and no other."""
    repo, slot = repo_state.repo, repo_state.slot
    if branch and slot.file and branch == repo_state.branch:
        return in_place(repo, branch, commit)
    path = repo.holder(branch) if branch else None
    is_lone = path and not Location(path).slot_file
    if branch and path and is_lone and not _is_closing_another(path, branch):
        return BranchCheckout(path, branch)
    if branch and path and _is_its_slots_branch(path, branch):
        return BranchCheckout(path, branch)
    if path or not branch:
        branch = repo.free_branch_name(f"land-{commit[:7]}")
    if _can_switch(repo_state, commit):
        return in_place(repo, branch, commit)
    return new_worktree(repo_state, branch, commit)


def _is_closing_another(path: Path, branch: str) -> bool:
    """Return whether a close is open in this checkout, for another branch."""
    record = pins.open_record([Repo(path)])
    return record is not None and record.branch not in (None, branch)


def _is_its_slots_branch(path: Path, branch: str) -> bool:
    file = Location(path).slot_file
    return bool(file and slotfile.read(file).branch == branch)


def _can_switch(repo_state: RepoState, commit: Oid) -> bool:
    """Nothing here would be carried along, left behind or overwritten."""
    repo, store = repo_state.repo, repo_state.store
    is_taken = repo_state.slot.file or repo_state.slot.record or repo.bare
    if is_taken or repo.unfinished() or repo_state.files.as_found:
        return False
    if not repo.branch and repo.head != commit:
        return False
    added = (change for change in store.changes(repo.head, commit) if not change.old)
    return not any(os.path.lexists(repo.path / change.path) for change in added)


def fetching(
    repo_state: RepoState, repo: Repo, commit: Oid, line: str
) -> list[Command]:
    """What gets a commit of the destination into repo."""
    original, remote = repo_state.original, repo_state.destination.source
    if repo.resolve(commit):
        return []
    commands = []
    if remote and not original.resolve(commit):
        commands.append(remote.fetch_argv(HEADS + line))
    if original.common_dir != repo.common_dir:
        commands.append(Remote(repo, str(original.path)).fetch_argv(commit))
    return commands


def fetching_by_id(repo_state: RepoState, source: Remote, commit: Oid) -> list[Command]:
    """What gets a commit that is on none of the source's lines into the repo."""
    repo = repo_state.repo
    if source.repo.common_dir != repo.common_dir:
        own = (Remote(repo, name) for name in repo.remotes)
        source = next(filter(source.is_same_as, own), Remote(repo, source.address))
    return [source.fetch_argv(commit)]
