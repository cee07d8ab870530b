"""The one rule for work that landed, and that a later commit wiped by accident.

A commit is suspect if it puts back most lines of a recent change, does not move them
elsewhere, and does not call itself a revert. That is a suspicion, and no verdict. To
put a line back is to remove one that was added, or to add one that was removed.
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
from landed.verify.wipes.changed_lines import ChangedLines

WINDOW = 30  # landings; a longer one finds older accidents, and more clean-ups
LEAST_LINES = 6  # fewer are put back on purpose every week; a whole file always counts
LEAST_SHARE = 0.8

_SAYS_REVERT = re.compile(
    r"(?i)\b(revert|undo\b|undoes|undid|roll(s|ed|ing)?[ -]?back"
    r"|back(s|ed|ing)?[ -]?out|re-?(appl|land))"
)
_SAYS_REMOVAL = re.compile(r"(?i)\b(?:remove|delete|drop|restore)[sd]?\b(.*)")
_PULL_REQUEST_NUMBER = re.compile(r"(?:[#!]|/pull/)(\d+)")


class SuspicionRank(NamedTuple):
    """A sort key for wipes, by which the greater is the more suspect."""

    in_merge: bool
    rides_along: bool
    size: float  # the lines put back, weighted by their share of the victim


class Wipe(NamedTuple):
    """A commit that put back the lines of an earlier change, perhaps by accident."""

    # `by`, `lines` and `of` are named as the keys of the JSON are.
    by: Oid
    victim: Oid
    victim_base: Oid | None  # the victim's change is the one from here
    paths: tuple[str, ...]
    lines: int  # how many were put back
    of: int  # of how many that the victim changed
    in_merge: bool  # they were lost in a merge, and no ordinary commit edited them
    rides_along: bool  # the commit also does something else, as an accident does

    @property
    def rank(self) -> SuspicionRank:
        """Return a sort key that is greater the likelier this wipe is an accident."""
        size = self.lines * self.lines / self.of
        return SuspicionRank(self.in_merge, self.rides_along, size)


def find_put_back_lines(
    victim: ChangedLines, culprit: ChangedLines, path: str
) -> NetLines:
    """Return those of the victim's line changes to a file that the culprit reverses."""
    made, undone = victim.lines(path), culprit.lines(path)
    return NetLines(made.added & undone.removed, made.removed & undone.added)


def count_put_back(
    victim: ChangedLines, culprit: ChangedLines, paths: Iterable[str]
) -> int:
    """Count the victim's line changes in these files that the culprit reverses."""
    shared = (path for path in paths if path in culprit.changes)
    return sum(find_put_back_lines(victim, culprit, path).size for path in shared)


def find_wipe(
    victim: ChangedLines, culprit: ChangedLines, concurrent: bool = False
) -> Wipe | None:
    """Return the wipe if the culprit seems to undo the victim by accident, or None.

    It does if it puts back 80% of the victim's lines, and those are at least six or a
    whole file. 80% of one file is enough if a merge lost them, if it looks like a
    conflict settled as "ours", or with `concurrent`, which says that the culprit was
    begun before the victim landed. It is no wipe if the lines were moved or reworded,
    or if a commit's message says that it is meant.
    """
    shared = sorted(victim.changes.keys() & culprit.changes.keys())
    mostly_put_back = [p for p in shared if _is_mostly_put_back(victim, culprit, p)]
    if not mostly_put_back:
        return None
    whole_files = [p for p in mostly_put_back if _is_put_back_whole(victim, culprit, p)]
    if not whole_files and count_put_back(victim, culprit, shared) < LEAST_LINES:
        return None

    wiped = {path: _count_wiped_lines(victim, culprit, path) for path in shared}
    paths = tuple(path for path in shared if wiped[path])
    lines, victim_lines = sum(wiped.values()), victim.net.size
    if lines < LEAST_LINES and not any(wiped[path] for path in whole_files):
        return None
    wiping_commits = _find_wiping_commits(victim, culprit, paths, lines)
    in_merge = not wiping_commits
    # A conflict settled as "ours" loses only the files that conflicted. Follow-ups do
    # that too, so one file is enough only where something shows that this is none.
    is_no_follow_up = (
        concurrent or in_merge or _took_its_own_side(victim, culprit, paths)
    )
    lost_a_file = is_no_follow_up and any(wiped[path] for path in mostly_put_back)
    if lines < LEAST_SHARE * victim_lines and not lost_a_file:
        return None
    suspects = [culprit] if in_merge else wiping_commits
    if any(_says_it_is_deliberate(each, victim, paths) for each in suspects):
        return None
    if _is_only_rewritten(victim, culprit.tip, paths):
        return None
    return Wipe(
        by=culprit.tip,
        victim=victim.tip,
        victim_base=victim.base,
        paths=paths,
        lines=min(lines, victim_lines),
        of=victim_lines,
        in_merge=in_merge,
        rides_along=culprit.net.size > lines or len(culprit.changes) > len(paths),
    )


