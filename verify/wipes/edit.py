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
    def __init__(
        self,
        store: Store,
        base: Oid | None,
        tip: Oid,
        changes: Iterable[Change],
        hunks: Mapping[str, bytes] | None = None,
    ) -> None:
        self.store = store
        self.base = base
        self.tip = tip
        self.changes = {change.path: change for change in changes}
        self._hunks = hunks or {}  # of the files that git has compared already
        self._lines: dict[str, NetLines] = {}

    @classmethod
    def between(cls, store: Store, base: Oid | None, tip: Oid) -> "ChangedLines":
        return cls(store, base, tip, store.changes(base, tip))

    @classmethod
    def of_commit(cls, store: Store, commit: Oid) -> "ChangedLines":
        return cls.between(store, store.first_parent(commit), commit)

    def inverse(self) -> "ChangedLines":
        undoing = (Change(path, new, old) for path, old, new in self.changes.values())
        return ChangedLines(self.store, self.base, self.tip, undoing)

    def lines(self, path: str) -> NetLines:
        """A file past the size limit counts as unchanged."""
        if path not in self._lines:
            change = self.changes[path]
            if path in self._hunks:
                self._lines[path] = net_lines_of_hunks(self._hunks[path])
            elif self._is_too_large(change):
                self._lines[path] = NetLines(Counter(), Counter())
            else:
                self._lines[path] = net_lines(self.store, change)
        return self._lines[path]

    def _is_too_large(self, change: Change) -> bool:
        files = (e for e in (change.old, change.new) if e and e.is_file)
        return any(self.store.size(file.id) > LARGEST_FILE for file in files)

    @cached_property
    def net(self) -> NetLines:
        """Over all of its files, so that a line which moved between two cancels out."""
        net: Lines = Counter()
        for path in self.changes:
            net.update(self.lines(path).added)
            net.subtract(self.lines(path).removed)
        return NetLines(+net, -net)

    @cached_property
    def message(self) -> Message:
        return Message.of(self.store, self.tip)

    @property
    def is_one_commit(self) -> bool:
        return self.store.commit(self.tip).parents in ((self.base,), ())

    def commits(self, *flags: str) -> list[Oid]:
        """Oldest first."""
        return self.store.commits(self.tip, [self.base] if self.base else [], *flags)

    @cached_property
    def parts(self) -> list["ChangedLines"]:
        """Its commits that are not merges."""
        return [
            ChangedLines.of_commit(self.store, oid)
            for oid in self.commits("--no-merges")
        ]
