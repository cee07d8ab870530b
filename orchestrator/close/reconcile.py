"""Updating a close's record, pins and progress to agree with what has been read."""

import contextlib
import copy
from collections.abc import Mapping

from landed.orchestrator.close import other_branch, postconditions, wrong_base
from landed.orchestrator.close.call import Call, Reading
from landed.orchestrator.close.next_step import Situation
from landed.orchestrator.close.unsaved import UnsavedClose
from landed.orchestrator.publish import outgoing, private, receipts
from landed.orchestrator.state import pinning, required, scope, snapshot
from landed.orchestrator.state.outcomes import BASE_FAILING
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import Ending, Progress, State, StepState
from landed.orchestrator.state.required import Candidate
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import attempts, conflict
from landed.orchestrator.steps import candidate as candidates
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.support.errors import LandedError, TimedOut


def begin_call(close: Close, reading: Reading, retests_base: bool) -> None:
    """Make a call's first writes: store the widened record, and reset failed steps.

    A configured step is reset only after the gate has failed. One that fails on the
    base too stays failed, unless `retests_base`.
    """
    repos = reading.repos()
    close.store_record(scope.widened_record(close.record, repos, close.slot.branch))
    progress, plan = close.progress, close.plan
    for step in plan.steps:
        state = progress.step_state(step.key)
        if step.config:
            is_waiting = state.error.startswith(BASE_FAILING) and not retests_base
            if progress.retry and state.state is State.SKIPPED_ERROR and not is_waiting:
                failures = state.attempts if state.tips else 0
                progress.steps[step.key] = StepState(attempts=failures, tips=state.tips)
            continue
        is_taken_at_each_call = step in plan.final or step in plan.rebases
        stays_done = state.state is State.DONE and not is_taken_at_each_call
        if not stays_done and state.state is not State.FORCED:
            progress.steps.pop(step.key, None)
    progress.ended, progress.retry = Ending.NONE, False
    progress.answer = {}  # or a call that is killed would seem to have given it
    close.save_progress()

    # An original that lags has an older landed.toml than the one that is pinned now.
    outdated = []
    for name, repo_state in repos.items():
        as_read = repo_state.own_config.text if repo_state.own_config else ""
        if as_read != close.record.own_configs[name]:
            outdated.append(name)
    reading.forget(outdated)


def follow_new_work(close: Close, repos: Snapshot) -> None:
    """Take new work into the record, and let the pins follow their branches."""
    close.store_record(scope.widened_record(close.record, repos, close.slot.branch))
    for state in repos.values():
        pinning.update_pins(close, state)
        required.carry_judgments_over(close, state)


def read_situation(close: Close, reading: Reading, call: Call) -> Situation:
    """Bring the record, pins and progress up to date, and return how the close stands.

    A question that needs a person is raised.
    """
    if call.is_verified:
        return Situation(close.plan, _step_states(close.progress), is_verified=True)
    stored = copy.deepcopy(close.progress.steps)
    try:
        if unread := reading.repos_without_facts():
            follow_new_work(close, unread)
            _check_the_branches(close, unread)
        return _update_steps(close, reading, call)
    finally:
        if close.progress.steps != stored:
            close.save_progress()


