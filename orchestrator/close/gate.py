"""The gate: a fresh verification, which no argument and no step's word reaches."""

from landed.orchestrator.state.progress import State
from landed.orchestrator.state.required import unmet
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.support.problem import Problem
from landed.verify.verification.report import Check
from landed.verify.verification.verifier import Passed, attest


class GateFailed(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("the gate failed")
        self.problems = problems


def gate(close: Close, repos: Snapshot) -> Passed:
    result, required = attest(close.slot.root), unmet(close, repos)
    if not isinstance(result, Passed):
        raise GateFailed(_reasons(close, required, result.failures))
    if required:
        raise GateFailed(_reasons(close, required, []))
    close.log("gate-passed")
    return result


def _step_errors(close: Close) -> dict[str, Problem]:
    """For each repo, the first step that failed on its way to the base."""
    errors: dict[str, Problem] = {}
    for step in close.plan.way_to_the_base:
        state = close.progress.of(step.key)
        if state.attempts and state.error:
            error = Problem(f"{step.key}: {state.error}", *state.remedies)
            errors.setdefault(step.repo, error)
    return errors


def _reasons(
    close: Close, lacking: dict[str, Problem], failures: list[Check]
) -> list[Problem]:
    """Where a step says why the work could not land, its remedies are what helps."""
    errors = _step_errors(close)
    failed = close.progress.having(State.SKIPPED_ERROR)
    # One that did not get to run is no news beside what kept it from running.
    required = [problem for key, problem in lacking.items() if key in failed]
    if not (required or any(errors)):
        required = list(lacking.values())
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
