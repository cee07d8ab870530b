"""Bringing a close's record, pins and progress into line with what has been read."""

import contextlib
import copy
from collections.abc import Mapping

from landed.orchestrator.close import postconditions, wrong_base
from landed.orchestrator.close.call import Call
from landed.orchestrator.close.next_step import Situation
from landed.orchestrator.close.reading import Reading
from landed.orchestrator.publish import outgoing, private, receipts
from landed.orchestrator.state import pinning, required, scope, snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import Ending, State, StepState
from landed.orchestrator.state.required import Candidate
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import attempts, conflict
from landed.orchestrator.steps import candidate as candidates
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role
from landed.verify.support.errors import LandedError, TimedOut


def begin(close: Close, reading: Reading) -> None:
    """Make a call's first writes: pin the scope, and give failed steps another go."""
    repos = reading.repos()
    close.remember(scope.widened(close.record, repos, close.slot.branch))
    progress, plan = close.progress, close.plan
    for step in plan.steps:
        state = progress.of(step.key)
        if step.config:
            if progress.retry and state.state is State.SKIPPED_ERROR:
                failures = state.attempts if state.tips else 0
                progress.steps[step.key] = StepState(attempts=failures, tips=state.tips)
        elif state.state is not State.FORCED and (
            state.state is not State.DONE or step in plan.final or step in plan.rebases
        ):
            progress.steps.pop(step.key, None)
    progress.ended, progress.retry = Ending.NONE, False
    close.save()

    # An original that lags has an older landed.toml than the one that is pinned now.
    reading.forget(
        name
        for name, state in repos.items()
        if (state.own_config.text if state.own_config else "")
        != close.record.own_configs[name]
    )


def follow(close: Close, repos: Snapshot) -> None:
    """Take new work into the record, and let the pins follow their branches."""
    close.remember(scope.widened(close.record, repos, close.slot.branch))
    for state in repos.values():
        pinning.follow(close, state)
        required.carry_judgments_over(close, state)


def situation(close: Close, reading: Reading, call: Call) -> Situation:
    """Return how the close stands. A question that needs a person is raised."""
    if call.is_verified:
        return Situation(close.plan, _states(close), is_verified=True)
    stored = copy.deepcopy(close.progress.steps)
    try:
        if unread := reading.repos_without_facts():
            follow(close, unread)
            _ask_about_the_branches(close, unread)
        return _situation(close, reading, call)
    finally:
        if close.progress.steps != stored:
            close.save()


def _situation(close: Close, reading: Reading, call: Call) -> Situation:
    plan, repos, facts = close.plan, reading.repos(), reading.facts()
    if any(
        r.pushed_as not in (None, call.followed.get(r.name)) for r in facts.values()
    ):
        return Situation(plan, _states(close), has_branches_to_move=True)

    candidate = candidates.choose(facts, call.rebased)
    to_rebase = [
        name
        for name, repo in facts.items()
        if repo.needs_rebase and not candidates.is_current(repo, call.rebased.get(name))
    ]
    for step in plan.required:
        if step.is_judgment:
            _review_judgment(close, repos, step)
    now = Situation(plan, _states(close), taken=call.taken)
    is_early = any(step.is_judgment for step in now.pending(plan.configured))
    for step in plan.configured:
        # Until the rebase, it is not known which trees a command has to pass on.
        if step.is_required_command and (is_early or not to_rebase):
            _review_command(close, repos, candidate, step)
        _settle_if_pending(close, repos, candidate, step)
    now = now._replace(states=_states(close))
    if any(step.is_judgment for step in now.pending(plan.configured)):
        return now

    if not to_rebase:
        _mark_checks_to_repeat(close, facts, candidate)
    has_turn = call.turn.covers(snapshot.originals(repos))
    _start_the_tail(close, facts, candidate, may_ask=not has_turn)
    for step in plan.steps_to_the_base:
        problem = postconditions.unmet_for_landing_step(
            close, reading, call.rebased, step
        )
        _review_the_tail(close, step, problem, was_taken=step.key in call.taken)
    return now._replace(
        states=_states(close),
        rechecks=[s.key for s in plan.required if close.progress.of(s.key).recheck],
        unpublished=[n for n in close.record.worked if not facts[n].is_on_remote],
        to_rebase=to_rebase,
        has_turn=has_turn,
        may_batch=(call.batch_limit or close.slot.config.batch) > 1,
    )


def _states(close: Close) -> dict[str, State]:
    return {key: each.state for key, each in close.progress.steps.items()}


def _ask_about_the_branches(close: Close, repos: Snapshot) -> None:
    for name in filter(repos.__contains__, close.record.worked):
        conflict.refuse_if_cut_short(repos[name].repo)
        if question := conflict.question(close.record, name, repos[name].repo):
            close.progress.steps.pop(f"rebase:{name}", None)
            raise question
        wrong_base.refuse_wrong_base(close, repos[name])
        private.notice(close, repos[name])
        _warn_of_another_branch(close, repos[name])
    for state in repos.values():
        if outgoing.may_be_rewritten(close, state):
            outgoing.ask_if_work_is_dropped(close, state)


