"""Does a commit hold a change?"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from landed.verify.checker.lines import is_applied
from landed.verify.git.merge import Merger
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry


def makes_exactly(merger: Merger, edit: Change, change: Change) -> bool:
    """`edit` is what the target did to the file, which others may have edited too."""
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


class Holding:
    """For the changes of one step. Nothing under `forks` is looked at."""

    def __init__(
        self,
        merger: Merger,
        net: NetChange,
        moved: Mapping[str, str],
        forks: Sequence[Oid],
    ) -> None:
        self.net = net
        self.moved = moved
        self._merger = merger
        self._store = merger.store
        self._forks = forks

    def name(self, change: Change) -> str:
        return self.moved.get(change.path, change.path)

    def lacking(self, changes: Iterable[Change], commit: Oid) -> list[Change]:
        entries = {change: self._entry(change, commit) for change in changes}
        differing = {c: entry for c, entry in entries.items() if entry != c.new}
        self._merger.prepare(differing.items())
        return [change for change in differing if not self.holds(change, commit)]

    def holds(self, change: Change, commit: Oid) -> bool:
        entry = self._entry(change, commit)
        if entry == change.new:
            return True
        if not (entry and change.new):  # a shortcut
            return False
        source = self.net.source_of(change)
        change = change._replace(old=source.old)
        if entry == change.old:
            return False
        if self._merger.apply(change, entry) == (entry, True):
            return True
        if not self._has_the_new_lines(change, entry):  # a shortcut
            return False
        names = [self.name(change), change.path, source.path]
        edits = (Change(change.path, e, entry) for e in self._earlier(names, commit))
        return any(makes_exactly(self._merger, edit, change) for edit in edits)

    def _entry(self, change: Change, commit: Oid) -> Entry | None:
        """A commit before `at` may have a moved file under its old name."""
        entry = self._store.entry(commit, self.name(change))
        if entry or not change.new:
            return entry
        return self._store.entry(commit, change.path)

    def _has_the_new_lines(self, change: Change, entry: Entry) -> bool:
        """Or no edit can have made the change, and the history need not be read."""
        versions = map(self._merger.texts.text, (change.old, change.new, entry))
        old, new, has = (set((text or b"").splitlines()) for text in versions)
        return new - old <= has

    def _earlier(self, names: Sequence[str], commit: Oid) -> Iterator[Entry]:
        """The file as it was before each edit since the fork, latest first."""
        for edited in self._store.edits_of(names, commit, self._forks):
            parent = self._store.first_parent(edited)
            entries = (self._store.entry(parent, name) for name in names)
            if entry := next(filter(None, entries), None):
                yield entry
