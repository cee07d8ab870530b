"""Branches that hold commits taken off a base. The name says that they stay here."""

import re

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short

_NAME = re.compile(r"private[/-].+-[0-9a-f]{10}(-\d+)?")


def is_private(branch: str) -> bool:
    return bool(_NAME.fullmatch(branch))


def name_for(repo: Repo, base: str, commit: Oid) -> str:
    """A free name, or that of the private branch which is at this commit already."""
    # No folder of branches can have the name of a branch.
    prefix = "private-" if "private" in repo.branches else "private/"
    name = f"{prefix}{base}-{short(commit)}"
    return name if repo.branches.get(name) == commit else repo.free_branch_name(name)
