"""Naming the branches that hold commits which were taken off a base, unpushed.

The name says that they stay on this machine.
"""

import re

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short_id

_NAME = re.compile(r"private[/-].+-[0-9a-f]{10}(-\d+)?")


def is_private(branch: str) -> bool:
    """Return whether a branch is named like `private/<base>-<commit>`."""
    return bool(_NAME.fullmatch(branch))


def choose_name(repo: Repo, base: str, commit: Oid) -> str:
    """Return a name for the private branch that is to hold a commit of the base.

    It is a free one, or that of the private branch which is at this commit already.
    """
    # No folder of branches can have the name of a branch.
    prefix = "private-" if "private" in repo.branches else "private/"
    name = f"{prefix}{base}-{short_id(commit)}"
    return name if repo.branches.get(name) == commit else repo.free_branch_name(name)
