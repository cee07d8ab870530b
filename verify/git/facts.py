"""What can be told about a change from its lines, without a diff or a merge.

A fact about a file is one of its lines, its mode or, if it has no text, its id. The
versions of a file have most paragraphs in common, so only the others are split further.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import chain, filterfalse, islice, pairwise

from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts

_SEAMS = 50  # searched for before a merge; with fewer, more merges come to nothing
_SEARCHED = 12  # lines; to look for more, it is quicker to split the text
_NOTED_LINES = 300_000  # about 30 MB; past it, noting begins again
_NO_LINE = b"\0"  # begins a fact that is not a line


class LineChanges:
    """The facts that a change makes true of a file, and those that it makes false."""

    def __init__(self, gained: Set[bytes], lost: Set[bytes]) -> None:
        self.gained = gained
        self.lost = lost
        self.new_lines = {fact for fact in gained if not fact.startswith(_NO_LINE)}

    def __bool__(self) -> bool:
        return bool(self.gained or self.lost)


class LineFacts:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._seams = lru_cache(4096)(self._find_seams)
        self._marks = lru_cache(4096)(self._find_marks)
        self._counted: dict[tuple[Entry | None, Entry | None], LineChanges] = {}
        self._noted_lines = 0

    def read_ahead(self, edits: Iterable[Change]) -> None:
        """Of edits that are about to be counted."""
        unknown = (edit for edit in edits if (edit.old, edit.new) not in self._counted)
        self._texts.read_ahead(entry for _, *both in unknown for entry in both)

    def among(self, facts: Set[bytes], entry: Entry | None) -> set[bytes]:
        """Those of the facts that are true of the file."""
        if not facts or not entry:
            return set()
        text = self._texts.framed(entry) or b""
        found = {fact for fact in self._besides_lines(entry) if fact in facts}
        if len(facts) > _SEARCHED:
            return found.union(filter(facts.__contains__, text.split(b"\n")))
        return found.union(line for line in facts if b"\n%s\n" % line in text)

    def _besides_lines(self, entry: Entry | None) -> list[bytes]:
        if not entry:
            return []
        identity = [] if self._texts.framed(entry) else [_NO_LINE + entry.id.encode()]
        return [_NO_LINE + entry.mode, *identity]

    def line_changes(self, change: Change) -> LineChanges:
        """What one version has and the other has nowhere."""
        return self._marks(change.old, change.new)

    def _find_marks(self, old: Entry | None, new: Entry | None) -> LineChanges:
        counted = self.counted(Change("", old, new))
        gained, lost = counted.gained - {b""}, counted.lost - {b""}
        return LineChanges(
            gained - self.among(gained, old), lost - self.among(lost, new)
        )

    def counted(self, edit: Change) -> LineChanges:
        """The facts that the new version has more often, and less often.

        They are noted, so that all questions about a target read each version once.
        """
        key = edit.old, edit.new
        if key not in self._counted:
            if self._noted_lines > _NOTED_LINES:
                self._counted, self._noted_lines = {}, 0
            marks = self._counted[key] = self._count(*key)
            self._noted_lines += 1 + len(marks.gained) + len(marks.lost)
        return self._counted[key]

    def _count(self, old: Entry | None, new: Entry | None) -> LineChanges:
        texts = self._texts.differing(old, new, cut_at=b"\n\n")
        paragraphs = [Counter(text.split(b"\n\n")) for text in texts]
        before, after = (Counter(self._besides_lines(entry)) for entry in (old, new))
        for text in _differing(*paragraphs):
            surplus = paragraphs[1][text] - paragraphs[0][text]
            side = after if surplus > 0 else before
            side.update([*text.split(b"\n"), b""] * abs(surplus))
        differing = _differing(before, after)
        more = {fact for fact in differing if after[fact] > before[fact]}
        return LineChanges(more, differing - more)

    def bears(self, marks: LineChanges, entry: Entry | None) -> bool:
        """The file has all that was gained, and nothing that was lost."""
        return self.may_bear(marks, entry) and not self.among(marks.lost, entry)

    def may_bear(self, marks: LineChanges, entry: Entry | None) -> bool:
        """The same, allowing that others put some of the lost lines elsewhere."""
        if not marks.gained:
            return not marks.lost or self.among(marks.lost, entry) != marks.lost
        return self.among(marks.gained, entry) == marks.gained

    def shares(self, edit: Change, change: Change) -> bool:
        """The edit makes some part of the change, as far as counting lines can tell.

        Lines that the file has elsewhere too count only if the change has no others.
        """
        if edit.old == edit.new or change.old == change.new:
            return False
        marks = self.line_changes(change) or self.counted(change)
        return not marks or self.makes_any(edit, marks)

    def may_advance(self, edit: Change, change: Change) -> bool:
        """The same, where a change of only order or repeats goes by its seams."""
        if not self.shares(edit, change):
            return False
        seams = () if self.line_changes(change) else self._seams(change.old, change.new)
        if not seams:
            return True
        texts = self._texts.differing(edit.old, edit.new, cut_at=b"\n\n")
        before, after = (b"\n\n%s\n\n" % text for text in texts)
        return any(after.count(seam) > before.count(seam) for seam in seams)

    def may_make(self, edit: Change, change: Change) -> bool:
        """The same for all of it. Common lines that come and go are not enough."""
        if not self.may_advance(edit, change):
            return False
        marks = self.line_changes(change)
        if marks.gained <= self.counted(edit).gained:
            return True
        return self.may_bear(marks, edit.new) and not self.bears(marks, edit.old)

    def makes_any(self, edit: Change, marks: LineChanges) -> bool:
        made = self.counted(edit)
        return bool(made.gained & marks.gained or made.lost & marks.lost)

    def keeps_neighbours(self, change: Change, entry: Entry | None) -> bool:
        """All are text, and lines that the change made neighbours are so in entry."""
        if not self._texts.can_merge(*change, entry):
            return False
        text = self._texts.framed(entry) or b""
        broken = (s for s in self._seams(change.old, change.new) if s not in text)
        # A pair that the old version has too, in some other paragraph, tells nothing.
        return all(seam in (self._texts.framed(change.old) or b"") for seam in broken)

    def _find_seams(self, old: Entry | None, new: Entry | None) -> list[bytes]:
        texts = self._texts.differing(old, new, cut_at=b"\n\n")
        before, after = (text.split(b"\n\n") for text in texts)
        parted = set(_neighbours(before, leave_out=set(after)))
        pairs = _neighbours(after, leave_out=set(before))
        joined = filterfalse(parted.__contains__, pairs)
        return [b"\n%s\n%s\n" % pair for pair in islice(joined, _SEAMS)]


def _differing(one: Counter[bytes], other: Counter[bytes]) -> set[bytes]:
    return {key for key, _ in one.items() ^ other.items()}


def _neighbours(
    paragraphs: Iterable[bytes], leave_out: Set[bytes]
) -> Iterator[tuple[bytes, bytes]]:
    kept = (text for text in paragraphs if text not in leave_out)
    lines = ((b"\n%s\n" % text).split(b"\n") for text in kept)
    return chain.from_iterable(map(pairwise, lines))
