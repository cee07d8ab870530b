"""Running the commands of `landed.toml`. Nothing but a close gets here."""

from landed.orchestrator.protocol.outcomes import Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps import workbench
from landed.verify.git.run import execute, last_words, own_environment
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.problem import Problem, TimedOut
from landed.verify.support.shell import command


def diff_range(repo_state: RepoState) -> str:
    tip = repo_state.tip_to_land
    return f"{repo_state.start_of(tip) or tip.commit}..{tip.commit}" if tip else ""


def run_command(run: Run, step: Step, argv: tuple[str, ...]) -> None:
    """The step's `run` or its `check`. A failure is raised, with the reason."""
    assert step.config
    if step.required:
        workbench.make_ready_for_test(run, run.names_for(step))
    repo_state = run.repo_state(step.repo) if step.repo else None
    folder = repo_state.repo.path if repo_state else run.slot.root
    env = own_environment() | {
        "LANDED_SLOT": str(run.slot.root),
        "LANDED_REPO": step.repo,
        "LANDED_DIFF_RANGE": diff_range(repo_state) if repo_state else "",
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
