"""How to tell that a step is done."""

from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import (
    archive,
    commands,
    issues,
    land,
    promote,
    rebase,
    review,
    stamp,
)
from landed.verify.support.problem import Problem, as_problem

_OF_A_REPO = {
    "rebase": rebase.is_done,
    "push": review.is_pushed,
    "await_merge": review.is_merged,
    "land": land.is_landed,
    "stamp": stamp.is_done,
}
_OF_THE_SLOT = {
    "promote": promote.is_done,
    "close_issues": issues.are_closed,
    "archive": archive.is_done,
}


def unmet(close: Close, repos: Snapshot, step: Step) -> Problem | None:
    """Why the step is not done, if it is not. An error while looking is a reason."""
    if step.config:
        return commands.failure(close, repos, step, step.config.check)
    try:
        if step.repo:
            is_done = _OF_A_REPO[step.name](close, repos[step.repo])
        else:
            is_done = _OF_THE_SLOT[step.name](close, repos)
    except Exception as error:
        return as_problem(error)
    return (
        None if is_done else Problem(f"{step.key} has not happened", close.call_again())
    )
