r"""The paths that some work's files have at the floor, where the search begins.

As a rule the work begins at the floor, and they are its own paths. On a maintenance
branch, there can be renames on both sides of the fork:

      .---A---S---B      the work is B alone; S renames tax.py to vat.py
     /     \
    F---R---M            the target; R renames fees.py to tax.py, and M merges A

B forked at A, so the floor is M. Following the target from there would meet neither
rename. Here they are found by comparing S with A, and then A with M.
"""

from collections.abc import Sequence
from functools import cache
from posixpath import dirname

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.renames import find_new_folder
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.replay.target import TargetFiles


def files_since_forks(
    history: FirstParentHistory,
    forks: Sequence[Oid],
    tip: Oid,
    start: Oid | None = None,
) -> TargetFiles:
    """Return the target's files from the floor of these forks on, for work up to `tip`.

    `start` is where the work begins if it is a range, which need not be at a fork.
    """
    store, floor = history.store, history.floor(forks)
    at_floor = history[floor]
    if not at_floor or (at_floor in forks and start in (None, *forks)):
        return TargetFiles(history, floor)

    def follow(path: str, old: Oid, new: Oid) -> str:
        """Return the path that a file of one commit has, or would have, in another."""
        if old == new or store.entry(new, path):
            return path
        if store.entry(old, path) and (renamed := store.renames(old, new).get(path)):
            return renamed
        if store.entry(history.tip, path):  # it came later, and under the same name
            return path
        return _path_in_moved_folder(store, old, new, path) or path

    @cache
    def path_at_floor(path: str) -> str:
        """Return the path that a file of the work has, or would have, at the floor.

        The target's rename is left out if the work has a file of the new name, as it
        does if it made that rename too.
        """
        at_fork = follow(path, start, forks[0]) if start and forks else path
        for fork in forks:
            newer = follow(at_fork, fork, at_floor)
            if newer != at_fork and (newer == path or not store.entry(tip, newer)):
                return newer
        return at_fork

    return TargetFiles(history, floor, path_at_floor)


def _path_in_moved_folder(store: Store, old: Oid, new: Oid, path: str) -> str | None:
    """Return where a file belongs if one of its folders moved between two commits.

    A folder has moved if it is gone, and then to where most of its renamed files went.
    Return None if none has.
    """
    folder = dirname(path)
    while folder and not store.folder(new, folder):
        renames = store.renames(old, new) if store.folder(old, folder) else {}
        prefix = find_new_folder(folder, renames)
        if prefix is not None:
            return prefix + path.removeprefix(f"{folder}/")
        folder = dirname(folder)
    return None
