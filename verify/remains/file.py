"""What becomes of the lines that some work changed in one file, version by version.

Say that the work adds three lines, and that two later commits edit the file:

    before      the work      next version      the one after
    start()     start()       start()           start()
                fee = 1       fee = 1           fee = 1
                tax = 2       tax = rate()      tax = rate()
                tip = 3       tip = 3
    stop()      stop()        stop()            stop()

    remains = FileRemains(texts, change)    # 3 kept
    remains.follow(next_version)            # 2 kept, 1 reworded
    remains.follow(the_one_after)           # 1 kept, 1 reworded, 1 put back

Had `tax = rate()` come from the other side of a merge, which `add_other_side` tells,
it would be no rewording, and `tax = 2` would be put back. The rules for one such step
are in `following.py`.

If some of the lines move to another file, `split_off` hands them to a second
`FileRemains`, which follows that file. A line is counted by only one of the two.
"""

import copy
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from typing import Self

from landed.verify.git.facts import LineChanges
from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts
from landed.verify.remains.fates import (
    AddedLine,
    Departed,
    Fate,
    FateCounts,
    RemovedLine,
)
from landed.verify.remains.following import (
    Baseline,
    follow_added_lines,
    follow_removed_line,
    mark_absent,
)
from landed.verify.remains.lines import FileVersion, TextLine, strip_layout
from landed.verify.remains.moves import GainedLines, find_moved_lines, is_ported_by_hand
from landed.verify.remains.version_diff import VersionDiff


