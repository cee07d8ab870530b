"""The steps `push` and `land`: every repo is checked, and only then is any pushed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from landed.orchestrator.publish import push_plan, whole
from landed.orchestrator.publish.outgoing import OutgoingPush, OutgoingWork
from landed.orchestrator.publish.push import push
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import locks, required, snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import (
    attempts,
    await_merge,
    original,
    push_branch,
    uncommitted,
)
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError


def publish(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    steps: Sequence[Step],
) -> None:
    """Push the candidate, repo by repo. None goes past one that failed."""
    repos = {name: repo.state for name, repo in facts.items()}
    passes = required.passes(close, repos, candidate)
    refuse_uncommitted = cache(partial(uncommitted.refuse_any, repos))
    pushes: dict[Step, Callable[[], None]] = {}

    def prepare(step: Step) -> None:
        repo = facts[step.repo]
        work = OutgoingWork(close, repo.require_plan(), candidate.commits[step.repo])
        if not repo.is_on_remote:
            refuse_uncommitted()
        if step.name == "land":
            pushes[step] = _prepare_landing(work, passes)
            return
        assert repo.pull_request
        await_merge.refuse_if_turned_down(close, work.plan, repo.pull_request)
        pushes[step] = push_branch.prepare(work, repo.pull_request, passes)

    landing = {step.repo: repos[step.repo] for step in steps if step.name == "land"}
    with locks.base_of(snapshot.originals(landing)):
        are_ready = [attempts.attempt(close, s, partial(prepare, s)) for s in steps]
        if not all(are_ready):
            return
        for step in steps:
            if not attempts.attempt(close, step, pushes[step]):
                return


def _prepare_landing(work: OutgoingWork, passes: Sequence[Pass]) -> Callable[[], None]:
    """Raise if anything is known to stand in the way, and return what is left to do."""
    close, planned, _ = work
    state = planned.repo_state
    if planned.has_landed and planned.onto == planned.target:
        original.refuse_if_in_the_way(state, planned.target)
        return partial(_update_original, planned)
    if close.lands_by_pull_request(planned.name) and not planned.has_landed:
        cause = f"{planned.tip.name} is not ready to land on {state.base}"
        raise LandedError(cause, close.call_again())
    if planned.has_landed:
        work = work._replace(top=planned.onto)
    return prepare_push([work], passes)


def prepare_push(
    works: Sequence[OutgoingWork], passes: Sequence[Pass]
) -> Callable[[], None]:
    """Check one repo's part of a close or a batch, and return what then pushes it."""
    outgoing, planned = OutgoingPush(works, passes), works[0].plan
    state = planned.repo_state
    original.refuse_if_in_the_way(state, outgoing.commit)
    for work in works:
        if work.top == work.plan.tip.commit:
            original.bring(work.top, work.plan.repo_state.repo, state.original)
        whole.deliver(work.plan, work.top, state.destination.source)

    def land() -> None:
        push(outgoing)
        # Where the work was done on the original's base, that follows as its branch.
        if not (planned.is_on_the_originals_base and works[0].is_rebased):
            _fast_forward(planned, outgoing.commit)

    return land


def catch_up_originals(close: Close, facts: Mapping[str, RepoFacts]) -> None:
    """Fast-forward each original that lags behind a clone which has no work."""
    for repo in facts.values():
        state, tip = repo.state, repo.tip
        if repo.has_work or not tip or state.judge.has_landed(tip):
            continue
        if snapshot.is_published(state):
            with locks.base_of([state.original.common_dir]):
                planned = push_plan.plan_push(close, state)
                if planned.has_landed and planned.onto == planned.theirs:
                    _update_original(planned)


def _update_original(planned: PushPlan) -> None:
    original.fetch_base(planned.repo_state, planned.target)
    _fast_forward(planned, planned.target)


def _fast_forward(planned: PushPlan, to: Oid) -> None:
    whole.prepare_checkout(planned)
    original.fast_forward(planned.repo_state, to)
