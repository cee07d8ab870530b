"""The one measure of what is left of some work at a commit.

Each line that the work changed is kept, reworded or gone. The measure ignores layout,
follows lines that move, and counts a binary file as one line.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from landed.verify.git.merge import Merger
from landed.verify.git.net_change import DISPUTED, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.remains.file import Count, FileRemains
from landed.verify.remains.moves import Elsewhere, are_telling

# Stands for any file at the old name of one that the work renamed, which is one line.
# As a gitlink, it has no content to be read.
_OLD_NAME = Entry(b"160000", "0")


class Remains(NamedTuple):
    files: Sequence[Count]

    @property
    def gone(self) -> int:
        return sum(file.gone for file in self.files)

    @property
    def total(self) -> int:
        return sum(file.total for file in self.files)

    @property
    def is_mostly_gone(self) -> bool:
        return 2 * self.gone > self.total

    @property
    def lost_files(self) -> list[str]:
        """List the paths in which nothing of the work is left."""
        return [file.path for file in self.files if file.is_lost]

    @property
    def mostly_gone_files(self) -> list[str]:
        return [file.path for file in self.files if file.gone > file.holding]


class WorkFile(NamedTuple):
    """One file of the work. A renamed one is its edits, and its old name's removal."""

    change: Change  # as the work's net change lists it
    measured: Change
    source: str  # its name before the work

    def as_measured(self, entry: Entry | None) -> Entry | None:
        return _OLD_NAME if entry and self.measured.old == _OLD_NAME else entry


def files_of(work: NetChange) -> Iterator[WorkFile]:
    """Yield the files in which the work changes any line, mode or name."""
    old_names = set(work.sources.values())
    for change in work.changes:
        measured = work.with_source(change)
        if change in old_names:
            measured = change._replace(old=_OLD_NAME)
        if measured.old not in (measured.new, DISPUTED):
            yield WorkFile(change, measured, work.source_of(change).path)


def measure(
    merger: Merger, work: NetChange, at: Oid, other_side: Oid, lenient: bool = True
) -> Remains:
    """Count what is left of the work in the commit `at`.

    `other_side` is the commit that the work was merged with or put on, to give `at`.
    Unless `lenient`, a line holds only where it stands word for word. That is for a
    commit so much later that new text in a line's place need not be a rewording.
    """
    store, counts = merger.store, []
    elsewhere = Elsewhere(merger.texts, work, lambda: store.changes(other_side, at))
    for file in files_of(work):
        remains = FileRemains(merger.texts, file.measured)
        name = name_in(store, file, file.change.path, work.tip, at)
        theirs = store.entry(other_side, name) or store.entry(other_side, file.source)
        remains.add_other_side(file.as_measured(theirs))
        if remains.follow(file.as_measured(store.entry(at, name))) and lenient:
            remains.seek(
                elsewhere.gains(but=[name] if name != file.change.path else [])
            )
        count = remains.count
        if not lenient:
            count = count._replace(
                reworded=0, swept_away=count.swept_away + count.reworded
            )
        counts.append(count)
    return Remains(counts)


def name_in(store: Store, file: WorkFile, name: str, before: Oid, after: Oid) -> str:
    """Return a file's name in the later commit, given its name in the earlier one."""
    if not file.change.new or store.entry(after, name) or not store.entry(before, name):
        return name
    return store.renames(before, after).get(name, name)


def is_intact(merger: Merger, change: Change, entry: Entry | None) -> bool:
    """Return whether this version plainly has all of a change. It takes no diff."""
    if entry == change.new:
        return True
    marks = merger.facts.line_changes(change)
    is_recognisable = bool(entry) and are_telling(marks.new_lines)
    return is_recognisable and merger.facts.bears(marks, entry)


def is_all_intact(merger: Merger, work: NetChange, at: Oid) -> bool:
    """Return whether the commit plainly has all of the work."""
    return all(
        is_intact(merger, work.with_source(change), merger.store.entry(at, change.path))
        for change in work.changes
    )
