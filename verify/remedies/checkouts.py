"""Choosing the checkout that a remedy works in, and the commands that prepare it.

Nothing here runs a command that changes anything. They are only returned.
"""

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
    """A checkout that has the branch once the `setup` commands have run."""

    path: Path
    branch: str
    setup: tuple[Command, ...] = ()

    def prepend_setup(self, remedy: Remedy) -> Remedy:
        """Return the remedy, with this checkout's setup in front of its commands."""
        return remedy._replace(commands=self.setup + remedy.commands)

    def merge_command(self, commit: Oid) -> Command:
        """Return the `landed merge` command that merges a commit here."""
        return argv("landed", "merge", abbreviate(commit), "--repo", self.path)

    def restore_command(self, base: Oid | None, tip: Oid, target: Oid) -> Command:
        """Return the `landed restore` command that puts undone work back here.

        The work goes from `base` to `tip`, and `target` is the commit that lacks it.
        """
        since = ("--from", abbreviate(base)) if base else ()
        words = (abbreviate(tip), *since, "--into", abbreviate(target))
        return argv("landed", "restore", *words, "--repo", self.path)

    def apply_command(
        self, old: Oid | None, new: Oid, paths: tuple[str, ...], *options: str
    ) -> Command:
        """Return the `landed apply` command that commits a change here.

        The change goes from `old` to `new`. No `paths` means all of its files.
        """
        if old:
            options += ("--from", abbreviate(old))
        where = ("--repo", str(self.path))
        only = ["--", *paths] if paths else []
        return argv("landed", "apply", abbreviate(new), *options, *where, *only)


def abbreviate(commit: Oid) -> str:
    """Return the first 12 digits of a commit's id.

    They are enough for our own commands, which refuse an ambiguous id and fetch an
    absent one.
    """
    return commit[:12]


def find_or_switch_checkout(repo: Repo, branch: str, start: Oid) -> BranchCheckout:
    """Return the checkout that has a branch, or else this one, set up to switch to it.

    A branch that does not exist is to be created at `start`.
    """
    if path := repo.find_checkout(branch):
        return BranchCheckout(path, branch)
    create = ["--no-track", "-c", branch, start]
    where = [branch] if branch in repo.branches else create
    flags = ["-q", "--no-overwrite-ignore"]
    if (ref := repo.refs.get(HEADS + branch)) and ref.checked_out_in:
        flags.append("--ignore-other-worktrees")  # one whose folder is gone
    return BranchCheckout(repo.path, branch, (repo.argv("switch", *flags, *where),))


def work_branch_checkout(repo_state: RepoState, commit: Oid) -> BranchCheckout:
    """Return the checkout of the branch that the repo's work belongs on.

    If there is no such branch, that is the base, or for a detached HEAD a new branch
    `work`. A branch that does not exist is to be created at `commit`.
    """
    repo, branch = repo_state.repo, repo_state.branch
    if not branch and not repo.branch:
        branch = repo.free_branch_name("work")
    return find_or_switch_checkout(repo, branch or repo_state.base, commit)


def new_worktree(repo_state: RepoState, name: str, start: Oid) -> BranchCheckout:
    """Return a checkout whose setup adds a worktree for the branch of this name.

    A branch that does not exist is to be created at `start`.
    """
    repo, path = repo_state.repo, free_folder(repo_state, name)
    add = repo.argv(*worktree_add_arguments(repo, path, name, start))
    return BranchCheckout(path, name, (add,))


def free_folder(repo_state: RepoState, branch: str) -> Path:
    """Return an unused path for a branch's worktree, beside the repo or its slot."""
    location = repo_state.slot.location
    folder = location.family or location.root.parent
    stem = re.sub(r"[^\w.-]+", "-", f"{repo_state.repo.path.name}-{branch}")
    path, number = folder / stem, 1
    while os.path.lexists(path):
        number += 1
        path = folder / f"{stem}-{number}"
    return path


def worktree_add_arguments(
    repo: Repo, path: Path, branch: str, start: Oid
) -> list[str]:
    """Return the arguments of git that add a worktree for a branch at a path.

    A branch that does not exist is created at `start`.
    """
    if branch in repo.branches:
        return ["worktree", "add", "-q", "--force", str(path), branch]
    return ["worktree", "add", "-q", "-b", branch, str(path), start]


