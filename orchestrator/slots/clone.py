"""One clone of a slot: a new branch that starts from the base as the remote has it."""

from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.slots import inherit
from landed.orchestrator.slots.inherit import Warn
from landed.verify.config import own_config
from landed.verify.config.config import Config
from landed.verify.config.long_lived import is_long_lived
from landed.verify.destination.base import ask, find_base, remote_of
from landed.verify.git import filters
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.remote import cloning
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, listing


class Start(NamedTuple):
    """Where a clone's work begins."""

    base: str
    remote: str  # the clone's name for whoever has the base
    known: Oid | None = None  # its tip, unless the remote has to be asked for it


def find_start(original: Repo, settings: Config, line: str | None, warn: Warn) -> Start:
    with Store(original) as store:
        own = own_config.read(original, store, settings.base)
    settings = own_config.filled_in(settings, own)
    source = remote_of(original, settings)
    answer, ours = None, original.branches
    if source:
        try:
            answer = ask(source, settings.base)
        except LandedError as problem:
            warn(f"{original.path.name} starts from what is here, as {problem.cause}")
            ours = original.under(f"refs/remotes/{source.name}/") | ours
    theirs = answer.branches if answer else {}
    usual = find_base(original, settings.base, source, answer)
    base = line or usual
    if not base:
        cause = f"{original.path} has no branch main or master"
        raise LandedError(cause, "give its base branch as base in landed.toml")
    names = sorted({*theirs, *ours})
    lines = [
        name for name in names if is_long_lived(name, usual or base, settings.lines)
    ]
    if base in names and base not in lines:
        cause = f"{base} is not a long-lived branch of {original.path}"
        raise LandedError(cause, "if work lands there, add it to lines in landed.toml")
    if base not in lines:
        cause = f"{original.path} has no line {base}{did_you_mean(base, lines)}"
        raise LandedError(cause, f"name one of: {listing(lines)}" if lines else "")
    if source and base in theirs:
        return Start(base, source.name)
    return Start(base, "local", ours[base])


def make(original: Repo, path: Path, branch: str, start: Start, warn: Warn) -> None:
    """The original is only read."""
    _check_name(original, branch, start.base)
    clone = _copy(original, path, start.base)
    inherit.settings(original, clone)
    inherit.git_folder_files(original, clone)
    inherit.lfs_objects(original, clone)
    tip = start.known or _fetch(clone, start)
    clone.git("update-ref", "-m", f"clone: from {start.remote}", "HEAD", tip)
    clone.git("config", f"branch.{start.base}.remote", start.remote)
    clone.git("config", f"branch.{start.base}.merge", HEADS + start.base)
    _check_out(Repo(path), original, branch, warn)
    inherit.submodules(original.path, clone, warn)


def _check_out(clone: Repo, original: Repo, branch: str, warn: Warn) -> None:
    """Make the work's branch, and warn of each filter that does not work here."""
    names = filters.defined_in(clone)
    git = filters.insisting(clone.git, names, required=False)
    git("checkout", "-q", "--force", "--no-track", "-b", branch)
    paths = clone.git("ls-files", "-z").split("\0")[:-1] if names else []
    examples = {name: path for path, name in filters.covering(clone, paths).items()}
    for name in sorted(names & examples.keys()):
        blob = clone.git("rev-parse", f"HEAD:{examples[name]}")
        if cause := filters.failure_of(clone, original, name, examples[name], blob):
            warn(f"the close may refuse files such as {examples[name]}, as {cause}")


def _check_name(original: Repo, branch: str, base: str) -> None:
    refusal = original.git.call("check-ref-format", "--branch", branch, ok=(0, 128))
    if refusal.returncode or branch.startswith("@"):
        raise LandedError(f"{branch} is not a valid branch name", "choose another")
    if branch == base:
        cause = f"{branch} is the base branch of {original.path}"
        raise LandedError(cause, "choose a name for the work's own branch")


def _copy(original: Repo, path: Path, base: str) -> Repo:
    """A clone with no branch and no reflog yet, and with HEAD waiting for the base.

    It has hard links and is not --shared: a clone that borrows objects breaks when
    its original prunes them.
    """
    cloning.clone(original, path, "--no-checkout", "--origin", "local")
    clone = Repo(path)
    git = clone.git.with_config("core.logAllRefUpdates=false")
    git("symbolic-ref", "HEAD", HEADS + base)
    for name in clone.branches:
        git("update-ref", "-d", HEADS + name)
        git("config", "--remove-section", f"branch.{name}", ok=(0, 128))
    return Repo(path)


def _fetch(clone: Repo, start: Start) -> str:
    tracking = f"refs/remotes/{start.remote}/{start.base}"
    Remote(clone, start.remote).fetch(f"+{HEADS}{start.base}:{tracking}", tags=True)
    return tracking
