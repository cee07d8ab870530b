"""Finding lines that have left their place among those that files have gained."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property

from landed.verify.git.net_change import NetChange
from landed.verify.git.store import Change
from landed.verify.git.texts import Texts
from landed.verify.remains.fates import Departed
from landed.verify.remains.lines import (
    FileVersion,
    TextLine,
    find_gained_lines,
    find_names,
)

# Less than this could turn up again by chance, as `try:` and `return None` do.
DISTINCTIVE_LINES = 3
_DISTINCTIVE_LETTERS = 30
CERTAIN_LINES = 20  # so many do not, whatever the other lines are
_PORTED_NAMES = 6  # that a port to other syntax has to keep
_PORTED_OLD_NAMES = 12  # the same, if the file had them before the work too


class GainedLines:
    """The lines that one file has gained, and the names in them."""

    def __init__(self, lines: Sequence[TextLine], file_existed: bool = True) -> None:
        self.lines = frozenset(line.text for line in lines)
        self.file_existed = file_existed
        self._as_written = [line.as_written for line in lines]

    @cached_property
    def names(self) -> set[bytes]:
        """Return the identifiers and words in the lines."""
        return find_names(self._as_written)


class GainsByFile:
    """What some changes add to their files. They are read only if lines are sought.

    The lines that the work itself put into a file are not counted, nor any that it
    removed, as those would be there without a move.
    """

    def __init__(
        self,
        texts: Texts,
        work: NetChange,
        list_changes: Callable[[], Iterable[Change]],
    ) -> None:
        self._texts = texts
        self._work = work
        self._list_changes = list_changes

    def gains(self, except_path: str | None = None) -> list[GainedLines]:
        """List what each changed file has gained, other than the one at this path."""
        return [gain for path, gain in self._by_path.items() if path != except_path]

    def find_new_homes(self, departed: Departed, edit: Change) -> dict[str, set[int]]:
        """Return the other files to which an edit moved lines, each with their numbers.

        Added lines have moved if all of them were gained word for word. Failing that,
        and for removed lines, it is the lines around them that tell.
        """
        if not (departed.added or departed.places):
            return {}
        unexplained = {path: gain.lines for path, gain in self._by_path.items()}
        homes = self._share_out(departed.added, unexplained, edit)
        placed: set[int] = set().union(*homes.values())
        if placed != departed.added.keys():
            homes, placed = {}, set()
        places = {n: lines for n, lines in departed.places.items() if n not in placed}
        everything = {path: self.lines_gained_by(path) for path in self._all_gained}
        for path, numbers in self._share_out(places, everything, edit).items():
            homes.setdefault(path, set()).update(numbers)
        return homes

    def lines_gained_by(self, path: str) -> set[bytes]:
        """Return every line that a file has gained, even those of the work."""
        return {line.text for line in self._all_gained.get(path, ())}

    def _share_out(
        self,
        marks: Mapping[int, Set[bytes]],
        gains: Mapping[str, Set[bytes]],
        edit: Change,
    ) -> dict[str, set[int]]:
        """Give each number to the one other file that has gained all of its marks.

        So that this is no chance, the lines that the file shares with all that the edit
        removed have to be distinctive. What was copied to two files goes to neither.
        """
        held = {
            path: {number for number, lines in marks.items() if lines <= gained}
            for path, gained in gains.items()
            if path != edit.path
        }
        if not any(held.values()):
            return {}
        removed = {line.text for line in find_gained_lines(self._texts, edit.inverse)}
        homes: dict[str, set[int]] = {}
        placed: set[int] = set()
        for path in sorted(held, key=lambda path: len(held[path]), reverse=True):
            numbers = held[path] - placed
            if not numbers or not are_distinctive(removed & self.lines_gained_by(path)):
                continue
            placed |= numbers
            if not any(numbers <= held[other] for other in held if other != path):
                homes[path] = numbers
        return homes

    @cached_property
    def _changes(self) -> list[Change]:
        """List the changes that add or edit a file."""
        return [change for change in self._list_changes() if change.new]

    @cached_property
    def _all_gained(self) -> dict[str, list[TextLine]]:
        """Map the path of each added or edited file to every line that it gained."""
        return {
            each.path: find_gained_lines(self._texts, each) for each in self._changes
        }

    @cached_property
    def _by_path(self) -> dict[str, GainedLines]:
        """Map the same paths to the gained lines that the work does not explain."""
        return {each.path: self._read_gain(each) for each in self._changes}

    def _read_gain(self, change: Change) -> GainedLines:
        """Return the lines that a change adds, less those that the work explains."""
        gained_lines = [
            line
            for line in self._all_gained[change.path]
            if line.text not in self._lines_removed_by_the_work
        ]
        own = self._work.changes_by_path.get(change.path)
        if own and gained_lines:
            of_the_work = set(FileVersion(self._texts, own.new, is_exact=False).lines)
            gained_lines = [
                line for line in gained_lines if line.text not in of_the_work
            ]
        return GainedLines(gained_lines, file_existed=bool(change.old))

    @cached_property
    def _lines_removed_by_the_work(self) -> set[bytes]:
        """Return every line that the work removes from any of its files."""
        removed: set[bytes] = set()
        for change in map(self._work.change_since_source, self._work.changes):
            lost = find_gained_lines(self._texts, change.inverse)
            removed.update(line.text for line in lost)
        return removed


def find_moved_lines(
    lost: Sequence[TextLine],
    gains: Sequence[GainedLines],
    old: FileVersion,
    may_be_edited: bool = True,
) -> set[TextLine]:
    """Return those of the lost lines that these gains have, as they were or ported.

    All are returned if they were ported, or if at least half are there word for word
    and the gains have the names in the rest. Failing that, those found word for word
    are returned if they are 20 or more. Too few to be distinctive count as none. Unless
    they `may_be_edited`, no port counts, and it takes four fifths for half. `old` is
    their file before the work. Its names do not show a port.
    """
    if not (lost and gains):
        return set()
    if may_be_edited and _is_ported(lost, gains, old):
        return set(lost)
    same = [line for line in lost if any(line.text in gain.lines for gain in gains)]
    if not are_distinctive([line.text for line in same]):
        return set()
    others = set(lost).difference(same)
    if len(same) >= CERTAIN_LINES or not others:
        return set(same)

    # Other work has the same common lines, but not the same names in the rest.
    other_names = find_names(line.as_written for line in others)
    has_the_names = not other_names.difference(*(gain.names for gain in gains))
    enough = len(others) if may_be_edited else 4 * len(others)
    return set(lost) if len(same) >= enough and has_the_names else set()


def _is_ported(
    lost: Sequence[TextLine], gains: Sequence[GainedLines], old: FileVersion
) -> bool:
    """Return whether one file gained four fifths of the new names in the lost lines.

    They have to be at least six. A name is new if the `old` version of their file lacks
    it.
    """
    names = find_names(line.as_written for line in lost) - old.names
    if len(names) < _PORTED_NAMES:
        return False
    most_kept = max(len(names & gain.names) for gain in gains)
    return most_kept >= _PORTED_NAMES and 5 * most_kept >= 4 * len(names)


def is_ported_by_hand(lost: Sequence[TextLine], gains: Sequence[GainedLines]) -> bool:
    """Return whether an existing file gained four fifths of all names in these lines.

    They have to be at least twelve. That is how a merge ports work by hand, once its
    file has moved and been rewritten.
    """
    names = find_names(line.as_written for line in lost)
    kept = (len(names & gain.names) for gain in gains if gain.file_existed)
    most_kept = max(kept, default=0)
    return most_kept >= _PORTED_OLD_NAMES and 5 * most_kept >= 4 * len(names)


def are_distinctive(lines: Collection[bytes]) -> bool:
    """Return whether there are at least three lines, or at least 30 bytes in all.

    Less than that could turn up by chance.
    """
    if len(lines) >= DISTINCTIVE_LINES:
        return True
    return sum(map(len, lines)) >= _DISTINCTIVE_LETTERS
