"""What the checker shares with the search: git's objects, and nothing else."""

import subprocess
from collections.abc import Callable, Iterable

from landed.verify.git.run import Oid
from landed.verify.git.store import Commit, Entry, Store


class CheckerStore(Store):
    """A store that reads another's objects, and remembers none of its answers.

    A `Store` remembers walks, merge bases and renames. This one starts with none, and
    asks git again. All that it takes from the other is listed below.
    """

    def __init__(self, shared: Store) -> None:
        """Use the scratch repository of `shared`, which also cleans it up."""
        self._shared = shared
        super().__init__(*shared.repos)
        self.git = shared.git
        self.trees = shared.trees
        self._copy_shallow_boundary()
        self.call_when_deepened(self._copy_shallow_boundary)

    def _copy_shallow_boundary(self) -> None:
        """Note where the shared store's history is now cut off."""
        self.shallow_boundary = self._shared.shallow_boundary

    def call_when_deepened(self, forget: Callable[[], object]) -> None:
        """Call `forget` whenever the shared store gets more of a shallow history."""
        self._shared.call_when_deepened(forget)

    def fetch_missing(self, oids: Iterable[Oid]) -> None:
        """Have the shared store fetch those objects that a partial clone lacks."""
        self._shared.fetch_missing(oids)

    def pipe(self, *args: str, **options: bool) -> "subprocess.Popen[bytes]":
        """Return the shared store's running git process with these arguments."""
        return self._shared.pipe(*args, **options)

    def commit(self, oid: Oid) -> Commit:
        """Return the parsed commit object."""
        return self._shared.commit(oid)

    def entry(self, commit: Oid | None, path: str) -> Entry | None:
        """Return the file, link or gitlink at a path of a commit, or None."""
        return self._shared.entry(commit, path)

    def folder(self, commit: Oid | None, path: str) -> Oid | None:
        """Return the id of the tree at a path of a commit, or None."""
        return self._shared.folder(commit, path)
