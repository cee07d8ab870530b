"""Doing what `next_step` has chosen. The snapshot is out of date afterwards."""

from collections.abc import Sequence
from functools import partial

from landed.orchestrator.close import answers, postconditions
from landed.orchestrator.close.answers import Answer
from landed.orchestrator.close.call import Call
from landed.orchestrator.close.gate import gate
from landed.orchestrator.close.next_step import Do, Next
from landed.orchestrator.publish import receipts
from landed.orchestrator.queue import batches
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.state import required, snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State, StepState
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import (
    archive,
    attempts,
    await_merge,
    batch,
    checkout,
    commands,
    idle,
    issues,
    land,
    promote,
    rebase,
    review,
    stamp,
)
from landed.orchestrator.steps.attempts import attempt
from landed.verify.slot import queue
from landed.verify.support.problem import Problem
from landed.verify.verification.verifier import Passed


def act(close: Close, repos: Snapshot, call: Call, chosen: Next) -> Answer | None:
    """Returns the call's answer, if this is where the call ends."""
    steps = chosen.steps
    if steps:
        call.tick(steps[0].key)
    call.taken.update(step.key for step in steps)
    match chosen.do:
        case Do.ASK:
            return answers.question(close, commands.question(close, repos, steps[0]))
        case Do.RUN:
            _run(close, repos, call, steps[0])
        case Do.RECHECK:
            _recheck(close, repos, steps[0])
        case Do.PROMOTE:
            attempt(close, steps[0], partial(promote.promote, close, repos))
        case Do.TAKE_TURN:
            return _take_turn(close, repos, call)
        case Do.REBASE:
            rebasing = review.rebase_first if steps[0].name == "push" else rebase.rebase
            attempt(close, steps[0], partial(rebasing, close, repos[steps[0].repo]))
        case Do.CATCH_UP:
            attempt(close, steps[0], partial(idle.catch_up, close, repos))
        case Do.BATCH:
            limit = call.batch_limit or close.slot.config.batch
            call.tick("batch")
            call.batch_limit = batch.land(close, repos, call.turn, limit)
        case Do.PUBLISH:
            land.publish(close, repos, steps)
        case Do.AWAIT_MERGE:
            _leave_the_queue(close, repos, call)
            receipts.publish(close, repos)
            attempt(close, steps[0], partial(await_merge.wait, close, repos, steps[0]))
        case Do.GIVE_UP:
            attempts.give_up(close, steps[0], _why_it_came_undone(close, steps))
        case Do.VERIFY:
            _verify(close, repos, call)
        case Do.FINISH:
            if attempt(close, steps[0], partial(_finish, close, repos, steps[0])):
                close.set(steps[0].key, StepState(State.DONE))
        case Do.COMPLETE:
            return answers.complete(close, repos, _verify(close, repos, call))
    return None


def _run(close: Close, repos: Snapshot, call: Call, step: Step) -> None:
    commands.take(close, repos, step)
    if close.progress.of(step.key).state is State.SKIPPED_ERROR:
        batches.note_culprit(call.turn, close.record.close)


def _recheck(close: Close, repos: Snapshot, step: Step) -> None:
    """After our own rebase, a judgment stands if its `check` still passes."""
    if postconditions.unmet(close, repos, step):
        close.log("reconciliation-correction", step.key, was="done", now="pending")
        close.set(step.key, StepState())
    else:
        produced = close.progress.of(step.key).produced
        required.finish(close, repos, step, State.DONE, produced)


def _take_turn(close: Close, repos: Snapshot, call: Call) -> Answer | None:
    def show(slot: str, seconds: float) -> None:
        call.tick(f"waiting {seconds:.0f} s for {slot}")

    ticket = Ticket(str(close.slot.root), snapshot.tips(repos.values()))
    call.turn.join(snapshot.originals(repos), close.record.close, ticket)
    if waiting := call.turn.wait(call.patience, show):
        return answers.await_turn(close, waiting)
    for step in close.plan.rebases:
        checkout.prefetch_base(repos[step.repo])
    return None


def _leave_the_queue(close: Close, repos: Snapshot, call: Call) -> None:
    call.turn.leave(snapshot.originals(repos), close.record.close)


def _why_it_came_undone(close: Close, steps: Sequence[Step]) -> Problem:
    cause = "the base moved again each time that the work was ready to land on it"
    if steps[0].config:
        cause = "the work or its base moved again each time that the step had run"
    elif steps[0].name == "promote":
        cause = "the documents changed again each time that they had been promoted"
    return Problem(cause, close.call_again())


def _verify(close: Close, repos: Snapshot, call: Call) -> Passed:
    call.tick("verify")
    if call.is_verified:
        return gate(close, repos)
    _leave_the_queue(close, repos, call)
    idle.settle(close, repos)
    passed = gate(close, repos)
    call.is_verified = True
    receipts.settle(close, repos)
    receipts.publish(close, repos)
    if close.plan.final and (queued := queue.obstacle(close.slot)):
        close.warn(f"the slot is not finished, and those issues stay open: {queued}")
    return passed


def _finish(close: Close, repos: Snapshot, step: Step) -> None:
    match step.name:
        case "stamp":
            stamp.stamp(close, repos[step.repo])
        case "close_issues":
            issues.close_issues(close, repos)
        case "archive":
            archive.archive(close)
