"""The steps `push` and `land`: every repo is checked, and only then is any pushed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from landed.orchestrator.publish import lfs_and_submodules, push_plan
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
    """Take these `push` and `land` steps: check every repo, and then push each.

    Nothing is pushed if any check fails, and no repo is pushed after one that failed.
    """
    repos = {name: repo.state for name, repo in facts.items()}
    passes = required.passes(close, repos, candidate)
    refuse_uncommitted = cache(partial(uncommitted.refuse_any, repos))
    pushes: dict[Step, Callable[[], None]] = {}

    def prepare(step: Step) -> None:
        """Check one step's push, and keep the function that makes it in `pushes`."""
        repo = facts[step.repo]
        work = OutgoingWork(close, repo.require_plan(), candidate.commits[step.repo])
        if not repo.is_on_remote:
            refuse_uncommitted()
        if step.name == "land":
            pushes[step] = _prepare_landing(work, passes)
            return
        assert repo.pull_request
        await_merge.refuse_if_pull_request_ended(close, work.plan, repo.pull_request)
        pushes[step] = push_branch.prepare_push(work, repo.pull_request, passes)

    landing = {step.repo: repos[step.repo] for step in steps if step.name == "land"}
    with locks.bases_locked(snapshot.original_git_dirs(landing)):
        are_ready = [
            attempts.attempt(close, step, partial(prepare, step)) for step in steps
        ]
        if not all(are_ready):
            return
        for step in steps:
            if not attempts.attempt(close, step, pushes[step]):
                return


def _prepare_landing(work: OutgoingWork, passes: Sequence[Pass]) -> Callable[[], None]:
    """Check that the work can land on the base, and return a function that lands it.

    If the destination has it already, that function only updates the original.
    """
    close, plan = work.close, work.plan
    repo_state = plan.repo_state
    if plan.has_landed and plan.onto == plan.target:
        original.refuse_if_base_cannot_move(repo_state, plan.target)
        return partial(_pull_into_original, plan)
    if close.lands_by_pull_request(plan.name) and not plan.has_landed:
        cause = f"{plan.tip.name} is not ready to land on {repo_state.base}"
        raise LandedError(cause, close.call_again_remedy())
    if plan.has_landed:
        work = work._replace(top=plan.onto)
    return prepare_push([work], passes)


def prepare_push(
    works: Sequence[OutgoingWork], passes: Sequence[Pass]
) -> Callable[[], None]:
    """Check a push to one repo's base, and return a function that makes it.

    There is one work for a close, and several for a batch. Their LFS objects are
    uploaded at once.
    """
    outgoing = OutgoingPush(works, passes)
    plan = works[0].plan
    repo_state = plan.repo_state
    original.refuse_if_base_cannot_move(repo_state, outgoing.commit)
    for work in works:
        if work.top == work.plan.tip.commit:
            original.fetch_commit(
                work.top, work.plan.repo_state.repo, repo_state.original
            )
        lfs_and_submodules.upload_and_check(
            work.plan, work.top, repo_state.destination.source
        )

    def land() -> None:
        """Push, and then fast-forward the original's base."""
        push(outgoing)
        # Where the work was done on the original's base, that follows as its branch.
        if not (plan.is_on_the_originals_base and works[0].is_rebased):
            _fast_forward_original(plan, outgoing.commit)

    return land


def catch_up_originals(close: Close, facts: Mapping[str, RepoFacts]) -> None:
    """Fast-forward each original that lags behind a clone which has no work."""
    for repo in facts.values():
        repo_state, tip = repo.state, repo.tip
        if repo.has_work or not tip or repo_state.judge.has_landed(tip):
            continue
        if snapshot.is_published(repo_state):
            with locks.bases_locked([repo_state.original.common_dir]):
                plan = push_plan.plan_push(close, repo_state)
                if plan.has_landed and plan.onto == plan.remote_base:
                    _pull_into_original(plan)


def _pull_into_original(plan: PushPlan) -> None:
    """Fetch the remote's base into the original, and fast-forward its own to that."""
    original.fetch_base(plan.repo_state, plan.target)
    _fast_forward_original(plan, plan.target)


def _fast_forward_original(plan: PushPlan, to: Oid) -> None:
    """Fast-forward the original's base, after installing the LFS filter if needed."""
    lfs_and_submodules.install_lfs_filter(plan)
    original.fast_forward(plan.repo_state, to)
