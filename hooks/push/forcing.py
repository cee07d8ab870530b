"""Telling whether the commits that a forced push drops are our own to replace.

`--force-with-lease` does not tell, since any fetch renews the lease.
"""

import os
import re
from collections.abc import Set

from landed.hooks.push import outgoing
from landed.hooks.push.updates import Push, Update
from landed.verify.git.message import rebase_identity
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.judge import Judge
from landed.verify.judge.ownership import tips_held_here
from landed.verify.proof.finding import Finding
from landed.verify.remote.pushing import LEASE


def own_earlier_tips(push: Push, update: Update) -> set[Oid]:
    """Return the tips that this branch has had here, and those the user leased.

    A forced push may replace them, as they have been ours.
    """
    leased = re.findall("[0-9a-f]{40,64}", os.environ.get(LEASE, ""))
    source_ref, tracking_ref = push.source_ref(update), push.tracking_ref(update)
    return tips_held_here(push.repo, source_ref, update.ref, tracking_ref).union(leased)


def is_own_rewrite(push: Push, update: Update) -> bool:
    """Return whether a forced push drops only commits that the branch had here.

    Return False for a deletion, and for a new ref.
    """
    if not (update.old and update.new):
        return False
    tips = own_earlier_tips(push, update)
    if update.old in tips:
        return True
    if not push.repo.resolve(update.old):
        return False
    return not outgoing.list_commits(push.repo.quiet, [update.old], tips, "-1")


def find_lost_commit(
    judge: Judge, store: Store, update: Update, ours: Set[Oid], surviving: Set[Oid]
) -> Finding | None:
    """Return the finding for a dropped commit that was never ours, or None.

    It is the oldest such commit whose content the new tip lacks. A merge with no edits
    of its own does not count, nor does a rebased copy of our commit. `ours` are the
    branch's earlier tips, and `surviving` those that the remote keeps.
    """
    old, new = update.old, update.new
    assert old and new
    foreign = outgoing.list_commits(
        store.git, [old], [new, *ours, *surviving], "--topo-order"
    )
    if not foreign or judge.prove_content(old, new).ok:
        return None
    parents = {parent for commit in foreign.values() for parent in commit.parents}
    starts = list(parents - foreign.keys())
    if len(starts) == 1 and judge.prove_content(old, new, since=starts[0]).ok:
        return None  # as when they were squashed into one
    for oid, commit in reversed(foreign.items()):
        if len(commit.parents) > 1 and _is_plain_merge(store, oid):
            continue
        first_parent = commit.parents[0] if commit.parents else None
        finding = judge.prove_content(oid, new, since=first_parent)
        if not finding.ok and not _is_a_rebase_of_ours(judge, store, oid, ours):
            return finding
    return None


def _is_a_rebase_of_ours(
    judge: Judge, store: Store, commit: Oid, ours: Set[Oid]
) -> bool:
    """Return whether the commit only repeats one of ours, as a forge's rebase does."""
    earlier = outgoing.list_commits(store.git, ours, [commit])
    twins = (
        each
        for each in earlier
        if rebase_identity(store, each) == rebase_identity(store, commit)
    )
    parent = store.first_parent(commit)
    return any(judge.prove_content(commit, twin, since=parent).ok for twin in twins)


def _is_plain_merge(store: Store, merge: Oid) -> bool:
    """Return whether a merge commit changes nothing beyond joining its parents.

    The merge from a forge's "update" button is one.
    """
    return not store.git("diff-tree", "--cc", "--no-commit-id", merge).strip()
