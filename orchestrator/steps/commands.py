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
from landed.orchestrator.steps import attempts
from landed.verify.git.run import own_environment
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.errors import LandedError, TimedOut, as_landed_error
from landed.verify.support.programs import run_streaming
from landed.verify.support.shell import command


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


def diff_range(repo_state: RepoState) -> str:
    """Return `A..B` for what has not landed yet or, once it all has, for all the work.

    It is empty if the repo has no tip to land.
    """
    tip, judge = repo_state.tip_to_land, repo_state.judge
    if not tip:
        return ""
    finding = judge.prove_arrival(tip, repo_state.destination.places[-1])
    if not finding.ok and finding.landed_up_to:
        start = finding.landed_up_to
    else:
        start = judge.work_start(tip) or tip.commit
    return f"{start}..{tip.commit}"


def question_for_judgment(close: Close, repos: Snapshot, step: Step) -> Ask:
    """Return the question that hands a judgment to the caller.

    It has the step's prompt and, if the step is about just one repo, the range to
    judge.
    """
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


def run_optional_step(close: Close, repos: Snapshot, step: Step) -> None:
    """Run an optional step in the user's checkout, and record how it ended.

    It is tried up to three times.
    """
    for attempt in range(1, ATTEMPTS + 1):
        error = run_in_the_checkout(close, repos, step)
        if not error:
            close.save_step(step.key, StepState(State.DONE, attempt))
            return
        close.log("step-error", step.key, attempt=attempt, error=error.cause)
        if attempt == ATTEMPTS or isinstance(error, Stuck):
            attempts.give_up(close, step, error, attempt)
            return


def run_in_the_checkout(
    close: Close, repos: Snapshot, step: Step, only_the_check: bool = False
) -> LandedError | None:
    """Run an optional step's command and its `check` in the user's checkout.

    Return the error of the first that fails, or None if they pass.
    """
    assert step.config
    commands = (
        [step.config.check] if only_the_check else [step.config.run, step.config.check]
    )
    folder = close.slot.repos[step.repo].path if step.repo else close.slot.root
    log = logs.log_path(close.record.close, step.key)
    close.log("step-started", step.key)
    for argv in filter(None, commands):
        try:
            commit_range = diff_range(repos[step.repo]) if step.repo else ""
            environment = own_environment() | landed_variables(
                close.slot.root, step.repo, commit_range
            )
            run(Invocation(argv, folder, environment, step.config.timeout, log))
        except CommandFailed as failed:
            advice = f"mend the work until this passes in {folder}: {command(*argv)}"
            return CommandFailed(failed.cause, advice)
        except Exception as error:
            return as_landed_error(error)
    return None


def landed_variables(
    slot_root: Path, repo_name: str, commit_range: str
) -> dict[str, str]:
    """Return the `LANDED_*` environment variables that a step's command gets."""
    return {
        "LANDED_SLOT": str(slot_root),
        "LANDED_REPO": repo_name,
        "LANDED_DIFF_RANGE": commit_range,
    }


def run(
    invocation: Invocation, on_start: Callable[[int], None] = lambda _: None
) -> None:
    """Run a command, and raise unless it passes. Its log is kept only if it fails.

    `on_start` is called with the id of its process.
    """
    argv = invocation.argv
    environment = {**invocation.environment, "PWD": str(invocation.folder)}
    try:
        with logs.writing(invocation.log) as log:
            status = run_streaming(
                argv,
                invocation.folder,
                environment,
                invocation.timeout,
                log.write,
                on_start,
            )
        cause = f"exit_{status}: {command(*argv)}" if status else ""
    except TimedOut as late:
        cause = f"timeout: {late.cause}"
    except OSError as error:
        logs.remove(invocation.log)
        advice = f"the program {argv[0]} has to be installed, or the step corrected"
        raise CannotRun("cannot_run", f"{argv[0]}: {error.strerror}", advice) from None
    if cause:
        if last_lines := log.last_lines():
            cause += f": {last_lines}"
        raise CommandFailed(cause)
    logs.remove(invocation.log)
