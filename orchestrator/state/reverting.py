"""The note by which a task that `landed revert` made knows which task it undoes.

Once the new task has landed, the first one counts as given up.
"""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import files
from landed.orchestrator.state.stored import Close, update_refs
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import Oid
from landed.verify.records import pins
from landed.verify.slot.location import existing_path
from landed.verify.support.errors import LandedError

_FILE = ".close-reverts"  # beside the progress file
_VERSION = 1


class RevertedTip(NamedTuple):
    """The first task's branch in one repository, as it was when the revert was made."""

    repo: str  # the repository's path
    branch: str
    commit: Oid


class RevertNote(NamedTuple):
    revert_branch: str  # the new task's
    reason: str
    slot: str  # the first task, as the worklog names it
    close: str | None
    branch: str | None
    originals: dict[str, str]
    tips: Sequence[RevertedTip]


def write(state_dir: Path, note: RevertNote) -> None:
    """Store the note in the new task."""
    fields = {"version": _VERSION, **note._asdict()}
    files.replace(state_dir / _FILE, json.dumps(fields).encode())


def give_up_the_reverted_task(close: Close) -> None:
    """If `landed revert` made this task, record the task that it undoes as given up.

    That task's tips get `abandoned` refs, the worklog gets the event `reverted`, and
    the note is deleted. The caller has to know that the revert has landed.
    """
    file = close.slot.location.state_dir / _FILE
    note = _read(file)
    if not note or note.revert_branch != close.slot.branch:
        return
    refs = []
    for tip in note.tips:
        with contextlib.suppress(LandedError):  # its folder has been deleted since
            repo = Repo(existing_path(Path(tip.repo)))
            if is_repo(repo.path):
                ref = pins.pin_ref_name(
                    repo, "abandoned", close.record.close, tip.branch, tip.commit
                )
                update_refs(repo, {ref: tip.commit})
                refs.append(ref)
    close.log(
        "reverted",
        slot=note.slot,
        close=note.close,
        branch=note.branch,
        reason=note.reason,
        originals=note.originals,
        refs=refs,
        by=str(close.slot.location.home),
    )
    file.unlink()


def _read(file: Path) -> RevertNote | None:
    """Return the note in a file, or None if it has none that can be read."""
    try:
        fields = json.loads(file.read_bytes())
        if fields.pop("version") > _VERSION:
            return None
        tips = [RevertedTip(*each) for each in fields.pop("tips")]
        return RevertNote(**fields, tips=tips)
    except (OSError, ValueError, LookupError, TypeError):
        return None
