"""The one rule for work that landed, and that a later commit wiped by accident.

A commit is suspect if it puts back most lines of a recent change, does not move them
elsewhere, and does not call itself a revert. That is a suspicion, and no verdict.
"""

import re
from collections.abc import Iterable, Sequence
from posixpath import basename
from typing import NamedTuple

from landed.verify.git.line_counts import NetLines
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.remains.measure import measure
from landed.verify.wipes.edit import ChangedLines

WINDOW = 30  # landings; a longer one finds older accidents, and more clean-ups
LEAST_LINES = 6  # fewer are put back on purpose every week; a whole file always counts
LEAST_SHARE = 0.8

_SAYS_REVERT = re.compile(
    r"(?i)\b(revert|undo\b|undoes|undid|roll(s|ed|ing)?[ -]?back"
    r"|back(s|ed|ing)?[ -]?out|re-?(appl|land))"
)
_SAYS_REMOVAL = re.compile(r"(?i)\b(?:remove|delete|drop|restore)[sd]?\b(.*)")
_REQUEST = re.compile(r"(?:[#!]|/pull/)(\d+)")


class Wipe(NamedTuple):
    by: Oid
    victim: Oid
    victim_base: Oid | None  # the victim's change is the one from here
    paths: tuple[str, ...]
    lines: int  # how many were put back
    of: int  # of how many that the victim changed
    in_merge: bool  # they were lost in a merge, and no ordinary commit edited them
    rides_along: bool  # the commit also does something else, as an accident does

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Greater is more suspect."""
        return self.in_merge, self.rides_along, self.lines * self.lines / self.of


def put_back(victim: ChangedLines, culprit: ChangedLines, path: str) -> NetLines:
    """Those of the victim's changes to a file that the culprit reverses."""
    made, undone = victim.lines(path), culprit.lines(path)
    return NetLines(made.added & undone.removed, made.removed & undone.added)


def count_put_back(
    victim: ChangedLines, culprit: ChangedLines, paths: Iterable[str]
) -> int:
    shared = (path for path in paths if path in culprit.changes)
    return sum(put_back(victim, culprit, path).size for path in shared)


def find_wipe(
    victim: ChangedLines, culprit: ChangedLines, concurrent: bool = False
) -> Wipe | None:
    """`concurrent` says that the culprit was begun before the victim landed."""
    shared = sorted(victim.changes.keys() & culprit.changes.keys())
    gone = [path for path in shared if _is_mostly_put_back(victim, culprit, path)]
    if not gone:
        return None
    whole = [path for path in gone if _is_whole_file(victim, culprit, path)]
    if not whole and count_put_back(victim, culprit, shared) < LEAST_LINES:
        return None

    wiped = {path: _wiped_lines(victim, culprit, path) for path in shared}
    paths = tuple(path for path in shared if wiped[path])
    lines, of = sum(wiped.values()), victim.net.size
    if not (lines >= LEAST_LINES or any(wiped[path] for path in whole)):
        return None
    authors = _who_edited(victim, culprit, paths, lines)
    # A conflict settled as "ours" loses only the files that conflicted. Follow-ups do
    # that too, so one file is enough only where something shows that this is none.
    is_no_follow_up = (
        concurrent or not authors or _took_its_own_side(victim, culprit, paths)
    )
    lost_a_file = is_no_follow_up and any(wiped[path] for path in gone)
    if lines < LEAST_SHARE * of and not lost_a_file:
        return None
    if any(_declares(edit, victim, paths) for edit in authors or [culprit]):
        return None
    if _is_only_rewritten(victim, culprit, paths):
        return None
    return Wipe(
        culprit.tip,
        victim.tip,
        victim.base,
        paths,
        min(lines, of),
        of,
        in_merge=not authors,
        rides_along=culprit.net.size > lines or len(culprit.changes) > len(paths),
    )


def _is_mostly_put_back(victim: ChangedLines, culprit: ChangedLines, path: str) -> bool:
    made, undone = victim.lines(path), culprit.lines(path)
    lost = made.added.keys() & undone.removed.keys()
    back = made.removed.keys() & undone.added.keys()
    if not (lost or back):  # nearly always, and sets say so sooner than counts
        return False
    return put_back(victim, culprit, path).size >= LEAST_SHARE * made.size


