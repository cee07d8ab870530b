"""Warning of commits that an optional judgment did not see.

Such a judgment is not asked again. Commits that the close makes itself, or that are
made for a later step, are no news.
"""

from landed.orchestrator.state import snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close


def note_new_commits(close: Close, repos: Snapshot) -> None:
    """Add a note for the final answer if commits came after an optional judgment.

    Nothing is added while the step last yielded is still pending.
    """
    progress = close.progress
    awaited = close.plan.find(progress.last_yielded)
    if awaited and progress.step_state(awaited.key).state is State.PENDING:
        return
    for step in _answered_optional_judgments(close):
        tips = progress.step_state(step.key).tips
        judged = [repos[name] for name in close.repo_names_for_step(step)]
        if tips and snapshot.has_moved(judged, tips):
            note = (
                f"commits came after {step.key} was answered, and it did not see them"
            )
            close.store_record(close.record, note)


def remember_tips(close: Close, repos: Snapshot) -> None:
    """Save the present tips as seen by each optional judgment that is answered.

    This ends a call, so that the next can tell which commits came in between.
    """
    if close.progress.ended or not (steps := _answered_optional_judgments(close)):
        return
    tips = snapshot.tips(repos.values())
    if any(close.progress.step_state(step.key).tips != tips for step in steps):
        for step in steps:
            close.progress.steps[step.key].tips = dict(tips)
        close.save_progress()


def _answered_optional_judgments(close: Close) -> list[Step]:
    """List the judgments that are not required, and that the caller has called done."""
    return [
        step
        for step in close.plan.configured
        if step.is_judgment
        and not step.required
        and close.progress.step_state(step.key).state is State.DONE
    ]
