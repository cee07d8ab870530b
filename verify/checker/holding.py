"""Does a commit hold a change to a file?

It does in three cases. Suppose that the work changes the lines `a b c` to `a X b c`.

    the commit has    holds?
    a X b c           yes: it is the work's version
    a X b c d         yes: git merges the change into it cleanly, and nothing changes
    a T X b c         that merge conflicts, so only if the target once had a version
                      like `a T b c`, which differs from this one by exactly the change
    a T b c           no
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from landed.verify.checker.lines import is_applied
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry


def makes_exactly(merger: Merger, edit: Change, change: Change) -> bool:
    """Return whether the target's edit of a file made all of the work's change to it.

    The edit may start from a version that others have edited too.
    """
    if merger.apply(change, edit.old) == (edit.new, True):
        return True
    if not (change.new and edit.new):
        return False
    keeps_its_mode = change.old and change.old.mode == change.new.mode
    if not keeps_its_mode and edit.new.mode != change.new.mode:
        return False
    old = merger.texts.text(change.old) if change.old else b""
    new, before, after = map(merger.texts.text, (change.new, edit.old, edit.new))
    if old is None or new is None or before is None or after is None:
        return False
    return is_applied(old, new, before, after)


class StepChanges:
    """The changes of one step of a witness, and the test of whether they hold."""

    def __init__(
        self,
        merger: Merger,
        net: NetChange,
        moved: Mapping[str, str],
        forks: Sequence[Oid],
    ) -> None:
        """Keep the changes, and the target's path for each moved one of their files.

        No commit under `forks` is looked at.
        """
        self.net = net
        self.moved = moved
        self._merger = merger
        self._store = merger.store
        self._forks = forks

    def target_path(self, change: Change) -> str:
        """Return the path that the step says the changed file has in the target."""
        return self.moved.get(change.path, change.path)

    def lacking(self, changes: Iterable[Change], commit: Oid) -> list[Change]:
        """List those of the changes that the commit does not hold."""
        entries = {change: self._entry(change, commit) for change in changes}
        differing = {c: entry for c, entry in entries.items() if entry != c.new}
        self._merger.merge_in_batches(differing.items())  # one process for many merges
        return [change for change in differing if not self.holds(change, commit)]

    def holds(self, change: Change, commit: Oid) -> bool:
        """Return whether the commit's version of the file includes the change."""
        entry = self._entry(change, commit)
        if entry == change.new:
            return True
        if not (entry and change.new):  # a shortcut
            return False
        source = self.net.source_change(change)  # another file, if the work renamed it
        change = change._replace(old=source.old)
        if entry == change.old:
            return False
        if self._merger.apply(change, entry) == (entry, True):
            return True
        if not self._has_the_new_lines(change, entry):  # a shortcut
            return False
        paths = [self.target_path(change), change.path, source.path]
        return any(
            makes_exactly(self._merger, Change(change.path, earlier, entry), change)
            for earlier in self._earlier_versions(paths, commit)
        )

    def is_brought_by(self, change: Change, commit: Oid) -> bool:
        """Return whether the commit holds the change, and its first parent does not."""
        parent = self._store.first_parent(commit)
        was_held = parent is not None and self.holds(change, parent)
        return self.holds(change, commit) and not was_held

    def is_removed_by(self, change: Change, commit: Oid) -> bool:
        """Return whether the commit lacks the change, and its first parent holds it."""
        parent = self._store.first_parent(commit)
        was_held = parent is not None and self.holds(change, parent)
        return was_held and not self.holds(change, commit)

    def _entry(self, change: Change, commit: Oid) -> Entry | None:
        """Return the commit's version of the changed file, or None if it has none.

        A commit before the step's own may have a moved file under its old path.
        """
        entry = self._store.entry(commit, self.target_path(change))
        if entry or not change.new:
            return entry
        return self._store.entry(commit, change.path)

    def _has_the_new_lines(self, change: Change, entry: Entry) -> bool:
        """Return whether a version has, anywhere, each line that the change adds.

        If not, no edit can have made the change, and the history need not be read.
        """
        texts = map(self._merger.texts.text, (change.old, change.new, entry))
        old, new, present = (set((text or b"").splitlines()) for text in texts)
        return new - old <= present

    def _earlier_versions(self, paths: Sequence[str], commit: Oid) -> Iterator[Entry]:
        """Yield a file as it was before each edit since the fork, latest first.

        `paths` are the names that it may have had, up to this commit.
        """
        for editing_commit in self._store.find_editing_commits(
            paths, commit, self._forks
        ):
            parent = self._store.first_parent(editing_commit)
            entries = (self._store.entry(parent, path) for path in paths)
            if entry := next(filter(None, entries), None):
                yield entry
