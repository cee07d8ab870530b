"""The gate: a fresh verification, which no argument and no step's word reaches."""

from landed.orchestrator.state.required import unmet
from landed.orchestrator.state.run import Run
from landed.verify.support.problem import Problem
from landed.verify.verification.report import Check
from landed.verify.verification.verifier import Passed, attest


class GateFailed(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("the gate failed")
        self.problems = problems


def gate(run: Run) -> Passed:
    result, required = attest(run.slot.root), unmet(run)
    if not isinstance(result, Passed):
        raise GateFailed(_reasons(run, required, result.failures))
    if required:
        raise GateFailed(_reasons(run, required, []))
    run.log("gate-passed")
    return result


def _step_errors(run: Run) -> dict[str, Problem]:
    """For each repo, the first step that failed on its way to the base."""
    errors: dict[str, Problem] = {}
    for step in run.plan.way_to_the_base:
        state = run.progress.of(step.key)
        if state.attempts and state.error:
            error = Problem(f"{step.key}: {state.error}", *state.remedies)
            errors.setdefault(step.repo, error)
    return errors


def _reasons(run: Run, required: list[Problem], failures: list[Check]) -> list[Problem]:
    """Where a step says why the work could not land, its remedies are what helps."""
    errors = _step_errors(run)
    problems = [*required, *errors.values()]
    first_landing_error = next((each for repo, each in errors.items() if repo), None)
    for check in failures:
        obstacle = None
        if check.finding is not None and required:
            obstacle = required[0]
        elif check.finding is not None and check.repo:
            obstacle = errors.get(check.repo, first_landing_error)
        remedies = obstacle.remedies if obstacle else check.remedies
        problems.append(Problem(str(check), *remedies))
    return problems or [Problem("nothing was put to the proof")]
