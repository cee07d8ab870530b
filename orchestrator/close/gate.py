"""The gate: a fresh verification, which no argument and no step's word reaches."""

from collections.abc import Sequence

from landed.orchestrator.state import landed_work, logs
from landed.orchestrator.state.outcomes import BASE_FAILING, BaseFailing, LoggedFailure
from landed.orchestrator.state.plan import Plan
from landed.orchestrator.state.progress import Progress, State
from landed.orchestrator.state.required import Candidate, unmet_steps
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy
from landed.verify.verification import other_work
from landed.verify.verification.report import Check, Report, Status
from landed.verify.verification.verifier import Passed, attest


class GateFailed(Exception):
    """The close cannot complete. `errors` has one error for each cause."""

    def __init__(self, errors: list[LandedError]) -> None:
        super().__init__("the gate failed")
        self.errors = errors


def pass_gate(close: Close, repos: Snapshot, candidate: Candidate) -> Passed:
    """Verify the slot afresh, and return that verification if it passes.

    Raise `GateFailed` if it does not, if a required step has not passed on the
    candidate, or if the close has landed nothing while work lies elsewhere.
    """
    result = attest(close.slot.root)
    unmet = unmet_steps(close, repos, candidate)
    if not isinstance(result, Passed):
        raise GateFailed(_failure_causes(close, unmet, result.failures))
    if unmet:
        raise GateFailed(_failure_causes(close, unmet, []))
    if elsewhere := _errors_for_work_elsewhere(close, repos, result.report):
        raise GateFailed(elsewhere)
    close.log("gate-passed")
    return result


def _errors_for_work_elsewhere(
    close: Close, repos: Snapshot, report: Report
) -> list[LandedError]:
    """Return an error for each piece of unlanded work outside the close's branches.

    There are none if a repo of this close was pushed, or has had commits of its own.
    The other work is then only a warning.
    """
    around = [
        check
        for check in report.having(Status.WARN)
        if check.name in other_work.OTHER_WORK_CHECKS and check.holds_archive
    ]
    worked = (repos[name] for name in close.record.worked)
    if not around or any(landed_work.has_had_work(close, repo) for repo in worked):
        return []
    nothing = "this close has nothing to land, and there is work elsewhere"
    return [LandedError(f"{nothing}: {check}", *check.remedies) for check in around]


def _landing_step_errors(plan: Plan, progress: Progress) -> dict[str, LandedError]:
    """Return the error of each repo's first landing step that failed, by the repo.

    That of `promote`, which belongs to no repo, is under the empty name.
    """
    errors: dict[str, LandedError] = {}
    for step in plan.landing_steps:
        state = progress.step_state(step.key)
        if state.attempts and state.error:
            error = LandedError(f"{step.key}: {state.error}", *state.remedies)
            errors.setdefault(step.repo, error)
    return errors


def _failure_causes(
    close: Close, unmet: dict[str, LandedError], failed_checks: list[Check]
) -> list[LandedError]:
    """Return one error for each cause of a failed gate, and at least one.

    `unmet` has the required steps that have not passed, by their keys. That the work
    has not landed is no cause of its own if a failed step explains it.
    """
    landing_errors = _landing_step_errors(close.plan, close.progress)
    failed = close.progress.keys_in_state(State.SKIPPED_ERROR)
    # A step that did not get to run is no news beside what kept it from running.
    required_errors = [
        _with_its_log(close, key, error)
        for key, error in unmet.items()
        if key in failed and close.progress.step_state(key).attempts
    ]
    # A failed promotion explains nothing else, as the close goes on past it.
    has_a_repo_failed = any(repo != "" for repo in landing_errors)
    if not (required_errors or has_a_repo_failed):
        required_errors = list(unmet.values())
    errors = [*required_errors, *landing_errors.values()]
    is_explained = bool(required_errors) or has_a_repo_failed
    for check in failed_checks:
        if check.name == "step":  # `unmet` has it
            continue
        if check.finding is not None and is_explained:
            continue
        remedy = _first_remedy(check.remedies)
        if all(remedy != _first_remedy(error.remedies) for error in errors):
            errors.append(LandedError(str(check), *check.remedies))
    return errors or [LandedError("nothing was put to the proof")]


def _first_remedy(remedies: Sequence[Remedy]) -> Remedy | None:
    """Return the first of some remedies, or None if there are none."""
    return remedies[0] if remedies else None


def _with_its_log(close: Close, key: str, error: LandedError) -> LandedError:
    """Return a step's error with the path of its log, if its command is what failed.

    That is a `BaseFailing` if the base fails too, and else a `LoggedFailure`. If the
    command did not run, or its log is gone, the error comes back as it is.
    """
    log = logs.log_path(close.record.close, key)
    state = close.progress.step_state(key)
    if state.error.startswith(BASE_FAILING):
        return BaseFailing(error, log)
    if state.tips and log.is_file():
        return LoggedFailure(error, log)
    return error
