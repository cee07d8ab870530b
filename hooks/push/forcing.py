"""Forcing an ordinary branch: are the commits that go our own to replace?

`--force-with-lease` does not tell, since any fetch renews the lease.
"""

import os
import re
from collections.abc import Set

from landed.hooks.push import outgoing
from landed.hooks.push.updates import Push, Update
from landed.verify.git.message import identity
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.judge import Judge
from landed.verify.judge.ownership import tips_held_here
from landed.verify.proof.finding import Finding
from landed.verify.remote.pushing import LEASE


def earlier_tips(push: Push, update: Update) -> set[Oid]:
    """Return the tips that this push may replace, as they have been ours."""
    leased = re.findall("[0-9a-f]{40,64}", os.environ.get(LEASE, ""))
    refs = push.source_ref(update), update.ref, push.tracking_ref(update)
    return tips_held_here(push.repo, *refs).union(leased)


def is_own_rewrite(push: Push, update: Update) -> bool:
    if not (update.old and update.new):
        return False
    tips = earlier_tips(push, update)
    if update.old in tips:
        return True
    if not push.repo.resolve(update.old):
        return False
    return not outgoing.walk(push.repo.quiet, [update.old], tips, "-1")


def first_loss(
    judge: Judge, store: Store, update: Update, ours: Set[Oid], surviving: Set[Oid]
) -> Finding | None:
    """Return the no for a commit that the push drops, and that was never ours.

    `ours` are the branch's earlier tips, and `surviving` those that the remote keeps.
    """
    old, new = update.old, update.new
    assert old and new
    foreign = outgoing.walk(store.git, [old], [new, *ours, *surviving], "--topo-order")
    if not foreign or judge.prove_alone(old, new).ok:
        return None
    parents = {parent for commit in foreign.values() for parent in commit.parents}
    starts = list(parents - foreign.keys())
    if len(starts) == 1 and judge.prove_alone(old, new, since=starts[0]).ok:
        return None  # as when they were squashed into one
    for oid, commit in reversed(foreign.items()):
        if len(commit.parents) > 1 and _is_plain_merge(store, oid):
            continue
        finding = judge.prove_alone(oid, new, since=next(iter(commit.parents), None))
        if not finding.ok and not _is_a_rebase_of_ours(judge, store, oid, ours):
            return finding
    return None


def _is_a_rebase_of_ours(
    judge: Judge, store: Store, commit: Oid, ours: Set[Oid]
) -> bool:
    """Return whether it only replays a commit of ours, as a forge's rebase does."""
    earlier = outgoing.walk(store.git, ours, [commit])
    twins = (
        each for each in earlier if identity(store, each) == identity(store, commit)
    )
    parent = store.first_parent(commit)
    return any(judge.prove_alone(commit, twin, since=parent).ok for twin in twins)


def _is_plain_merge(store: Store, merge: Oid) -> bool:
    """It has no line of its own, like the merge from a forge's "update" button."""
    return not store.git("diff-tree", "--cc", "--no-commit-id", merge).strip()
