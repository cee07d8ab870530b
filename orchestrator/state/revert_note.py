"""The note by which a task that `landed revert` made knows which task it undoes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import files
from landed.verify.git.run import Oid

_FILE = ".close-reverts"  # beside the progress file
_VERSION = 1


class RevertedTip(NamedTuple):
    """The first task's branch in one repository, as it was when the revert was made."""

    repo: str  # the repository's path
    branch: str
    commit: Oid


class RepoWork(NamedTuple):
    """What a task has landed in one repository."""

    original: str  # the repository's path
    base: str
    commits: Sequence[Oid]  # oldest first


class RevertNote(NamedTuple):
    """Which task a revert undoes, why, and all that the task had landed."""

    revert_branch: str  # the new task's
    reason: str
    slot: str  # the first task, as the worklog names it
    close: str | None
    branch: str | None
    originals: dict[str, str]
    tips: Sequence[RevertedTip]
    work: Mapping[str, RepoWork]  # all that has to be undone, by the repo's name
    # The base's commits that `work` has only a part of, as the rest is another task's.
    shared: Mapping[str, Sequence[Oid]] = {}


def write(state_dir: Path, note: RevertNote) -> None:
    """Store the note in the new task."""
    fields = {"version": _VERSION, **note._asdict()}
    files.replace(state_dir / _FILE, json.dumps(fields).encode())


def delete(state_dir: Path) -> None:
    """Delete a task's note, once the first task has been given up."""
    (state_dir / _FILE).unlink()


def read(state_dir: Path) -> RevertNote | None:
    """Return a task's note, or None if it has none that can be read."""
    try:
        fields = json.loads((state_dir / _FILE).read_bytes())
        if fields.pop("version") > _VERSION:
            return None
        tips = [RevertedTip(*each) for each in fields.pop("tips")]
        work = {name: RepoWork(*each) for name, each in fields.pop("work").items()}
        return RevertNote(**fields, tips=tips, work=work)
    except (OSError, ValueError, LookupError, TypeError):
        return None