def _warn_of_another_branch(close: Close, state: RepoState) -> None:
    """Say which branch is tested, if the checkout is on another that has more work."""
    work = state.tip_to_land
    for tip in state.branch_tips:
        is_another = work and tip.role is Role.OTHER and tip.commit != work.commit
        if work and is_another and not state.judge.has_landed(tip):
            close.warn(
                f"this close lands {work.name}, though the checkout is on {tip.name}"
            )


def _start_the_tail(
    close: Close, facts: Mapping[str, RepoFacts], candidate: Candidate, may_ask: bool
) -> None:
    """Ask the push's questions before the wait, and note when every step has passed."""
    if close.record.tail_started:
        return
    with contextlib.suppress(LandedError):  # the step that meets it reports it
        for repo in facts.values():
            if may_ask and repo.has_work and not repo.is_at_every_destination:
                outgoing.ask_about(close, repo.require_plan())
        repos = {name: repo.state for name, repo in facts.items()}
        if not required.unmet(close, repos, candidate):
            close.remember(close.record._replace(tail_started=True))


def _take_again(close: Close, step: Step) -> None:
    was = close.progress.of(step.key).state
    close.log("reconciliation-correction", step.key, was=was, now=State.PENDING)
    close.progress.steps[step.key] = StepState()


def _review_judgment(close: Close, repos: Snapshot, step: Step) -> None:
    """Ask for a required judgment again if the work has moved since."""
    is_done = close.progress.of(step.key).state is State.DONE
    if is_done and required.has_moved(close, repos, step):
        _take_again(close, step)


def _review_command(
    close: Close, repos: Snapshot, candidate: Candidate, step: Step
) -> None:
    """Run a required command again if it passed or failed on other trees."""
    state = close.progress.of(step.key)
    has_run = state.state is State.DONE or (
        state.state is State.SKIPPED_ERROR and bool(state.tips)
    )
    if has_run and not required.has_seen(repos, state, candidate):
        _take_again(close, step)


def _mark_checks_to_repeat(
    close: Close, facts: Mapping[str, RepoFacts], candidate: Candidate
) -> None:
    """Mark each judgment whose `check` has not passed on the candidate's trees."""
    repos = {name: repo.state for name, repo in facts.items()}
    is_left_to_push = any(repo.is_left_to_push for repo in facts.values())
    for step in close.plan.required:
        state = close.progress.of(step.key)
        if step.is_judgment and step.has_a_command and state.state is State.DONE:
            is_unchecked = state.recheck or not required.has_seen(
                repos, state, candidate
            )
            state.recheck = is_unchecked and is_left_to_push


def _settle_if_pending(
    close: Close, repos: Snapshot, candidate: Candidate, step: Step
) -> None:
    """End a pending step that need not run, or cannot.

    It was deselected, a step that it needs has failed, or a receipt shows its pass.
    """
    steps, state = close.progress.steps, close.progress.of(step.key)
    failed = _failed_need(close, step)
    if state.state is State.SKIPPED_ERROR and not state.attempts and not failed:
        _take_again(close, step)
    if close.progress.of(step.key).state is not State.PENDING:
        return

    if step.name in close.progress.deselected and not step.required:
        steps[step.key] = StepState(State.SKIPPED)
    elif failed:
        error = f"it needs {failed}, which failed"
        remedies = close.progress.of(failed).remedies
        steps[step.key] = StepState(State.SKIPPED_ERROR, 0, error, remedies)
        close.log("step-failed", step.key, error=f"needs {failed}", attempts=0)
    elif step.is_required_command and receipts.show_a_pass(close, repos, step):
        steps[step.key] = StepState(State.DONE, tips=candidate.as_stored())


def _failed_need(close: Close, step: Step) -> str | None:
    """Return the key of a step that this one needs, and that has failed."""
    if not step.needs:
        return None
    for other in close.plan.configured:
        is_elsewhere = other.repo and step.repo and other.repo != step.repo
        has_failed = close.progress.of(other.key).state is State.SKIPPED_ERROR
        if other.name in step.needs and has_failed and not is_elsewhere:
            return other.key
    return None


def _review_the_tail(
    close: Close, step: Step, problem: LandedError | None, was_taken: bool
) -> None:
    """Mark a step of the tail as git shows it to be, whatever the progress says."""
    state = close.progress.of(step.key)
    was, now = state.state, State.PENDING if problem else State.DONE
    if (now is State.DONE) != (was in (State.DONE, State.FORCED)):
        is_news = was is not State.PENDING or (step.name == "land" and not was_taken)
        if is_news:
            close.log("reconciliation-correction", step.key, was=was, now=now)
        count = 0 if problem else state.attempts + was_taken
        close.progress.steps[step.key] = StepState(now, count)
    if isinstance(problem, TimedOut) and was is not State.SKIPPED_ERROR:
        attempts.fail(close, step, problem)  # an attempt would wait for the same remote
