"""`dry_run=yes`: what a real call would go on to do. No configured command is run."""

from collections.abc import Iterator

from landed.orchestrator.protocol.outcomes import Stuck
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps.actions import postcondition
from landed.verify.judge import lineage


def rehearse(run: Run) -> Iterator[str]:
    plan = run.plan
    for name in run.record.worked:
        if carried := lineage.carried_line(run.repo_state(name)):
            yield f"fail with WRONG_BASE: {name} was forked from {carried[0]}"
            return
    for step in plan.configured:
        if run.progress.of(step.key).state is State.PENDING:
            yield f"ask for {step.key}" if step.is_judgment else f"run {step.key}"
    for step in plan.way_to_the_base:
        problem = postcondition(run, step)
        if isinstance(problem, Stuck):
            yield f"fail at {step.key}: {problem}"
        elif problem:
            yield f"run {step.key}"
    yield "verify"
    yield from (f"run {step.key}" for step in plan.final)
