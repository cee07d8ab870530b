"""How closes have ended, as the worklog has it.

It outlives a task's folder, and an agent often removes its worktree when it is done.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from landed.orchestrator.state import worklog
from landed.orchestrator.state.revert_note import RepoWork
from landed.orchestrator.tasks.task import TaskState
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short_id
from landed.verify.support.errors import LandedError

_STATE_AFTER = {
    "complete": TaskState.LANDED,
    "abandoned": TaskState.ABANDONED,
    "reverted": TaskState.REVERTED,
}


class CloseEnding(NamedTuple):
    """One event of the worklog. The mappings are by the repo's name."""

    state: TaskState
    time: datetime
    slot: str  # the task's folder, as the worklog names it
    close: str | None
    branch: str | None
    reason: str
    landed: Mapping[str, Oid]  # the commit that brought the work
    commits: Mapping[str, Sequence[Oid]]  # all that it put on the base, oldest first
    bases: Mapping[str, str]
    originals: Mapping[str, str]
    # These two are as in `LandedWork`. An earlier release logged neither.
    made_elsewhere: Mapping[str, Sequence[Oid]] = {}
    began_with: Mapping[str, Oid] | None = None
    # For a revert: the work, and the base's commit at which it was proved to be undone.
    undone: Mapping[str, RepoWork] = {}
    undone_at: Mapping[str, Oid] = {}
    shared: Mapping[str, Sequence[Oid]] = {}  # as in `RevertNote`


def read(since: datetime | None = None) -> list[CloseEnding]:
    """List the endings since that time, oldest first. Raise if the log is damaged."""
    return sorted(_endings(since), key=lambda ending: ending.time)


def latest_by_task(since: datetime | None) -> dict[str, CloseEnding]:
    """Return each folder's last ending, or none at all if the log cannot be read.

    A close that completes again does not replace its earlier ending.
    """
    latest: dict[str, CloseEnding] = {}
    with contextlib.suppress(LandedError):
        for ending in read(since):
            earlier = latest.get(ending.slot)
            if not earlier or _replaces(ending, earlier):
                latest[ending.slot] = ending
    return {slot: _as_it_stands(ending) for slot, ending in latest.items()}


def _replaces(ending: CloseEnding, earlier: CloseEnding) -> bool:
    """Return whether an ending says more of its folder than the one before it."""
    if ending.undone:
        return not _has_other_work(earlier, ending)
    if ending.close != earlier.close:
        return True
    if earlier.undone:  # the close was still open when its work was reverted
        return _has_other_work(ending, earlier)
    return ending.state is not TaskState.LANDED


def _has_other_work(landing: CloseEnding, revert: CloseEnding) -> bool:
    """Return whether a close has landed commits of its own that a revert left out."""
    for name, commits in landing.commits.items():
        own = set(commits).difference(landing.made_elsewhere.get(name, ()))
        undone = revert.undone[name].commits if name in revert.undone else ()
        if not own.issubset([*undone, *revert.shared.get(name, ())]):
            return True
    return False


def _as_it_stands(ending: CloseEnding) -> CloseEnding:
    """Return an ending that does not hide work which is on the base.

    A reverted task whose work is back has landed. An abandoned one names what did land.
    """
    if ending.state is TaskState.ABANDONED and ending.landed:
        places = ", ".join(
            f"{short_id(commit)} on {ending.bases[name]} of {name}"
            for name, commit in ending.landed.items()
        )
        return ending._replace(reason=f"{ending.reason}; partly landed: {places}")
    if not ending.undone:
        return ending
    from landed.orchestrator.state import reverting  # which loads the whole judge

    back = {
        name: work
        for name, work in ending.undone.items()
        if reverting.is_back(work, ending.undone_at[name])
    }
    if not back:
        return ending
    return ending._replace(
        state=TaskState.LANDED,
        landed={
            name: (ending.shared.get(name) or work.commits)[-1]
            for name, work in back.items()
        },
        commits={name: work.commits for name, work in back.items()},
        bases={name: work.base for name, work in back.items()},
    )


def _endings(since: datetime | None) -> Iterator[CloseEnding]:
    """Yield the endings since that time. A close that found no work has none."""
    for event, state in _STATE_AFTER.items():
        for row in worklog.events({"event": event}, None, since, None):
            if not row.get("had_work", True):
                continue
            yield CloseEnding(
                state,
                datetime.fromisoformat(row["time"]),
                row["slot"],
                row["close"],
                row["branch"],
                row.get("reason", ""),
                row.get("landed", {}),
                row.get("commits", {}),
                row.get("bases", {}),
                row.get("originals", {}),
                row.get("made_elsewhere", {}),
                row.get("began_with"),
                {name: RepoWork(*each) for name, each in row.get("undone", {}).items()},
                row.get("undone_at", {}),
                row.get("shared", {}),
            )
