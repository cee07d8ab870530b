"""The lines that a landing, a commit or a branch changed, read when asked for."""

from collections import Counter
from collections.abc import Iterable, Mapping

from landed.verify.git.line_counts import Lines, NetLines, net_lines, net_lines_of_hunks
from landed.verify.git.message import Message
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Store
from landed.verify.support.threads import cached_property

LARGEST_FILE = 2 << 20  # bytes; larger ones are generated, and slow to compare


class ChangedLines:
    """The files that differ from `base` to `tip`, and the lines that each changes.

    A base of None is the empty tree. `patches` has, by path, the hunks of the files
    that git has compared already.
    """

    def __init__(
        self,
        store: Store,
        base: Oid | None,
        tip: Oid,
        changes: Iterable[Change],
        patches: Mapping[str, bytes] | None = None,
    ) -> None:
        self.store = store
        self.base = base
        self.tip = tip
        self.changes = {change.path: change for change in changes}
        self._patches = patches or {}
        self._lines: dict[str, NetLines] = {}

    @classmethod
    def read_range(cls, store: Store, base: Oid | None, tip: Oid) -> "ChangedLines":
        """Return all that changed from `base` to `tip`."""
        return cls(store, base, tip, store.changes(base, tip))

    @classmethod
    def read_commit(cls, store: Store, commit: Oid) -> "ChangedLines":
        """Return all that a commit changed since its first parent."""
        return cls.read_range(store, store.first_parent(commit), commit)

    def lines(self, path: str) -> NetLines:
        """Return the lines added to and removed from one of the changed files.

        A file past the size limit counts as unchanged.
        """
        if path not in self._lines:
            change = self.changes[path]
            if path in self._patches:
                self._lines[path] = net_lines_of_hunks(self._patches[path])
            elif self._is_too_large(change):
                self._lines[path] = NetLines(Counter(), Counter())
            else:
                self._lines[path] = net_lines(self.store, change)
        return self._lines[path]

    def _is_too_large(self, change: Change) -> bool:
        """Return whether either version of the file is past the size limit."""
        files = (e for e in (change.old, change.new) if e and e.is_file)
        return any(self.store.size(file.id) > LARGEST_FILE for file in files)

    @cached_property
    def net(self) -> NetLines:
        """Return the lines added and removed in all files together.

        A line that moved from one file to another cancels out.
        """
        surplus: Lines = Counter()
        for path in self.changes:
            surplus.update(self.lines(path).added)
            surplus.subtract(self.lines(path).removed)
        return NetLines(added=+surplus, removed=-surplus)

    @cached_property
    def message(self) -> Message:
        """Return the commit message of the tip."""
        return Message.read(self.store, self.tip)

    @property
    def is_one_commit(self) -> bool:
        """Return whether the tip is a root commit, or has the base as only parent."""
        return self.store.commit(self.tip).parents in ((self.base,), ())

    def commits(self, *flags: str) -> list[Oid]:
        """List the commits of `base..tip`, oldest first. The flags go to rev-list."""
        return self.store.commits(self.tip, [self.base] if self.base else [], *flags)

    @cached_property
    def ordinary_commits(self) -> list["ChangedLines"]:
        """List what each commit of `base..tip` changed, leaving out merges."""
        commits = self.commits("--no-merges")
        return [ChangedLines.read_commit(self.store, commit) for commit in commits]