def _is_mostly_put_back(victim: ChangedLines, culprit: ChangedLines, path: str) -> bool:
    """Return whether the culprit reverses 80% of the victim's changes to this file."""
    made, undone = victim.lines(path), culprit.lines(path)
    lost = made.added.keys() & undone.removed.keys()
    back = made.removed.keys() & undone.added.keys()
    if not (lost or back):  # nearly always, and sets say so sooner than counts
        return False
    return find_put_back_lines(victim, culprit, path).size >= LEAST_SHARE * made.size


def _is_put_back_whole(victim: ChangedLines, culprit: ChangedLines, path: str) -> bool:
    """Return whether the culprit exactly undoes the victim's change of a whole file.

    That is to add it, to remove it, or to replace one that is not text.
    """
    made = victim.changes[path]
    if made.old and made.new and victim.lines(path).is_text:
        return False
    return culprit.changes[path].new == made.old


def _count_wiped_lines(victim: ChangedLines, culprit: ChangedLines, path: str) -> int:
    """Count a file's lines that were put back, and not just moved by either change."""
    if not victim.lines(path).is_text and not _is_put_back_whole(victim, culprit, path):
        return 0
    put_back = find_put_back_lines(victim, culprit, path)
    lost = put_back.added & victim.net.added & culprit.net.removed
    back = put_back.removed & victim.net.removed & culprit.net.added
    return lost.total() + back.total()


def _find_wiping_commits(
    victim: ChangedLines, culprit: ChangedLines, paths: Sequence[str], wiped_lines: int
) -> list[ChangedLines]:
    """List the culprit's ordinary commits that put the victim's lines back.

    The list is empty if they account for less than half, so that a merge lost them.
    """
    if culprit.is_one_commit:
        return [culprit]
    counts = {c: count_put_back(victim, c, paths) for c in culprit.ordinary_commits}
    if 2 * sum(counts.values()) < wiped_lines:
        return []
    return [commit for commit, count in counts.items() if count]


def _took_its_own_side(
    victim: ChangedLines, culprit: ChangedLines, paths: Sequence[str]
) -> bool:
    """Return whether the files lost all the victim's changes, and gained new lines.

    Those changes have to be at least six lines. That is what a conflict looks like that
    was settled as "ours".
    """
    made = sum(victim.lines(path).size for path in paths)
    if made < LEAST_LINES or count_put_back(victim, culprit, paths) != made:
        return False
    return any(culprit.lines(path).added - victim.lines(path).removed for path in paths)


def _says_it_is_deliberate(
    commit: ChangedLines, victim: ChangedLines, paths: Sequence[str]
) -> bool:
    """Return whether a commit's message speaks of reverting, or names what it wipes."""
    subject, victim_subject = commit.message.subject, victim.message.subject
    text = f"{subject}\n{commit.message.body}"
    if _SAYS_REVERT.search(text) or victim.tip[:7] in text:
        return True
    victim_numbers = _PULL_REQUEST_NUMBER.findall(victim_subject)
    if victim_numbers and victim_numbers[-1] in _PULL_REQUEST_NUMBER.findall(text):
        return True
    title = subject.partition(" (#")[0]
    if victim_subject.startswith(f'Revert "{title}'):  # it lands again
        return True
    if _find_negated_verbs(title) & set(re.findall(r"\w+", victim_subject.lower())):
        return True
    removal = _SAYS_REMOVAL.search(title)
    if not removal:
        return False
    names = " ".join([victim_subject, *map(basename, paths)])
    return bool(_find_long_words(removal[1]) & _find_long_words(names))


def _find_negated_verbs(title: str) -> set[str]:
    """Return what a title's verb negates: "pin", given "Unpin x" or "CI: Unpin x"."""
    return set(re.findall(r"(?:^|[:\]] )un-?([a-z]{3,})", title.lower()))


def _find_long_words(text: str) -> set[str]:
    """Return the text's words of five characters or more, in lower case."""
    return set(re.findall(r"\w{5,}", text.lower()))


def _limit_to_paths(victim: ChangedLines, paths: Sequence[str]) -> NetChange:
    """Return the victim's net change to these paths only."""
    bases = [victim.base] if victim.base else []
    return NetChange(victim.store, bases, victim.tip, lambda c: c.path not in paths)


def _is_only_rewritten(
    victim: ChangedLines, culprit_tip: Oid, paths: Sequence[str]
) -> bool:
    """Return whether the lines that went have mostly been reworded, moved or ported."""
    merger, work = Merger(victim.store), _limit_to_paths(victim, paths)
    remains = measure(merger, work, culprit_tip, victim.base or culprit_tip)
    return sum(file.reworded for file in remains.files) > remains.gone


def is_repaired(victim: ChangedLines, wipe: Wipe, tip: Oid) -> bool:
    """Return whether most of what was wiped is back, word for word, at a later tip."""
    merger, work = Merger(victim.store), _limit_to_paths(victim, wipe.paths)
    gone_then = measure(merger, work, wipe.by, wipe.by, word_for_word=True).gone
    gone_now = measure(merger, work, tip, wipe.by, word_for_word=True).gone
    return 2 * gone_now < gone_then