def _update_steps(close: Close, reading: Reading, call: Call) -> Situation:
    """Set each step's state from what the repos show, and return the situation."""
    plan, repos, facts = close.plan, reading.repos(), reading.facts()
    for name, repo in facts.items():
        if repo.pushed_as and repo.pushed_as != call.followed.get(name):
            states = _step_states(close.progress)
            return Situation(plan, states, has_branches_to_move=True)

    candidate = candidates.choose(facts, call.rebased)
    to_rebase = [
        name
        for name, repo in facts.items()
        if repo.needs_rebase
        and not candidates.is_rebase_current(repo, call.rebased.get(name))
    ]
    for step in plan.required:
        if step.is_judgment:
            _reset_judgment_if_outdated(close, repos, step)
    now = Situation(plan, _step_states(close.progress), taken=call.taken)
    is_judgment_pending = any(step.is_judgment for step in now.pending(plan.configured))
    for step in plan.configured:
        # Until the rebase, it is not known which trees a command has to pass on.
        if step.is_required_command and (is_judgment_pending or not to_rebase):
            _reset_command_if_outdated(close, repos, candidate, step)
        _settle_if_pending(close, repos, candidate, step)
    now = now._replace(states=_step_states(close.progress))
    if any(step.is_judgment for step in now.pending(plan.configured)):
        return now

    if not to_rebase:
        _mark_checks_to_repeat(close, facts, candidate)
    has_turn = call.turn.is_held_for(snapshot.original_git_dirs(repos))
    _start_the_landing_steps(close, facts, candidate, may_ask=not has_turn)
    for step in plan.landing_steps:
        error = postconditions.why_landing_step_is_not_done(
            close, reading, call.rebased, step
        )
        _update_landing_step(close, step, error, was_taken=step.key in call.taken)
    return now._replace(
        states=_step_states(close.progress),
        rechecks=[
            step.key
            for step in plan.required
            if close.progress.step_state(step.key).recheck
        ],
        unpublished=[
            name for name in close.record.worked if not facts[name].is_on_remote
        ],
        to_rebase=to_rebase,
        has_turn=has_turn,
        may_batch=(call.batch_limit or close.slot.config.batch) > 1,
    )


def _step_states(progress: Progress) -> dict[str, State]:
    """Return the state of each step that the progress has, by the step's key."""
    return {key: each.state for key, each in progress.steps.items()}


def _check_the_branches(close: Close, repos: Snapshot) -> None:
    """Raise a question or an error if a repo's branch cannot land as it is.

    That is so if it has stopped at a conflict, was forked from another base, or has
    dropped work. This also notes private commits under it.
    """
    may_write = not isinstance(close, UnsavedClose)
    for name in close.record.worked:
        if name not in repos:
            continue
        conflict.refuse_if_cut_short(repos[name].repo, may_write)
        if question := conflict.question_if_stopped(
            close.record, name, repos[name].repo
        ):
            close.progress.steps.pop(f"rebase:{name}", None)
            raise question
        wrong_base.refuse_wrong_base(close, repos[name])
        private.record_unpushed(close, repos[name])
        other_branch.warn(close, repos[name])
    for state in repos.values():
        if outgoing.may_confirm_dropped_work(close, state):
            outgoing.ask_if_work_is_dropped(close, state)


def _start_the_landing_steps(
    close: Close, facts: Mapping[str, RepoFacts], candidate: Candidate, may_ask: bool
) -> None:
    """Record that the landing steps have begun, once every required step has passed.

    Until then, and with `may_ask`, it raises the questions that the push would ask, so
    that nobody waits for a turn to hear them. The record's field for this has the
    stored name `tail_started`.
    """
    if close.record.tail_started:
        return
    with contextlib.suppress(LandedError):  # the step that meets it reports it
        for repo in facts.values():
            if may_ask and repo.has_work and not repo.is_at_every_destination:
                outgoing.ask_about_branch(close, repo.require_plan())
        repos = {name: repo.state for name, repo in facts.items()}
        if not required.unmet_steps(close, repos, candidate):
            close.store_record(close.record._replace(tail_started=True))


def _reset_step(close: Close, step: Step) -> None:
    """Set a step back to pending, so that it is taken again, and log that."""
    was = close.progress.step_state(step.key).state
    close.log("reconciliation-correction", step.key, was=was, now=State.PENDING)
    close.progress.steps[step.key] = StepState()


def _reset_judgment_if_outdated(close: Close, repos: Snapshot, step: Step) -> None:
    """Set a required judgment back to pending if the work has moved since."""
    is_done = close.progress.step_state(step.key).state is State.DONE
    if is_done and required.has_moved(close, repos, step):
        _reset_step(close, step)


