"""One attempt at a step of the tail. Whether it is done, the next snapshot shows."""

from collections.abc import Callable

from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import ATTEMPTS, State, StepState
from landed.orchestrator.state.stored import Close
from landed.verify.remote.gh import Unusable
from landed.verify.support.errors import LandedError, TimedOut, as_landed_error
from landed.verify.support.text import escape


def attempt(close: Close, step: Step, act: Callable[[], object]) -> bool:
    """False if it failed. A question is raised."""
    try:
        act()
    except Ask:
        raise
    except Exception as error:
        fail(close, step, as_landed_error(error))
        return False
    return True


def fail(close: Close, step: Step, problem: LandedError) -> None:
    count = close.progress.of(step.key).attempts + 1
    close.log("step-error", step.key, attempt=count, error=problem.cause)
    if count < ATTEMPTS and not isinstance(problem, Stuck | TimedOut | Unusable):
        close.set(step.key, StepState(State.PENDING, count))
    else:
        give_up(close, step, problem, count)


def give_up(
    close: Close, step: Step, problem: LandedError, count: int = ATTEMPTS
) -> None:
    error = escape(problem.cause)
    close.set(step.key, StepState(State.SKIPPED_ERROR, count, error, problem.remedies))
    close.log("step-failed", step.key, attempts=count, error=problem.cause)
