"""Counting how often a close has failed in a row with nothing done in between."""

import contextlib
import hashlib
import re
from collections.abc import Iterator, Sequence

from landed.orchestrator.state.progress import Ending, State
from landed.orchestrator.state.stored import Close
from landed.verify.git.repo import Repo
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError

# What differs between failures that are alike: each call rebases to new commits, which
# a server may quote, and each run of the tests takes another time.
_VARIES = re.compile(r"\b[0-9a-f]{7,64}\b|\d+")


def count_failure(close: Close, errors: Sequence[LandedError]) -> int:
    """Note a failure in the progress, and return how often it has come in a row.

    The count begins again when the errors change, a step gets done, or somebody commits
    or edits. This also lets the next call try the failed steps again.
    """
    progress = last = close.progress
    if not close.stored_record:  # nothing is pinned, so only the count is worth keeping
        progress.ended = Ending.UNOPENED
        if close.stored_progress and close.stored_progress.ended is Ending.UNOPENED:
            last = close.stored_progress
    causes = [_VARIES.sub("", error.cause) for error in errors]
    # Sorted, since a step that each call takes again moves to the end of the progress.
    done = sorted(progress.keys_in_state(State.DONE))
    situation = (causes, done, list(_signs_of_activity(close.slot)))
    digest = hashlib.sha256(ascii(situation).encode()).hexdigest()
    times = last.gate_failures + 1 if digest == last.gate_failure else 1
    progress.gate_failure, progress.gate_failures = digest, times
    progress.retry = True
    return times


def _signs_of_activity(slot: Slot) -> Iterator[object]:
    """Yield each covered repo's tips, and the names and sizes of its dirty files."""
    for member in slot.covered:
        repo = Repo(member.repo.path)
        with contextlib.suppress(LandedError):  # a damaged repo is one of the failures
            yield repo.head, repo.branches.get(slot.branch or "")
            for path in repo.dirty_paths():
                file = repo.path / path
                yield path, file.is_file() and file.stat().st_size
