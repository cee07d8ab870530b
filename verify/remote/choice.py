"""Which remote work has to land on, and which one a branch is pushed to."""

from collections.abc import Iterable, Sequence

from landed.verify.git.repo import HEADS, Repo
from landed.verify.remote import urls
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError


def find_base_remote(
    repo: Repo, named: str | None, bases: Sequence[str]
) -> Remote | None:
    """Return the remote on which work has to land, or None if the repo has no remote.

    That is the one `named` in landed.toml, `upstream`, the one that a base tracks,
    `origin` or the only one, in this order. `bases` is what the base may be called.
    Raise if the named one does not exist, or if none stands out.
    """
    remotes = repo.remotes
    if not (remotes or named):
        return None
    if named and named not in remotes:
        cause = f"{repo.path} has no remote {named}"
        raise LandedError(cause, "correct the key remote in landed.toml")
    tracked = [repo.config.get(f"branch.{base}.remote") for base in bases]
    for name in (named, "upstream", *tracked, "origin"):
        if name and name in remotes:
            return Remote(repo, name)
    if len(remotes) == 1:
        return Remote(repo, next(iter(remotes)))
    raise LandedError(
        f"{repo.path} has several remotes, none of them origin",
        "name one under the key remote in landed.toml",
    )


def pull_request_remote(base_remote: Remote, configured: str | None) -> Remote:
    """Return the remote to which we push a branch for a pull request.

    That is the base's, unless `push_remote` in landed.toml has `configured` another.
    """
    if not configured:
        return base_remote
    repo = base_remote.repo
    if configured not in repo.remotes:
        cause = f"{repo.path} has no remote {configured}"
        raise LandedError(cause, "correct the key push_remote in landed.toml")
    return Remote(repo, configured)


def push_remote(
    repo: Repo, branch: str, configured: str | None, base_remote: Remote | None
) -> Remote | None:
    """Return where the user's own `git push` sends a branch, or None if nowhere.

    If no setting says, that is `origin`, or else the base's remote. `configured` is
    `push_remote` in landed.toml.
    """
    if from_settings := _list_configured_remotes(repo, branch, configured):
        return from_settings[0]
    if "origin" in repo.remotes:
        return Remote(repo, "origin")
    if base_remote and base_remote.name in repo.remotes:
        return Remote(repo, base_remote.name)
    return None


def list_branch_remotes(
    repo: Repo, branch: str, configured: str | None
) -> list[Remote]:
    """List every remote that a setting or a tracking ref says a branch goes to."""
    tracking = (
        Remote(repo, name)
        for name in repo.remotes
        if f"refs/remotes/{name}/{branch}" in repo.refs
    )
    found = [*_list_configured_remotes(repo, branch, configured), *tracking]
    return list(dict.fromkeys(found))


def expand_push_urls(remotes: Iterable[Remote]) -> list[Remote]:
    """List each remote, and then the other repositories that a push to it reaches."""
    found = []
    for remote in remotes:
        repo, fetch_url = remote.repo, remote.url
        found.append(remote)
        for push_url in remote.push_urls:
            if not urls.is_same_repository(repo, fetch_url, push_url):
                found.append(Remote(repo, urls.make_absolute(repo, push_url)))
    return found


def _list_configured_remotes(
    repo: Repo, branch: str, configured: str | None
) -> list[Remote]:
    """List the remotes that settings name for pushing a branch, in git's order.

    Git takes a URL in place of a remote's name.
    """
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
    """Return the name of a branch's upstream on the remote, or else its own name."""
    return repo.config.get(f"branch.{branch}.merge", branch).removeprefix(HEADS)
