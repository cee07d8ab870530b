"""Which branch is the base, and on which remote."""

from collections.abc import Collection

from landed.verify.config.config import Config
from landed.verify.config.long_lived import (
    USUAL_BASES,
    likely_defaults,
    recorded_default,
)
from landed.verify.git.repo import Repo
from landed.verify.remote import choice
from landed.verify.remote.remote import Listing, Remote


def remote_of(original: Repo, config: Config) -> Remote | None:
    """The remote that work is bound for. Choosing it asks no remote."""
    if config.remote is False:
        return None
    bases = [config.base] if config.base else likely_defaults(original)
    return choice.home_remote(original, config.remote, bases)


def ask(remote: Remote, named: str | None) -> Listing:
    """What `find_base` needs to know. A base that is named spares the dearer part."""
    return Listing(remote.branches(), None) if named else remote.listing()


def find_base(
    repo: Repo, named: str | None, remote: Remote | None, listing: Listing | None
) -> str | None:
    """`listing` is the remote's, if it has answered."""
    if named:
        return named
    if remote and listing and (default := _default_of(remote, listing)):
        return default
    if not remote:
        return usual_base(repo.branches)
    remembered = repo.under(f"refs/remotes/{remote.name}/")
    return recorded_default(repo, remote.name) or usual_base(
        {*repo.branches, *remembered}
    )


def _default_of(remote: Remote, listing: Listing) -> str | None:
    folder, usual = remote.folder, usual_base(listing.branches)
    if folder and (folder / ".git").exists():
        return usual or listing.default  # a checkout's HEAD is where someone works
    return listing.default or usual


def usual_base(branches: Collection[str]) -> str | None:
    return next((name for name in USUAL_BASES if name in branches), None)