def landing_branch_name(work: Oid, target: Oid) -> str:
    """Return the name of the branch on which this work is applied to the target."""
    return f"land-{work[:7]}-on-{target[:7]}"


def landing_branch_checkout(
    repo_state: RepoState, work: Oid, target: Oid
) -> BranchCheckout:
    """Return the worktree of a branch from the target, on which to apply this work.

    Its setup creates both, unless an earlier remedy has.
    """
    name = landing_branch_name(work, target)
    if path := repo_state.repo.find_checkout(name):
        return BranchCheckout(path, name)
    return new_worktree(repo_state, name, target)


def checkout_to_close(
    repo_state: RepoState, branch: str | None, commit: Oid
) -> BranchCheckout:
    """Return a checkout in which a close would land this branch or commit alone.

    It is the one that has the branch, if a close there would land that. Failing that,
    it is this one after a switch, if it is clean, in no slot and has no open close.
    Otherwise it is a new worktree. A slot's own branch stays in the slot. The commit
    gets a new branch if it has none, or if its own is in use elsewhere.
    """
    repo, slot = repo_state.repo, repo_state.slot
    if branch and slot.file and branch == repo_state.branch:
        return find_or_switch_checkout(repo, branch, commit)
    holder = repo.find_checkout(branch) if branch else None
    if branch and holder and _would_close(holder, branch):
        return BranchCheckout(holder, branch)
    if holder or not branch:
        branch = repo.free_branch_name(f"land-{commit[:7]}")
    if _can_switch(repo_state, commit):
        return find_or_switch_checkout(repo, branch, commit)
    return new_worktree(repo_state, branch, commit)


def _would_close(checkout: Path, branch: str) -> bool:
    """Return whether a close in this checkout would land this branch, and no other.

    In a slot, it has to be the slot's branch. Elsewhere, no close may be open for
    another branch.
    """
    if file := Location(checkout).slot_file:
        return slotfile.read(file).branch == branch
    record = pins.open_record([Repo(checkout)])
    return record is None or record.branch in (None, branch)


def _can_switch(repo_state: RepoState, commit: Oid) -> bool:
    """Return whether this checkout is free to be switched to a commit.

    It is in no slot and has no open close, and nothing in it would be carried along,
    left behind or overwritten.
    """
    repo, store = repo_state.repo, repo_state.store
    is_taken = repo_state.slot.file or repo_state.slot.record or repo.bare
    if is_taken or repo.unfinished_command() or repo_state.files.first_status:
        return False
    if not repo.branch and repo.head != commit:
        return False
    changes = store.trees.diff(
        store.root_tree(repo.head),
        store.root_tree(commit),
        is_wanted=lambda folder: os.path.lexists(repo.path / folder),
    )
    added = (change for change in changes if not change.old)
    return not any(os.path.lexists(repo.path / change.path) for change in added)


def fetch_commands(
    repo_state: RepoState, repo: Repo, commit: Oid, branch: str
) -> list[Command]:
    """List the commands that get a commit of the remote's branch into `repo`.

    They fetch by way of the original. There are none if `repo` has the commit.
    """
    original, remote = repo_state.original, repo_state.destination.source
    if repo.resolve(commit):
        return []
    commands = []
    if remote and not original.resolve(commit):
        commands.append(remote.fetch_argv(HEADS + branch))
    if original.common_dir != repo.common_dir:
        commands.append(Remote(repo, str(original.path)).fetch_argv(commit))
    return commands


def fetch_by_id_command(repo: Repo, source: Remote, commit: Oid) -> Command:
    """Return the command that fetches a commit from `source` into the repo, by its id.

    It is for one that is on no long-lived branch. It uses the repo's own name for that
    remote, if it has one.
    """
    if source.repo.common_dir != repo.common_dir:
        own = (Remote(repo, name) for name in repo.remotes)
        source = next(filter(source.is_same_as, own), Remote(repo, source.address))
    return source.fetch_argv(commit)
