"""Telling which of the commits that a task landed are its own to revert."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import landed_work
from landed.orchestrator.state.revert_note import RepoWork, RevertedTip
from landed.orchestrator.steps.original import fetch_commit
from landed.orchestrator.tasks import shared_commits
from landed.orchestrator.tasks.endings import CloseEnding
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short_id
from landed.verify.slot.location import (
    Location,
    existing_path,
)
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing


class OwnWork(NamedTuple):
    """What a revert has to undo, by the repo's name, and what to say of other tasks."""

    work: dict[str, RepoWork]
    shared: dict[str, list[Oid]]  # as in `RevertNote`
    of_others: list[str]  # a line for each commit that is left, as it is another task's
    warnings: list[str]


def find_own_work(task: CloseEnding, every: Sequence[CloseEnding]) -> OwnWork:
    """Return a task's work, less that of other tasks, or else with a warning of it.

    Two tasks with the same change both land as one commit. That belongs to the task
    that made it or, if neither did, to the one whose close ended first. Of a squash of
    several tasks, each has the commits that it made.
    """
    others = [e for e in every if (e.slot, e.branch) != (task.slot, task.branch)]
    own = OwnWork({}, {}, [], [])
    for name, commits in task.commits.items():
        to_revert = []
        for commit in commits:
            to_revert += _own_part(task, others, name, commit, own)
        if to_revert:
            own.work[name] = RepoWork(task.originals[name], task.bases[name], to_revert)
    return own


def _own_part(
    task: CloseEnding,
    others: Sequence[CloseEnding],
    name: str,
    commit: Oid,
    own: OwnWork,
) -> list[Oid]:
    """List what to revert for one landed commit: itself, the task's part, or nothing.

    What there is to say about other tasks is added to `own`.
    """
    label = f"{short_id(commit)} of {name}"
    sharers = [
        other
        for other in others
        if any(commit in commits for commits in other.commits.values())
    ]
    names = [
        other.branch or other.slot
        for other in sharers
        if not _only_carried(other, commit)
    ]
    is_made_elsewhere = commit in task.made_elsewhere.get(name, ())
    part = None
    if sharers or is_made_elsewhere or len(task.commits[name]) == 1:
        part, unclosed = _read_part(task, name, commit)
        names = list(dict.fromkeys([*names, *unclosed]))

    if part and not part.is_whole and names:
        own.shared.setdefault(name, []).append(commit)
        own.warnings.append(
            f"{label} also has the work of {listing(names)}, which stays"
        )
        return part.commits
    if is_made_elsewhere:
        for other in sharers:
            has_made_it = not any(
                commit in commits for commits in other.made_elsewhere.values()
            )
            if has_made_it or other.time < task.time:
                own.of_others.append(f"{label} is from {other.branch or other.slot}")
                return []
    if names:
        own.warnings.append(
            f"{label} also has the work of {listing(names)}, which is reverted with it"
        )
    elif part and not part.is_whole:
        own.warnings.append(
            f"{label} differs from the commits of {task.branch}, and may have "
            "the work of others. All of it is reverted"
        )
    return [commit]


def _only_carried(task: CloseEnding, commit: Oid) -> bool:
    """Return whether a close took this commit along, under others that are its own."""
    return any(
        commit in carried and len(carried) < len(task.commits[name])
        for name, carried in task.made_elsewhere.items()
    )


def _read_part(
    task: CloseEnding, name: str, commit: Oid
) -> tuple[shared_commits.TaskPart | None, list[str]]:
    """Return the task's part of a commit, and the other branches that began it.

    The part is None if it cannot be told, as when the task's branch has been deleted.
    Its commits are fetched into the original, where the revert is proved.
    """
    # A slot's own clone comes last, and only its reflog has the task's commits.
    for tip in reversed(list(find_tips(task, [name]))):
        with (
            contextlib.suppress(LandedError),
            RepoState.for_path(existing_path(Path(tip.repo))) as state,
        ):
            state.judge.long_lived_tip(task.bases[name])  # which fetches the commit
            part = shared_commits.find_part(state, tip.branch, commit)
            if part and not part.is_whole:
                for each in part.commits:
                    fetch_commit(each, state.repo, state.original)
            began = shared_commits.branches_that_began(state.repo, state.store, commit)
            not_others = (tip.branch, task.bases[name])
            return part, [branch for branch in began if branch not in not_others]
    return None, []


def find_tips(first: CloseEnding, names: Collection[str]) -> Iterator[RevertedTip]:
    """Yield the task's branch in each of the named repos that still has it.

    A branch of that name which a later task has made is left out.
    """
    if not first.branch or first.branch in first.bases.values():
        return
    paths = [(name, Path(first.originals[name])) for name in names]
    with contextlib.suppress(LandedError):  # its folder has gone
        location = Location(Path(first.slot))
        if location.slot_file:
            paths += [(name, location.home / name) for name in names]
    for name, path in paths:
        try:
            repo = Repo(existing_path(path))
            tip = repo.branches.get(first.branch)
        except LandedError:
            continue
        began_with = (first.began_with or {}).get(name)
        made = landed_work.commits_made_on(repo, first.branch)
        is_a_later_task = began_with and made and made[0] != began_with
        if tip and not is_a_later_task:
            yield RevertedTip(str(path), first.branch, tip)
