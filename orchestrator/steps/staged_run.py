"""One run of required steps on a candidate, in staging.

Every repo of the slot, and each that `[depends]` adds, is checked out and set up first.
A step has passed only if each tracked file, and each HEAD, is still the candidate's
when the run ends.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.staging import environment
from landed.orchestrator.staging.area import StagingArea
from landed.orchestrator.state import logs
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import commands, staged_repos
from landed.orchestrator.steps.commands import CannotRun, CommandFailed, Invocation
from landed.orchestrator.steps.facts import RepoFacts
from landed.orchestrator.steps.staged_advice import StagingAdvice
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import AdvicePart, Remedy
from landed.verify.support.shell import command
from landed.verify.support.text import listing
from landed.verify.support.threads import parallel

_SHORTEST_SETUP_TIMEOUT = 600  # seconds; a step that may take longer raises it


class FailedInStaging(CommandFailed):
    """A command has failed in staging, with hints on how the config may be to blame."""

    def __init__(
        self, cause: str, remedies: list[Remedy], hints: list[AdvicePart]
    ) -> None:
        super().__init__(cause, *remedies)
        self.hints = hints


class StepFailure(NamedTuple):
    """A required step that has not passed, with the error of its last attempt."""

    step: Step
    error: LandedError
    attempts: int


class RunResult(NamedTuple):
    """The steps that have passed in one run, and the one that ended it by failing."""

    passes: list[Pass]
    failure: StepFailure | None = None


class ChangedFiles(CommandFailed):
    """A command changed what was being tested, so nothing has passed."""


def run(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    attempts: Mapping[Step, int],
) -> RunResult:
    """Run these steps in staging, each up to its attempts, and return how that went.

    They run in order, until one fails. An error of staging's own is not raised, but
    returned as a failure of the first step.
    """

    def run_steps(area: StagingArea) -> RunResult:
        """Check out the candidate in this area, and run the steps there."""
        return _StagedRun(close, facts, candidate, attempts, area).run_steps()

    try:
        return staged_repos.run_in_area(close.slot, run_steps)
    except Exception as error:
        first_step = next(iter(attempts))
        return RunResult([], StepFailure(first_step, as_landed_error(error), 1))


class _StagedRun:
    """Runs required steps on a candidate, in one staging area."""

    def __init__(
        self,
        close: Close,
        facts: Mapping[str, RepoFacts],
        candidate: Candidate,
        attempts: Mapping[Step, int],
        area: StagingArea,
    ) -> None:
        """Check out every repo in the area. `attempts` has each step with its limit."""
        self.close = close
        self.facts = facts
        self.candidate = candidate
        self.attempts = attempts
        self.area = area
        area.remove_stray_files()
        covered = {name: repo.state for name, repo in facts.items()}
        self.repos = staged_repos.check_out_all(
            area, close.slot, covered, candidate.staged_commits
        )
        checkouts = [repo.checkout for repo in self.repos.values()]
        self.environment = environment.redirected_environment(checkouts)
        self.advice = StagingAdvice(close, facts, self.repos)
        self._is_set_up = False

    def run_steps(self) -> RunResult:
        """Run the steps until one fails, and return the passes and that failure.

        None has passed if any of them has changed what was tested.
        """
        passes: list[Pass] = []
        failure = None
        for step in self.attempts:
            outcome = self._run_step(step)
            if isinstance(outcome, StepFailure):
                failure = outcome
                break
            passes.append(outcome)
        if failure and isinstance(failure.error, ChangedFiles):
            return RunResult([], failure)
        # A step of one repo has had only that repo looked at so far.
        if len(self.repos) > 1 and passes:
            try:
                self._require_unchanged(list(self.repos), "a required command")
            except ChangedFiles as changed:
                return RunResult(
                    [], failure or StepFailure(passes[-1].step, changed, 1)
                )
        return RunResult(passes, failure)

    def _run_step(self, step: Step) -> Pass | StepFailure:
        """Run a step's command and its `check`, until they pass or attempts run out."""
        assert step.config
        names = [step.repo] if step.repo else list(self.repos)
        for attempt in range(1, self.attempts[step] + 1):
            try:
                self._set_up_once(step)
                for argv in filter(None, (step.config.run, step.config.check)):
                    self._run_command(step, step.repo, argv, step.config.timeout)
                    self._require_unchanged(names, command(*argv))
                return Pass(step, self.candidate.staged_trees, attempt)
            except (CommandFailed, Stuck) as error:
                failure = StepFailure(step, error, attempt)
            if not self.area.is_intact():
                break
            self.close.log(
                "step-error", step.key, attempt=attempt, error=failure.error.cause
            )
            if isinstance(failure.error, Stuck | ChangedFiles):
                break
        return failure

    def _set_up_once(self, step: Step) -> None:
        """Run each repo's `setup`, unless that is done. If it fails, so does `step`."""
        if self._is_set_up:
            return
        self._refuse_editable_installs()
        timeouts = [each.config.timeout for each in self.attempts if each.config]
        timeout = max(_SHORTEST_SETUP_TIMEOUT, *timeouts)
        for name, repo in self.repos.items():
            if not repo.setup:
                continue
            try:
                self._run_command(step, name, repo.setup, timeout)
            except (CommandFailed, CannotRun) as failed:
                advice = self.advice.advise_on_failed_setup(name)
                raise CommandFailed(f"SETUP_FAILED: {failed.cause}", advice) from None
            self._require_unchanged([name], f"the setup, {command(*repo.setup)},")
        self._is_set_up = True

    def _run_command(
        self, step: Step, repo_name: str, argv: tuple[str, ...], timeout: float
    ) -> None:
        """Run a command in staging, and raise an error with advice unless it passes.

        It runs in that repo's checkout or, with no name, at the top of the slot.
        """
        variables = commands.landed_variables(
            self.close.slot.root, repo_name, self._diff_range(repo_name)
        )
        invocation = Invocation(
            argv=argv,
            folder=self._working_folder(repo_name),
            environment=self.environment | variables,
            timeout=timeout,
            log=logs.log_path(self.close.record.close, step.key),
        )
        self.close.log("step-started", step.key)
        try:
            commands.run(invocation, self.area.record_command_pid)
        except CannotRun as failed:
            cause_without_code = failed.cause.partition(": ")[2]
            advice = self.advice.advise_on_missing_program(repo_name, argv[0])
            raise CannotRun("cannot_run", cause_without_code, advice) from None
        except CommandFailed as failed:
            remedies = self.advice.advise_on_failed_command(step, repo_name, argv)
            hints = self.advice.hints_on_the_config(step, repo_name)
            raise FailedInStaging(failed.cause, remedies, hints) from None

    def _working_folder(self, repo_name: str) -> Path:
        """Return a repo's folder in staging or, with no name, the slot's top there."""
        slot = self.close.slot
        if repo_name:
            return self.repos[repo_name].checkout.path
        if slot.file:
            return self.area.path
        first_repo = next(iter(slot.repos))
        return self.repos[first_repo].checkout.path

    def _diff_range(self, repo_name: str) -> str:
        """Return `A..B` for a repo's work as it is staged, or "" if it has no work."""
        repo = self.facts.get(repo_name)
        if not (repo and repo.has_work and repo.tip):
            return ""
        commit = self.candidate.commits[repo_name]
        if repo.plan and commit != repo.tip.commit:
            return f"{repo.plan.target}..{commit}"
        return commands.diff_range(repo.state)

    def _require_unchanged(self, names: Sequence[str], what_ran: str) -> None:
        """Raise if HEAD or a tracked file of these repos has been changed.

        `what_ran` only names the command in the error.
        """
        changes = parallel(
            lambda name: self.repos[name].changes_since_checkout(), names
        )
        changed: list[str] = []
        for name, paths in zip(names, changes, strict=True):
            prefix = f"{name}/" if len(self.repos) > 1 else ""
            changed += [prefix + path for path in paths]
        if changed:
            raise ChangedFiles(
                f"CHANGED_FILES: {what_ran} changed {listing(changed)}",
                "run it in your checkout and commit what it changes, "
                "or make it a command that only checks. A step that has to change "
                "files needs required = false",
            )

    def _refuse_editable_installs(self) -> None:
        """Raise if Python would import a repo with no `setup` from the user's files."""
        names = [name for name, repo in self.repos.items() if not repo.setup]
        if not names:
            return
        checkouts = [self.repos[name].checkout for name in names]
        if install := environment.find_editable_install(checkouts, self.environment):
            cause = (
                f"{install.python} imports from {install.folder}, "
                "so it would test the wrong files"
            )
            advice = self.advice.advise_on_editable_install(names)
            raise Stuck("EDITABLE_INSTALL", cause, advice)
