"""The note by which a task that `landed revert` made knows which task it undoes.

The worklog says which commits a task has landed. Only git's objects say whether their
work is still on the base, and `read_remains` is the one place that asks them. The first
task counts as reverted, and so as given up, once nothing remains in any of its repos.
"""

import contextlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import files
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close, update_refs
from landed.verify.git.merge import Merger
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.records import pins
from landed.verify.slot.location import existing_path
from landed.verify.support.errors import LandedError
from landed.verify.support.shell import command
from landed.verify.support.text import listing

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


class Remains(NamedTuple):
    """What a base still has of some commits' work."""

    commits: list[Oid]  # those that are not proved to be undone, oldest first
    has_an_intact_file: bool  # some file has the whole of its change


class _Edit(NamedTuple):
    """One commit's change to one file."""

    commit: Oid
    change: Change


class RevertNote(NamedTuple):
    revert_branch: str  # the new task's
    reason: str
    slot: str  # the first task, as the worklog names it
    close: str | None
    branch: str | None
    originals: dict[str, str]
    tips: Sequence[RevertedTip]
    work: Mapping[str, RepoWork]  # all that has to be undone, by the repo's name


def write(state_dir: Path, note: RevertNote) -> None:
    """Store the note in the new task."""
    fields = {"version": _VERSION, **note._asdict()}
    files.replace(state_dir / _FILE, json.dumps(fields).encode())


def read_remains(store: Store, commits: Sequence[Oid], tip: Oid) -> Remains:
    """Return what the tip still has of these commits' work, file by file.

    A file's change is undone if taking it out again would alter nothing. Whatever is
    not proved to be undone remains, such as a line that others have changed since.
    """
    merger = Merger(store)
    edits_by_path = _edits_by_path(merger, commits)
    remaining: set[Oid] = set()
    cancelled_out: set[Oid] = set()
    has_an_intact_file = False
    for path, edits in edits_by_path.items():
        change = _net_change(merger, edits)
        if change.old == change.new:
            cancelled_out.update(edit.commit for edit in edits)
            continue
        if change.new and not store.entry(tip, path):
            renamed = store.renames(edits[-1].commit, tip).get(path)
            # Otherwise it is the work's own rename that was taken back.
            if renamed and renamed not in edits_by_path:
                path = renamed
        entry = store.entry(tip, path)
        if merger.holds(_inverse(change), entry):
            continue
        if _has_lines_as_before(merger, change, entry) and _has_a_revert(
            store, edits, tip, path
        ):
            continue
        remaining.update(edit.commit for edit in edits)
        has_an_intact_file = has_an_intact_file or merger.holds(change, entry)
    if remaining:  # reverting only some of these would bring a change back
        remaining |= cancelled_out
    return Remains([each for each in commits if each in remaining], has_an_intact_file)


def _edits_by_path(merger: Merger, commits: Sequence[Oid]) -> dict[str, list[_Edit]]:
    """List each file's edits, less those that were undone before a later one."""
    by_path: dict[str, list[_Edit]] = {}
    for commit in commits:
        changes = list(merger.store.commit_changes(commit))
        merger.store.fetch_missing_versions(changes)
        for change in changes:
            edits = by_path.setdefault(change.path, [])
            if edits and edits[-1].change.new != change.old:  # others came between
                so_far = _net_change(merger, edits)
                if merger.holds(_inverse(so_far), change.old):
                    edits.clear()
            edits.append(_Edit(commit, change))
    return by_path


def _net_change(merger: Merger, edits: Sequence[_Edit]) -> Change:
    """Return one file's edits as one change.

    What others did between them is left out of it, unless that conflicts.
    """
    first, last = edits[0].change, edits[-1].change
    before = last.new
    for edit in reversed(edits):
        before, is_clean = merger.apply(_inverse(edit.change), before)
        if not is_clean:
            return Change(last.path, first.old, last.new)
    return Change(last.path, before, last.new)


