"""The steps of `landed.toml`: asking for a judgment, and running one command."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import logs
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import ATTEMPTS, State, StepState
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import own_environment
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.errors import LandedError, TimedOut, as_landed_error
from landed.verify.support.programs import run_streaming
from landed.verify.support.shell import command
from landed.verify.support.text import escape


class CommandFailed(LandedError):
    """A command ran, and did not pass."""


class CannotRun(Stuck):
    """A command's program could not be started."""


class Invocation(NamedTuple):
    """A command, with where and how it is to run."""

    argv: tuple[str, ...]
    folder: Path
    environment: Mapping[str, str]
    timeout: float
    log: Path


def diff_range(state: RepoState) -> str:
    """Return the range of what has not landed yet or, once it all has, of the work."""
    tip = state.tip_to_land
    if not tip:
        return ""
    finding = state.judge.prove(tip, state.destination.places[-1].tip)
    start = (not finding.ok and finding.landed_up_to) or state.judge.start_of(tip)
    return f"{start or tip.commit}..{tip.commit}"


def question(close: Close, repos: Snapshot, step: Step) -> Ask:
    """Return the question that hands a judgment to the caller."""
    assert step.config
    prompt = step.config.prompt or f"Do {step.name}."
    names = [step.repo] if step.repo else close.record.worked
    keys = {}
    if len(names) == 1:
        keys["DIFF_RANGE"] = diff_range(repos[names[0]])
    if not step.repo:
        keys["REPOS"] = ",".join(names)
    if step.config.selects:
        keys["ITEMS"] = ",".join(f"{name}:on" for name in step.config.selects)
    elif step.config.produced:
        keys["PRODUCED"] = "required"
        prompt += " In the answer, set produced= to the number of findings."
    return Ask(step.key, prompt, keys)


def take_optional(close: Close, repos: Snapshot, step: Step) -> None:
    """Run an optional step in the user's checkout, up to three times."""
    for attempt in range(1, ATTEMPTS + 1):
        problem = run_in_the_checkout(close, repos, step)
        if not problem:
            close.set(step.key, StepState(State.DONE, attempt))
            return
        close.log("step-error", step.key, attempt=attempt, error=problem.cause)
        if isinstance(problem, Stuck):
            break
    assert problem
    error = escape(problem.cause)
    close.set(
        step.key, StepState(State.SKIPPED_ERROR, attempt, error, problem.remedies)
    )
    close.log("step-failed", step.key, attempts=attempt, error=problem.cause)


def run_in_the_checkout(
    close: Close, repos: Snapshot, step: Step, only_the_check: bool = False
) -> LandedError | None:
    """Run an optional step's command and its `check`, and return why one failed."""
    assert step.config
    commands = (
        [step.config.check] if only_the_check else [step.config.run, step.config.check]
    )
    folder = close.slot.repos[step.repo].path if step.repo else close.slot.root
    log = logs.path_for(close.record.close, step.key)
    for argv in filter(None, commands):
        try:
            span = diff_range(repos[step.repo]) if step.repo else ""
            environment = own_environment() | variables(close, step.repo, span)
            run(Invocation(argv, folder, environment, step.config.timeout, log))
        except CommandFailed as failed:
            advice = f"mend the work until this passes in {folder}: {command(*argv)}"
            return CommandFailed(failed.cause, advice)
        except Exception as error:
            return as_landed_error(error)
    return None


def variables(close: Close, repo: str, span: str) -> dict[str, str]:
    """Return what a command's environment says of the close."""
    return {
        "LANDED_SLOT": str(close.slot.root),
        "LANDED_REPO": repo,
        "LANDED_DIFF_RANGE": span,
    }


def run(call: Invocation, on_start: Callable[[int], None] = lambda _: None) -> None:
    """Run a command, and raise unless it passes. Its log is kept only if it fails."""
    argv = call.argv
    environment = {**call.environment, "PWD": str(call.folder)}
    try:
        with logs.writing(call.log) as log:
            status = run_streaming(
                argv, call.folder, environment, call.timeout, log.write, on_start
            )
        cause = f"exit_{status}: {command(*argv)}" if status else ""
    except TimedOut as late:
        cause = f"timeout: {late.cause}"
    except OSError as error:
        logs.remove(call.log)
        advice = f"the program {argv[0]} has to be installed, or the step corrected"
        raise CannotRun("cannot_run", f"{argv[0]}: {error.strerror}", advice) from None
    if cause:
        raise CommandFailed(
            f"{cause}: {log.last_lines()}" if log.last_lines() else cause
        )
    logs.remove(call.log)
