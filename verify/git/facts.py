"""What can be told about a change by counting its lines, without a diff or a merge.

A fact about a file is one of its lines, its mode or, if it has no text, its id. Take
a change, and two later versions of its file:

    old          new          version 1     version 2
    import os    import os    import sys    import sys
    tax = 5      tax = 5      tax = 5       tax = 5
    fee = 1      fee = 2      fee = 2       fee = 1

The change gains the fact `fee = 2`, and loses `fee = 1`. Version 2 lacks what was
gained, so it cannot hold the change, and no merge is run for it. Version 1 has what was
gained and not what was lost. It may hold the change, and only a merge can tell.

A change that only reorders or repeats lines gains no fact. It is recognised by its new
neighbours: the pairs of lines that follow one another now, and did not before.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import chain, filterfalse, islice, pairwise

from landed.verify.git.line_counts import PARAGRAPH_BREAK, surplus, unshared_lines
from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts

_MOST_NEIGHBOURS = 50  # pairs sought before a merge; with fewer, more merges are wasted
_MOST_SEARCHED = 12  # lines; to look for more, it is quicker to split the text
_MOST_CACHED_LINES = 300_000  # about 30 MB; past it, the cache is emptied
_NOT_A_LINE = b"\0"  # begins a fact that is a mode or an id


class LineChanges:
    """The facts that a change makes true of a file, and those that it makes false.

    `new_lines` are the gained facts that are lines, and not a mode or an id.
    """

    def __init__(self, gained: Set[bytes], lost: Set[bytes]) -> None:
        """Keep both sets of facts, and pick out the gained ones that are lines."""
        self.gained = gained
        self.lost = lost
        self.new_lines = {fact for fact in gained if not fact.startswith(_NOT_A_LINE)}

    def __bool__(self) -> bool:
        """Return whether anything is gained or lost."""
        return bool(self.gained or self.lost)


class LineFacts:
    """Answers quick questions about changes from their lines, and caches the counts.

    A `change` is what some work did to a file. An `edit` is what another commit did to
    it, usually one of the target's.
    """

    def __init__(self, texts: Texts) -> None:
        """Start with no cached counts. Files are read through `texts`."""
        self._texts = texts
        self._new_neighbours = lru_cache(4096)(self._find_new_neighbours)
        self._line_changes = lru_cache(4096)(self._find_line_changes)
        self._has_line = lru_cache(4096)(self._search_for_line)
        self._counts: dict[tuple[Entry | None, Entry | None], LineChanges] = {}
        self._cached_lines = 0

    def read_ahead(self, edits: Iterable[Change]) -> None:
        """Cache, in one batch, the texts of edits that are about to be counted."""
        versions: list[Entry | None] = []
        for edit in edits:
            if (edit.old, edit.new) not in self._counts:
                versions += (edit.old, edit.new)
        self._texts.read_ahead(versions)

    def find_facts(self, facts: Set[bytes], entry: Entry | None) -> set[bytes]:
        """Return those of the facts (lines, a mode or an id) that this file has."""
        if not facts or not entry:
            return set()
        found = {fact for fact in self._mode_and_id_facts(entry) if fact in facts}
        if len(facts) <= _MOST_SEARCHED:
            return found.union(line for line in facts if self._has_line(entry, line))
        text = self._texts.framed_text(entry) or b""
        return found.union(filter(facts.__contains__, text.split(b"\n")))

    def _search_for_line(self, entry: Entry, line: bytes) -> bool:
        """Return whether the file is text, and has this line."""
        return b"\n%s\n" % line in (self._texts.framed_text(entry) or b"")

    def _mode_and_id_facts(self, entry: Entry | None) -> list[bytes]:
        """List the facts that are not lines: a file's mode and, if not text, its id."""
        if not entry:
            return []
        facts = [_NOT_A_LINE + entry.mode]
        if not self._texts.framed_text(entry):
            facts.append(_NOT_A_LINE + entry.id.encode())
        return facts

    def line_changes(self, change: Change) -> LineChanges:
        """Return the facts that one version has and the other has nowhere at all."""
        return self._line_changes(change.old, change.new)

    def _find_line_changes(self, old: Entry | None, new: Entry | None) -> LineChanges:
        """Return the facts that only `new` has, and only `old`, less blank lines."""
        counted = self.count_changes(Change("", old, new))
        gained, lost = counted.gained - {b""}, counted.lost - {b""}
        return LineChanges(
            gained - self.find_facts(gained, old), lost - self.find_facts(lost, new)
        )

    def count_changes(self, edit: Change) -> LineChanges:
        """Return the facts that the new version has more often, and less often.

        They are cached, so that all questions about a target read each version once.
        """
        key = edit.old, edit.new
        if key not in self._counts:
            if self._cached_lines > _MOST_CACHED_LINES:
                self._counts, self._cached_lines = {}, 0
            counted = self._counts[key] = self._count(edit.old, edit.new)
            self._cached_lines += 1 + len(counted.gained) + len(counted.lost)
        return self._counts[key]

    def _count(self, old: Entry | None, new: Entry | None) -> LineChanges:
        """Return the facts that `new` has more often than `old`, and less often."""
        old_text, new_text = self._texts.differing_paragraphs(old, new)
        old_lines, new_lines = unshared_lines(old_text, new_text)
        before = Counter(old_lines + self._mode_and_id_facts(old))
        after = Counter(new_lines + self._mode_and_id_facts(new))
        differences = surplus(before, after)
        gained = {fact for fact, count in differences.items() if count > 0}
        return LineChanges(gained, differences.keys() - gained)

    def shows_changes(self, lines: LineChanges, entry: Entry | None) -> bool:
        """Return whether the file has every gained fact, and none of the lost ones."""
        return self.may_show_changes(lines, entry) and not self.find_facts(
            lines.lost, entry
        )

    def may_show_changes(self, lines: LineChanges, entry: Entry | None) -> bool:
        """Return whether a version of a file could hold a change, going by its lines.

        It has to have every line, and any mode, that the change brought. Lines that the
        change removed may be there, as others may have put them elsewhere. But if the
        change only removes lines, at least one of those has to be gone.
        """
        if not lines.gained:
            return not lines.lost or self.find_facts(lines.lost, entry) != lines.lost
        return self.find_facts(lines.gained, entry) == lines.gained

    def may_make_part(self, edit: Change, change: Change) -> bool:
        """Return whether the edit may make some part of the change, by counting lines.

        Lines that the file has elsewhere too count only if the change has no others.
        Any edit may make part of a change that only reorders lines.
        """
        if edit.old == edit.new or change.old == change.new:
            return False
        lines = self.line_changes(change) or self.count_changes(change)
        return not lines or self.makes_any(edit, lines)

    def may_advance(self, edit: Change, change: Change) -> bool:
        """Return whether the edit may make some part of the change, minding line order.

        If the change only reorders or repeats lines, the edit has to bring together two
        lines that the change made neighbours.
        """
        if not self.may_make_part(edit, change):
            return False
        if self.line_changes(change):
            return True
        pairs = self._new_neighbours(change.old, change.new)
        if not pairs:
            return True
        texts = self._texts.differing_paragraphs(edit.old, edit.new)
        before, after = (b"\n\n%s\n\n" % text for text in texts)
        return any(after.count(pair) > before.count(pair) for pair in pairs)

    def may_make_all(self, edit: Change, change: Change) -> bool:
        """Return whether the edit may make all of the change, by counting lines.

        It has to pass `may_advance`. It also has to add every fact that the change
        gains, or else leave the file with them all where the change did not show
        before. So common lines that come and go are not enough.
        """
        if not self.may_advance(edit, change):
            return False
        lines = self.line_changes(change)
        if lines.gained <= self.count_changes(edit).gained:
            return True
        return self.may_show_changes(lines, edit.new) and not self.shows_changes(
            lines, edit.old
        )

    def makes_any(self, edit: Change, lines: LineChanges) -> bool:
        """Return whether the edit adds any gained fact, or removes any lost one."""
        made = self.count_changes(edit)
        return bool(made.gained & lines.gained or made.lost & lines.lost)

    def keeps_neighbours(self, change: Change, entry: Entry | None) -> bool:
        """Return whether the lines that the change made adjacent are so in this file.

        Only the first `_MOST_NEIGHBOURS` pairs are looked for. It is False unless the
        file and both of the change's versions are text.
        """
        if not self._texts.can_merge(change.path, change.old, change.new, entry):
            return False
        text = self._texts.framed_text(entry) or b""
        pairs = self._new_neighbours(change.old, change.new)
        parted = (pair for pair in pairs if pair not in text)
        # A pair that the old version has too, in some other paragraph, tells nothing.
        return all(
            pair in (self._texts.framed_text(change.old) or b"") for pair in parted
        )

    def _find_new_neighbours(self, old: Entry | None, new: Entry | None) -> list[bytes]:
        """List the first few pairs of lines that are adjacent in `new` but not `old`.

        Each pair is one string, with line feeds around it, to search a text for.
        """
        old_text, new_text = self._texts.differing_paragraphs(old, new)
        before, after = old_text.split(PARAGRAPH_BREAK), new_text.split(PARAGRAPH_BREAK)
        old_pairs = set(_adjacent_lines(before, leave_out=set(after)))
        new_pairs = _adjacent_lines(after, leave_out=set(before))
        joined = filterfalse(old_pairs.__contains__, new_pairs)
        return [b"\n%s\n%s\n" % pair for pair in islice(joined, _MOST_NEIGHBOURS)]


def _adjacent_lines(
    paragraphs: Iterable[bytes], leave_out: Set[bytes]
) -> Iterator[tuple[bytes, bytes]]:
    """Yield each pair of adjacent lines in the paragraphs that are not left out.

    A paragraph's first and last lines are paired with a blank line.
    """
    kept = (text for text in paragraphs if text not in leave_out)
    lines = ((b"\n%s\n" % text).split(b"\n") for text in kept)
    return chain.from_iterable(map(pairwise, lines))
