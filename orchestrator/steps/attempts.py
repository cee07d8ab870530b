"""Attempting a step, and counting its failures.

Whether a built-in step is done is not recorded here: the next reading of the repos
shows that.
"""

from collections.abc import Callable

from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import ATTEMPTS, State, StepState
from landed.orchestrator.state.stored import Close
from landed.verify.remote.gh import PermanentGhError
from landed.verify.support.errors import LandedError, TimedOut, as_landed_error
from landed.verify.support.text import escape


def attempt(close: Close, step: Step, act: Callable[[], object]) -> bool:
    """Call `act` for a step, and return whether that went without an error.

    An error is recorded as a failed attempt. A question is raised to the caller.
    """
    try:
        act()
    except Ask:
        raise
    except Exception as error:
        record_failure(close, step, as_landed_error(error))
        return False
    return True


def record_failure(close: Close, step: Step, error: LandedError) -> None:
    """Record a failed attempt, and give the step up if it is the third.

    It is given up at once after a timeout, a `Stuck` or a permanent error of `gh`.
    """
    count = close.progress.step_state(step.key).attempts + 1
    close.log("step-error", step.key, attempt=count, error=error.cause)
    if count < ATTEMPTS and not isinstance(error, Stuck | TimedOut | PermanentGhError):
        close.save_step(step.key, StepState(State.PENDING, count))
    else:
        give_up(close, step, error, count)


def give_up(
    close: Close, step: Step, error: LandedError, count: int = ATTEMPTS
) -> None:
    """Record that a step has failed for good in this call, after `count` attempts."""
    cause = escape(error.cause)
    close.save_step(
        step.key, StepState(State.SKIPPED_ERROR, count, cause, error.remedies)
    )
    close.log("step-failed", step.key, attempts=count, error=error.cause)
