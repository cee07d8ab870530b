"""Landings that their own branch has reverted, and that no other branch needs."""

from collections.abc import Sequence

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_trees
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import TIP
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict
from landed.verify.replay.replay import Replay
from landed.verify.replay.target import TargetFiles
from landed.verify.support.errors import LandedError


def find(revisions: Revisions, commits: Sequence[Oid], tip: Oid) -> dict[Oid, Oid]:
    """Map each commit whose change is reverted at `tip` to the commit that did it."""
    store = revisions.store
    works = [Tip(Role.BRANCH, "", each, store.first_parent(each)) for each in commits]
    findings = revisions.prover.prove_all(works, tip, explain=False)
    return {
        commit: finding.reverted_by
        for commit, finding in zip(commits, findings, strict=True)
        if finding.verdict is Verdict.REVERTED and finding.reverted_by
    }


def find_withdrawals(
    revisions: Revisions, landings: Sequence[Oid], tip: Oid
) -> dict[Oid, Oid]:
    """Map each landing of `tip` that was wholly reverted to the commit that did it."""
    history = revisions.prover.history(tip)
    candidates = [each for each in landings if _may_be_undone(history, each)]
    return {
        commit: revert
        for commit, revert in find(revisions, candidates, tip).items()
        if _leaves_nothing(revisions.store, revert, commit)
    }


def _may_be_undone(history: FirstParentHistory, landing: Oid) -> bool:
    """Return whether a later commit of this history holds a landing's inverse.

    That is far quicker than a proof, as most landings have a file that nobody has
    edited since. It is True if an object cannot be read, which the proof then reports.
    """
    parent = history.store.first_parent(landing)
    if not parent:
        return False
    try:
        position = history.arrival(landing)
        inverse = NetChange(history.store, [landing], parent, is_exempt=None)
        edits = (history.find_change(c.path, position + 1, TIP) for c in inverse)
        if any(edit is None for edit in edits):
            return False
        replay = Replay(TargetFiles(history, position), inverse)
        return replay.first_holding_all(position + 1) is not None
    except LandedError:
        return True


def _leaves_nothing(store: Store, revert: Oid, commit: Oid) -> bool:
    """Return whether reverting the commit once more after `revert` changes nothing.

    The verdict `reverted` does not show that, as it allows a tenth to remain.
    """
    parent = store.first_parent(commit)
    if not parent:
        return False
    base, ours, theirs = (store.commit(each).tree for each in (commit, revert, parent))
    merged = merge_trees(store, base, ours, theirs)
    return not merged.conflicts and store.commit(merged.commit).tree == ours
