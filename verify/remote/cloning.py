"""Making clones, and filling in what a checkout still has to get from its remote."""

from collections.abc import Iterable
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.remote.remote import Remote
from landed.verify.remote.transfer import network_limit
from landed.verify.support.remedy import Command


def clone(original: Repo, path: Path, *flags: str) -> None:
    """With no reflog, so that the caller can write its first entry."""
    git = original.git.with_config("core.logAllRefUpdates=false")
    git("clone", "--quiet", *flags, "--", str(original.path), str(path))


def copy_refs(source: Path, git: Git, refspecs: Iterable[str]) -> None:
    """Fetch refs from a folder, and remove any others that the refspecs cover."""
    flags = ("--no-tags", "--no-recurse-submodules", "--no-auto-gc")
    git("fetch", "-q", "--prune", *flags, "--", str(source), *refspecs)


def update_submodule(git: Git, path: str, *flags: str) -> None:
    words = ("submodule", "update", "--quiet", *flags, "--", path)
    git(*words, timeout=network_limit(transfer=True))


def catch_up_argv(submodule: Repo, commit: Oid) -> list[Command]:
    return [] if submodule.resolve(commit) else [_origin(submodule).fetch_argv(commit)]


def _origin(repo: Repo) -> Remote:
    is_there = "origin" in repo.remotes
    return Remote(repo, "origin" if is_there else next(iter(repo.remotes), "."))


def fill_in(partial_clone: Repo, commit: Oid) -> None:
    """Reading a commit's trees makes git fetch them, as a checkout would."""
    partial_clone.git("ls-tree", "-r", commit, timeout=network_limit(transfer=True))
