"""Finding the task that a name means, with all that its closes have landed."""

import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from landed.orchestrator.state import landed_work, snapshot
from landed.orchestrator.tasks import finding_tasks
from landed.orchestrator.tasks.endings import CloseEnding
from landed.orchestrator.tasks.task import TaskState
from landed.verify.git.repo import is_repo
from landed.verify.git.run import Oid
from landed.verify.slot.location import (
    existing_path,
    find_home,
    slot_file,
)
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, local
from landed.verify.support.shell import command
from landed.verify.support.text import did_you_mean, escape, listing


def find_landing(
    typed: str, here: Path, every: Sequence[CloseEnding]
) -> tuple[CloseEnding, list[str]]:
    """Return all that the named task's closes have landed, as one ending, and warnings.

    The name is a task's folder, a slot's number, or the branch of a close near `here`.
    """
    try:
        fleet = finding_tasks.find(here)
        ours = {str(original.path) for original in fleet.originals}
        numbered = [each.path for each in fleet.folders if each.path.name == typed]
        # A slot's branch is not known before it is read.
        maybe = [each.path for each in fleet.folders if each.branch in (typed, None)]
    except LandedError:
        ours, numbered, maybe = set(), [], []
    homes = {escape(find_home(path)) for path in _folders_named(typed, numbered)}
    unfinished: dict[str, CloseEnding] = {}
    for folder in dict.fromkeys([*maybe, *_folders_named(typed, numbered)]):
        with contextlib.suppress(LandedError):
            slot = Slot(existing_path(folder))
            is_named = slot.branch == typed or escape(slot.location.home) in homes
            if is_named and (landing := _unfinished_landing(slot, every)):
                unfinished[landing.slot] = landing
    every = [*every, *unfinished.values()]
    near = [e for e in every if not ours.isdisjoint(e.originals.values())]
    named = [e for e in near if e.branch == typed] or [
        e for e in every if e.slot in homes
    ]
    landings = [e for e in named if e.state is TaskState.LANDED or e.landed]
    if not landings:
        others = {each.branch for each in near if each.branch} - {typed}
        raise LandedError(
            f"{typed} is no task that has landed{did_you_mean(typed, others)}",
            local(
                "list the tasks", argv("landed", "status", "--all", "--since", "30d")
            ),
        )
    if len(places := sorted({each.slot for each in landings})) > 1:
        cause = f"{typed} has landed from more than one task: {listing(places)}"
        raise LandedError(cause, "name the folder of the one that is meant")
    last = landings[-1]
    namesakes = [each for each in landings if each.branch == last.branch]
    its_own = [each for each in namesakes if _is_same_task(each, last)]
    warnings = []
    if len(its_own) < len(namesakes) and last.branch not in last.bases.values():
        warnings.append(
            f"an earlier task was also called {last.branch}. Its work stays"
        )
    if not last.state.has_ended:
        give_up = command("landed", "close", last.slot, "abandon=reverted")
        warnings.append(
            f"the close of {typed} is still open, and may land the rest until the "
            f"revert has landed. To give it up now: {give_up}"
        )
    return _joined(its_own), warnings


def _unfinished_landing(slot: Slot, every: Sequence[CloseEnding]) -> CloseEnding | None:
    """Return what an open or abandoned close has landed, if the worklog lacks that."""
    home = escape(slot.location.home)
    logged = [each for each in every if each.slot == home]
    if slot.record:
        state, close = TaskState.STALLED, slot.record.close
    elif logged and logged[-1].state is TaskState.ABANDONED and not logged[-1].landed:
        state, close = TaskState.ABANDONED, logged[-1].close or ""
    else:
        return None
    with snapshot.read(slot) as repos:
        work = landed_work.read_unfinished(repos)
    if not any(work.commits.values()):
        return None
    now = datetime.now(UTC)
    return CloseEnding(state, now, home, close, slot.branch, "", **work._asdict())


def _is_same_task(earlier: CloseEnding, last: CloseEnding) -> bool:
    """Return whether two closes of one folder and branch name are of the same task."""
    if earlier.close == last.close:
        return True
    if last.branch in last.bases.values():  # each close of a base is a task of its own
        return False
    if earlier.began_with is None or last.began_with is None:
        return earlier.began_with == last.began_with
    return not earlier.began_with.items().isdisjoint(last.began_with.items())


def _folders_named(typed: str, numbered: Sequence[Path]) -> list[Path]:
    """List the folders that a name may mean: itself as a path, and those in `numbered`.

    It counts as a path if it is a repository or slot, or if it has a `/` and does not
    exist. A path within a task means no task.
    """
    path = Path(typed)
    if path.exists() and not (is_repo(path) or slot_file(path.resolve())):
        return list(numbered)
    return [path, *numbered] if path.exists() or "/" in typed else list(numbered)


def _joined(landings: Sequence[CloseEnding]) -> CloseEnding:
    """Return the last of a task's landings, with the commits of the earlier ones."""
    commits: dict[str, list[Oid]] = {}
    made_elsewhere: dict[str, list[Oid]] = {}
    originals: dict[str, str] = {}
    bases: dict[str, str] = {}
    for landing in landings:
        originals |= landing.originals
        bases |= landing.bases
        for name, some in landing.commits.items():
            new = [each for each in some if each not in commits.get(name, [])]
            commits.setdefault(name, []).extend(new)
            made_elsewhere.setdefault(name, []).extend(
                each for each in new if each in landing.made_elsewhere.get(name, ())
            )
    return landings[-1]._replace(
        commits=commits, made_elsewhere=made_elsewhere, originals=originals, bases=bases
    )


def with_commits_from_its_folder(first: CloseEnding) -> CloseEnding:
    """Return the ending with the landed commits read afresh from the task's folder.

    An earlier release did not log them. If the folder is on another branch now, the
    ending comes back as it is.
    """
    slot = Slot(existing_path(Path(first.slot)))
    if slot.branch != first.branch:
        return first
    with snapshot.read(slot) as repos:
        return first._replace(**landed_work.read(repos, repos)._asdict())