def _inverse(change: Change) -> Change:
    """Return the change that undoes this one."""
    return Change(change.path, change.new, change.old)


def _has_lines_as_before(merger: Merger, change: Change, entry: Entry | None) -> bool:
    """Return whether a file lacks the lines that a change added, and has those it took.

    A merge cannot tell that once others have edited the lines next to them.
    """
    path, old, new = change
    if not (old and new and entry and entry.is_file and old.mode == entry.mode):
        return False
    if not new.is_file or not merger.texts.can_merge(path, old, new, entry):
        return False
    before, after, now = (
        Counter(merger.store.read(each.id).splitlines()) for each in (old, new, entry)
    )
    added, removed = after - before, before - after
    if not (added or removed):  # it only moved lines
        return False
    are_gone = all(now[line] <= before[line] for line in added if line.strip())
    are_back = all(now[line] >= before[line] for line in removed if line.strip())
    return are_gone and are_back and any(map(bytes.strip, added + removed))


def _has_a_revert(store: Store, edits: Sequence[_Edit], tip: Oid, path: str) -> bool:
    """Return whether a `git revert` of one of the edits has changed the file since.

    That tells a conflict that was settled from lines that others have only reworded.
    """
    mentions = [f"--grep=This reverts commit {edit.commit}" for edit in edits]
    reverts = store.commits(tip, [edits[-1].commit], *mentions)
    return any(
        store.entry(each, path) != store.entry(store.first_parent(each), path)
        for each in reverts
    )


def commits_left(state: RepoState, work: RepoWork) -> list[Oid]:
    """List the commits whose work is not undone on the base, as the remote has it."""
    tip = state.judge.long_lived_tip(work.base)
    return read_remains(state.store, work.commits, tip).commits


def is_back(work: RepoWork, undone_at: Oid) -> bool:
    """Return whether work has returned since that commit of the base.

    No remote is asked, and it is False if that cannot be told.
    """
    with (
        contextlib.suppress(LandedError),
        RepoState.for_path(existing_path(Path(work.original)), offline=True) as state,
    ):
        tip = state.judge.long_lived_tip(work.base)
        if tip != undone_at and state.store.reaches(tip, undone_at):
            return read_remains(state.store, work.commits, tip).has_an_intact_file
    return False


def _prove_undone(work: RepoWork, repos: Snapshot) -> Oid:
    """Return the base's tip, at which the work is undone. Raise if it is not."""
    with contextlib.ExitStack() as stack:
        by_original = {str(each.original.path): each for each in repos.values()}
        state = by_original.get(work.original)
        if not state:
            path = existing_path(Path(work.original))
            state = stack.enter_context(RepoState.for_path(path))
        if left := commits_left(state, work):
            commits = listing([commit[:10] for commit in left])
            cause = f"the work of {commits} is not undone on {work.base}"
            raise LandedError(cause, "revert it again")
        return state.judge.long_lived_tip(work.base)


def give_up_the_reverted_task(close: Close, repos: Snapshot) -> None:
    """If this close is of a revert, log the first task as reverted and keep its tips.

    Unless its work is proved to be undone in every repo, only warn of what is left.
    """
    file = close.slot.location.state_dir / _FILE
    note = _read(file)
    if not note or note.revert_branch != close.slot.branch:
        return
    undone_at = {}
    for name, work in note.work.items():
        try:
            undone_at[name] = _prove_undone(work, repos)
        except LandedError as error:
            task = note.branch or note.slot
            again = command("landed", "revert", task, "--reason", note.reason)
            close.warn(
                f"{name}: {task} does not count as reverted: {error.cause}; "
                f"remedy: {again}"
            )
    if len(undone_at) < len(note.work):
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
        undone=note.work,
        undone_at=undone_at,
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
        work = {name: RepoWork(*each) for name, each in fields.pop("work").items()}
        return RevertNote(**fields, tips=tips, work=work)
    except (OSError, ValueError, LookupError, TypeError):
        return None
