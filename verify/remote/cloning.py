"""Making clones, and filling in what a checkout still has to get from its remote."""

from collections.abc import Iterable
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.remote.remote import Remote
from landed.verify.remote.transfer import network_timeout
from landed.verify.support.remedy import Command


def clone(original: Repo, path: Path, *flags: str) -> None:
    """Clone the original to `path`, with these flags of `git clone`.

    The clone has no reflog, so that the caller can write its first entry.
    """
    git = original.git.with_config("core.logAllRefUpdates=false")
    git("clone", "--quiet", *flags, "--", str(original.path), str(path))


def copy_refs(source: Path, git: Git, refspecs: Iterable[str]) -> None:
    """Fetch refs from a folder, and remove any others that the refspecs cover."""
    flags = ("--no-tags", "--no-recurse-submodules", "--no-auto-gc")
    git("fetch", "-q", "--prune", *flags, "--", str(source), *refspecs)


def update_submodule(git: Git, path: str, *flags: str) -> None:
    """Run `git submodule update` for the submodule at this path."""
    words = ("submodule", "update", "--quiet", *flags, "--", path)
    git(*words, timeout=network_timeout(transfer=True))


def fetch_missing_commands(submodule: Repo, commit: Oid) -> list[Command]:
    """List the command that fetches a commit into a submodule, or none if it has it."""
    if submodule.resolve(commit):
        return []
    return [_default_remote(submodule).fetch_argv(commit)]


def _default_remote(repo: Repo) -> Remote:
    """Return `origin`, or else the first remote, or else the repository itself."""
    if "origin" in repo.remotes:
        return Remote(repo, "origin")
    return Remote(repo, next(iter(repo.remotes), "."))


def fetch_trees(partial_clone: Repo, commit: Oid) -> None:
    """Fetch a commit and its trees into a partial clone.

    Reading them makes git fetch them, as a checkout would.
    """
    partial_clone.git("ls-tree", "-r", commit, timeout=network_timeout(transfer=True))
