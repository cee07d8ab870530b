"""What becomes of the lines that some work changed in one file, version by version."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, Self

from landed.verify.git.facts import LineChanges
from landed.verify.git.line_diff import Hunk
from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts
from landed.verify.remains.edit import Edit
from landed.verify.remains.lines import Version, is_rewrapped, without_layout
from landed.verify.remains.moves import Gain, Line, found_among, is_made_again

_CONDENSED = 3  # lines of the work for which one new line may stand


class Fate(Enum):
    KEPT = auto()
    REWORDED = auto()  # text that neither side had stands in its place
    PUT_BACK = auto()  # it is gone, and its place is as it would be without the work
    SWEPT_AWAY = auto()  # it is gone, along with what stood around it


class Count(NamedTuple):
    """How many of the work's changed lines in a file have met each fate."""

    path: str
    kept: int
    reworded: int
    put_back: int
    swept_away: int
    held_anyway: int  # of those kept, how many the other side had made the same
    gone_lines: frozenset[int]  # numbered among the changed lines, the added ones first

    @property
    def holding(self) -> int:
        return self.kept + self.reworded

    @property
    def gone(self) -> int:
        return self.put_back + self.swept_away

    @property
    def total(self) -> int:
        return self.holding + self.gone

    @property
    def is_lost(self) -> bool:
        """Return whether nothing holds that the file would lack without the work."""
        return self.gone > self.holding == self.held_anyway


class _Added(NamedTuple):
    """A line that the work added."""

    line: Line  # as it stands, or last stood
    place: int | None  # its index in the present version, if it is in this file
    replaced: frozenset[bytes]  # the old lines in whose place its hunk was put
    is_replacement: bool  # it stands for one of those, and is not one line more
    fate: Fate = Fate.KEPT
    gap: int = 0  # if it is gone, how many of the present lines come before its place


class _Removed(NamedTuple):
    """A line that the work removed, with nothing in its place."""

    text: bytes
    gap: int  # how many lines of the present version come before its place
    is_back: bool = False


