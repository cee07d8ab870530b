"""What is left of the work in one of its files, after each commit of its course.

If lines move to other files, each of those is followed too, as a part.
"""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import repeat
from typing import NamedTuple

from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.remains.clean import find_dropped_lines
from landed.verify.remains.fates import FateCounts, add_up
from landed.verify.remains.file import FileRemains
from landed.verify.remains.measure import WorkFile, is_intact
from landed.verify.remains.moves import GainedLines
from landed.verify.remains.survivors import LinesByPath
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property
from landed.verify.vetoes.course_commits import CourseCommit, CourseCommits
from landed.verify.vetoes.overruled import find_overruled_versions

_UNITS_FOR_A_DIFF = 10  # of budget


class FileMeasurement(NamedTuple):
    """What is left of the work in one file, after a commit that changed that."""

    after: CourseCommit
    counts: FateCounts
    lost_in_merge: int  # how many lines the commit lost, or 0 if it is no merge
    dropped_lines: frozenset[int]  # those of the lost lines that had merged cleanly


class _Part:
    """Some of the work's lines from one file, and the file in which they are now."""

    def __init__(
        self, remains: FileRemains, files: TargetFiles, path: str, position: Position
    ) -> None:
        self.remains = remains
        self.files = files
        self.path = path  # at the floor of `files`, which follows renames
        self.followed_to = position


