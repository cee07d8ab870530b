"""How to tell that a step is done."""

import contextlib
from collections.abc import Mapping

from landed.orchestrator.close.call import Reading
from landed.orchestrator.staging.rebase import Conflict
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import (
    archive,
    commands,
    issues,
    rebase,
    required_steps,
    stamp,
)
from landed.orchestrator.steps import candidate as candidates
from landed.verify.support.errors import LandedError, as_landed_error


def why_step_is_not_done(
    close: Close, reading: Reading, step: Step
) -> LandedError | None:
    """Return why a step that the caller calls done is not, or None if it is done.

    This may run the step's `check`.
    """
    if step.config and not step.config.check:
        return None
    if step.required:
        return _run_required_check(close, reading, step)
    repos = reading.repos()
    if step.config:
        return commands.run_in_the_checkout(close, repos, step, only_the_check=True)
    if step not in close.plan.final:
        return why_landing_step_is_not_done(close, reading, {}, step)
    try:
        if step.name == "stamp":
            is_done = stamp.is_done(close, repos[step.repo])
        elif step.name == "close_issues":
            is_done = issues.are_closed(close, repos)
        else:
            is_done = archive.is_done(close, repos)
    except Exception as error:
        return as_landed_error(error)
    return None if is_done else _not_done_error(close, step)


def why_landing_step_is_not_done(
    close: Close, reading: Reading, rebased: Mapping[str, Rebased], step: Step
) -> LandedError | None:
    """Return why a step from `promote` to `land` is not done, or None if it is done.

    It goes by what has been read, and by what this call has `rebased`.
    """
    if step.name == "promote":
        try:
            return None if reading.is_promoted() else _not_done_error(close, step)
        except Exception as error:
            return as_landed_error(error)

    repo = reading.facts()[step.repo]
    is_rebased = candidates.is_rebase_current(repo, rebased.get(step.repo))
    needs_no_rebase = not (repo.error or repo.needs_rebase)
    is_done = {
        "rebase": repo.has_landed or is_rebased or needs_no_rebase,
        "push": repo.is_on_remote or repo.is_pushed_to_pull_request,
        "await_merge": repo.is_on_remote,
        "land": repo.is_at_every_destination,
    }
    if is_done[step.name]:
        return None
    if repo.error and step.name in ("rebase", "push"):
        return repo.error
    return _not_done_error(close, step)


def _not_done_error(close: Close, step: Step) -> LandedError:
    """Return the error that a step has not happened, whose remedy is to call again."""
    return LandedError(f"{step.key} has not happened", close.call_again_remedy())


def _run_required_check(
    close: Close, reading: Reading, step: Step
) -> LandedError | None:
    """Run a required judgment's `check`, and return its error, or None if it passes.

    If it last failed on the rebased work, that is where it runs again.
    """
    facts, rebased = reading.facts(), {}
    for name, repo in facts.items():
        if (
            repo.plan
            and repo.needs_rebase
            and close.progress.step_state(step.key).recheck
        ):
            with contextlib.suppress(LandedError):  # the step `rebase` will report it
                result = rebase.rebase(repo.plan)
                if not isinstance(result, Conflict):
                    tip, onto = repo.plan.tip.commit, repo.plan.onto
                    rebased[name] = Rebased(tip, onto, result)
    return required_steps.run_check(
        close, facts, candidates.choose(facts, rebased), step
    )
