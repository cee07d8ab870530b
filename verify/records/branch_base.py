"""The long-lived branch that a branch was made for, such as that of a backport.

It is kept in the branch's git config, which git renames and deletes with the branch.
"""

from fnmatch import fnmatchcase

from landed.verify.git.repo import Repo
from landed.verify.support.errors import LandedError

_VERSION = "1"


def key_for(branch: str) -> str:
    """Return the key in git's config under which a branch's base is recorded."""
    return f"branch.{branch}.landedbase"


def value_for(base: str) -> str:
    """Return the config value that records a base: a format version, then its name."""
    return f"{_VERSION} {base}"


def backport_name(label: str, base: str) -> str:
    """Return the name for a backport's branch, such as `backport-512-to-1.x`."""
    return f"backport-{label}-to-{base.replace('/', '-')}"


def is_named_for(branch: str, base: str) -> bool:
    """Return whether a branch has a name that `backport_name` gives for this base."""
    return fnmatchcase(branch, backport_name("*", base))


def read(repo: Repo, branch: str) -> str | None:
    """Return the base that this branch has to land on, if one was recorded."""
    version, _, base = repo.config.get(key_for(branch), _VERSION).partition(" ")
    if version != _VERSION:
        raise LandedError(f"a newer landed made the branch {branch}", "upgrade landed")
    return base or None
