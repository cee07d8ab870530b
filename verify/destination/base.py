"""Finding out which branch is the base, and which remote has it."""

from collections.abc import Collection

from landed.verify.config.config import Config
from landed.verify.config.long_lived import (
    USUAL_BASES,
    likely_default_branches,
    recorded_default_branch,
)
from landed.verify.git.repo import Repo
from landed.verify.remote import choice
from landed.verify.remote.remote import BranchListing, Remote


def choose_remote(original: Repo, config: Config) -> Remote | None:
    """Return the remote on which work has to land, without asking any remote.

    It is the config's `remote`, or else the one that `find_base_remote` picks for the
    base. It is None if the repository has no remote, or the config says `remote =
    false`.
    """
    if config.remote is False:
        return None
    bases = [config.base] if config.base else likely_default_branches(original)
    return choice.find_base_remote(original, config.remote, bases)


def list_remote_branches(remote: Remote, named: str | None) -> BranchListing:
    """Ask the remote for its branches, and for its default unless a base is `named`.

    That is all that `find_base` needs, and the default branch is the dearer part.
    """
    return BranchListing(remote.branches(), None) if named else remote.listing()


def find_base(
    repo: Repo, named: str | None, remote: Remote | None, listing: BranchListing | None
) -> str | None:
    """Return the name of the base branch, or None if nothing tells.

    It is the first of these that is known: the one `named`, the default branch in the
    remote's `listing`, the one that `refs/remotes/<remote>/HEAD` records, and main or
    master. `listing` is None or empty if the remote has not answered.
    """
    if named:
        return named
    if not remote:
        return usual_base(repo.branches)
    if listing and (default := _default_branch(remote, listing)):
        return default
    if recorded := recorded_default_branch(repo, remote.name):
        return recorded
    last_fetched = repo.refs_with_prefix(f"refs/remotes/{remote.name}/")
    return usual_base({*repo.branches, *last_fetched})


def _default_branch(remote: Remote, listing: BranchListing) -> str | None:
    """Return the branch that the remote's HEAD names, or else its main or master.

    If the remote is a checkout, main or master comes first, because its HEAD is only
    where somebody works.
    """
    folder, usual = remote.folder, usual_base(listing.branches)
    if folder and (folder / ".git").exists():
        return usual or listing.default
    return listing.default or usual


def usual_base(branches: Collection[str]) -> str | None:
    """Return main or else master, if it is among these branches."""
    return next((name for name in USUAL_BASES if name in branches), None)
