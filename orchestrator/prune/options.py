"""What the user asked a pruning to take."""

import time
from datetime import timedelta
from typing import NamedTuple

TOO_NEW = "it is newer than --older-than"


class PruneOptions(NamedTuple):
    """The flags of `landed prune` that choose what may be removed."""

    older_than: timedelta | None = None
    remote: bool = False  # the counterparts of the branches that go
    all_remote: bool = False  # and landed branches that only the remote has
    give_up_ignored: bool = False
    dropped: bool = False  # and branches that were given up

    def is_too_new(self, when: float) -> bool:
        """Return whether `--older-than` spares something with this Unix time."""
        age = timedelta(seconds=time.time() - when)
        return self.older_than is not None and age < self.older_than
