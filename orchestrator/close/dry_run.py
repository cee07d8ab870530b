"""`dry_run=yes`: what a real call would go on to do. No configured command is run."""

from landed.orchestrator.close import postconditions
from landed.orchestrator.close.call import Reading
from landed.orchestrator.close.results import DryRunAction
from landed.orchestrator.state import scope
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import detached
from landed.verify.judge import lineage


def predict_actions(close: Close, reading: Reading) -> list[DryRunAction]:
    """List what a real call would do, in order, without doing any of it."""
    repos = reading.repos()
    close.use_record(scope.widened_record(close.record, repos, close.slot.branch))
    plan = close.plan
    for name in close.record.worked:
        if carried := lineage.carried_long_lived_branch(repos[name]):
            branch, _ = carried
            cause = f"{name} was forked from {branch}"
            return [DryRunAction(f"fail with WRONG_BASE: {cause}")]

    actions = []
    if new_branch := detached.branch_to_give(close):
        actions.append(DryRunAction(f"give the worktree the branch {new_branch}"))
    for step in plan.configured:
        if close.progress.step_state(step.key).state is not State.PENDING:
            continue
        if step.is_judgment:
            actions.append(DryRunAction(f"ask for {step.key}"))
        else:
            actions.append(_run_action(step))
    for step in plan.landing_steps:
        error = postconditions.why_landing_step_is_not_done(close, reading, {}, step)
        is_mended_by_then = new_branch and error and error.cause.startswith("NO_BRANCH")
        if isinstance(error, Stuck) and not is_mended_by_then:
            actions.append(DryRunAction(f"fail at {step.key}: {error}"))
        elif error:
            actions.append(_run_action(step))
    return [*actions, DryRunAction("verify"), *map(_run_action, plan.final)]


def _run_action(step: Step) -> DryRunAction:
    """Return the action which says that a step would be run."""
    return DryRunAction(f"run {step.key}", step)