class FileCourse:
    """The course of one file of the work. It is followed only as far as is asked."""

    def __init__(self, course: CourseCommits, file: WorkFile) -> None:
        self.file = file
        self.path = file.change.path
        self.is_removed = not file.change.new  # by the work
        self.measurements: list[FileMeasurement] = []  # so far, oldest first
        self._course = course
        self._landing = course.landing
        self._target = course.target
        self._history = course.history
        self._merger = course.history.merger
        self._store = course.history.store
        self._followed_to: Position | None = None
        self._surviving_numbers: set[int] = set()  # of the lines in `survivors`

    def entry(self, position: Position) -> Entry | None:
        """Return the file at a position from the landing on, or None if absent."""
        if not self.is_removed:
            return self._target.entry(self.path, position)
        entry = self._course.removed_files.entry(self._removed_path, position)
        return self.file.entry_to_measure(entry)

    def is_intact(self, position: Position) -> bool:
        """Return whether the file plainly has all of the work at this position.

        It takes no diff. Only a removed file is looked for under a later name, as any
        other that has lost its name is not intact anyway.
        """
        if self.is_removed:
            entry = self.entry(position)
        else:
            entry = self._history.entry(position, self._target.path_at_floor(self.path))
        if not is_intact(self._merger, self.file.measured, entry) or self.survivors:
            return False
        return position == self._landing or not self.returned_code

    @property
    def returned_code(self) -> dict[Position, LinesByPath]:
        """Return the removed lines that are back in any file, by where they came."""
        if not self.file.measured.old:
            return {}
        return self._course.returned_code.get(self.path, {})

    @cached_property
    def survivors(self) -> LinesByPath:
        """Return the lines that the work removes, and the landing has elsewhere."""
        if not self.file.measured.old:
            return {}
        course, landing = self._course, self._history.commit(self._landing)
        sides = [landing]
        if course.carrier:
            sides = [c.other_side for c in course.carrying_commits if c.other_side]
            sides.append(course.carrier)
        located = self._target.locate(self.path, self._landing)
        paths = self.file.list_names(located or self._target.path_at_floor(self.path))
        for side in sides:
            if found := course.survivors.find(self.file.measured, paths, side, landing):
                return found
        return {}

    def find_removal_of_survivors(self) -> Position | None:
        """Return where the lines that lived on were removed, or None if nowhere."""
        self.follow()
        for passed, counts, _, _ in self.measurements:
            is_later = passed.position > self._landing
            if is_later and counts.gone_lines.isdisjoint(self._surviving_numbers):
                return passed.position
        return None

    @property
    def counts(self) -> FateCounts:
        """Return what is left of the work, as far as the file has been followed."""
        return add_up(self.path, [part.remains.counts for part in self._parts])

    def credit_moved_lines(self, gains: Sequence[GainedLines]) -> None:
        """Count as reworded the gone lines that other files have gained."""
        for part in self._parts:
            part.remains.credit_moved_lines(gains)

    def follow(self, last: Position = TIP) -> FateCounts:
        """Follow the file up to this position, and return what is left of the work.

        If it has been followed further already, the counts are those from there.
        """
        if self._followed_to is None:
            self._followed_to = self._landing
            self._follow_to_the_landing()
            self._surviving_numbers = self._take_up(self.survivors, self._landing)
        if last > self._followed_to:
            for position, lines in sorted(self.returned_code.items()):
                if self._followed_to < position <= last:
                    self._follow_parts(position)
                    self._take_up(lines, position)
            self._follow_parts(last)
            self._followed_to = last
        return self.counts

    def _follow_parts(self, last: Position) -> None:
        """Follow the edits of every part up to `last`, in the order of the commits."""
        while any(part.followed_to < last for part in self._parts):
            self._follow_until_a_move(last)

    def _follow_until_a_move(self, last: Position) -> None:
        """Follow the edits up to `last`, or until lines move to another file."""
        parts = list(self._parts)
        edits = [zip(self._later_edits(part), repeat(part)) for part in parts]
        for (position, edit), part in merge(*edits, key=lambda each: each[0][0]):
            if position > last:
                break
            part.followed_to = position
            path = part.files.locate(part.path, position) or part.path
            passed = self._course.target_commit(position)
            self._follow_commit(part, passed, edit._replace(path=path))
            if self._parts != parts:
                return
        for part in parts:
            part.followed_to = max(part.followed_to, last)

    @cached_property
    def _own_part(self) -> _Part:
        """Return the part that is in the work's own file, which at first is all."""
        remains = FileRemains(self._merger.texts, self.file.measured)
        return _Part(remains, self._target, self.path, self._landing)

    @cached_property
    def _parts(self) -> list[_Part]:
        """List the parts that are followed. Moves to other files add to the list."""
        return [self._own_part]

    @cached_property
    def _removed_path(self) -> str:
        """Return the path at which the target had a file that the work removes."""
        return self._course.removed_files.path_at_landing(self.file)

    def _later_edits(self, part: _Part) -> Iterator[tuple[Position, Change]]:
        """Yield each later position that changed a part's file, with what it did."""
        after = part.followed_to
        if not (self.is_removed and part is self._own_part):
            yield from part.files.edits(part.path, after)
            return
        removed_files = self._course.removed_files
        for position in removed_files.later_positions(self._removed_path, after):
            old, new = self.entry(position - 1), self.entry(position)
            yield position, Change(self.path, old, new)

    def _follow_to_the_landing(self) -> None:
        """Follow the file from the work's version to the one that landed.

        The commits that carried it are gone through only if it did not land intact.
        """
        carrier, store, file = self._course.carrier, self._store, self.file
        landed = self.entry(self._landing)
        if not carrier or is_intact(self._merger, file.measured, landed):
            remains = self._own_part.remains
            for version in find_overruled_versions(
                self._target, file, self._landing, self._course.list_deltas
            ):
                remains.add_other_side(version.entry, version.drafts)
            remains.follow(landed)
            return
        path = self.path
        if not self.is_removed and not store.entry(carrier, path):
            path = self._target.locate(self.path, self._landing - 1) or path
        entry = file.entry_to_measure(store.entry(carrier, path))
        for passed in self._course.carrying_commits:
            self._history.budget.spend()
            path = file.follow_rename(store, path, passed.parent, passed.commit)
            if passed.distance:
                later = file.entry_to_measure(store.entry(passed.commit, path))
            else:
                later = landed
            self._follow_commit(self._own_part, passed, Change(path, entry, later))
            entry = later

    def _take_up(self, survivors: LinesByPath, position: Position) -> set[int]:
        """Count removed lines that live on as back, and follow them from there.

        Return their numbers.
        """
        if not survivors:
            return set()
        own, earlier_counts = self._own_part, self.counts
        homes = {
            path: own.remains.mark_as_back(lines) for path, lines in survivors.items()
        }
        passed = self._course.target_commit(position)
        is_carried = position == self._landing and bool(self._course.carrier)
        if is_carried:
            passed = self._course.carrying_commits[-1]
        self._split(own, own.remains.copy(), homes, passed)
        counts, lost = self.counts, 0
        if is_carried or passed.other_side:
            lost = counts.gone - earlier_counts.gone
        self.measurements.append(FileMeasurement(passed, counts, lost, frozenset()))
        return set().union(*homes.values())

    def _split(
        self,
        part: _Part,
        before: FileRemains,
        homes: dict[str, set[int]],
        passed: CourseCommit,
    ) -> None:
        """Make new parts of the lines that a commit has in other files, by number."""
        files = TargetFiles(self._history, passed.position)
        for path, numbers in homes.items():
            if numbers := numbers & part.remains.numbers:
                home = self._store.entry(passed.commit, path)
                gained = self._course.gained_lines(passed).lines_gained_by(path)
                remains = part.remains.split_off(numbers, before, home, gained)
                self._parts.append(_Part(remains, files, path, passed.position))
        if homes and not part.remains.numbers and part in self._parts:
            self._parts.remove(part)

    def _follow_commit(self, part: _Part, passed: CourseCommit, edit: Change) -> None:
        """Follow one commit's edit, and add a measurement if it changes what is left.

        The edit's path is the one that the file has in that commit.
        """
        remains = part.remains
        if edit.old == edit.new:
            return
        is_plain = edit.old and edit.new and not passed.other_side
        if is_plain and not remains.may_be_affected(
            self._merger.facts.count_changes(edit)
        ):
            return
        self._history.budget.spend(_UNITS_FOR_A_DIFF)
        remains.follow(edit.old)
        their_change = self._find_merged_change(passed, edit)
        if their_change:
            remains.add_other_side(their_change.new)
        before, earlier_counts = remains.copy(), self.counts
        lost_lines = remains.follow(edit.new)
        gained = self._course.gained_lines(passed)
        earlier_parts = list(self._parts)
        if passed.position > self._landing:
            homes = gained.find_new_homes(remains.find_departed(before), edit)
            self._split(part, before, homes, passed)
        if lost_lines:
            was_renamed = not self._store.entry(passed.parent, edit.path)
            gains = gained.gains(except_path=edit.path if was_renamed else None)
            for each in self._parts:
                if each is part or each not in earlier_parts:
                    each.remains.credit_moved_lines(gains, lost_lines)

        counts = self.counts
        if counts == earlier_counts:
            return
        lost = 0
        dropped: frozenset[int] = frozenset()
        if their_change and counts.gone > earlier_counts.gone:
            lost = counts.gone - earlier_counts.gone
            # The checker has looked at the merges up to the landing.
            if passed.position != self._landing:
                dropped = find_dropped_lines(
                    self._merger,
                    before,
                    edit.old,
                    their_change,
                    remains.counts.gone_lines,
                )
        self.measurements.append(FileMeasurement(passed, counts, lost, dropped))

    def _find_merged_change(self, passed: CourseCommit, edit: Change) -> Change | None:
        """Return what the other side of a merge did to the file since the two parted.

        That is None if the commit merges no side that lacks the work. It also is if
        that side began with our version, as its edits are then later ones like any.
        """
        if not passed.other_side:
            return None
        bases = self._store.merge_bases(passed.parent, passed.other_side)
        base_version = self._find_entry(bases[0], edit.path) if bases else None
        if base_version == edit.old:
            return None
        their_version = self._find_entry(passed.other_side, edit.path)
        return Change(edit.path, base_version, their_version)

    def _find_entry(self, commit: Oid, path: str) -> Entry | None:
        """Return the file in a commit, at this path or else at its pre-work one."""
        old_path = self._target.path_at_floor(self.file.old_path)
        entry = self._store.entry(commit, path) or self._store.entry(commit, old_path)
        return self.file.entry_to_measure(entry)