class FileRemains:
    """The work's changed lines in one file, and their fates in its present version.

    That is the work's own version at first, and `follow` moves on to a later one.
    """

    def __init__(self, texts: Texts, change: Change) -> None:
        self._texts = texts
        self._path = change.path
        self._is_exact = False
        old, new = self._read(change.old), self._read(change.new)
        if old.lines == new.lines:  # the work changed only the layout or the mode
            self._is_exact = True
            old, new = self._read(change.old), self._read(change.new)
        self._baseline = Baseline(old, set(old.lines))
        self._new = new
        self._new_lines = set(new.lines)
        self._present = new
        # These are replaced and never changed in place, as copies share them.
        self._added: list[AddedLine] = []
        self._removed: list[RemovedLine] = []
        self._mark_all_kept()
        # The lines that are counted here. They are numbered with the added ones first.
        self.numbers = frozenset(range(len(self._added) + len(self._removed)))

    def copy(self) -> Self:
        """Return a copy that can follow other versions without affecting this one."""
        return copy.copy(self)

    @property
    def counts(self) -> FateCounts:
        """Return how many of the work's lines have each fate in the present version."""
        added, removed = self._own_added(), self._own_removed()
        fates = Counter(each.fate for each in added.values())
        are_back = {number for number, each in removed.items() if each.is_back}
        are_gone = {number for number, each in added.items() if each.is_gone}
        return FateCounts(
            self._path,
            kept=fates[Fate.KEPT] + len(removed) - len(are_back),
            reworded=fates[Fate.REWORDED],
            put_back=fates[Fate.PUT_BACK] + len(are_back),
            swept_away=fates[Fate.SWEPT_AWAY],
            held_anyway=self._count_held_anyway(),
            gone_lines=frozenset(are_gone | are_back),
        )

    def _own_added(self) -> dict[int, AddedLine]:
        """Return, by their numbers, the added lines that are counted here."""
        return {n: each for n, each in enumerate(self._added) if n in self.numbers}

    def _own_removed(self) -> dict[int, RemovedLine]:
        """Return, by their numbers, the removed lines that are counted here."""
        numbered = enumerate(self._removed, len(self._added))
        return {n: each for n, each in numbered if n in self.numbers}

    def _find_landmarks(self, removed: RemovedLine) -> set[bytes]:
        """Return the present lines that show where a removed line's place is.

        They are those above and below it, or the line itself if it is back.
        """
        if removed.is_back:
            return {removed.text}
        return set(self._present.lines[max(removed.gap - 1, 0) : removed.gap + 1])

    def add_other_side(
        self, entry: Entry | None, drafts: Iterable[Entry | None] = ()
    ) -> None:
        """Note a version that lacks the work, whose text is thus no rewording of it.

        It may have lines of `drafts`, which are the work's own earlier versions.
        """
        baseline = self._baseline
        if entry == baseline.old.entry:
            return
        version = self._read(entry)
        their_lines = set(version.lines) - baseline.old_lines
        for draft in drafts:
            their_lines.difference_update(self._read(draft).lines)
        edited: set[bytes] = set()
        if self._removed:  # only those ask what the other side edited
            hunks = baseline.old.diff(version)
            edited = {text for hunk in hunks if hunk.added for text in hunk.removed}
        self._baseline = baseline._replace(
            other_sides=[*baseline.other_sides, version],
            their_lines=baseline.their_lines | their_lines,
            edited_by_them=baseline.edited_by_them | edited,
        )

    def may_be_affected(self, edit: LineChanges) -> bool:
        """Return False if an edit that gains and loses these lines changes no fate.

        It takes no diff, so most commits are passed quickly.
        """
        if self._is_exact:
            return True
        added, own_removed = self._own_added().values(), self._own_removed().values()
        present = {each.line.text for each in added if each.present_index is not None}
        absent = {each.line.text for each in added if each.present_index is None}
        removed = {each.text for each in own_removed}
        if present & removed:  # the work moves lines, which no count of them shows
            return True

        lost = set(strip_layout(edit.lost))
        if lost & _prefer_uncommon(present, self._baseline.old_lines):
            return True
        if lost and any(self._find_landmarks(each) <= lost for each in own_removed):
            return True
        may_return = _prefer_uncommon(absent, self._baseline.old_lines)
        if removed:
            may_return |= _prefer_uncommon(removed, self._new_lines)
            may_return.update(self._baseline.their_lines)
        return not may_return.isdisjoint(strip_layout(edit.gained))

    def follow(self, entry: Entry | None) -> list[TextLine]:
        """Move on to this version, and list the added lines that just left the file."""
        if entry == self._present.entry:
            return []
        later = self._read(entry)
        if later.lines == self._new.lines:
            self._mark_all_kept()
            self._present = later
            return []
        diff, baseline = VersionDiff(self._present, later), self._baseline
        added_before = self._added
        if self._lacks_all_of_the_work(later):
            self._mark_all_put_back(diff)
        else:
            self._removed = [
                follow_removed_line(each, diff, baseline, each.text in self._new_lines)
                for each in self._removed
            ]
            own = self._own_added()
            followed = follow_added_lines(list(own.values()), diff, baseline)
            own = dict(zip(own, followed, strict=True))
            self._added = [own.get(n, each) for n, each in enumerate(self._added)]
        self._present = later
        return [
            now.line
            for number, now in self._own_added().items()
            if now.present_index is None
            and added_before[number].present_index is not None
        ]

    def find_departed(self, before: Self) -> Departed:
        """Return the lines, and the places of lines, that have left since `before`."""
        indexes = {
            number: each.present_index
            for number, each in before._own_added().items()
            if each.present_index is not None
            and self._added[number].present_index is None
        }
        landmarks = before._find_neighbours(indexes)
        for number, each in before._own_removed().items():
            landmarks[number] = before._find_landmarks(each)
        if not landmarks:
            return Departed({}, {})
        lost = set(Counter(before._present.lines) - Counter(self._present.lines))
        return Departed(
            {number: {before._added[number].line.text} for number in indexes},
            {n: lines for n, lines in landmarks.items() if lines and lines <= lost},
        )

    def _find_neighbours(self, indexes: dict[int, int]) -> dict[int, set[bytes]]:
        """Return the nearest other lines above and below each of these added ones.

        `indexes` has, by a line's number, where it is in the present version.
        """
        if not indexes:
            return {}
        lines, ours = self._present.lines, set(indexes.values())
        others = [index for index in range(len(lines)) if index not in ours]
        neighbours = {}
        for number, index in indexes.items():
            below = bisect_left(others, index)
            around = others[max(below - 1, 0) : below + 1]
            neighbours[number] = {lines[each] for each in around}
        return neighbours

    def split_off(
        self, numbers: Set[int], before: Self, home: Entry | None, gained: Set[bytes]
    ) -> Self:
        """Stop counting these lines, and return what follows them in another file.

        `before` is this object as it was before they moved there. `gained` are the
        lines that the move gave that file. One that it had anyway has not come back.
        """
        self.numbers -= numbers
        part = before.copy()
        part.numbers = frozenset(numbers)
        part.follow(home)
        part._removed = [
            earlier._replace(
                gap=now.gap,
                is_back=earlier.is_back or (now.is_back and earlier.text in gained),
            )
            for earlier, now in zip(before._removed, part._removed, strict=True)
        ]
        return part

    def mark_as_back(self, lines: Set[bytes]) -> set[int]:
        """Count the removed lines with these texts as back. Return their numbers."""
        self._removed = [
            each._replace(is_back=True) if each.text in lines else each
            for each in self._removed
        ]
        return {n for n, each in self._own_removed().items() if each.text in lines}

    def credit_moved_lines(
        self, gains: Sequence[GainedLines], sought: Sequence[TextLine] | None = None
    ) -> None:
        """Count as reworded the gone lines that other files have gained.

        Only the lines in `sought` are looked for, or else all that are gone.
        """
        if sought is None:
            sought = [each.line for each in self._own_added().values() if each.is_gone]
        found = find_moved_lines(sought, gains, self._baseline.old)
        if not self._present.entry and is_ported_by_hand(sought, gains):
            found = set(sought)
        self._added = [
            each._replace(fate=Fate.REWORDED)
            if each.is_gone and each.line in found
            else each
            for each in self._added
        ]

    def _read(self, entry: Entry | None) -> FileVersion:
        """Return a version of the file as the lines that are compared."""
        return FileVersion(self._texts, entry, self._is_exact)

    def _mark_all_kept(self) -> None:
        """Set every changed line to how it is in the work's own version: kept."""
        self._added, self._removed = [], []
        for hunk in self._baseline.old.diff(self._new):
            if not hunk.added:
                self._removed += (RemovedLine(t, hunk.new_start) for t in hunk.removed)
            replaced = frozenset(hunk.removed).difference(hunk.added)
            for index in range(hunk.new_start, hunk.new_end):
                is_replacement = index - hunk.new_start < len(replaced)
                line = self._new.line(index)
                self._added.append(AddedLine(line, index, replaced, is_replacement))

    def _mark_all_put_back(self, diff: VersionDiff) -> None:
        """Record that the diff takes every added line and returns every removed one."""
        self._removed = [
            RemovedLine(each.text, diff.later_gap(each.gap), is_back=True)
            for each in self._removed
        ]
        self._added = [mark_absent(each, Fate.PUT_BACK, diff) for each in self._added]

    def _lacks_all_of_the_work(self, version: FileVersion) -> bool:
        """Return whether this is the old version, or a side's with none of the work.

        A diff can take a common line of such a version for one of the work's.
        """
        baseline = self._baseline
        if version.lines == baseline.old.lines:
            return True
        if not any(version.lines == side.lines for side in baseline.other_sides):
            return False
        old, new, now = (Counter(v.lines) for v in (baseline.old, self._new, version))
        changed = [text for text in old | new if old[text] != new[text]]
        return bool(changed) and all(now[text] == old[text] for text in changed)

    def _count_held_anyway(self) -> int:
        """Count the kept changes that the file would have without the work too."""
        baseline = self._baseline
        added, removed = self._own_added().values(), self._own_removed().values()
        kept = (each.line.text for each in added if each.fate is Fate.KEPT)
        count = sum(t in baseline.old_lines or t in baseline.their_lines for t in kept)
        if baseline.other_sides:
            latest_side = set(baseline.other_sides[-1].lines)
            still_removed = (each.text for each in removed if not each.is_back)
            count += sum(text not in latest_side for text in still_removed)
        return count


def _prefer_uncommon(lines: set[bytes], common: Set[bytes]) -> set[bytes]:
    """Return the lines that are not among the common ones, or all if none is left.

    Common lines come and go all the time, so the others are watched if there are any.
    """
    uncommon = lines - common
    return uncommon if uncommon else set(lines)
