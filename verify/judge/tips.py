"""A commit that stands for some work, and the part that it plays in its repo."""

from enum import StrEnum
from typing import NamedTuple

from landed.verify.git.run import Oid


class Role(StrEnum):
    BRANCH = "branch"  # the slot's branch
    BASE = "base"  # the clone's own base branch
    OTHER = "other"  # HEAD elsewhere, or a tip that the caller named
    PIN = "pin"


class Tip(NamedTuple):
    role: Role
    name: str
    commit: Oid
