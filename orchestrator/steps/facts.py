"""What a close knows of one repo. It is read once, and again only after an act on it.

Reading it writes nothing.
"""

from dataclasses import dataclass, replace

from landed.orchestrator.publish import pull_request, push_plan
from landed.orchestrator.publish.pull_request import PullRequestBranch
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import pushed, snapshot, untested
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import left_out, push_branch
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.records.claims import past_stamps
from landed.verify.support.errors import LandedError, as_landed_error


@dataclass(frozen=True)
class RepoFacts:
    state: RepoState  # for reading its objects
    has_work: bool
    tip: Tip | None  # the one that lands
    base: Oid | None  # at the last destination that answered
    # Each of the next three is the judge's answer for the tip.
    is_on_remote: bool = False  # or in the original, if there is no remote
    has_landed: bool = False  # at each destination that decides
    is_at_every_destination: bool = False
    pushed_as: Rebased | None = None  # the branch has not moved there yet
    tested_as: Oid | None = None  # a commit of the base, if no receipt covers the work
    plan: PushPlan | None = None
    error: LandedError | None = None  # why there is no route
    needs_rebase: bool = False
    pull_request: PullRequestBranch | None = None
    is_pushed_to_pull_request: bool = False

    @property
    def name(self) -> str:
        return self.state.member.name

    @property
    def is_left_to_push(self) -> bool:
        is_out = self.is_on_remote or self.is_pushed_to_pull_request or self.pushed_as
        return self.has_work and not is_out

    def require_plan(self) -> PushPlan:
        """Return the route, or raise the reason that there is none."""
        if not self.plan:
            raise self.error or LandedError(f"{self.name} has nothing left to land")
        return self.plan


def read(close: Close, state: RepoState) -> RepoFacts:
    """Read where a repo's work stands. An error is among the facts, and not raised."""
    known_tips = state.destination.known_tips
    has_work = state.member.name in close.record.worked
    base = known_tips[-1] if known_tips else None
    facts = RepoFacts(state, has_work, state.tip_to_land, base)
    if not has_work:
        return facts
    try:
        facts = _with_verdicts(facts, push_plan.tip_to_land(close.record, state))
        if facts.is_on_remote and not facts.pushed_as:
            facts = replace(facts, tested_as=_commit_to_test(close, state))
        if not facts.is_at_every_destination:
            facts = _with_route(facts, push_plan.plan_push(close, state))
        if (
            facts.plan
            and close.lands_by_pull_request(facts.name)
            and not facts.is_on_remote
        ):
            found = pull_request.find(close, state, facts.plan.tip)
            facts = _with_pull_request(facts, facts.plan, found)
    except Exception as error:
        return replace(
            facts, plan=None, error=as_landed_error(error), needs_rebase=False
        )
    return facts


def _with_verdicts(facts: RepoFacts, tip: Tip) -> RepoFacts:
    state, judge = facts.state, facts.state.judge
    findings = [judge.prove(tip, hop.tip) for hop in state.destination.places]
    work = past_stamps(state.store, tip.commit)
    landed_rebases = (
        each
        for each in pushed.in_the_base(state)
        if past_stamps(state.store, each.tip) == work
    )
    return replace(
        facts,
        is_on_remote=snapshot.is_published(state),
        has_landed=judge.has_landed(tip),
        is_at_every_destination=all(map(judge.accepts, findings)),
        pushed_as=next(landed_rebases, None),
    )


def _commit_to_test(close: Close, state: RepoState) -> Oid | None:
    """Return the base's tip, if the work is there and was never tested.

    An earlier commit stands in for it once the commands have passed on that one, so
    that a busy base does not have them run for ever.
    """
    name, store, target = state.member.name, state.store, state.destination.target
    passed_on = [
        commit
        for step in close.plan.required_of(name)
        if step.is_required_command
        and (progress := close.progress.of(step.key)).state is State.DONE
        and (commit := progress.tips.get(f"{name}:HEAD"))
        and store.find(commit)
    ]
    untested_landing = untested.landing_without_receipt(state)
    landing = untested_landing
    if passed_on and not landing:  # the receipt may be of one of those passes
        landing = untested.landing_commit(state)
    if not landing:
        return None
    for commit in passed_on:
        if store.commit(commit).tree == store.commit(landing).tree:
            return landing
        if store.reaches(commit, landing) and store.reaches(target, commit):
            return commit
    return target if untested_landing else None


def _with_route(facts: RepoFacts, planned: PushPlan) -> RepoFacts:
    needs_rebase = planned.needs_replay or bool(left_out.committed_state_files(planned))
    return replace(facts, plan=planned, needs_rebase=needs_rebase)


def _with_pull_request(
    facts: RepoFacts, planned: PushPlan, found: PullRequestBranch
) -> RepoFacts:
    offered_rebases = (
        each
        for each in pushed.of_repo(facts.state)
        if each.tip == planned.tip.commit and each.commit in found.branch_tips
    )
    needs_rebase = push_branch.needs_rebase(planned, found)
    return replace(
        facts,
        pushed_as=facts.pushed_as or next(offered_rebases, None),
        needs_rebase=needs_rebase,
        pull_request=found,
        is_pushed_to_pull_request=not needs_rebase
        and push_branch.is_pushed(planned, found),
    )
