"""Asking for a submodule's commit where a fresh clone would ask for it."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from landed.verify.git.repo import HEADS, Repo, is_repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import short_id
from landed.verify.remote import pushing, transfer
from landed.verify.remote.remote import Remote, is_known_host
from landed.verify.remote.urls import is_local, resolve_relative, strip_credentials
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import publishes

_SETTING = re.compile(r"submodule\.(.+)\.(path|url)")


def declared_urls(store: Store, tip: Oid, parent_url: str) -> dict[str, str]:
    """Return each submodule's URL by its path, as the tip's `.gitmodules` has it.

    Relative ones start from `parent_url`. The local config is no fresh clone's, and
    plays no part.
    """
    entry = store.entry(tip, ".gitmodules")
    if not entry:
        return {}
    store.fetch_missing([entry.id])
    settings: dict[str, dict[str, str]] = {}
    for full_key, value in store.git.settings("--list", "--blob", entry.id):
        if setting := _SETTING.fullmatch(full_key):
            name, key = setting.groups()
            settings.setdefault(name, {})[key] = value
    return {
        module["path"].rstrip("/"): resolve_relative(module["url"], parent_url)
        for module in settings.values()
        if module.keys() == {"path", "url"}
    }


def can_fetch(repo: Repo, url: str, commit: Oid) -> bool:
    """Return whether a fresh clone could fetch this commit from `url`.

    Raise if that cannot be reached. The fetch goes to an empty repository: with our
    objects at hand, git would not even ask.
    """
    with TemporaryDirectory(prefix="landed-") as folder:
        hash_name = "sha1" if len(commit) == 40 else "sha256"
        made = ("init", "-q", "--bare", "--template=", f"--object-format={hash_name}")
        repo.git.with_env(GIT_DIR=folder)(*made)
        git = transfer.scratch_git(repo, Path(folder), is_known_host(repo, url))
        if not is_local(url):  # a commit chose this URL, as git submodule bears in mind
            git = git.with_env(GIT_PROTOCOL_FROM_USER="0")
        commits_only = "--filter=tree:0"
        try:
            transfer.fetch(git, url, [commit], "--depth=1", commits_only)
            return True
        except GitFailed:
            pass  # it is absent, or the server gives out only what its refs name
        try:
            everything = [f"+{HEADS}*:{HEADS}*", "+refs/tags/*:refs/tags/*"]
            transfer.fetch(git, url, everything, commits_only)
        except GitFailed as failed:
            what = f"the submodule at {strip_credentials(url)}"
            raise Remote(repo, url).unreachable_error(what, failed) from None
        return commit in Repo(Path(folder)).quiet("rev-list", "--all").split()


def find_checkout(repo: Repo, path: str, commit: Oid) -> Repo | None:
    """Return a checkout of the submodule at `path` that has this commit, or None.

    Each worktree has a repository of its own for a submodule, if it has any.
    """
    folders = [repo.path, *(tree.path for tree in repo.worktrees())]
    checkouts = (Repo(folder / path) for folder in folders if is_repo(folder / path))
    return next((each for each in checkouts if each.resolve(commit)), None)


def not_declared_error(path: str) -> LandedError:
    """Return the error for a committed submodule that has no URL in `.gitmodules`."""
    return LandedError(
        f"{path} is committed as a submodule, but .gitmodules has no URL for it",
        f"turn {path} into a submodule, or commit its files in place of the repository",
    )


def is_out_of_reach(url: str, parent_url: str) -> bool:
    """Return whether a submodule's URL is a folder, while its parent is on a server.

    Whoever clones the parent from there has none of our folders.
    """
    return is_local(url) and not is_local(parent_url)


def local_url_error(path: str, url: str) -> LandedError:
    """Return the error for a submodule whose URL is a folder that other clones lack."""
    return LandedError(
        f"the submodule {path} comes from {url}, a folder that other clones lack",
        f"publish that repository, and give its URL for {path} in .gitmodules",
    )


def not_pushed_error(repo: Repo, path: str, url: str, commit: Oid) -> LandedError:
    """Return the error for a submodule's commit that `url` lacks, with its remedy."""
    shown = strip_credentials(url)
    cause = f"the submodule {path} is at {short_id(commit)}, which {shown} lacks"
    inside = find_checkout(repo, path, commit)
    if not inside:
        return LandedError(
            cause, f"push {short_id(commit)} there from the clone that has it"
        )
    # A branch of its own, as nobody has said which of the submodule's should move.
    branch = f"landed/{short_id(commit)}"
    named = (name for name in inside.remotes if inside.remotes[name] == url)
    push = pushing.push_argv(Remote(inside, next(named, url)), commit, HEADS + branch)
    says = (
        f"push {short_id(commit)} to a new branch {branch} of {strip_credentials(url)}"
    )
    return LandedError(cause, publishes(says, push))
