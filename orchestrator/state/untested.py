"""Work that reached the base without a close, and so without its required commands."""

from landed.verify.git import reflog
from landed.verify.git.run import Oid, encode_lines
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.receipts import demands


def landed_finding(state: RepoState) -> Finding | None:
    """Return the finding that shows the repo's work at the last destination.

    None means that the work has not landed there. It is about the first of the repo's
    tips that has commits of its own or, with none, the first tip.
    """
    with_work = [tip for tip in state.tips if state.judge.work_start(tip)]
    tips = with_work or state.tips
    if not tips:
        return None
    finding = state.judge.prove_arrival(tips[0], state.destination.places[-1])
    return finding if state.judge.accepts(finding) else None


def landing_commit(state: RepoState) -> Oid | None:
    """Return the commit of the base with which this checkout's work arrived, or None.

    Its branch may no longer show any work, as after a pull or a reset.
    """
    finding = landed_finding(state)
    if finding is None or not finding.target:
        return None
    shows_work = any(map(state.judge.work_start, state.tips))
    if shows_work and finding.verdict is Verdict.LANDED:
        return finding.landing or finding.target
    return _last_landed_commit_made_here(state, finding.target)


def _last_landed_commit_made_here(state: RepoState, target: Oid) -> Oid | None:
    """Return the target's latest commit that this checkout made or merged, or None."""
    repo = state.repo
    commits = [
        move.commit
        for move in repo.reflog("HEAD")
        if move.made_the_commit or reflog.is_merge_of_a_branch(move, repo.remotes)
    ]
    if not commits:
        return None
    asked = encode_lines([*commits, f"^{target}"])
    unlanded = set(state.store.git("rev-list", "--stdin", stdin=asked).split())
    return next((each for each in reversed(commits) if each not in unlanded), None)


def landing_without_receipt(state: RepoState) -> Oid | None:
    """Return the commit with which the work landed, if it landed untested.

    That is so unless a receipt shows a pass of each required command. None means that
    it was tested, that no command is required, or that nothing has landed.
    """
    name, own = state.member.name, state.own_config_on_the_base
    wanted = demands.list_demands(state.slot, name, state.slot.config, own)
    if not any(demand.step.run for demand in wanted):
        return None
    landing, tip = landing_commit(state), state.tip_to_land
    if not (landing and tip):
        return None
    destination = state.destination
    unmet = demands.unmet_after_landing(
        state.slot,
        name,
        own,
        state.store,
        destination.source if state.config.publish_receipts else None,
        tip=tip.commit,
        landing=landing,
        target=destination.target,
    )
    return landing if any(demand.step.run for demand in unmet) else None