class FileRemains:
    """The work's changed lines in one file. `follow` moves on to a later version."""

    def __init__(self, texts: Texts, change: Change) -> None:
        self._texts = texts
        self._path = change.path
        self._is_exact = False
        self._old, self._new = self._read(change.old), self._read(change.new)
        if self._old.lines == self._new.lines:  # the work changed the layout or mode
            self._is_exact = True
            self._old, self._new = self._read(change.old), self._read(change.new)
        self._old_lines = set(self._old.lines)
        self._new_lines = set(self._new.lines)
        self._other_sides: list[Version] = []
        self._their_lines: set[bytes] = set()  # which the old version lacks
        self._edited_by_them: set[bytes] = set()  # old lines that those replaced
        self._present = self._new
        self._added: list[_Added] = []
        self._removed: list[_Removed] = []
        self._start()

    def copy(self) -> Self:
        return copy.copy(self)

    @property
    def count(self) -> Count:
        fates = Counter(added.fate for added in self._added)
        back = sum(removed.is_back for removed in self._removed)
        are_gone = [*map(_is_gone, self._added), *(r.is_back for r in self._removed)]
        return Count(
            self._path,
            fates[Fate.KEPT] + len(self._removed) - back,
            fates[Fate.REWORDED],
            fates[Fate.PUT_BACK] + back,
            fates[Fate.SWEPT_AWAY],
            self._count_held_anyway(),
            frozenset(number for number, is_gone in enumerate(are_gone) if is_gone),
        )

    def add_other_side(
        self, entry: Entry | None, drafts: Iterable[Entry | None] = ()
    ) -> None:
        """Note a version that lacks the work, whose text is thus no rewording of it.

        It may have lines of `drafts`, which are the work's own earlier versions.
        """
        if entry == self._old.entry:
            return
        version = self._read(entry)
        theirs = set(version.lines) - self._old_lines
        for draft in drafts:
            theirs.difference_update(self._read(draft).lines)
        self._other_sides = [*self._other_sides, version]
        self._their_lines = self._their_lines | theirs
        hunks = self._old.hunks_to(version) if self._removed else []
        edited = {text for hunk in hunks if hunk.added for text in hunk.removed}
        self._edited_by_them = self._edited_by_them | edited

    def may_be_changed_by(self, edit: LineChanges) -> bool:
        """Return False if an edit that gains and loses these lines changes no fate."""
        if self._is_exact:
            return True
        standing = {a.line.text for a in self._added if a.place is not None}
        absent = {a.line.text for a in self._added if a.place is None}
        removed = {each.text for each in self._removed}
        if standing & removed:  # the work moves lines, which no count of them shows
            return True
        # Common lines come and go all the time, so the others are watched if any.
        standing = standing - self._old_lines or standing
        absent = absent - self._old_lines or absent
        standing |= {each.text for each in self._removed if each.is_back}
        if removed:
            absent |= (removed - self._new_lines or removed) | self._their_lines
        if not standing.isdisjoint(map(without_layout, edit.lost)):
            return True
        return not absent.isdisjoint(map(without_layout, edit.gained))

    def follow(self, entry: Entry | None) -> list[Line]:
        """Move on to this version, and return the lines that went on the way."""
        if entry == self._present.entry:
            return []
        later = self._read(entry)
        if later.lines == self._new.lines:
            self._start()
            self._present = later
            return []
        edit = Edit(self._present, later)
        before = self._added
        if self._is_without_the_work(later):
            self._put_all_back(edit)
        else:
            self._removed = [self._follow_removed(r, edit) for r in self._removed]
            self._added = self._follow_added(edit)
        self._present = later
        pairs = zip(before, self._added, strict=True)
        return [a.line for was, a in pairs if a.place is None and was.place is not None]

    def seek(self, gains: Sequence[Gain], among: Sequence[Line] | None = None) -> None:
        """Count as holding the lines that are gone here, and that these gains have."""
        gone = [each.line for each in self._added if _is_gone(each)]
        sought = gone if among is None else among
        found = found_among(sought, gains, self._old)
        if not self._present.entry and is_made_again(sought, gains):
            found = set(sought)
        self._added = [
            each._replace(fate=Fate.REWORDED)
            if _is_gone(each) and each.line in found
            else each
            for each in self._added
        ]

    def _read(self, entry: Entry | None) -> Version:
        return Version(self._texts, entry, self._is_exact)

    def _start(self) -> None:
        """Begin at the work's own version, where every line is kept."""
        self._present = self._new
        self._added, self._removed = [], []
        for hunk in self._old.hunks_to(self._new):
            if not hunk.added:
                self._removed += (_Removed(t, hunk.new_start) for t in hunk.removed)
            replaced = frozenset(hunk.removed).difference(hunk.added)
            for index in range(hunk.new_start, hunk.new_end):
                is_replacement = index - hunk.new_start < len(replaced)
                line = _line_at(self._new, index)
                self._added.append(_Added(line, index, replaced, is_replacement))

    def _is_without_the_work(self, version: Version) -> bool:
        """Return whether this version is a side's, and has none of the work's edits.

        A diff can take a common line of such a version for one of the work's.
        """
        if version.lines == self._old.lines:
            return True
        if not any(version.lines == side.lines for side in self._other_sides):
            return False
        old, new, now = (Counter(v.lines) for v in (self._old, self._new, version))
        changed = [text for text in old | new if old[text] != new[text]]
        return bool(changed) and all(now[text] == old[text] for text in changed)

    def _put_all_back(self, edit: Edit) -> None:
        self._removed = [
            _Removed(each.text, edit.gap_after(each.gap), is_back=True)
            for each in self._removed
        ]
        self._added = [_gone(each, Fate.PUT_BACK, edit) for each in self._added]

    def _count_held_anyway(self) -> int:
        texts = (each.line.text for each in self._added if each.fate is Fate.KEPT)
        count = sum(t in self._old_lines or t in self._their_lines for t in texts)
        for side in self._other_sides[-1:]:
            theirs = set(side.lines)
            count += sum(not (r.is_back or r.text in theirs) for r in self._removed)
        return count

    def _follow_removed(self, removed: _Removed, edit: Edit) -> _Removed:
        text, gap = removed.text, edit.gap_after(removed.gap)
        if removed.is_back:
            theirs = self._their_lines if text in self._edited_by_them else set()
            standing = {text, *theirs}
            is_gone_again = not standing.isdisjoint(edit.removed - edit.added)
            return _Removed(text, gap, is_back=not is_gone_again)
        # A line that the file has elsewhere too is back only if it is at its place.
        near = removed.gap if text in self._new_lines else None
        if edit.claim(text, near) is not None:
            return _Removed(text, gap, is_back=True)
        has_their_edit = text in self._edited_by_them and (
            not self._their_lines.isdisjoint(edit.added - edit.removed)
        )
        return _Removed(text, gap, is_back=has_their_edit)

    def _follow_added(self, edit: Edit) -> list[_Added]:
        result = list(self._added)
        hit: dict[int, list[int]] = {}  # by each hunk's number, the lines that it takes
        standing = {each.place for each in result if each.place is not None}
        taken_by = edit.hunks_that_take(standing)
        # If a line that the work replaced is added, it has come back, and not moved.
        replaced = frozenset().union(*{each.replaced for each in result})
        for number, added in enumerate(result):
            text = added.line.text
            if added.place is None:
                result[number] = _gone(added, added.fate, edit)
            elif added.place not in taken_by:
                result[number] = added._replace(place=edit.index_after(added.place))
            elif text not in replaced and (index := edit.claim(text)) is not None:
                result[number] = added._replace(place=index)  # it has only moved
            else:
                hit.setdefault(taken_by[added.place], []).append(number)
        for hunk_number, numbers in hit.items():
            lines = [result[number] for number in numbers]
            fates = self._fates_in(edit, edit.hunks[hunk_number], lines)
            for number, added in zip(numbers, fates, strict=True):
                result[number] = added
        self._bring_back(result, edit)
        return result

    def _fates_in(
        self, edit: Edit, hunk: Hunk, lines: Sequence[_Added]
    ) -> Iterator[_Added]:
        """Yield each of the work's lines that this hunk removes, with its new fate."""
        if is_rewrapped(hunk):
            fresh = list(range(hunk.new_start, hunk.new_end))
        else:
            fresh = self._fresh_lines(edit, hunk)
        is_as_before = edit.later.lines == self._old.lines or not (
            self._their_lines.isdisjoint(hunk.added)
        )
        is_mostly_ours = 2 * len({each.place for each in lines}) > len(hunk.removed)
        is_removed_whole = not (self._old.entry or edit.later.entry)
        is_old_text_back = {
            replaced: self._is_back(replaced, edit, hunk)
            for replaced in {each.replaced for each in lines}
        }
        room = len(fresh) * (1 if any(is_old_text_back.values()) else _CONDENSED)
        if fresh and is_rewrapped(hunk):
            room = len(lines)
        reworded = min(room, len(lines))
        for number, added in enumerate(lines):
            if number < reworded:
                index = fresh[number * min(len(fresh), reworded) // reworded]
                line = _line_at(edit.later, index)
                yield added._replace(line=line, place=index, fate=Fate.REWORDED)
                continue
            is_put_back = (
                is_as_before
                or is_removed_whole
                or is_old_text_back[added.replaced]
                or (is_mostly_ours and not fresh and not added.is_replacement)
            )
            fate = Fate.PUT_BACK if is_put_back else Fate.SWEPT_AWAY
            yield _gone(added, fate, edit)

    def _is_back(self, replaced: frozenset[bytes], edit: Edit, hunk: Hunk) -> bool:
        """Return whether most of the lines that the work replaced have returned."""
        if not replaced:
            return False
        if 2 * len(replaced & edit.added) >= len(replaced):
            return True
        return self._old.has_in_any_layout(hunk.added)

    def _fresh_lines(self, edit: Edit, hunk: Hunk) -> list[int]:
        """List the places of the hunk's new lines that neither side had before."""
        fresh = [
            index
            for index, text in enumerate(hunk.added, hunk.new_start)
            if text not in self._old_lines
            and text not in self._their_lines
            and index not in edit.claimed
        ]
        sides = (self._old, *self._other_sides)
        if fresh and any(side.has_in_any_layout(hunk.added) for side in sides):
            return []
        return fresh

    def _bring_back(self, result: list[_Added], edit: Edit) -> None:
        """Let lines that were gone before this edit hold, if it brings them again."""
        gone = [number for number, each in enumerate(self._added) if _is_gone(each)]
        places = [
            index
            for hunk in edit.hunks
            for index in range(hunk.new_start, hunk.new_end)
            if index not in edit.claimed
        ]
        if not (gone and places):
            return
        lost = [result[number].line for number in gone]
        gain = Gain.of([_line_at(edit.later, index) for index in places])
        # Away from their place, common lines are as likely to be somebody else's.
        is_in_place = any(edit.at(self._added[number].gap) for number in gone)
        found = found_among(lost, [gain], self._old, may_be_mended=is_in_place)
        if is_in_place and all(line.text in gain.lines for line in lost):
            found = set(lost)
        for number, line in zip(gone, lost, strict=True):
            if line in found:
                index = edit.claim(line.text)
                fate = Fate.REWORDED if index is None else Fate.KEPT
                index = places[number % len(places)] if index is None else index
                line = _line_at(edit.later, index)
                result[number] = result[number]._replace(
                    line=line, place=index, fate=fate
                )


def _is_gone(added: _Added) -> bool:
    return added.fate in (Fate.PUT_BACK, Fate.SWEPT_AWAY)


def _gone(added: _Added, fate: Fate, edit: Edit) -> _Added:
    """Return a line as gone after this edit, with the place where it stood."""
    gap = edit.gap_after(added.gap if added.place is None else added.place)
    return added._replace(place=None, fate=fate, gap=gap)


def _line_at(version: Version, index: int) -> Line:
    return Line(version.lines[index], version.as_written[index])
