"""Finding the folder into which a subtree merge took a whole history."""

from collections.abc import Iterator

from landed.verify.git.graph import Crossing, Graph
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.git.trees import TREE


def subtree_folder(history: Graph, commit: Oid) -> str:
    """Return the folder, with its slash, into which a merge put the commit's files.

    Return "" if every merge between it and the target left them at the root.
    """
    for crossing in history.crossings(commit):
        if folder := _receiving_folder(history.store, crossing):
            return folder
    return ""


def _receiving_folder(store: Store, crossing: Crossing) -> str:
    """Return the folder into which one merge put the merged side's files, or "".

    An unrelated history is in the folder that looks most like it. A related one is
    meant for the root, unless the merge made an exact copy of it in a folder.
    """
    tree = store.commit(crossing.carrier).tree
    wanted = store.trees.rows(tree)

    def likeness(folder: Oid | None) -> tuple[int, int]:
        """Return how many entries, and how many names, it shares with that side."""
        rows = store.trees.rows(folder)
        return len(rows.items() & wanted.items()), len(rows.keys() & wanted.keys())

    folders = dict(_changed_folders(store, crossing.other, crossing.merge))
    best = max(folders, key=lambda prefix: likeness(folders[prefix]), default="")
    if not best or folders[best] == tree:
        return best
    _, shared_names = likeness(folders[best])
    fits = 2 * shared_names >= len(wanted)
    beats_the_root = likeness(folders[best]) > likeness(store.root_tree(crossing.merge))
    if not (fits and beats_the_root):
        return ""
    is_related = store.merge_bases(crossing.other, crossing.carrier)
    return "" if is_related else best


def _changed_folders(store: Store, old: Oid, new: Oid) -> Iterator[tuple[str, Oid]]:
    """Yield the path, with its slash, and the tree of each folder that `new` changes.

    Outer folders come first.
    """
    old_trees = {"": store.root_tree(old)}
    waiting = [("", store.root_tree(new))]
    for prefix, tree in waiting:
        for change in store.trees.diff_one_level(old_trees[prefix], tree, prefix):
            if change.new and change.new.mode == TREE:
                folder = f"{change.path}/"
                yield folder, change.new.id
                was = change.old
                old_trees[folder] = was.id if was and was.mode == TREE else None
                waiting.append((folder, change.new.id))
