"""Landings that their own branch has reverted, and that no other branch needs."""

from collections.abc import Sequence

from landed.verify.git.merge import merge_trees
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict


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


def leaves_nothing(store: Store, revert: Oid, commit: Oid) -> bool:
    """Return whether reverting the commit once more after `revert` changes nothing.

    The verdict `reverted` does not show that, as it allows a tenth to remain.
    """
    parent = store.first_parent(commit)
    if not parent:
        return False
    base, ours, theirs = (store.commit(each).tree for each in (commit, revert, parent))
    merged = merge_trees(store, base, ours, theirs)
    return not merged.conflicts and store.commit(merged.commit).tree == ours
