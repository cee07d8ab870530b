"""Taking the required steps of one close, and recording how they ended."""

from collections.abc import Mapping, Sequence

from landed.orchestrator.publish import unfiltered
from landed.orchestrator.state import required
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State, StepState
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import staged_run, uncommitted
from landed.orchestrator.steps.commands import CommandFailed
from landed.orchestrator.steps.facts import RepoFacts
from landed.orchestrator.steps.staged_run import Failure, RunResult
from landed.verify.support.errors import LandedError
from landed.verify.support.text import escape


def take(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    steps: Sequence[Step],
) -> Failure | None:
    """Run these required commands and checks on the candidate, and record each end.

    The required commands before them run again too, since a step may use what an
    earlier one has built, and another close may have built something else there since.
    """
    attempts = {
        step: 1 if step.is_judgment else close.config_of(step.repo).attempts
        for step in _with_those_before(close, steps)
    }
    result = _run_on_committed_work(close, facts, candidate, attempts)
    repos = {name: repo.state for name, repo in facts.items()}

    def earlier_failures(step: Step) -> int:
        state = close.progress.of(step.key)
        is_same_work = required.has_seen(repos, state, candidate)
        return state.attempts if is_same_work and not step.is_judgment else 0

    for passed in result.passes:
        if passed.step in steps:
            count = earlier_failures(passed.step) + passed.attempts
            record_pass(close, candidate, passed._replace(attempts=count))
    if failure := result.failure:
        earlier = earlier_failures(failure.step) if failure.step in steps else 0
        _record_failure(
            close, candidate, failure._replace(attempts=earlier + failure.attempts)
        )
    close.save()
    return failure


def check(
    close: Close, facts: Mapping[str, RepoFacts], candidate: Candidate, step: Step
) -> LandedError | None:
    """Run a required judgment's `check`, and return why it failed, if it did."""
    failure = _run_on_committed_work(close, facts, candidate, {step: 1}).failure
    return failure.error if failure else None


def record_pass(close: Close, candidate: Candidate, passed: Pass) -> None:
    """Mark a step as done on the candidate. The caller saves the progress."""
    step, attempts = passed.step, passed.attempts
    if step.is_judgment:
        state = close.progress.of(step.key)
        state.tips |= candidate.as_stored()
        state.recheck = False
        return
    close.progress.steps[step.key] = StepState(
        State.DONE, attempts, tips=candidate.as_stored()
    )
    log_pass(close, passed)
    if attempts > 1:
        note = f"{step.key} failed, and passed on the same work at attempt {attempts}"
        close.remember(close.record, note)


def log_pass(close: Close, passed: Pass) -> None:
    names = close.names_for(passed.step)
    trees = {name: tree for name, tree in passed.trees.items() if name in names}
    close.log("step-passed", passed.step.key, attempts=passed.attempts, trees=trees)


def _with_those_before(close: Close, steps: Sequence[Step]) -> list[Step]:
    """Return the steps in order, with each required command that passed before them."""
    planned = close.plan.required
    last = max(map(planned.index, steps))
    return [
        step
        for step in planned[: last + 1]
        if step in steps
        or (
            step.is_required_command and close.progress.of(step.key).state is State.DONE
        )
    ]


def _run_on_committed_work(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    attempts: Mapping[Step, int],
) -> RunResult:
    try:
        uncommitted.refuse_any({name: repo.state for name, repo in facts.items()})
        for repo in facts.values():
            if repo.plan:
                unfiltered.refuse(repo.plan)
    except LandedError as problem:
        return RunResult([], Failure(next(iter(attempts)), problem, 1))
    return staged_run.run(close, facts, candidate, attempts)


def _record_failure(close: Close, candidate: Candidate, failure: Failure) -> None:
    step, problem, attempts = failure
    if step.is_judgment and isinstance(problem, CommandFailed):
        # It is asked for again, and its answer is then checked on the rebased work.
        close.log("reconciliation-correction", step.key, was="done", now="pending")
        close.warn(
            f"the check of {step.key} fails on the work as it would land: {problem}"
        )
        close.progress.steps[step.key] = StepState(recheck=True)
        return
    if step.is_judgment:
        close.save()
        raise problem
    # Where the command did not get to run, the work has not failed.
    seen = {} if isinstance(problem, Stuck) else candidate.as_stored()
    close.progress.steps[step.key] = StepState(
        State.SKIPPED_ERROR,
        attempts,
        escape(problem.cause),
        problem.remedies,
        tips=seen,
    )
    close.log("step-failed", step.key, attempts=attempts, error=problem.cause)
