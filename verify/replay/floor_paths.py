r"""The paths that some work's files have at the floor, where the search begins.

As a rule the work forked at the floor, and they are its own paths. It is different if
the fork was merged in, as the commits of a maintenance branch are:

      .---A---B          the work is B, which edits fees.py
     /     \
    F---R---M            the target; R renames fees.py to tax.py, and M merges A

B forked at A, so the floor is M. The rename lies before that, and following the target
from M would never meet it. Here it is found by comparing A with M.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from posixpath import basename, dirname, join

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.replay.target import TargetFiles, same_path


def files_since_forks(
    history: FirstParentHistory,
    forks: Sequence[Oid],
    tip: Oid,
    path_at_fork: Callable[[str], str] = same_path,
) -> TargetFiles:
    """Return the target's files from the floor of these forks on, for work up to `tip`.

    `path_at_fork` gives the path that a file of the work has at the forks. A rename is
    left out if the work has a file of the new name, as it does if it made it too.
    """
    store, floor = history.store, history.floor(forks)
    at_floor = history[floor]
    if not at_floor or at_floor in forks:
        return TargetFiles(history, floor, path_at_fork)

    @cache
    def path_at_floor(path: str) -> str:
        """Return the path that a file of the work has, or would have, at the floor."""
        older = path_at_fork(path)
        if store.entry(at_floor, older):
            return older
        for fork in forks:
            newer = _find_new_path(store, fork, at_floor, older)
            if newer and (newer == path or not store.entry(tip, newer)):
                return newer
        return older

    return TargetFiles(history, floor, path_at_floor)


def _find_new_path(store: Store, old: Oid, new: Oid, path: str) -> str | None:
    """Return the path to which a file was renamed between two commits, or None.

    A file that the old commit lacks goes where most files of its folder went, if that
    folder is gone.
    """
    if store.entry(old, path):
        return store.renames(old, new).get(path)
    folder = dirname(path)
    if not folder or not store.folder(old, folder) or store.folder(new, folder):
        return None
    votes = Counter(
        dirname(destination)
        for source, destination in store.renames(old, new).items()
        if dirname(source) == folder
    )
    if not votes:
        return None
    return join(max(votes, key=votes.__getitem__), basename(path))
