"""Lines: the long-lived branches of a remote, which work can land on."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from landed.verify.git.repo import Repo

USUAL_BASES = ("main", "master")
_VERSION = r"v?\d+(\.(\d+|x))*"
_USUAL = re.compile(
    rf"main|master|trunk|develop|gh-pages|stable|maint"
    rf"|(release|stable|maint|support)[/-]{_VERSION}"
    rf"|v?\d+(\.\d+)*\.x"
)


def is_long_lived(branch: str, base: str, patterns: Sequence[str] | None) -> bool:
    """`patterns` is `lines` of the config, which replaces the usual names."""
    if branch == base:
        return True
    if patterns is None:
        return bool(_USUAL.fullmatch(branch))
    return any(fnmatchcase(branch, pattern) for pattern in patterns)


def likely_defaults(repo: Repo) -> list[str]:
    """What its default branch may be called, without asking any remote."""
    recorded = (recorded_default(repo, name) for name in repo.remotes)
    return [*filter(None, recorded), *USUAL_BASES]


def recorded_default(repo: Repo, remote: str) -> str | None:
    head = repo.refs.get(f"refs/remotes/{remote}/HEAD")
    return head.points_to.removeprefix(f"refs/remotes/{remote}/") if head else None


def may_be_long_lived(branch: str, defaults: Sequence[str]) -> bool:
    """A guess that reads no config and asks no remote."""
    return bool(_USUAL.fullmatch(branch)) or branch in defaults