def _reset_command_if_outdated(
    close: Close, repos: Snapshot, candidate: Candidate, step: Step
) -> None:
    """Set a required command back to pending if it passed or failed on other trees."""
    state = close.progress.step_state(step.key)
    has_run = state.state is State.DONE or (
        state.state is State.SKIPPED_ERROR and bool(state.tips)
    )
    if has_run and not required.has_seen(repos, state, candidate):
        _reset_step(close, step)


def _mark_checks_to_repeat(
    close: Close, facts: Mapping[str, RepoFacts], candidate: Candidate
) -> None:
    """Mark each judgment whose `check` has not passed on the candidate's trees.

    That sets its `recheck`, but only for an answered, required judgment, and only while
    some work is left to push.
    """
    repos = {name: repo.state for name, repo in facts.items()}
    is_left_to_push = any(repo.is_left_to_push for repo in facts.values())
    for step in close.plan.required:
        state = close.progress.step_state(step.key)
        if step.is_judgment and step.has_a_command and state.state is State.DONE:
            is_checked = not state.recheck and required.has_seen(
                repos, state, candidate
            )
            state.recheck = is_left_to_push and not is_checked


def _settle_if_pending(
    close: Close, repos: Snapshot, candidate: Candidate, step: Step
) -> None:
    """Record a pending step as ended, if it need not run or cannot.

    It is skipped if it was deselected, failed if a step that it needs has failed, and
    done if a receipt shows its pass. One that had failed only because of a step that it
    needs is pending again once that one is no longer failed.
    """
    steps, state = close.progress.steps, close.progress.step_state(step.key)
    failed = _failed_prerequisite(close, step)
    if state.state is State.SKIPPED_ERROR and not state.attempts and not failed:
        _reset_step(close, step)
    if close.progress.step_state(step.key).state is not State.PENDING:
        return

    if step.name in close.progress.deselected and not step.required:
        steps[step.key] = StepState(State.SKIPPED)
    elif failed:
        error = f"it needs {failed}, which failed"
        remedies = close.progress.step_state(failed).remedies
        steps[step.key] = StepState(State.SKIPPED_ERROR, 0, error, remedies)
        close.log("step-failed", step.key, error=f"needs {failed}", attempts=0)
    elif step.is_required_command and receipts.has_landed_with_a_pass(
        close, repos, step
    ):
        steps[step.key] = StepState(State.DONE, tips=candidate.as_stored())


def _failed_prerequisite(close: Close, step: Step) -> str | None:
    """Return the key of a step that this one needs and that has failed, or None."""
    if not step.needs:
        return None
    for other in close.plan.configured:
        is_elsewhere = other.repo and step.repo and other.repo != step.repo
        has_failed = close.progress.step_state(other.key).state is State.SKIPPED_ERROR
        if other.name in step.needs and has_failed and not is_elsewhere:
            return other.key
    return None


def _update_landing_step(
    close: Close, step: Step, error: LandedError | None, was_taken: bool
) -> None:
    """Mark a landing step as git shows it to be, whatever the progress says.

    `error` is why it is not done, or None if it is. `was_taken` says whether this call
    has taken it.
    """
    state = close.progress.step_state(step.key)
    was = state.state
    now = State.PENDING if error else State.DONE
    was_done = was in (State.DONE, State.FORCED)
    if was_done != (now is State.DONE):
        is_news = was is not State.PENDING or (step.name == "land" and not was_taken)
        if is_news:
            close.log("reconciliation-correction", step.key, was=was, now=now)
        count = 0 if error else state.attempts + int(was_taken)
        close.progress.steps[step.key] = StepState(now, count)
    if isinstance(error, TimedOut) and was is not State.SKIPPED_ERROR:
        attempts.record_failure(
            close, step, error
        )  # an attempt would wait for the same remote
