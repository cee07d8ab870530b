"""The versions that a file had in the target just before some work came.

Where the landing overruled somebody else's edit, a revert brings that edit back. Its
text must not then be taken for a rewording of the work.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from landed.verify.git.position import Position
from landed.verify.git.store import Change, Entry
from landed.verify.remains.measure import WorkFile
from landed.verify.replay.branch import CommitChange
from landed.verify.replay.target import TargetFiles

# A file's last edits up to the landing, among which the first of the work is sought.
_RECENT_EDITS = 8


class OverruledVersion(NamedTuple):
    """A version of the target's, on top of which all or a part of the work was put."""

    entry: Entry
    drafts: list[Entry | None]  # the work's own versions, of which it may have lines


def find_overruled_versions(
    target: TargetFiles,
    file: WorkFile,
    landing: Position,
    list_deltas: Callable[[], Iterable[CommitChange]],
) -> Iterator[OverruledVersion]:
    """Yield, latest first, the versions that others edited and the work then changed.

    `list_deltas` gives what each of the work's commits did.
    """
    facts = target.history.merger.facts
    measured, path, old_path = file.measured, file.change.path, file.old_path
    if not (measured.old and measured.new):
        return
    positions: set[Position] = set()
    for name in (old_path, path):
        edited = target.earlier_edit_positions(name, landing)
        positions.update(islice(edited, _RECENT_EDITS))
    for position in sorted(positions, reverse=True):
        before = target.entry(old_path, position - 1)
        if not before or before == measured.old:
            continue
        deltas = (delta for delta in list_deltas() if delta.final_path == path)
        drafts = [measured, *(delta.change_since_fork for delta in deltas)]
        after = target.entry(path, position) or target.entry(old_path, position)
        edit = Change(path, before, after)
        # Counting lines misses an edit that only removes what others had written.
        brought_the_work = position == landing or after == measured.new
        if brought_the_work or any(facts.may_make_part(edit, d) for d in drafts):
            yield OverruledVersion(before, [draft.new for draft in drafts])
