"""Working out, in the scratch repository, the commits that put undone work back.

`git merge-tree` does each merge. No checkout is needed, so that `landed check`, which
writes nothing, can tell beforehand whether `landed restore` would go cleanly.
"""

from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import Merged, merge_commits, merge_trees
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import Finding, short_id
from landed.verify.proof.missing import missing_changes

# It says "revert", or the commit would be taken for an accidental wipe.
MESSAGE = "Reapply work that was reverted or left out"
# How the subject begins of the commit that only prepares a branch for that one.
PREPARATION = "Revert the work, as "


class PlannedCommit(NamedTuple):
    """A commit that `landed restore` is to make on the branch."""

    commit: Oid  # a scratch commit with the tree that it is to have
    message: str
    second_parent: Oid | None = None  # if it is a merge


def plan_commits(
    history: FirstParentHistory, head: Oid, finding: Finding
) -> list[PlannedCommit] | None:
    """List the commits that merge the target into `head`, and add the missing work.

    The target is the tip of `history`. Return None if any of them would conflict.
    """
    assert finding.commit
    store, target = history.store, history.tip
    restored, conflicts = missing_changes(history, finding)
    if conflicts:
        return None
    planned, latest = [], head
    if not store.reaches(head, target):
        # If the target undid a copy of the work, the branch has to undo its own too.
        # Otherwise its merge of the target would leave that undoing out.
        if not store.reaches(target, finding.commit):
            undoing = _apply_change(store, head, old=restored, new=target)
            if undoing.conflicts:
                return None
            latest = store.write_commit(store.commit(undoing.commit).tree, head)
            message = f"{PREPARATION}{short_id(target)} has"
            planned.append(PlannedCommit(latest, message))
        merge = merge_commits(store, latest, target)
        if merge.conflicts:
            return None
        latest = merge.commit
        planned.append(PlannedCommit(latest, f"Merge {short_id(target)}", target))
    result = _apply_change(store, latest, old=target, new=restored)
    if result.conflicts:
        return None
    return [*planned, PlannedCommit(result.commit, MESSAGE)]


def _apply_change(store: Store, head: Oid, old: Oid, new: Oid) -> Merged:
    """Merge the change from `old` to `new` into `head`, in the scratch repository."""
    base, ours, theirs = (store.commit(commit).tree for commit in (old, head, new))
    return merge_trees(store, base, ours, theirs)
