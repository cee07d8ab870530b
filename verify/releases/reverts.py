"""Landings that their own branch has reverted, and that no other branch needs."""

from collections.abc import Sequence, Set

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_trees
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import TIP
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict
from landed.verify.remains.lines import FileVersion, find_gained_lines
from landed.verify.remains.moves import GainedLines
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
        and not may_have_moved(history, commit, revert)
    }


def may_have_moved(history: FirstParentHistory, landing: Oid, revert: Oid) -> bool:
    """Return whether a reverted landing's lines may live on elsewhere in the history.

    They may if a file of the tip has gained half of the lines that the landing added to
    one file. They also may if the revert itself gave a file half of the new names in
    those lines, as it does when it adapts them to their new place.

    The judge takes a short line that turns up elsewhere for chance. That is the safe
    side for a verdict, but here it would excuse a fix that is missing.
    """
    store, texts = history.store, history.merger.texts

    def gains(old: Oid | None, new: Oid) -> list[GainedLines]:
        """List what each file has gained from one commit to the other."""
        changes = [change for change in store.changes(old, new) if change.new]
        store.fetch_missing_versions(changes)
        return [GainedLines(find_gained_lines(texts, c)) for c in changes]

    by_the_revert = gains(store.first_parent(revert), revert)
    by_the_tip = gains(store.first_parent(landing), history.tip)
    for change in store.commit_changes(landing):
        added = GainedLines(find_gained_lines(texts, change))
        old_version = FileVersion(texts, change.old, is_exact=False)
        new_names = added.names - old_version.names
        if any(_has_half(gain.lines, added.lines) for gain in by_the_tip):
            return True
        if any(_has_half(gain.names, new_names) for gain in by_the_revert):
            return True
    return False


def _has_half(found: Set[bytes], sought: Set[bytes]) -> bool:
    """Return whether anything is sought, and at least half of it is found."""
    return bool(sought) and 2 * len(found & sought) >= len(sought)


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