def _is_whole_file(victim: ChangedLines, culprit: ChangedLines, path: str) -> bool:
    """The victim made, removed or replaced it as a whole, and it is as it was."""
    made = victim.changes[path]
    as_a_whole = not (made.old and made.new and victim.lines(path).is_text)
    return as_a_whole and culprit.changes[path].new == made.old


def _wiped_lines(victim: ChangedLines, culprit: ChangedLines, path: str) -> int:
    """How many were put back, and not just moved by either of the two."""
    if not victim.lines(path).is_text and not _is_whole_file(victim, culprit, path):
        return 0
    undone = put_back(victim, culprit, path)
    lost = undone.added & victim.net.added & culprit.net.removed
    back = undone.removed & victim.net.removed & culprit.net.added
    return lost.total() + back.total()


def _who_edited(
    victim: ChangedLines, culprit: ChangedLines, paths: Sequence[str], lines: int
) -> list[ChangedLines]:
    """The ordinary commits that put the lines back. None did if a merge lost them."""
    if culprit.is_one_commit:
        return [culprit]
    counts = {part: count_put_back(victim, part, paths) for part in culprit.parts}
    editors = [part for part, count in counts.items() if count]
    return editors if 2 * sum(counts.values()) >= lines else []


def _took_its_own_side(
    victim: ChangedLines, culprit: ChangedLines, paths: Sequence[str]
) -> bool:
    """These files have none of the victim's changes, and have the culprit's own."""
    made = sum(victim.lines(path).size for path in paths)
    own = (culprit.lines(path).added - victim.lines(path).removed for path in paths)
    return count_put_back(victim, culprit, paths) == made >= LEAST_LINES and any(own)


def _declares(edit: ChangedLines, victim: ChangedLines, paths: Sequence[str]) -> bool:
    """Its message speaks of reverting, or shows that it knows what it removes."""
    subject, their_subject = edit.message.subject, victim.message.subject
    text = f"{subject}\n{edit.message.body}"
    if _SAYS_REVERT.search(text) or victim.tip[:7] in text:
        return True
    if set(_REQUEST.findall(their_subject)[-1:]) & set(_REQUEST.findall(text)):
        return True
    title = subject.partition(" (#")[0]
    if their_subject.startswith(f'Revert "{title}'):  # it lands again
        return True
    if _negated(title) & set(re.findall(r"\w+", their_subject.lower())):
        return True
    removal = _SAYS_REMOVAL.search(title)
    names = " ".join([their_subject, *map(basename, paths)])
    return bool(removal and _long_words(removal[1]) & _long_words(names))


def _negated(title: str) -> set[str]:
    """What its verb negates, as "unpin" does "pin". A label may come before it."""
    return set(re.findall(r"(?:^|[:\]] )un-?([a-z]{3,})", title.lower()))


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"\w{5,}", text.lower()))


def _work_in(victim: ChangedLines, paths: Sequence[str]) -> NetChange:
    """Return the victim's changes to these paths."""
    bases = [victim.base] if victim.base else []
    return NetChange(victim.store, bases, victim.tip, lambda c: c.path not in paths)


def _is_only_rewritten(
    victim: ChangedLines, culprit: ChangedLines, paths: Sequence[str]
) -> bool:
    """Return whether the lines that went have mostly been reworded, moved or ported."""
    merger, work = Merger(victim.store), _work_in(victim, paths)
    remains = measure(merger, work, culprit.tip, victim.base or culprit.tip)
    return sum(file.reworded for file in remains.files) > remains.gone


def is_repaired(victim: ChangedLines, wipe: Wipe, tip: Oid) -> bool:
    """Return whether most of what was wiped is back, word for word, at a later tip."""
    merger, work = Merger(victim.store), _work_in(victim, wipe.paths)
    gone_then, gone_now = (
        measure(merger, work, commit, wipe.by, word_for_word=True).gone
        for commit in (wipe.by, tip)
    )
    return 2 * gone_now < gone_then
