"""Where a file that some work removed would be, if the target had it after all.

Say that the work removes lib/old.py. That path is absent in each of these targets, and
the file is there nonetheless:

    lib/ was moved to src/, and the merge of the work kept src/old.py
    the work landed, lib/ was moved to src/, and a revert added src/old.py
    the work landed, a revert added lib/old.py, and that was renamed
"""

from collections.abc import Iterator
from itertools import islice
from posixpath import basename

from landed.verify.git.net_change import NetChange
from landed.verify.git.position import Position
from landed.verify.git.store import Entry
from landed.verify.remains.measure import WorkFile
from landed.verify.replay.target import TargetFiles


class RemovedFiles:
    """Follows the files that the work removes, from its landing on."""

    def __init__(self, target: TargetFiles, work: NetChange, landing: Position) -> None:
        self._target = target
        self._work = work
        self._landing = landing
        self._since_landing = TargetFiles(target.history, landing)

    def path_at_landing(self, file: WorkFile) -> str:
        """Return the path at which the target had a file that the work removes.

        If the work only renames the file, then a name that the target gave it, and that
        it still has, is no old name.
        """
        target, landing, removed = self._target, self._landing, file.change.path
        if landing > target.floor and (path := target.locate(removed, landing - 1)):
            is_renamed = file.measured != file.change or path in self._work.added
            if not (is_renamed and target.history.entry(landing, path)):
                return path
        return target.path_at_floor(removed)

    def entry(self, path: str, position: Position) -> Entry | None:
        """Return the file that had this path at the landing, or None if it is gone."""
        name = self._since_landing.locate(path, position)
        if not name or self._is_renamed_by_the_work(path, name, position):
            return None
        return self._target.history.entry(position, name)

    def later_positions(self, path: str, after: Position) -> Iterator[Position]:
        """Yield each later position that may change the file, or bring it back."""
        return islice(self._since_landing.version_positions(path, after), 1, None)

    def _is_renamed_by_the_work(self, path: str, name: str, position: Position) -> bool:
        """Return whether a file has its later name by the work's own rename.

        That happens if the rename is made again after a revert. After the revert alone,
        the file that the work added is there too, but it has the old file's name.
        """
        if name == path:
            return False
        added = self._target.locate_all(self._work.added, position).get(name)
        if not added:
            return False
        has_the_old_name = basename(name) == basename(path) != basename(added)
        return not has_the_old_name
