"""Which commits of a task still have to be reverted, by git's objects alone.

A verdict of `reverted` is not enough for that: it allows a little of the work to be
left, and a rollback has to take out all of it. Neither is `remains.measure`, which
finds every line gone while the work's indentation, a brace or a file's mode is still
there, or while the line that the work replaced has not come back.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.merge import Merger
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store


class LeftToRevert(NamedTuple):
    """What a base still has of some commits' work."""

    commits: list[Oid]  # those that are not proved to be undone, oldest first
    has_an_intact_file: bool  # some file has the whole of its change


class _Edit(NamedTuple):
    """One commit's change to one file."""

    commit: Oid
    change: Change


def read_remains(store: Store, commits: Sequence[Oid], tip: Oid) -> LeftToRevert:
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
        if merger.holds(change.inverse, entry):
            continue
        if _has_lines_as_before(merger, change, entry) and _has_a_revert(
            store, edits, tip, path
        ):
            continue
        remaining.update(edit.commit for edit in edits)
        has_an_intact_file = has_an_intact_file or merger.holds(change, entry)
    if remaining:  # reverting only some of these would bring a change back
        remaining |= cancelled_out
    return LeftToRevert(
        [each for each in commits if each in remaining], has_an_intact_file
    )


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
                if merger.holds(so_far.inverse, change.old):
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
        before, is_clean = merger.apply(edit.change.inverse, before)
        if not is_clean:
            return Change(last.path, first.old, last.new)
    return Change(last.path, before, last.new)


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
