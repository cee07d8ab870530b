"""`dry_run=yes`: what a real call would go on to do. No configured command is run."""

from collections.abc import Iterator

from landed.orchestrator.close import postconditions
from landed.orchestrator.close.reading import Reading
from landed.orchestrator.state import scope
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.stored import Close
from landed.verify.judge import lineage


def rehearse(close: Close, reading: Reading) -> Iterator[str]:
    """Yield each thing that a real call would do."""
    repos = reading.repos()
    close.adopt(scope.widened(close.record, repos, close.slot.branch))
    plan = close.plan
    for name in close.record.worked:
        if carried := lineage.carried_long_lived_branch(repos[name]):
            yield f"fail with WRONG_BASE: {name} was forked from {carried[0]}"
            return
    for step in plan.configured:
        if close.progress.of(step.key).state is State.PENDING:
            yield f"ask for {step.key}" if step.is_judgment else f"run {step.key}"
    for step in plan.steps_to_the_base:
        problem = postconditions.unmet_for_landing_step(close, reading, {}, step)
        if isinstance(problem, Stuck):
            yield f"fail at {step.key}: {problem}"
        elif problem:
            yield f"run {step.key}"
    yield "verify"
    yield from (f"run {step.key}" for step in plan.final)
