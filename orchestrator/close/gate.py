"""The gate: a fresh verification, which no argument and no step's word reaches."""

from landed.orchestrator.state import logs, scope
from landed.orchestrator.state.outcomes import LoggedFailure
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.required import Candidate, unmet
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.support.errors import LandedError
from landed.verify.verification import other_work
from landed.verify.verification.report import Check, Report, Status
from landed.verify.verification.verifier import Passed, attest


class GateFailed(Exception):
    def __init__(self, problems: list[LandedError]) -> None:
        super().__init__("the gate failed")
        self.errors = problems


def gate(close: Close, repos: Snapshot, candidate: Candidate) -> Passed:
    """Verify afresh, and raise unless that passes and so has every required step."""
    result, required = attest(close.slot.root), unmet(close, repos, candidate)
    if not isinstance(result, Passed):
        raise GateFailed(_reasons(close, required, result.failures))
    if required:
        raise GateFailed(_reasons(close, required, []))
    if elsewhere := _work_elsewhere(close, repos, result.report):
        raise GateFailed(elsewhere)
    close.log("gate-passed")
    return result


def _work_elsewhere(close: Close, repos: Snapshot, report: Report) -> list[LandedError]:
    """Return the unlanded work that lies around, if this close has landed none.

    Beside some work that has landed, it is only a warning.
    """
    around = [
        check
        for check in report.having(Status.WARN)
        if check.name in other_work.PLACES and check.holds_archive
    ]

    def has_landed_work(name: str) -> bool:
        was_pushed = close.progress.of(f"land:{name}").attempts > 0
        return was_pushed or scope.has_commits(repos[name])

    if not around or any(map(has_landed_work, close.record.worked)):
        return []
    nothing = "this close has nothing to land, and there is work elsewhere"
    return [LandedError(f"{nothing}: {check}", *check.remedies) for check in around]


def _step_errors(close: Close) -> dict[str, LandedError]:
    """For each repo, the first step that failed on its way to the base."""
    errors: dict[str, LandedError] = {}
    for step in close.plan.steps_to_the_base:
        state = close.progress.of(step.key)
        if state.attempts and state.error:
            error = LandedError(f"{step.key}: {state.error}", *state.remedies)
            errors.setdefault(step.repo, error)
    return errors


def _reasons(
    close: Close, lacking: dict[str, LandedError], failures: list[Check]
) -> list[LandedError]:
    """Return one problem for each cause. That the work has not landed is none."""
    errors = _step_errors(close)
    failed = close.progress.having(State.SKIPPED_ERROR)
    # One that did not get to run is no news beside what kept it from running.
    required = [
        _with_its_log(close, key, problem)
        for key, problem in lacking.items()
        if key in failed and close.progress.of(key).attempts
    ]
    if not (required or any(errors)):
        required = list(lacking.values())
    problems = [*required, *errors.values()]
    is_explained = bool(required) or any(errors)
    for check in failures:
        if check.name == "step":  # `lacking` has it
            continue
        has_the_same_remedy = any(
            check.remedies[:1] == p.remedies[:1] for p in problems
        )
        if not has_the_same_remedy and not (check.finding is not None and is_explained):
            problems.append(LandedError(str(check), *check.remedies))
    return problems or [LandedError("nothing was put to the proof")]


def _with_its_log(close: Close, key: str, problem: LandedError) -> LandedError:
    """Add the output of a step's command, if the failure is that command's."""
    log = logs.path_for(close.record.close, key)
    if close.progress.of(key).tips and log.is_file():
        return LoggedFailure(problem, log)
    return problem
