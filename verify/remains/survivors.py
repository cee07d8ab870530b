"""Lines that the work removes from a file, and that live on in another one.

Say that the work deletes the function `legacy` from fees.py, while the target moves it
to compat.py. The target's fees.py then lacks the function, just as the work asks, but
the target has not removed it. The same goes for a backport of that removal to a branch
on which the function never moved into fees.py.

A copy that somebody made is no survivor. So one commit has to have moved the lines, by
taking them out of one file and adding them to another.
"""

from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from landed.verify.git.facts import LineFacts
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.remains.lines import FileVersion, find_gained_lines, strip_layout
from landed.verify.remains.moves import (
    CERTAIN_LINES,
    DISTINCTIVE_LINES,
    are_distinctive,
)

# By the path of each file that has some, the lines without their layout.
LinesByPath = dict[str, set[bytes]]


class Removal(NamedTuple):
    """A run of lines that the work removes, with nothing in their place."""

    lines: set[bytes]
    with_neighbours: set[bytes]  # the whole run, the line above and the line below


class Survivors:
    """Finds the lines that some work removes, and that only changed their file."""

    def __init__(self, merger: Merger, work: NetChange) -> None:
        self._merger = merger
        self._store = merger.store
        self._facts = merger.facts
        self._work = work
        self._lands_the_work: dict[Oid, bool] = {}
        self._walks: dict[tuple[Oid, Oid], list[Oid]] = {}
        self._gains: dict[tuple[Oid | None, Oid | None], dict[bytes, set[str]]] = {}

    def find(
        self, change: Change, paths: Sequence[str], side: Oid, commit: Oid
    ) -> LinesByPath:
        """Return the other files of `commit` that have lines which the change removes.

        `side` is the history that the work met there: the other side of a merge, or the
        commit itself. `paths` are the names that the file may have, latest first.
        """
        base = self._work.base
        if not (base and change.old and change.old.is_file) or side == self._work.tip:
            return {}
        moved: list[Removal] = []
        for before, after in self._list_possible_moves(change, paths, base, side):
            moved += self._find_moved_removals(change, paths, before, after)
        homes: LinesByPath = {}
        for removal in moved:
            shares = _find_shares(removal, self._index_gains(base, commit), paths)
            for path, share in shares.items():
                homes.setdefault(path, set()).update(share)
        return homes

    def _list_possible_moves(
        self, change: Change, paths: Sequence[str], base: Oid, side: Oid
    ) -> Iterator[tuple[Oid | None, Oid | None]]:
        """Yield pairs of commits, of which the first has removed lines in their file.

        The second does not, and is why the side does not. It is a commit of the side,
        paired with its parent. Or the lines came into the file under the work, which
        begins at `base`, and it is the parent of the commit that brought them.
        """
        store, facts = self._store, self._facts
        on_the_side = self._entry(side, paths)
        if on_the_side == change.old:
            return
        before = self._entry(store.first_parent(side), paths)
        if before == change.old and self._is_landing_of_the_work(side):
            return  # as after most squashes, for which no more files need be read
        removed = facts.line_changes(change).lost
        absent = removed - facts.find_facts(removed, on_the_side)
        if facts.find_facts(absent, before) == absent:
            if absent and not self._is_landing_of_the_work(side):
                yield store.first_parent(side), side
            return

        fork = next(iter(store.merge_bases(base, side)), None)
        at_the_fork = facts.find_facts(absent, self._entry(fork, paths))
        for commit in self._find_commits_changing(at_the_fork, paths, side, base):
            if not self._is_landing_of_the_work(commit):
                yield store.first_parent(commit), commit
        newer = absent - at_the_fork
        if newer and self.list_removals(change):
            for commit in self._find_commits_changing(newer, paths, base, side):
                yield commit, store.first_parent(commit)

    def _find_commits_changing(
        self, lines: Set[bytes], paths: Sequence[str], tip: Oid, exclude: Oid
    ) -> Iterator[Oid]:
        """Yield the tip's first parents that last added or removed any of the lines."""
        if not lines:
            return
        if (tip, exclude) not in self._walks:
            commits = self._store.commits(tip, [exclude], "--first-parent")
            self._walks[tip, exclude] = commits[::-1]
        for commit in self._walks[tip, exclude]:
            before = self._entry(self._store.first_parent(commit), paths)
            edit = Change(paths[0], before, self._entry(commit, paths))
            if edit.old == edit.new:
                continue
            counted = self._facts.count_changes(edit)
            if changed := lines & {*counted.gained, *counted.lost}:
                yield commit
                lines = lines - changed
            if not lines:
                return

    def _is_landing_of_the_work(self, commit: Oid) -> bool:
        """Return whether a commit adds any of the work's new lines, or nothing else.

        What it adds beyond the work came after that, as a reviewer's commit does.
        """
        if commit not in self._lands_the_work:
            of_the_work = self._work.changes_by_path
            edits = [each for each in self._store.commit_changes(commit) if each.new]
            self._lands_the_work[commit] = not edits or any(
                self._adds_lines_of(edit, of_the_work[edit.path])
                for edit in edits
                if edit.path in of_the_work
            )
        return self._lands_the_work[commit]

    def _adds_lines_of(self, edit: Change, change: Change) -> bool:
        """Return whether the edit adds a line that is new in the work's change."""
        new_lines = self._facts.line_changes(change).new_lines
        return not new_lines.isdisjoint(self._facts.count_changes(edit).gained)

    def _find_moved_removals(
        self, change: Change, paths: Sequence[str], old: Oid | None, new: Oid | None
    ) -> Iterator[Removal]:
        """Yield the change's removals that other files gain, cut to the gained lines.

        From `old` to `new` they have to gain more than half of a run, or 20 lines of
        it. Three are enough for a file that existed, as that gains no licence header.
        """
        gains = self._index_gains(old, new)
        if gains.keys().isdisjoint(strip_layout(self._facts.line_changes(change).lost)):
            return
        for removal in self.list_removals(change):
            shares = _find_shares(removal, gains, paths)
            found: set[bytes] = set().union(*shares.values())
            is_folded_in = any(
                len(share) >= DISTINCTIVE_LINES and self._store.entry(old, path)
                for path, share in shares.items()
            )
            is_most = 2 * len(found) > len(removal.lines)
            if is_most or len(found) >= CERTAIN_LINES or is_folded_in:
                yield removal._replace(lines=found)

    def _index_gains(self, old: Oid | None, new: Oid | None) -> dict[bytes, set[str]]:
        """Map each line that files gain from one commit to another to their paths."""
        if (old, new) not in self._gains:
            paths_by_line = self._gains[old, new] = {}
            for edit in self._store.changes(old, new):
                if edit.new:
                    for line in strip_layout(self._facts.count_changes(edit).gained):
                        paths_by_line.setdefault(line, set()).add(edit.path)
        return self._gains[old, new]

    def list_removals(self, change: Change) -> list[Removal]:
        """List the runs of lines that a change removes, and the work does not move."""
        texts = self._merger.texts
        old = FileVersion(texts, change.old, is_exact=False)
        new = FileVersion(texts, change.new, is_exact=False)
        still_there = set(new.lines)
        removals = []
        for hunk in old.diff(new):
            if hunk.added:
                continue
            lines = set(hunk.removed) - self._added_by_the_work
            around = old.lines[max(hunk.old_start - 1, 0) : hunk.old_end + 1]
            if not lines <= still_there:
                removals.append(Removal(lines, set(around)))
        return removals

    @cached_property
    def _added_by_the_work(self) -> set[bytes]:
        """Return every line that the work adds to any of its files."""
        texts, changes = self._merger.texts, self._work.changes
        return {
            line.text for each in changes for line in find_gained_lines(texts, each)
        }

    def _entry(self, commit: Oid | None, paths: Sequence[str]) -> Entry | None:
        """Return the commit's file at the first of these paths that it has, or None."""
        entries = (self._store.entry(commit, path) for path in paths)
        return next(filter(None, entries), None)


def only_removes(facts: LineFacts, change: Change) -> bool:
    """Return whether a change takes lines out of a file, and has no new one."""
    if not (change.old and change.old.is_file):
        return False
    if not change.new:
        return True
    lines = facts.line_changes(change)
    return bool(lines.lost) and not lines.new_lines


def _find_shares(
    removal: Removal, gains: dict[bytes, set[str]], own_paths: Sequence[str]
) -> LinesByPath:
    """Return the lines of a removal that each file has gained, other than its own.

    A file's share has to be distinctive, or come with the lines around the run.
    """
    shares: LinesByPath = {}
    for line in removal.lines:
        for path in gains.get(line, set()).difference(own_paths):
            shares.setdefault(path, set()).add(line)
    return {
        path: share
        for path, share in shares.items()
        if are_distinctive(share)
        or all(path in gains.get(line, ()) for line in removal.with_neighbours)
    }
