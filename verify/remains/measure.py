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
from landed.verify.remains.fates import FateCounts
from landed.verify.remains.file import FileRemains
from landed.verify.remains.moves import GainsByFile, are_distinctive
from landed.verify.remains.survivors import Survivors

# Stands for any file at the old name of one that the work renamed, which is one line.
# As a gitlink, it has no content to be read.
_OLD_NAME = Entry(b"160000", "0")


class Remains(NamedTuple):
    """What is left of some work at one commit, file by file."""

    files: Sequence[FateCounts]

    @property
    def gone(self) -> int:
        """Return how many of the work's changed lines are gone, in all files."""
        return sum(file.gone for file in self.files)

    @property
    def total(self) -> int:
        """Return how many lines the work changed, in all files."""
        return sum(file.total for file in self.files)

    @property
    def is_mostly_gone(self) -> bool:
        """Return whether more than half of the work's changed lines are gone."""
        return 2 * self.gone > self.total

    @property
    def lost_files(self) -> list[str]:
        """List the paths in which nothing is left that only the work would put there.

        Most of its lines there are gone, and the file would have the rest anyway.
        """
        return [file.path for file in self.files if file.is_lost]

    @property
    def mostly_gone_files(self) -> list[str]:
        """List the paths in which more than half of the work's lines are gone."""
        return [file.path for file in self.files if file.gone > file.holding]


class WorkFile(NamedTuple):
    """One file of the work. A renamed one is two: its edits, and its old name."""

    change: Change  # as the work's net change lists it
    measured: Change  # the change whose lines are counted
    old_path: str  # its name before the work

    def entry_to_measure(self, entry: Entry | None) -> Entry | None:
        """Return the entry, or a stand-in if this is the old name of a renamed file.

        There it counts only whether the name exists, and not what the file holds.
        """
        if entry and self.measured.old == _OLD_NAME:
            return _OLD_NAME
        return entry

    def follow_rename(self, store: Store, path: str, before: Oid, after: Oid) -> str:
        """Return the file's path in the commit `after`, given its path in `before`."""
        if not self.change.new:
            return path
        if store.entry(after, path) or not store.entry(before, path):
            return path
        return store.renames(before, after).get(path, path)

    def list_names(self, latest: str) -> list[str]:
        """List the paths that the file has had, beginning with its latest."""
        return list(dict.fromkeys([latest, self.change.path, self.old_path]))

    def find_entry(self, store: Store, commit: Oid, path: str) -> Entry | None:
        """Return the file in a commit, at this path or else at its pre-work one."""
        entry = store.entry(commit, path) or store.entry(commit, self.old_path)
        return self.entry_to_measure(entry)


def work_files(work: NetChange) -> Iterator[WorkFile]:
    """Yield the files in which the work changes any line, mode or name."""
    old_names = set(work.rename_sources.values())
    for change in work.changes:
        measured = work.change_since_source(change)
        if change in old_names:
            measured = change._replace(old=_OLD_NAME)
        if measured.old not in (measured.new, DISPUTED):
            yield WorkFile(change, measured, work.source_change(change).path)


def measure(
    merger: Merger,
    work: NetChange,
    commit: Oid,
    other_side: Oid,
    word_for_word: bool = False,
) -> Remains:
    """Count what is left of the work in a commit.

    `other_side` is the commit that the work was merged with or put on, to give that.
    With `word_for_word`, a line that is reworded or in another file is gone. That is
    for a commit so much later that new text in a line's place need not be a rewording.
    """
    store = merger.store
    gains = GainsByFile(merger.texts, work, lambda: store.changes(other_side, commit))
    survivors = Survivors(merger, work)
    files = []
    for file in work_files(work):
        remains = FileRemains(merger.texts, file.measured)
        path = file.follow_rename(store, file.change.path, work.tip, commit)
        remains.add_other_side(file.find_entry(store, other_side, path))
        lost_lines = remains.follow(file.entry_to_measure(store.entry(commit, path)))
        if lost_lines and not word_for_word:
            new_name = path if path != file.change.path else None
            remains.credit_moved_lines(gains.gains(except_path=new_name))
        paths = file.list_names(path)
        for lines in survivors.find(file.measured, paths, other_side, commit).values():
            remains.mark_as_back(lines)
        counts = remains.counts
        if word_for_word:
            swept_away = counts.swept_away + counts.reworded
            counts = counts._replace(reworded=0, swept_away=swept_away)
        files.append(counts)
    return Remains(files)


def is_intact(merger: Merger, change: Change, entry: Entry | None) -> bool:
    """Return whether this version is the change's own, or shows all of its lines.

    The latter counts only if the new lines are too many or too long to be chance. It
    takes no diff, so False means only that it takes a closer look to tell.
    """
    if entry == change.new:
        return True
    line_changes = merger.facts.line_changes(change)
    if not (entry and are_distinctive(line_changes.new_lines)):
        return False
    return merger.facts.shows_changes(line_changes, entry)


def is_all_intact(
    merger: Merger, work: NetChange, commit: Oid, other_side: Oid
) -> bool:
    """Return whether the commit plainly has all of the work. It seldom takes a diff.

    `other_side` is as for `measure`.
    """
    survivors = Survivors(merger, work)
    for change in work.changes:
        whole = work.change_since_source(change)
        if not is_intact(merger, whole, merger.store.entry(commit, change.path)):
            return False
        if survivors.find(whole, [change.path], other_side, commit):
            return False
    return True
