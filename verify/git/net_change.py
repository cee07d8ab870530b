"""What a tip changes since its merge bases."""

from collections.abc import Callable, Iterator, Sequence

from landed.verify.git.merge import merge_commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.support.threads import cached_property

# Tells whether a change is no part of the work, and so need not land.
IsExempt = Callable[[Change], bool]

# Stands for a base version on which criss-cross merge bases disagree. It merges with
# nothing, so only the tip's exact entry counts as holding the change.
DISPUTED = Entry(b"disputed", "")


def _include_untracked_files(store: Store, commit: Oid) -> Oid:
    """Return a commit that has a stash's untracked files too, or else this commit.

    A stash keeps those in a third parent, and they are part of its work.
    """
    parents = store.commit(commit).parents
    if len(parents) != 3:
        return commit
    head, index, untracked = parents
    if store.commit(untracked).parents or store.commit(index).parents != (head,):
        return commit
    files = {change.path: change.new for change in store.changes(None, untracked)}
    absent = {path: new for path, new in files.items() if not store.entry(commit, path)}
    return store.write_child_commit(commit, absent) if absent else commit


class NetChange:
    """The changes to files from some merge bases to a tip, less the exempt ones.

    They are listed on demand, as a long branch has a NetChange for each of its commits.
    `base` is the one merge base, a merge of several, or None if there is none.
    """

    def __init__(
        self, store: Store, bases: Sequence[Oid], tip: Oid, is_exempt: IsExempt | None
    ) -> None:
        """Set up the changes from the bases to the tip, merging several bases."""
        self.store = store
        self.tip = _include_untracked_files(store, tip)
        self.is_exempt = is_exempt
        self.base = bases[0] if bases else None
        self._disputed: set[str] = set()
        for other in bases[1:]:
            assert self.base
            self.base, conflicts = merge_commits(store, self.base, other)
            self._disputed |= conflicts

    def __iter__(self) -> Iterator[Change]:
        """Yield the changes one by one, without keeping them."""
        for change in self.store.changes(self.base, self.tip):
            if change.path not in self._disputed and self._is_work(change):
                yield change
        for path in sorted(self._disputed):
            change = Change(path, DISPUTED, self.store.entry(self.tip, path))
            if self._is_work(change):
                yield change

    def __bool__(self) -> bool:
        """Return whether there is any change."""
        return any(self)

    def _is_work(self, change: Change) -> bool:
        """Return whether a change is part of the work, which is to say not exempt."""
        return not (self.is_exempt and self.is_exempt(change))

    @cached_property
    def changes(self) -> list[Change]:
        """List the changes, one for each file."""
        return list(self)

    @cached_property
    def changes_by_path(self) -> dict[str, Change]:
        """Return each change by the path of its file."""
        return {change.path: change for change in self.changes}

    @cached_property
    def added(self) -> frozenset[str]:
        """Return the paths of the files that the work adds."""
        return frozenset(change.path for change in self.changes if not change.old)

    @cached_property
    def rename_sources(self) -> dict[str, Change]:
        """Return, by the new path of each renamed file, the removal of its old path."""
        removed = {change.path: change for change in self.changes if not change.new}
        if not (removed and self.added and self.base):
            return {}
        renames = self.store.renames(self.base, self.tip)
        return {new: removed[old] for old, new in renames.items() if old in removed}

    def source_change(self, change: Change) -> Change:
        """Return the removal of a renamed file's old path, or else this change."""
        if change.old:
            return change
        return self.rename_sources.get(change.path, change)

    def change_since_source(self, change: Change) -> Change:
        """Return the change with, for a renamed file, its old path's version as `old`.

        The change to any other file comes back as it is.
        """
        return change._replace(old=self.source_change(change).old)

    def require_contents(self) -> None:
        """Raise if the content of a file that the work adds or edits is missing.

        Equal ids are no evidence of content that a fresh clone could not get.
        """
        entries = (change.new for change in self.changes)
        self.store.require(entry.id for entry in entries if entry and entry.is_file)
