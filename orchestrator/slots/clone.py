"""One clone of a slot: a new branch that starts from the base as the remote has it."""

from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.slots import inherit
from landed.orchestrator.slots.inherit import Warn
from landed.orchestrator.staging import included_files
from landed.verify.config import own_config
from landed.verify.config.config import Config
from landed.verify.config.long_lived import is_long_lived
from landed.verify.destination.base import (
    choose_remote,
    find_base,
    list_remote_branches,
)
from landed.verify.git import filters
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.remote import cloning
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, listing


class StartPoint(NamedTuple):
    """The base branch that a new clone's work starts from, and who has it."""

    base: str
    remote: str  # the clone's name for whoever has the base
    known_tip: Oid | None = None  # None if the base has to be fetched from the remote


def find_start(
    original: Repo, settings: Config, wanted_base: str | None, warn: Warn
) -> StartPoint:
    """Return the long-lived branch to start from, and the remote to take it from.

    That is `wanted_base`, or else the original's base. Raise if there is no such
    long-lived branch. A remote that cannot be reached only gets a warning.
    """
    with Store(original) as store:
        own = own_config.read(original, store, settings.base)
    settings = own_config.fill_in_settings(settings, own)
    source = choose_remote(original, settings)
    remote_listing = None
    ours = original.branches
    if source:
        try:
            remote_listing = list_remote_branches(source, settings.base)
        except LandedError as error:
            warn(f"{original.path.name} starts from what is here, as {error.cause}")
            ours = original.refs_with_prefix(f"refs/remotes/{source.name}/") | ours
    theirs = remote_listing.branches if remote_listing else {}
    usual_base = find_base(original, settings.base, source, remote_listing)
    base = wanted_base or usual_base
    if not base:
        cause = f"{original.path} has no branch main or master"
        raise LandedError(cause, "give its base branch as base in landed.toml")
    names = sorted({*theirs, *ours})
    long_lived = [
        name
        for name in names
        if is_long_lived(name, usual_base or base, settings.lines)
    ]
    if base in names and base not in long_lived:
        cause = f"{base} is not a long-lived branch of {original.path}"
        raise LandedError(cause, "if work lands there, add it to lines in landed.toml")
    if base not in long_lived:
        cause = f"{original.path} has no branch {base}{did_you_mean(base, long_lived)}"
        if not long_lived:
            raise LandedError(cause)
        raise LandedError(cause, f"name one of: {listing(long_lived)}")
    if source and base in theirs:
        return StartPoint(base, source.name)
    return StartPoint(base, "local", ours[base])


def make_clone(
    original: Repo, path: Path, branch: str, start: StartPoint, warn: Warn
) -> None:
    """Clone the original to `path`, and check out a new branch at the start point.

    The clone gets the original's settings, LFS objects and submodules, and the files
    of its `.worktreeinclude`. The original is only read.
    """
    _require_valid_branch(original, branch, start.base)
    clone = _clone_without_branches(original, path, start.base)
    inherit.copy_config(original, clone)
    inherit.copy_git_folder_files(original, clone)
    inherit.copy_lfs_objects(original, clone)
    tip = start.known_tip or _fetch_base(clone, start)
    clone.git("update-ref", "-m", f"clone: from {start.remote}", "HEAD", tip)
    clone.git("config", f"branch.{start.base}.remote", start.remote)
    clone.git("config", f"branch.{start.base}.merge", HEADS + start.base)
    _check_out_new_branch(Repo(path), original, branch, warn)
    inherit.check_out_submodules(original.path, clone, warn)
    for warning in included_files.copy_into_clone(original, Repo(path)):
        warn(warning)


def _check_out_new_branch(clone: Repo, original: Repo, branch: str, warn: Warn) -> None:
    """Make the work's branch, and warn of each filter that does not work here."""
    names = filters.defined_filters(clone)
    git = filters.require_filters(clone.git, names, required=False)
    git("checkout", "-q", "--force", "--no-track", "-b", branch)
    if not names:
        return
    paths = clone.git("ls-files", "-z").split("\0")[:-1]
    examples = {
        name: path for path, name in filters.filters_by_path(clone, paths).items()
    }
    for name in sorted(names & examples.keys()):
        blob = clone.git("rev-parse", f"HEAD:{examples[name]}")
        if cause := filters.find_failure(clone, original, name, examples[name], blob):
            warn(f"the close may refuse files such as {examples[name]}, as {cause}")


def _require_valid_branch(original: Repo, branch: str, base: str) -> None:
    """Raise if the name is no valid branch name, or is that of the base."""
    refusal = original.git.call("check-ref-format", "--branch", branch, ok=(0, 128))
    if refusal.returncode or branch.startswith("@"):
        raise LandedError(f"{branch} is not a valid branch name", "choose another")
    if branch == base:
        cause = f"{branch} is the base branch of {original.path}"
        raise LandedError(cause, "choose a name for the work's own branch")


def _clone_without_branches(original: Repo, path: Path, base: str) -> Repo:
    """Make and return a clone with no branch or reflog, whose HEAD names the base.

    It has hard links and is not --shared: a clone that borrows objects breaks when its
    original prunes them.
    """
    cloning.clone(original, path, "--no-checkout", "--origin", "local")
    clone = Repo(path)
    git = clone.git.with_config("core.logAllRefUpdates=false")
    git("symbolic-ref", "HEAD", HEADS + base)
    for name in clone.branches:
        git("update-ref", "-d", HEADS + name)
        git("config", "--remove-section", f"branch.{name}", ok=(0, 128))
    return Repo(path)


def _fetch_base(clone: Repo, start: StartPoint) -> str:
    """Fetch the base and its tags, and return the name of its tracking ref."""
    tracking = f"refs/remotes/{start.remote}/{start.base}"
    Remote(clone, start.remote).fetch(f"+{HEADS}{start.base}:{tracking}", tags=True)
    return tracking
