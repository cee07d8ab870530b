"""The commits by which some work landed, for a backport to pick or a revert to undo."""

from landed.verify.git.merge import merge_commits
from landed.verify.git.message import Message
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.prover import Prover
from landed.verify.proof.finding import Finding


def landed_as(prover: Prover, store: Store, finding: Finding) -> list[Oid]:
    """List the target's first parents that brought this work, oldest first.

    The finding's verdict has to be `landed`. What the work's branch only merged in or
    pulled from the base is left out, so the list is empty if that is all there is.
    """
    finding = prover.finding_before_the_pull(finding)
    landing, tip = finding.landing, finding.commit
    assert landing and tip and finding.witness and finding.target
    if landing == tip and not finding.base:
        return [tip]
    since = [finding.base] if finding.base else []
    candidates = store.commits(landing, since, "--first-parent")
    if landing == tip:
        # After a fast-forward, the branch's merges of the base are first parents too.
        return [each for each in candidates if not prover.is_merge_of_the_base(each)]

    history = prover.history(finding.target)
    steps = [step for step in finding.witness if not step.pull_request_head]
    brought = {landing, *(history.commit(history.arrival(step.at)) for step in steps)}
    # A pull request's head has the commits of its reviewers too.
    for end in {tip, finding.witness.steps[-1].end}:
        own = store.commits(end, [*since, finding.target], "--no-merges")
        brought |= _rebased_copies(store, own, candidates)
    return [each for each in candidates if each in brought]


def _rebased_copies(store: Store, own: list[Oid], candidates: list[Oid]) -> set[Oid]:
    """Return the latest candidate with the author, date and subject of each commit."""

    def identity(commit: Oid) -> tuple[str, int, str]:
        """Return what both a rebase and a cherry-pick keep of a commit."""
        message = Message.read(store, commit)
        return message.author, message.written, message.subject

    latest = {identity(each): each for each in candidates}
    return {latest[each] for each in map(identity, own) if each in latest}


def commits_of_landing(store: Store, landing: Oid) -> list[Oid]:
    """List the commits that a merge brought, or else the landing itself.

    Merges among them are left out. If any has edits of its own, which picking the
    commits one by one would lose, only the landing is listed.
    """
    parents = store.commit(landing).parents
    if len(parents) < 2:
        return [landing]
    brought = store.commits(landing, [parents[0]])
    merges = [each for each in brought if len(store.commit(each).parents) > 1]
    if any(has_edits_of_its_own(store, merge) for merge in merges):
        return [landing]
    return [each for each in brought if each not in merges]


def merges_of_start(store: Store, start: Oid, end: Oid) -> list[Oid]:
    """List the merges in `start..end` that bring only what `start` already has.

    A branch gets one each time that it catches up with its base.
    """
    merges = store.commits(end, [start], "--first-parent", "--merges")
    return [
        merge
        for merge in merges
        if all(store.reaches(start, side) for side in store.commit(merge).parents[1:])
    ]


def has_edits_of_its_own(store: Store, merge: Oid) -> bool:
    """Return whether a merge settled a conflict, or was edited by hand.

    It is also True for a merge of more than two parents.
    """
    parents = store.commit(merge).parents
    if len(parents) > 2:
        return True
    merged = merge_commits(store, *parents)
    return bool(merged.conflicts or store.diff(merged.commit, merge))
