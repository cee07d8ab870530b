"""Telling the long-lived branches of a remote, which work can land on, by name."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from landed.verify.git.repo import Repo

USUAL_BASES = ("main", "master")
_VERSION = r"v?\d+(\.(\d+|x))*"
_USUAL_NAMES = re.compile(
    rf"main|master|trunk|develop|gh-pages|stable|maint"
    rf"|(release|stable|maint|support)[/-]{_VERSION}"
    rf"|v?\d+(\.\d+)*\.x"
)


def is_long_lived(branch: str, base: str, patterns: Sequence[str] | None) -> bool:
    """Return whether a branch is the base, or has the name of a long-lived branch.

    `patterns` is the config key `lines`. None means the usual names, such as `develop`
    and `release/1.x`.
    """
    if branch == base:
        return True
    if patterns is None:
        return bool(_USUAL_NAMES.fullmatch(branch))
    return any(fnmatchcase(branch, pattern) for pattern in patterns)


def likely_default_branches(repo: Repo) -> list[str]:
    """List the names that the default branch may have, without asking any remote.

    Those that `refs/remotes/*/HEAD` record come first, and then `main` and `master`.
    """
    recorded = (recorded_default_branch(repo, name) for name in repo.remotes)
    return [*filter(None, recorded), *USUAL_BASES]


def recorded_default_branch(repo: Repo, remote: str) -> str | None:
    """Return the branch that `refs/remotes/<remote>/HEAD` names, or None if absent."""
    head = repo.refs.get(f"refs/remotes/{remote}/HEAD")
    return head.points_to.removeprefix(f"refs/remotes/{remote}/") if head else None


def may_be_long_lived(branch: str, defaults: Sequence[str]) -> bool:
    """Return whether a branch has a usual long-lived name, or is one of `defaults`.

    It is a guess that reads no config and asks no remote.
    """
    return bool(_USUAL_NAMES.fullmatch(branch)) or branch in defaults
