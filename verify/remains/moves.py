"""Finding lines that have left their place among those that files have gained."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from landed.verify.git.net_change import NetChange
from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts
from landed.verify.remains.lines import Version, names_in

# Less than this could turn up again by chance, as `try:` and `return None` do.
_TELLING_LINES = 3
_TELLING_LETTERS = 30
_CERTAIN_LINES = 20  # so many do not, whatever the other lines are
_TELLING_NAMES = 6  # that a port to other syntax has to keep
_TELLING_OLD_NAMES = 12  # the same, if the file had them before the work too


class Line(NamedTuple):
    text: bytes  # without its layout
    as_written: bytes


class Gain(NamedTuple):
    """The lines that one file has gained, and the names in them."""

    lines: frozenset[bytes]
    names: frozenset[bytes]
    is_an_edit: bool  # the file was there before

    @classmethod
    def of(cls, lines: Sequence[Line], is_an_edit: bool = True) -> "Gain":
        names = names_in(line.as_written for line in lines)
        return cls(frozenset(line.text for line in lines), frozenset(names), is_an_edit)


class Elsewhere:
    """What some changes add to their files. They are read only if lines are sought.

    The lines that the work itself put into a file are not counted, nor any that it
    removed, as those would be there without a move.
    """

    def __init__(
        self, texts: Texts, work: NetChange, changes: Callable[[], Iterable[Change]]
    ) -> None:
        self._texts = texts
        self._work = work
        self._changes = changes

    def gains(self, but: Collection[str] = ()) -> list[Gain]:
        """Return what each file has gained, other than those at these paths."""
        return [gain for path, gain in self._gains.items() if path not in but]

    @cached_property
    def _gains(self) -> dict[str, Gain]:
        return {c.path: self._gain(c) for c in self._changes() if c.new}

    def _gain(self, change: Change) -> Gain:
        old, new = self._read(change.old), self._read(change.new)
        more = set(Counter(new.lines) - Counter(old.lines))
        if own := self._work.by_path.get(change.path):
            more.difference_update(self._read(own.new).lines)
        more -= self._removed_by_the_work
        lines = map(Line, new.lines, new.as_written)
        return Gain.of([line for line in lines if line.text in more], bool(change.old))

    @cached_property
    def _removed_by_the_work(self) -> set[bytes]:
        removed: set[bytes] = set()
        for _, old, new in map(self._work.with_source, self._work.changes):
            removed.update(
                Counter(self._read(old).lines) - Counter(self._read(new).lines)
            )
        return removed

    def _read(self, entry: Entry | None) -> Version:
        return Version(self._texts, entry, is_exact=False)


def found_among(
    lost: Sequence[Line],
    gains: Sequence[Gain],
    old: Version,
    may_be_mended: bool = True,
) -> set[Line]:
    """Return those of the lost lines that these gains have, as they were or ported.

    `old` is their file before the work. Its names do not show a port. Unless they
    `may_be_mended`, four fifths of them have to be there word for word.
    """
    if not (lost and gains):
        return set()
    same = [line for line in lost if any(line.text in gain.lines for gain in gains)]
    others = set(lost).difference(same)
    names = names_in(line.as_written for line in lost) - names_in(old.as_written)
    for gain in gains:
        kept_names = len(names & gain.names)
        is_a_port = kept_names >= _TELLING_NAMES and 5 * kept_names >= 4 * len(names)
        if may_be_mended and is_a_port:
            return set(lost)
    if len(same) >= _CERTAIN_LINES or not others:
        return set(same) if are_telling([line.text for line in same]) else set()

    # Other work has the same common lines, but not the same names in the rest.
    other_names = names_in(line.as_written for line in others)
    has_the_names = not other_names.difference(*(gain.names for gain in gains))
    enough = len(others) if may_be_mended else 4 * len(others)
    is_the_same_work = len(same) >= enough and has_the_names
    is_certain = is_the_same_work and are_telling([line.text for line in same])
    return set(lost) if is_certain else set()


def is_made_again(lost: Sequence[Line], gains: Sequence[Gain]) -> bool:
    """Return whether an edit of another file has most of the names in these lines.

    That is how a merge ports work by hand, once its file has moved and been rewritten.
    """
    names = names_in(line.as_written for line in lost)
    kept = max((len(names & g.names) for g in gains if g.is_an_edit), default=0)
    return kept >= _TELLING_OLD_NAMES and 5 * kept >= 4 * len(names)


def are_telling(lines: Collection[bytes]) -> bool:
    """Return whether these lines are too many or too long to turn up by chance."""
    return len(lines) >= _TELLING_LINES or sum(map(len, lines)) >= _TELLING_LETTERS
