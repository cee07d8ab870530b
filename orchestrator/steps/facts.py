"""What a close knows of one repo. It is read once, and again only after an act on it.

Reading it writes nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from landed.orchestrator.publish import pull_request, push_plan
from landed.orchestrator.publish.pull_request import PullRequestBranch
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import pushed, snapshot, untested
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.required import RelatedBase
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import left_out, push_branch
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.records.claims import skip_stamps
from landed.verify.slot import depends
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.threads import parallel


@dataclass(frozen=True)
class RepoFacts:
    """Where one repo's work stands, and what has to happen for it to land."""

    state: RepoState  # for reading its objects
    has_work: bool  # now, or at any time during this close
    tip: Tip | None  # the one that lands
    base: Oid | None  # its tip, at the last destination that answered
    # Each of the next three is the judge's answer for the tip.
    is_on_remote: bool = False  # or in the original, if there is no remote
    has_landed: bool = False  # at each destination that decides
    is_at_every_destination: bool = False
    pushed_as: Rebased | None = None  # a pushed rebase that the branch is not at yet
    tested_as: Oid | None = None  # a commit of the base, if no receipt covers the work
    plan: PushPlan | None = None  # None if nothing is left to land, or after an error
    error: LandedError | None = None  # why there is no plan
    needs_rebase: bool = False
    pull_request: PullRequestBranch | None = None
    is_pushed_to_pull_request: bool = False
    # What `[depends]` has its work tested with. Empty once that is pushed.
    related: Mapping[str, RelatedBase] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The repo's name in the slot."""
        return self.state.member.name

    @property
    def is_left_to_push(self) -> bool:
        """Whether it has work that is pushed to neither the base nor a pull request."""
        is_pushed = (
            self.is_on_remote or self.is_pushed_to_pull_request or self.pushed_as
        )
        return self.has_work and not is_pushed

    def require_plan(self) -> PushPlan:
        """Return the plan for the push, or raise the reason that there is none."""
        if not self.plan:
            raise self.error or LandedError(f"{self.name} has nothing left to land")
        return self.plan


def read(close: Close, repo_state: RepoState) -> RepoFacts:
    """Read where a repo's work stands. An error is among the facts, and not raised."""
    known_tips = repo_state.destination.known_tips
    has_work = repo_state.member.name in close.record.worked
    base = known_tips[-1] if known_tips else None
    facts = RepoFacts(repo_state, has_work, repo_state.tip_to_land, base)
    if not has_work:
        return facts
    try:
        tip = push_plan.require_tip_to_land(close.record, repo_state)
        facts = _with_verdicts(facts, tip)
        if facts.is_on_remote and not facts.pushed_as:
            facts = replace(facts, tested_as=_commit_to_test(close, repo_state))
        if not facts.is_at_every_destination:
            facts = _with_plan(facts, push_plan.plan_push(close, repo_state))
        if (
            facts.plan
            and close.lands_by_pull_request(facts.name)
            and not facts.is_on_remote
        ):
            pr_branch = pull_request.choose_branch(close, repo_state, facts.plan.tip)
            facts = _with_pull_request(facts, facts.plan, pr_branch)
        if facts.is_left_to_push:
            facts = replace(facts, related=_read_related_bases(close))
    except Exception as error:
        return replace(
            facts, plan=None, error=as_landed_error(error), needs_rebase=False
        )
    return facts


def _read_related_bases(close: Close) -> dict[str, RelatedBase]:
    """Return the base of each uncovered repo that `[depends]` brings into staging.

    Raise if a remote does not answer, since an older base proves nothing of today's.
    """
    related = depends.find_related(close.slot, close.record.worked)
    names = [name for name in related if name not in close.repo_names]
    if not names or not any(step.has_a_command for step in close.plan.required):
        return {}

    def read_base(name: str) -> RelatedBase:
        """Return the tip of the named repo's base, at its last destination."""
        with snapshot.open_uncovered(close.slot, name) as state:
            commit = state.destination.target
            return RelatedBase(commit, state.store.commit(commit).tree)

    return dict(zip(names, parallel(read_base, names), strict=True))


def _with_verdicts(facts: RepoFacts, tip: Tip) -> RepoFacts:
    """Return a copy of the facts that says which destinations have the tip's work."""
    repo_state, judge = facts.state, facts.state.judge
    findings = [
        judge.prove_arrival(tip, place) for place in repo_state.destination.places
    ]
    work = skip_stamps(repo_state.store, tip.commit)
    landed_rebases = (
        each
        for each in pushed.rebases_in_the_base(repo_state)
        if skip_stamps(repo_state.store, each.tip) == work
    )
    return replace(
        facts,
        is_on_remote=snapshot.is_published(repo_state),
        has_landed=judge.has_landed(tip),
        is_at_every_destination=all(map(judge.accepts, findings)),
        pushed_as=next(landed_rebases, None),
    )


def _commit_to_test(close: Close, repo_state: RepoState) -> Oid | None:
    """Return the commit of the base to test for work that landed untested, or None.

    That is the base's tip. An earlier commit stands in for it once the commands have
    passed on that one, so that a busy base does not have them run for ever.
    """
    store, target = repo_state.store, repo_state.destination.target
    passed_on = _commits_that_passed(close, repo_state.member.name, store)
    untested_landing = untested.landing_without_receipt(repo_state)
    landing = untested_landing
    if passed_on and not landing:  # the receipt may be of one of those passes
        landing = untested.landing_commit(repo_state)
    if not landing:
        return None
    for commit in passed_on:
        if store.commit(commit).tree == store.commit(landing).tree:
            return landing
        if store.reaches(commit, landing) and store.reaches(target, commit):
            return commit
    return target if untested_landing else None


def _commits_that_passed(close: Close, repo_name: str, store: Store) -> list[Oid]:
    """List the repo's commit on which each required command last passed, if any."""
    commits = []
    for step in close.plan.required_for_repo(repo_name):
        progress = close.progress.step_state(step.key)
        if not step.is_required_command or progress.state is not State.DONE:
            continue
        commit = progress.tips.get(f"{repo_name}:HEAD")
        if commit and store.find_commit(commit):
            commits.append(commit)
    return commits


def _with_plan(facts: RepoFacts, plan: PushPlan) -> RepoFacts:
    """Return a copy of the facts with the plan, and whether that takes a rebase."""
    needs_rebase = plan.needs_replay or bool(left_out.committed_state_files(plan))
    return replace(facts, plan=plan, needs_rebase=needs_rebase)


def _with_pull_request(
    facts: RepoFacts, plan: PushPlan, pr_branch: PullRequestBranch
) -> RepoFacts:
    """Return a copy of the facts with the pull request's branch, and what it has."""
    pushed_rebases = (
        each
        for each in pushed.recorded_rebases(facts.state)
        if each.tip == plan.tip.commit and each.commit in pr_branch.branch_tips
    )
    needs_rebase = push_branch.needs_rebase(plan, pr_branch)
    is_pushed = not needs_rebase and push_branch.is_pushed(plan, pr_branch)
    return replace(
        facts,
        pushed_as=facts.pushed_as or next(pushed_rebases, None),
        needs_rebase=needs_rebase,
        pull_request=pr_branch,
        is_pushed_to_pull_request=is_pushed,
    )
