"""Fetching into the scratch repository, with the settings of a user's repository.

Git runs in the scratch repository, so that the refs and shallow boundaries of a fetch
stay there too. URLs, credentials and proxies are carried over as settings.
"""

import contextlib
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, encode_lines
from landed.verify.support.errors import LandedError

# These describe the user's repository, and not how to reach its remotes.
_NOT_CARRIED = (
    "branch.",
    "core.bare",
    "core.repositoryformatversion",
    "core.worktree",
    "extensions.",
    "include.",
    "includeif.",
    "submodule.",
)
_OWN_SETTINGS = {
    "core.hooksPath": os.devnull,
    "fetch.bundleURI": "",
    "fetch.writeCommitGraph": "false",
}
NO_SIDE_EFFECTS = (
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--no-recurse-submodules",
)
# A setting such as http.<url>.extraHeader says for itself which host it is meant for.
_FOR_ONE_URL = re.compile(r"(http|credential)\..+://")
_TRANSFER_FACTOR = 15


def network_timeout(transfer: bool = False) -> float:
    """Return how many seconds to wait for a remote: `LANDED_TIMEOUT`, or 20.

    A `transfer`, which is a fetch or a push, carries data and gets 15 times as long.
    Raise if the variable is not a positive number.
    """
    typed = os.environ.get("LANDED_TIMEOUT") or "20"
    with contextlib.suppress(ValueError):
        if 0 < float(typed) < math.inf:
            return float(typed) * (_TRANSFER_FACTOR if transfer else 1)
    raise LandedError(
        f"LANDED_TIMEOUT={typed} is not a number of seconds",
        "give it a number, or leave it out",
    )


@lru_cache(64)
def scratch_git(repo: Repo, scratch: Path, is_own_host: bool = True) -> Git:
    """Return a git that runs in `scratch`, and reaches remotes as it does in `repo`.

    Unless it is to reach the repo's own host, it gets only settings for single URLs.
    """
    git = repo.git.with_env(GIT_DIR=str(scratch))
    git = copy_settings(repo, git, lambda key: may_carry(key, is_own_host))
    return _add_settings(git, list(_OWN_SETTINGS.items()))


def copy_settings(repo: Repo, git: Git, is_wanted: Callable[[str], bool]) -> Git:
    """Return `git` with those of repo's wanted settings that it does not have yet.

    None is given twice, since it could count twice, as an HTTP header does.
    """
    in_force = Counter(git.settings("--list"))
    lacking = []
    for key, value in repo.git.settings("--list"):
        if in_force[key, value]:
            in_force[key, value] -= 1
        elif is_wanted(key):
            lacking.append((key, value))
    return _add_settings(git, lacking)


def may_carry(key: str, is_own_host: bool) -> bool:
    """Return whether a repo's setting may be given to a git that contacts some host.

    The host of one of its remotes gets all but those that describe the repository, such
    as `branch.*`. Any other gets only `http` and `credential` settings that name a URL,
    so that the repository's credentials do not go there.
    """
    if is_own_host:
        return not key.startswith(_NOT_CARRIED)
    return bool(_FOR_ONE_URL.match(key))


def fetch(
    git: Git,
    remote: str,
    wanted: Iterable[str],
    *flags: str,
    timeout: float | None = None,
) -> None:
    """Fetch these refspecs or ids and nothing else. Raise if the remote lacks any.

    `git` is one that `scratch_git` made.
    """
    asked = encode_lines(wanted)
    words = (
        "fetch",
        "-q",
        *NO_SIDE_EFFECTS,
        "--refmap=",
        *flags,
        "--stdin",
        "--",
        remote,
    )
    git(*words, stdin=asked, timeout=timeout or network_timeout(transfer=True))


def _add_settings(git: Git, settings: list[tuple[str, str]]) -> Git:
    """Return `git` with these settings, given as key and value, added to its own.

    They go through the environment, where other users cannot read a credential.
    """
    first = int(git.env.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for index, (key, value) in enumerate(settings, first):
        variables[f"GIT_CONFIG_KEY_{index}"] = key
        variables[f"GIT_CONFIG_VALUE_{index}"] = value
    return git.with_env(**variables)
