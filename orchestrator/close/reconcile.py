"""Bringing a close's record, pins and progress into line with a snapshot."""

import contextlib

from landed.orchestrator.close import lines, postconditions
from landed.orchestrator.close.call import Call
from landed.orchestrator.close.next_step import Situation
from landed.orchestrator.publish import outgoing, private, receipts, route
from landed.orchestrator.state import pinning, required, scope, snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import Ending, State, StepState
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import attempts, conflict, idle, review
from landed.verify.support.problem import Problem, TimedOut


def begin(close: Close, repos: Snapshot) -> None:
    """The first writes of a call. The tail is looked at afresh in each."""
    close.remember(scope.widened(close.record, repos, close.slot.branch))
    progress, plan = close.progress, close.plan
    for step in plan.steps:
        state = progress.of(step.key)
        if step.config:
            if progress.retry and state.state is State.SKIPPED_ERROR:
                failures = state.attempts if state.tips else 0
                progress.steps[step.key] = StepState(attempts=failures, tips=state.tips)
        elif state.state is not State.FORCED and (
            state.state is not State.DONE or step in plan.final
        ):
            progress.steps.pop(step.key, None)
    progress.ended, progress.retry = Ending.NONE, False
    close.save()


def follow(close: Close, repos: Snapshot) -> None:
    close.remember(scope.widened(close.record, repos, close.slot.branch))
    for repo_state in repos.values():
        pinning.follow(close, repo_state)


def situation(close: Close, repos: Snapshot, call: Call) -> Situation:
    """A question that only a person can answer is raised."""
    if call.is_verified:
        return Situation(close.plan, _states(close), is_verified=True)
    follow(close, repos)
    _ask_about_the_branches(close, repos)
    for step in close.plan.configured:
        _review_configured(close, repos, step)
    plan, worked = close.plan, close.record.worked
    now = Situation(
        plan,
        _states(close),
        rechecks=[s.key for s in plan.required if close.progress.of(s.key).recheck],
        lagging=idle.lagging(close, repos),
        taken=call.taken,
    )
    if any(step.is_judgment for step in now.pending(plan.configured)):
        return now

    has_turn = call.turn.covers(snapshot.originals(repos))
    _start_the_tail(close, repos, may_ask=not has_turn)
    for step in plan.way_to_the_base:
        _review_the_tail(close, repos, step, was_taken=step.key in call.taken)
    return now._replace(
        states=_states(close),
        unpublished=[name for name in worked if not snapshot.is_published(repos[name])],
        unfit_for_review=[
            step.repo
            for step in plan.requests
            if review.is_unfit(close, repos[step.repo])
        ],
        has_turn=has_turn,
        may_batch=(call.batch_limit or close.slot.config.batch) > 1
        and bool(call.turn.others()),
    )


def _states(close: Close) -> dict[str, State]:
    return {key: each.state for key, each in close.progress.steps.items()}


def _ask_about_the_branches(close: Close, repos: Snapshot) -> None:
    for name in close.record.worked:
        if question := conflict.question(close.record, name, repos[name].repo):
            close.progress.steps.pop(f"rebase:{name}", None)
            raise question
        lines.refuse_wrong_base(close, repos[name])
        private.notice(close, repos[name])
    for name, repo_state in repos.items():
        if outgoing.may_be_rewritten(close, name):
            outgoing.ask_if_work_is_dropped(close, repo_state)


def _start_the_tail(close: Close, repos: Snapshot, may_ask: bool) -> None:
    """The push's questions come early too: before the wait, and while a rewrite may."""
    if close.record.tail_started:
        return
    with contextlib.suppress(Problem):  # the step that meets it reports it
        for name in close.record.worked if may_ask else ():
            outgoing.ask_about(close, route.plan(close, repos[name]))
        if not required.unmet(close, repos):
            close.remember(close.record._replace(tail_started=True))


def _is_out_of_date(close: Close, repos: Snapshot, step: Step) -> bool:
    """How it ended says nothing of the work as it is now."""
    state = close.progress.of(step.key)
    has_failed = state.state is State.SKIPPED_ERROR
    if has_failed and not state.attempts:
        return not _failed_need(close, step)
    has_seen_work = state.state is State.DONE or (has_failed and bool(state.tips))
    return step.required and has_seen_work and required.has_moved(close, repos, step)


def _review_configured(close: Close, repos: Snapshot, step: Step) -> None:
    if _is_out_of_date(close, repos, step):
        was = close.progress.of(step.key).state
        close.log("reconciliation-correction", step.key, was=was, now=State.PENDING)
        close.set(step.key, StepState())
    if close.progress.of(step.key).state is not State.PENDING:
        return

    if step.name in close.progress.deselected and not step.required:
        close.set(step.key, StepState(State.SKIPPED))
    elif failed := _failed_need(close, step):
        error = f"it needs {failed}, which failed"
        remedies = close.progress.of(failed).remedies
        close.set(step.key, StepState(State.SKIPPED_ERROR, 0, error, remedies))
        close.log("step-failed", step.key, error=f"needs {failed}", attempts=0)
    elif step.is_required_command and receipts.show_a_pass(close, repos, step):
        required.finish(close, repos, step, State.DONE)


def _failed_need(close: Close, step: Step) -> str | None:
    for other in close.plan.configured if step.needs else ():
        is_elsewhere = other.repo and step.repo and other.repo != step.repo
        has_failed = close.progress.of(other.key).state is State.SKIPPED_ERROR
        if other.name in step.needs and has_failed and not is_elsewhere:
            return other.key
    return None


def _review_the_tail(
    close: Close, repos: Snapshot, step: Step, was_taken: bool
) -> None:
    """A step of the tail is done when git says so, whatever the progress says."""
    state = close.progress.of(step.key)
    problem = postconditions.unmet(close, repos, step)
    was, now = state.state, State.PENDING if problem else State.DONE
    if (now is State.DONE) != (was in (State.DONE, State.FORCED)):
        is_news = was is not State.PENDING or (step.name == "land" and not was_taken)
        if is_news:
            close.log("reconciliation-correction", step.key, was=was, now=now)
        close.set(
            step.key, StepState(now, state.attempts + was_taken if not problem else 0)
        )
    if isinstance(problem, TimedOut) and was is not State.SKIPPED_ERROR:
        attempts.fail(close, step, problem)  # an attempt would wait for the same remote
