"""The steps `push` and `land`: every repo is checked, and only then is any pushed."""

from collections.abc import Callable, Sequence
from functools import partial

from landed.orchestrator.publish import request, route, whole
from landed.orchestrator.publish.outgoing import Outgoing, Untested, Work
from landed.orchestrator.publish.push import push
from landed.orchestrator.publish.route import Route
from landed.orchestrator.state import locks, required, snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import attempts, await_merge, checkout, review, trial
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.problem import Problem


def is_landed(close: Close, repo_state: RepoState) -> bool:
    tip = route.tip_to_land(close.record, repo_state)
    findings = (
        repo_state.judge.prove(tip, hop.tip) for hop in repo_state.destination.hops
    )
    return all(map(repo_state.judge.accepts, findings))


def publish(close: Close, repos: Snapshot, steps: Sequence[Step]) -> None:
    """A repo may depend on those before it, so none goes past one that failed."""
    passes = required.passes(close, repos)
    rest: dict[Step, Callable[[], None]] = {}

    def prepare(step: Step) -> None:
        preparing = _prepare_request if step.name == "push" else _prepare_landing
        rest[step] = preparing(close, repos, repos[step.repo], passes)

    landing = {step.repo: repos[step.repo] for step in steps if step.name == "land"}
    with locks.base_of(snapshot.originals(landing)):
        are_ready = [attempts.attempt(close, s, partial(prepare, s)) for s in steps]
        if not all(are_ready):
            return
        for step in steps:
            if not attempts.attempt(close, step, rest[step]):
                return


def _prepare_request(
    close: Close, _: Snapshot, repo_state: RepoState, passes: Sequence[Pass]
) -> Callable[[], None]:
    way = route.plan(close, repo_state)
    found = request.find(close, repo_state, way.tip)
    await_merge.refuse_if_turned_down(close, way, found)
    return review.prepare(close, way, found, passes)


def _prepare_landing(
    close: Close, repos: Snapshot, repo_state: RepoState, passes: Sequence[Pass]
) -> Callable[[], None]:
    """Raises if anything is known to stand in the way. Returns what is left to do."""
    way = route.plan(close, repo_state)
    if way.goal == way.target:
        checkout.check_original(repo_state, way.goal)
        return partial(update_original, way)
    if way.needs_replay or (close.is_reviewed(way.name) and not way.has_landed):
        cause = f"{way.tip.name} is not ready to land on {repo_state.base}"
        raise Problem(cause, close.call_again())
    works = [Work(close, way, way.goal)]
    try:
        return prepare_works(works, passes)
    except Untested:
        if not way.has_landed:
            raise
    # Somebody has merged the work into the original, and so made another tree.
    checkout.bring(way.goal, repo_state.original, repo_state.repo)
    steps = close.plan.required_of(way.name)
    return prepare_works(works, trial.run(close, repos, {way.name: way.goal}, steps))


def prepare_works(works: Sequence[Work], passes: Sequence[Pass]) -> Callable[[], None]:
    outgoing, way = Outgoing(works, passes), works[0].way
    repo_state = way.repo_state
    checkout.check_original(repo_state, outgoing.commit)
    if outgoing.commit != way.ours and len(works) == 1:  # a batch is there already
        checkout.bring(outgoing.commit, repo_state.repo, repo_state.original)
    for work in works:
        whole.deliver(work.way, repo_state.destination.source)

    def land() -> None:
        push(outgoing)
        _fast_forward(way, outgoing.commit)

    return land


def update_original(way: Route) -> None:
    checkout.fetch_base(way.repo_state, way.goal)
    _fast_forward(way, way.goal)


def _fast_forward(way: Route, to: Oid) -> None:
    whole.prepare_checkout(way)
    checkout.fast_forward_original(way.repo_state, to)
