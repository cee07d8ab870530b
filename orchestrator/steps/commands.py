"""The steps of `landed.toml`. Nothing but a close runs their commands."""

from landed.orchestrator.state import required
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import ATTEMPTS, State, StepState
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import workbench
from landed.verify.git.run import execute, last_words, own_environment
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.problem import Problem, TimedOut, as_problem
from landed.verify.support.shell import command
from landed.verify.support.text import escape


def diff_range(repo_state: RepoState) -> str:
    """What has not landed yet or, once all of it has, all of the work."""
    tip = repo_state.tip_to_land
    if not tip:
        return ""
    finding = repo_state.judge.prove(tip, repo_state.destination.hops[-1].tip)
    start = (not finding.ok and finding.landed_up_to) or repo_state.judge.start_of(tip)
    return f"{start or tip.commit}..{tip.commit}"


def question(close: Close, repos: Snapshot, step: Step) -> Ask:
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
        prompt += " In NEXT, set produced= to the number of findings."
    return Ask(step.key, prompt, keys)


def take(close: Close, repos: Snapshot, step: Step) -> None:
    """Run a mechanical step until it passes, or has had its attempts.

    A required one vouches for the work as it was before, whatever is committed
    while it runs.
    """
    assert step.config
    seen = required.seen_by(close, repos, step)
    earlier = close.progress.of(step.key)
    failures = earlier.attempts if seen and earlier.tips == seen else 0
    limit = close.config_of(step.repo).attempts if step.required else ATTEMPTS
    for attempt in range(failures + 1, failures + limit + 1):
        problem = failure(close, repos, step, step.config.run, step.config.check)
        if not problem:
            close.set(step.key, StepState(State.DONE, attempt, tips=seen))
            if step.required:
                _note_the_pass(close, repos, step, attempt)
            return
        close.log("step-error", step.key, attempt=attempt, error=problem.cause)
        if isinstance(problem, Stuck | TimedOut):
            break
    assert problem
    # Where it did not get to run, the work has not failed.
    seen = {} if isinstance(problem, Stuck) else seen
    error, remedies = escape(problem.cause), problem.remedies
    close.set(
        step.key, StepState(State.SKIPPED_ERROR, attempt, error, remedies, tips=seen)
    )
    close.log("step-failed", step.key, attempts=attempt, error=problem.cause)


def _note_the_pass(close: Close, repos: Snapshot, step: Step, attempts: int) -> None:
    trees = required.trees_seen(repos, close.progress.of(step.key))
    note_pass(close, required.Pass(step, trees, attempts))


def note_pass(close: Close, passed: required.Pass) -> None:
    step, trees, attempts = passed
    tested = {name: trees[name] for name in close.names_for(step) if name in trees}
    close.log("step-passed", step.key, attempts=attempts, trees=tested)
    if attempts > 1:
        note = f"{step.key} failed, and passed on the same work at attempt {attempts}"
        close.remember(close.record, note)


def failure(
    close: Close, repos: Snapshot, step: Step, *commands: tuple[str, ...]
) -> Problem | None:
    """Why one of these did not pass on the work, if one did not."""
    try:
        if step.required and any(commands):
            tested = [n for n in close.names_for(step) if n in close.record.worked]
            workbench.make_ready_for_test(repos, tested)
        span = diff_range(repos[step.repo]) if step.repo else ""
        for argv in filter(None, commands):
            run(close, step, argv, span)
    except Exception as error:
        return as_problem(error)
    return None


def run(close: Close, step: Step, argv: tuple[str, ...], span: str) -> None:
    """The step's `run` or its `check`. A failure is raised, with the reason."""
    assert step.config
    folder = close.slot.repos[step.repo].path if step.repo else close.slot.root
    env = own_environment() | {
        "LANDED_SLOT": str(close.slot.root),
        "LANDED_REPO": step.repo,
        "LANDED_DIFF_RANGE": span,
    }
    advice = f"mend the work until this passes in {folder}: {command(*argv)}"
    try:
        done = execute(argv, folder, env, timeout=step.config.timeout)
    except TimedOut as late:
        raise Problem(f"timeout: {late.cause}", advice) from None
    except OSError as error:
        advice = f"the program {argv[0]} has to be installed, or the step corrected"
        raise Stuck("cannot_run", f"{argv[0]}: {error.strerror}", advice) from None
    if done.returncode:
        said = last_words(done.stdout[-400:] + done.stderr[-400:])
        cause = f"exit_{done.returncode}: {command(*argv)}"
        raise Problem(f"{cause}: {said}" if said else cause, advice)
