"""Counting how often a close has failed in a row with nothing done in between."""

import contextlib
import hashlib
import re
from collections.abc import Iterator, Sequence

from landed.orchestrator.state.progress import Ending, State
from landed.orchestrator.state.stored import Close
from landed.verify.git.repo import Repo
from landed.verify.support.errors import LandedError


def count(close: Close, problems: Sequence[LandedError]) -> int:
    """Note this failure, and return how many times it has now come."""
    progress = last = close.progress
    if not close.remembered:  # nothing is pinned, so only the count is worth keeping
        progress.ended = Ending.UNOPENED
        if close.on_disk and close.on_disk.ended is Ending.UNOPENED:
            last = close.on_disk
    # Without their numbers, since a test run that fails alike takes another time.
    causes = [re.sub(r"\d+", "", problem.cause) for problem in problems]
    situation = (causes, progress.having(State.DONE), list(_marks_of_progress(close)))
    digest = hashlib.sha256(ascii(situation).encode()).hexdigest()
    times = last.gate_failures + 1 if digest == last.gate_failure else 1
    progress.gate_failure, progress.gate_failures = digest, times
    progress.retry = True
    return times


def _marks_of_progress(close: Close) -> Iterator[object]:
    """What changes when someone commits or edits in a covered repo."""
    for member in close.slot.covered:
        repo = Repo(member.repo.path)
        with contextlib.suppress(LandedError):  # a damaged repo is one of the failures
            yield repo.head, repo.branches.get(close.slot.branch or "")
            for path in repo.dirty():
                file = repo.path / path
                yield path, file.is_file() and file.stat().st_size
