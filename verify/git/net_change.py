"""What a tip changes since its merge bases."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from landed.verify.git.merge import merge_commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.support.threads import cached_property

IsExempt = Callable[[Change], bool]

# Stands for a base version on which criss-cross merge bases disagree. It merges with
# nothing, so only the tip's exact entry counts as holding the change.
DISPUTED = Entry(b"disputed", "")


def with_untracked_files(store: Store, commit: Oid) -> Oid:
    """A stash keeps those in a third parent, and they are part of its work."""
    parents = store.commit(commit).parents
    if len(parents) != 3:
        return commit
    head, index, untracked = parents
    if store.commit(untracked).parents or store.commit(index).parents != (head,):
        return commit
    files = {c.path: c.new for c in store.changes(None, untracked)}
    absent = {path: new for path, new in files.items() if not store.entry(commit, path)}
    return store.commit_on(commit, absent) if absent else commit


class NetChange:
    """The changes from some merge bases to a tip.

    They are listed on demand, as a long branch has a NetChange for each of its commits.
    """

    def __init__(
        self, store: Store, bases: Sequence[Oid], tip: Oid, is_exempt: IsExempt | None
    ) -> None:
        self.store = store
        self.tip = with_untracked_files(store, tip)
        self.is_exempt = is_exempt
        self.base = bases[0] if bases else None
        self._disputed: set[str] = set()
        for other in bases[1:]:
            assert self.base
            self.base, conflicts = merge_commits(store, self.base, other)
            self._disputed |= conflicts

    def __iter__(self) -> Iterator[Change]:
        """The changes, without keeping them."""
        for change in self.store.changes(self.base, self.tip):
            if change.path not in self._disputed and self.counts(change):
                yield change
        for path in sorted(self._disputed):
            change = Change(path, DISPUTED, self.store.entry(self.tip, path))
            if self.counts(change):
                yield change

    def __bool__(self) -> bool:
        return any(self)

    def counts(self, change: Change) -> bool:
        return not (self.is_exempt and self.is_exempt(change))

    @cached_property
    def changes(self) -> list[Change]:
        return list(self)

    @cached_property
    def by_path(self) -> dict[str, Change]:
        return {change.path: change for change in self.changes}

    @cached_property
    def added(self) -> frozenset[str]:
        return frozenset(change.path for change in self.changes if not change.old)

    @cached_property
    def sources(self) -> dict[str, Change]:
        """By the new path of each file that the work renamed, the old one's removal."""
        removed = {change.path: change for change in self.changes if not change.new}
        if not (removed and self.added and self.base):
            return {}
        renames = self.store.renames(self.base, self.tip)
        return {new: removed[old] for old, new in renames.items() if old in removed}

    def source_of(self, change: Change) -> Change:
        """For a file that the work renamed, the removal of its old name."""
        return change if change.old else self.sources.get(change.path, change)

    def with_source(self, change: Change) -> Change:
        """For a file that the work renamed, the change since its old name's version."""
        return change._replace(old=self.source_of(change).old)

    def require_contents(self) -> None:
        """Equal ids are no evidence of content that a fresh clone could not get."""
        self.store.require(c.new.id for c in self.changes if c.new and c.new.is_file)

    def undone_by(self, changes: Iterable[Change]) -> "NetChange":
        """The way back from the tip, made of these changes."""
        base = self.base or self.store.write_commit(self.store.write("tree", b""))
        inverse = NetChange(self.store, [self.tip], base, self.is_exempt)
        inverse.changes = list(changes)
        return inverse
