"""Running the commands of `landed.toml`. Nothing but a close gets here."""

from ..verify.git import execute, last_words, own_environment
from ..verify.problem import Problem, TimedOut
from ..verify.survey import Survey
from ..verify.text import command
from .outcomes import Stuck
from .run import Run


def diff_range(survey: Survey) -> str:
    lead = survey.lead
    return f"{survey.start_of(lead) or lead.commit}..{lead.commit}" if lead else ""


def run_command(argv: tuple[str, ...], timeout: float, run: Run, name: str) -> None:
    folder = run.survey(name).repo.path if name else run.site.root
    env = {**own_environment(), "LANDED_SLOT": str(run.site.root), "LANDED_REPO": name}
    env["LANDED_DIFF_RANGE"] = diff_range(run.survey(name)) if name else ""
    cure = f"{command('cd', folder)} && {command(*argv)}  # make this pass"
    try:
        done = execute(argv, folder, env, timeout=timeout)
    except TimedOut as late:
        raise Problem(f"timeout: {late.cause}", cure) from None
    except OSError as error:
        raise Stuck("cannot_run", f"{argv[0]}: {error.strerror}", cure) from None
    if done.returncode:
        said = last_words(done.stdout[-400:] + done.stderr[-400:])
        raise Problem(f"exit_{done.returncode}: {command(*argv)}" + (f": {said}" if said else ""), cure)
