"""Working out, in the scratch repository, the commits that put undone work back."""

from collections.abc import Collection
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import Merged, merge_commits, merge_trees
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import Finding, short
from landed.verify.proof.missing import missing_changes

# It says "revert", or the commit would be taken for an accidental wipe.
MESSAGE = "Reapply work that was reverted or left out"


class PlannedCommit(NamedTuple):
    commit: Oid  # a scratch commit with the tree that this step leaves
    message: str
    merged: Oid | None = None


def applied(
    store: Store, head: Oid, old: Oid | None, new: Oid, paths: Collection[str] = ()
) -> Merged:
    """Head with the change from old to new, in these paths or, given none, in all."""
    base = old or store.write_commit(store.write("tree", b""))
    changes = (c for c in store.changes(old, new) if not paths or c.path in paths)
    theirs = store.commit_on(base, {change.path: change.new for change in changes})
    return merge_trees(store, *(store.commit(c).tree for c in (base, head, theirs)))


def steps(
    line: FirstParentHistory, head: Oid, finding: Finding
) -> list[PlannedCommit] | None:
    """Merge the target into head, then add what it lacks. None on any conflict."""
    assert finding.commit
    store, target = line.store, line.tip
    restored, conflicts = missing_changes(line, finding)
    if conflicts:
        return None
    planned, latest = [], head
    if not store.reaches(head, target):
        # If the target undid a copy of the work, the branch has to undo its own too.
        # Otherwise its merge of the target would leave that undoing out.
        if not store.reaches(target, finding.commit):
            undoing = applied(store, head, restored, target)
            if undoing.conflicts:
                return None
            latest = store.write_commit(store.commit(undoing.commit).tree, head)
            planned.append(
                PlannedCommit(latest, f"Revert the work, as {short(target)} has")
            )
        merge = merge_commits(store, latest, target)
        if merge.conflicts:
            return None
        latest = merge.commit
        planned.append(PlannedCommit(latest, f"Merge {short(target)}", target))
    result = applied(store, latest, target, restored)
    return (
        None if result.conflicts else [*planned, PlannedCommit(result.commit, MESSAGE)]
    )
