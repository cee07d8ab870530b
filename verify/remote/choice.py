"""Which remote work has to land on, and which one a branch is pushed to."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import filterfalse

from landed.verify.git.repo import HEADS, Repo
from landed.verify.remote import urls
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError


def home_remote(repo: Repo, named: str | None, bases: Sequence[str]) -> Remote | None:
    """The one that others read. `bases` is what the base may be called."""
    remotes = repo.remotes
    if not (remotes or named):
        return None
    if named and named not in remotes:
        cause = f"{repo.path} has no remote {named}"
        raise LandedError(cause, "correct the key remote in landed.toml")
    tracked = [repo.config.get(f"branch.{base}.remote") for base in bases]
    the_only = list(remotes) if len(remotes) == 1 else []
    for name in (named, "upstream", *tracked, "origin", *the_only):
        if name and name in remotes:
            return Remote(repo, name)
    raise LandedError(
        f"{repo.path} has several remotes, none of them origin",
        "name one under the key remote in landed.toml",
    )


def offering_remote(home: Remote, configured: str | None) -> Remote:
    """Where we push a branch. Only `push_remote` in landed.toml sends it elsewhere."""
    if configured and configured not in home.repo.remotes:
        cause = f"{home.repo.path} has no remote {configured}"
        raise LandedError(cause, "correct the key push_remote in landed.toml")
    return Remote(home.repo, configured) if configured else home


def push_remote(
    repo: Repo, branch: str, configured: str | None, home: Remote | None
) -> Remote | None:
    """Where the user's own `git push` sends a branch, as far as any setting says."""
    fallbacks = ("origin", home.name if home else None)
    known = (Remote(repo, name) for name in fallbacks if name and name in repo.remotes)
    return next(iter([*_chosen(repo, branch, configured), *known]), None)


def places(repo: Repo, branch: str, configured: str | None) -> list[Remote]:
    """Every remote that a setting or a tracking ref says a branch is pushed to."""
    tracking = (
        Remote(repo, name)
        for name in repo.remotes
        if f"refs/remotes/{name}/{branch}" in repo.refs
    )
    found = [*_chosen(repo, branch, configured), *tracking]
    return list(dict.fromkeys(found))


def with_push_urls(remotes: Iterable[Remote]) -> list[Remote]:
    """Each, and the other repositories that a push to it reaches."""
    found = []
    for remote in remotes:
        repo, read_from = remote.repo, remote.url
        is_same = partial(urls.is_same_repository, repo, read_from)
        forks = filterfalse(is_same, remote.push_urls)
        found += [remote, *(Remote(repo, urls.absolute(repo, url)) for url in forks)]
    return found


def _chosen(repo: Repo, branch: str, configured: str | None) -> list[Remote]:
    """In git's order. Git takes a URL in place of a remote's name."""
    names = (
        repo.config.get(f"branch.{branch}.pushremote"),
        repo.config.get("remote.pushdefault"),
        configured,
        repo.config.get(f"branch.{branch}.remote"),
    )
    return [
        Remote(repo, name)
        for name in names
        if name and (name in repo.remotes or "/" in name or ":" in name)
    ]


def upstream_name(repo: Repo, branch: str) -> str:
    """What the branch is called where it is pushed to, or was taken from."""
    return repo.config.get(f"branch.{branch}.merge", branch).removeprefix(HEADS)
