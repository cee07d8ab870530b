"""Asking for a submodule's commit where a fresh clone would ask for it."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from landed.verify.git.repo import HEADS, Repo, is_repo
from landed.verify.git.run import GitFailed, Oid, network_limit
from landed.verify.git.store import Store
from landed.verify.git.transfer import Transfer
from landed.verify.proof.finding import short
from landed.verify.slot.destination import shown
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import local, publishes

_SETTING = re.compile(r"(?s)submodule\.(.+)\.(path|url)\n(.*)")


def urls(store: Store, tip: Oid, parent_url: str) -> dict[str, str]:
    """By path, from the tip's `.gitmodules`. The local config is no fresh clone's."""
    entry = store.entry(tip, ".gitmodules")
    if not entry:
        return {}
    store.need([entry.id])
    settings: dict[str, dict[str, str]] = {}
    for line in store.git("config", "-z", "--list", "--blob", entry.id).split("\0"):
        if setting := _SETTING.fullmatch(line):
            name, key, value = setting.groups()
            settings.setdefault(name, {})[key] = value
    return {
        module["path"].rstrip("/"): _resolved(module["url"], parent_url)
        for module in settings.values()
        if module.keys() == {"path", "url"}
    }


def _resolved(url: str, parent_url: str) -> str:
    """A relative URL starts from its parent's, whose `host:` ends a part too."""
    if not url.startswith(("./", "../")):
        return url
    resolved = parent_url.rstrip("/") + "/"
    for part in url.split("/"):
        if part == "..":
            resolved = re.sub(r"[^/:]+/$", "", resolved)
        elif part not in (".", ""):
            resolved += part + "/"
    return resolved.removesuffix("/")


def can_fetch(repo: Repo, url: str, commit: Oid) -> bool:
    """Into an empty repository: with our objects at hand, git would not even ask."""
    limit = network_limit(transfer=True)
    with TemporaryDirectory(prefix="landed-") as folder:
        hash_name = "sha1" if len(commit) == 40 else "sha256"
        made = ("init", "-q", "--bare", "--template=", f"--object-format={hash_name}")
        repo.git.with_env(GIT_DIR=folder)(*made)
        transfer, commits_only = Transfer(repo, Path(folder)), "--filter=tree:0"
        try:
            transfer.fetch(url, [commit], "--depth=1", commits_only, timeout=limit)
            return True
        except GitFailed:
            pass  # it is absent, or the server gives out only what its refs name
        try:
            everything = [f"+{HEADS}*:{HEADS}*", "+refs/tags/*:refs/tags/*"]
            transfer.fetch(url, everything, commits_only, timeout=limit)
        except GitFailed as failed:
            retry = local("make this work", repo.argv("ls-remote", "--", shown(url)))
            cause = f"the submodule at {shown(url)} cannot be reached: {failed.cause}"
            raise Problem(cause, retry) from None
        return commit in Repo(Path(folder)).quiet("rev-list", "--all").split()


def checkout_with(repo: Repo, path: str, commit: Oid) -> Repo | None:
    """Each worktree has a repository of its own for a submodule, if it has any."""
    folders = [repo.path, *(tree.path for tree in repo.worktrees())]
    checkouts = (Repo(folder / path) for folder in folders if is_repo(folder / path))
    return next((each for each in checkouts if each.resolve(commit)), None)


def not_declared(path: str) -> Problem:
    return Problem(
        f"{path} is committed as a submodule, but .gitmodules has no URL for it",
        f"turn {path} into a submodule, or commit its files in place of the repository",
    )


def not_pushed(repo: Repo, path: str, url: str, commit: Oid) -> Problem:
    cause = f"the submodule {path} is at {short(commit)}, which {shown(url)} lacks"
    inside = checkout_with(repo, path, commit)
    if not inside:
        return Problem(cause, f"push {short(commit)} there from the clone that has it")
    # A branch of its own, as nobody has said which of the submodule's should move.
    branch = f"landed/{short(commit)}"
    remote = next(
        (name for name in inside.remotes if inside.remotes[name] == url), None
    )
    words = (
        "--no-follow-tags",
        "--",
        remote or shown(url),
        f"{commit}:{HEADS}{branch}",
    )
    says = f"push {short(commit)} to a new branch {branch} of {shown(url)}"
    return Problem(cause, publishes(says, inside.argv("push", *words)))
