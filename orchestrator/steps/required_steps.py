"""Taking the required steps of one close, and recording how they ended."""

from collections.abc import Mapping, Sequence

from landed.orchestrator.publish import unfiltered
from landed.orchestrator.state import required
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State, StepState
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import failing_base, staged_run, uncommitted
from landed.orchestrator.steps.commands import CommandFailed
from landed.orchestrator.steps.facts import RepoFacts
from landed.orchestrator.steps.staged_run import RunResult, StepFailure
from landed.verify.support.errors import LandedError
from landed.verify.support.text import escape


def run_and_record(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    steps: Sequence[Step],
    retest_before: float,
) -> StepFailure | None:
    """Run these required commands and checks on the candidate, and record each result.

    Return the first failure, or None if all have passed. The required commands before
    them run again too, since a step may use what an earlier one has built, and another
    close may have built something else there since. A command that fails is tried on
    the base too, unless that has been done since the time `retest_before`.
    """
    attempts = {
        step: 1 if step.is_judgment else close.repo_config(step.repo).attempts
        for step in _with_earlier_commands(close, steps)
    }
    result = _run_on_committed_work(close, facts, candidate, attempts)
    repos = {name: repo.state for name, repo in facts.items()}

    def earlier_failures(step: Step) -> int:
        """Return how often this command was tried on the same trees before this run."""
        state = close.progress.step_state(step.key)
        is_same_work = required.has_seen(repos, state, candidate)
        return state.attempts if is_same_work and not step.is_judgment else 0

    for passed in result.passes:
        if passed.step in steps:
            count = earlier_failures(passed.step) + passed.attempts
            _record_pass(close, candidate, passed._replace(attempts=count))
    if failure := result.failure:
        failure = failing_base.explain_failure(
            close, facts, candidate, list(attempts), failure, retest_before
        )
        earlier = earlier_failures(failure.step) if failure.step in steps else 0
        _record_failure(
            close, candidate, failure._replace(attempts=earlier + failure.attempts)
        )
    close.save_progress()
    return failure


def run_check(
    close: Close, facts: Mapping[str, RepoFacts], candidate: Candidate, step: Step
) -> LandedError | None:
    """Run a required judgment's `check` in staging, and return its error, or None."""
    failure = _run_on_committed_work(close, facts, candidate, {step: 1}).failure
    return failure.error if failure else None


def _record_pass(close: Close, candidate: Candidate, passed: Pass) -> None:
    """Mark a step as done on the candidate. The caller saves the progress."""
    step, attempts = passed.step, passed.attempts
    if step.is_judgment:
        state = close.progress.step_state(step.key)
        state.tips |= candidate.as_stored()
        state.recheck = False
        return
    close.progress.steps[step.key] = StepState(
        State.DONE, attempts, tips=candidate.as_stored()
    )
    log_pass(close, passed)
    if attempts > 1:
        note = f"{step.key} failed, and passed on the same work at attempt {attempts}"
        close.store_record(close.record, note)


def log_pass(close: Close, passed: Pass) -> None:
    """Write to the worklog that a step has passed, and on which trees."""
    names = close.repo_names_for_step(passed.step)
    trees = {name: tree for name, tree in passed.trees.items() if name in names}
    close.log("step-passed", passed.step.key, attempts=passed.attempts, trees=trees)


def _with_earlier_commands(close: Close, steps: Sequence[Step]) -> list[Step]:
    """Return the steps in order, with each required command that passed before them."""
    planned = close.plan.required
    last = max(map(planned.index, steps))
    chosen = []
    for step in planned[: last + 1]:
        is_done = close.progress.step_state(step.key).state is State.DONE
        if step in steps or (step.is_required_command and is_done):
            chosen.append(step)
    return chosen


def _run_on_committed_work(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    attempts: Mapping[Step, int],
) -> RunResult:
    """Run the steps in staging, each up to its attempts, and return how that went.

    If work is uncommitted or unfiltered, nothing runs and the first step has failed.
    """
    try:
        uncommitted.refuse_any({name: repo.state for name, repo in facts.items()})
        for repo in facts.values():
            if repo.plan:
                unfiltered.refuse_unfiltered_files(repo.plan)
    except LandedError as error:
        return RunResult([], StepFailure(next(iter(attempts)), error, 1))
    return staged_run.run(close, facts, candidate, attempts)


def _record_failure(close: Close, candidate: Candidate, failure: StepFailure) -> None:
    """Record in the progress that a required step has failed on the candidate.

    A judgment whose `check` failed is to be asked for again. If that could not even
    run, its error is raised.
    """
    step, error, attempts = failure.step, failure.error, failure.attempts
    if step.is_judgment and isinstance(error, CommandFailed):
        # It is asked for again, and its answer is then checked on the rebased work.
        close.log("reconciliation-correction", step.key, was="done", now="pending")
        close.warn(
            f"the check of {step.key} fails on the work as it would land: {error}"
        )
        close.progress.steps[step.key] = StepState(recheck=True)
        return
    if step.is_judgment:
        close.save_progress()
        raise error
    # Where the command did not get to run, the work has not failed.
    tested = {} if isinstance(error, Stuck) else candidate.as_stored()
    close.progress.steps[step.key] = StepState(
        State.SKIPPED_ERROR,
        attempts,
        escape(error.cause),
        error.remedies,
        tips=tested,
    )
    close.log("step-failed", step.key, attempts=attempts, error=error.cause)
