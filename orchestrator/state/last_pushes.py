"""What we last pushed for review from a branch.

It has to outlive the close, so it is kept in the branch's git config, which git renames
and deletes with the branch.
"""

from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError

VERSION = "1"


class LastPush(NamedTuple):
    branch: str  # the remote's
    commit: Oid
    url: str = ""  # of the request, once it is known


def _key(branch: str) -> str:
    return f"branch.{branch}.landedoffer"


def read(repo: Repo, branch: str) -> LastPush | None:
    version, *fields = repo.config.get(_key(branch), VERSION).split(" ")
    if version != VERSION:
        raise LandedError(
            f"a newer landed pushed {branch} for review", "upgrade landed"
        )
    return LastPush(*fields) if len(fields) in (2, 3) else None


def write(repo: Repo, branch: str, offer: LastPush) -> None:
    value = " ".join([VERSION, *filter(None, offer)])
    repo.git("config", "--local", _key(branch), value)
    repo.config[_key(branch)] = value
