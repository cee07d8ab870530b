"""Keeping `landed close --all` from landing commits that nobody has asked to land.

The invariant is that only a call by the close's owner adds to its work. Such a call
pins the tips that it works on before it tests them, so the pins say what was asked for,
even if the call was killed. A call by `close --all` goes on only while each branch is
at its pin, or at the close's own rebase of that.

There is no exception for a commit that appears during an optional command. Git cannot
tell it from an agent's, and the command may itself have committed an agent's drafts.
For the same reason such a call promotes no documents.

Nor does it land work a second time. Whoever forced that off the base meant it to go.
"""

from landed.orchestrator.state import pushed
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.records.claims import skip_stamps
from landed.verify.support.text import listing


def find_error(close: Close, repos: Snapshot) -> Stuck | None:
    """Return an error if a branch has moved, or was forced off the base. Else None."""
    for name, state in repos.items():
        if removed := _work_forced_off_the_base(state):
            return Stuck(
                "REMOVED_FROM_BASE",
                f"a forced push removed {listing(map(short_id, removed), 5)} from "
                f"{state.base} of {name}, where this work had landed",
                "see why it was removed, and decide whether it is wanted",
                close.call_again_remedy(),
            )
        for tip in state.branch_tips:
            if tip.role is Role.OTHER or is_known_to_the_close(state, tip):
                continue
            cause = (
                f"{tip.name} of {name} has moved to {short_id(tip.commit)}, "
                "which no call of this close has asked to land"
            )
            return Stuck("TIP_MOVED", cause, close.call_again_remedy())
    return None


def refuse_any(close: Close, repos: Snapshot) -> None:
    """Raise if a branch has moved, or its work was forced off the base."""
    if error := find_error(close, repos):
        raise error


def promotion_error(close: Close) -> Stuck:
    """Return the error that leaves the promoting of documents to the close's owner."""
    cause = "there are documents to promote, and close --all commits nothing"
    return Stuck("NOT_PROMOTED", cause, close.call_again_remedy())


def _work_forced_off_the_base(state: RepoState) -> list[Oid]:
    """List the commits of the work, or of its rebases, that the remote's base lost."""
    tip, target = state.tip_to_land, state.destination.places[-1].commit
    if not (tip and target):
        return []
    owners = state.judge.owners(tip, target)
    removed = owners.commits_removed_from_the_base
    if not removed or state.judge.accepts(state.judge.prove(tip, target)):
        return []
    unlanded = state.judge.history(target).divergence(tip.commit).own
    work = [commit for commit in unlanded if commit in owners.made_here]
    rebases = pushed.recorded_rebases(state)
    work += [each.commit for each in rebases if each.tip in unlanded]
    return [commit for commit in dict.fromkeys(work) if commit in removed]


def is_known_to_the_close(state: RepoState, tip: Tip) -> bool:
    """Return whether a tip is pinned, is the close's own rebase, or is published."""
    commit = skip_stamps(state.store, tip.commit)
    known = {pin.commit for pin in state.pins if pin.branch == tip.name}
    known.update(rebased.commit for rebased in pushed.recorded_rebases(state))
    if tip.commit in known or commit in known:
        return True
    published = state.destination.places[-1].commit
    return bool(published and state.store.reaches(published, commit))
