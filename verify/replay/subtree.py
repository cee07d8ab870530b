"""A subtree merge takes a whole history into a folder. Under which?"""

from collections.abc import Iterator

from landed.verify.git.graph import Graph
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.git.trees import TREE


def folder_of(line: Graph, commit: Oid) -> str:
    """The folder, with its slash, in which a merge put the commit's files, or ""."""
    folders = (_folder(line.store, *crossing) for crossing in line.crossings(commit))
    return next(filter(None, folders), "")


def _folder(store: Store, merge: Oid, carrier: Oid, other: Oid) -> str:
    """Where one merge put the carrier's files.

    An unrelated history is in the folder that looks most like it. A related one is
    meant for the root, unless the merge made an exact copy of it in a folder.
    """
    tree = store.commit(carrier).tree
    wanted = store.trees.rows(tree)

    def likeness(folder: Oid | None) -> tuple[int, int]:
        rows = store.trees.rows(folder)
        return len(rows.items() & wanted.items()), len(rows.keys() & wanted.keys())

    folders = dict(_changed_folders(store, other, merge))
    best = max(folders, key=lambda prefix: likeness(folders[prefix]), default="")
    if not best or folders[best] == tree:
        return best
    _, names = likeness(folders[best])
    fits = 2 * names >= len(wanted)
    beats_the_root = likeness(folders[best]) > likeness(store.root(merge))
    is_subtree = fits and beats_the_root and not store.merge_bases(other, carrier)
    return best if is_subtree else ""


def _changed_folders(store: Store, old: Oid, new: Oid) -> Iterator[tuple[str, Oid]]:
    """Outer folders first."""
    waiting = [("", store.root(old), store.root(new))]
    for prefix, before, after in waiting:
        for path, was, now in store.trees.differing(before, after, prefix):
            if now and now.mode == TREE:
                yield f"{path}/", now.id
                was_folder = was.id if was and was.mode == TREE else None
                waiting.append((f"{path}/", was_folder, now.id))
