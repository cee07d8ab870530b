"""What we last pushed from a branch for its pull request.

It has to outlive the close, so it is kept in the branch's git config, which git renames
and deletes with the branch.
"""

from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError

VERSION = "1"


class LastPush(NamedTuple):
    """The commit that a close last pushed for a pull request, and where it went."""

    branch: str  # the remote's
    commit: Oid
    url: str = ""  # of the pull request, once it is known


def _config_key(branch: str) -> str:
    """Return the key of git's config under which a branch's last push is stored."""
    return f"branch.{branch}.landedoffer"


def read(repo: Repo, branch: str) -> LastPush | None:
    """Return what was last pushed for a branch's pull request, or None if nothing was.

    It raises if a newer release stored that.
    """
    version, *fields = repo.config.get(_config_key(branch), VERSION).split(" ")
    if version != VERSION:
        raise LandedError(
            f"a newer landed pushed {branch} for review", "upgrade landed"
        )
    return LastPush(*fields) if len(fields) in (2, 3) else None


def write(repo: Repo, branch: str, last_push: LastPush) -> None:
    """Store in git's config what was just pushed for a branch's pull request."""
    value = " ".join([VERSION, *filter(None, last_push)])
    repo.git("config", "--local", _config_key(branch), value)
    repo.config[_config_key(branch)] = value
