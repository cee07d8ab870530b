"""Doing what `next_step` has chosen."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from landed.orchestrator.close import answers
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.close.call import Call
from landed.orchestrator.close.gate import gate
from landed.orchestrator.close.next_step import Do, Next
from landed.orchestrator.close.reading import Reading
from landed.orchestrator.publish import outgoing, receipts
from landed.orchestrator.publish.outgoing import OutgoingWork
from landed.orchestrator.queue import batches
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.staging.rebase import Conflict
from landed.orchestrator.state import locks, snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State, StepState
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.required import Candidate
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import (
    archive,
    attempts,
    await_merge,
    batch,
    branch,
    commands,
    conflict,
    issues,
    land,
    left_out,
    original,
    promote,
    push_branch,
    rebase,
    required_steps,
    stamp,
)
from landed.orchestrator.steps import candidate as candidates
from landed.orchestrator.steps.attempts import attempt
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.git.repo import Repo
from landed.verify.judge.tips import Role
from landed.verify.slot import queue
from landed.verify.support.errors import LandedError
from landed.verify.verification.verifier import Passed

Facts = Mapping[str, RepoFacts]


class ActResult(NamedTuple):
    """What an act has come to."""

    changed: Collection[str] = ()  # the repos that have to be read again
    answer: CloseAnswer | None = None  # if the call ends here


def act(close: Close, reading: Reading, call: Call, chosen: Next) -> ActResult:
    """Take the chosen steps. A question, or a failure of the gate, is raised."""
    steps, repos, facts = chosen.steps, reading.repos(), reading.facts()
    candidate = candidates.choose(facts, call.rebased)
    if steps:
        call.tick(steps[0].key)
    call.taken.update(step.key for step in steps)
    match chosen.do:
        case Do.ASK:
            question = commands.question(close, repos, steps[0])
            return ActResult(answer=answers.question(close, question))
        case Do.RUN_IN_THE_CHECKOUT:
            commands.take_optional(close, repos, steps[0])
        case Do.RUN_IN_STAGING:
            if required_steps.take(close, facts, candidate, steps):
                batches.note_culprit(call.turn, close.record.close)
        case Do.PROMOTE:
            attempt(close, steps[0], partial(promote.promote, close, repos))
        case Do.TAKE_TURN:
            return _take_turn(close, repos, call)
        case Do.REBASE:
            return _rebase(close, facts, call, steps)
        case Do.BATCH:
            return _batch(close, facts, candidate, call)
        case Do.PUBLISH:
            land.publish(close, facts, candidate, steps)
        case Do.MOVE_BRANCHES:
            return _move_branches(close, facts, call)
        case Do.AWAIT_MERGE:
            _leave_the_queue(close, repos, call)
            receipts.publish(close, repos)
            is_just_pushed = any(
                each.key in call.taken for each in close.plan.pull_request_pushes
            )
            waiting = partial(await_merge.wait, close, facts, steps[0], is_just_pushed)
            attempt(close, steps[0], waiting)
        case Do.GIVE_UP:
            attempts.give_up(close, steps[0], _why_it_came_undone(close, steps[0]))
            return ActResult()
        case Do.VERIFY:
            _verify(close, facts, candidate, call)
            return ActResult()
        case Do.FINISH:
            _finish(close, repos, steps)
        case Do.COMPLETE:
            passed = _verify(close, facts, candidate, call)
            return ActResult(answer=answers.complete(close, repos, passed))
    # While a command ran, the user may have committed, and others may have pushed.
    return ActResult(changed=list(repos))


def _take_turn(close: Close, repos: Snapshot, call: Call) -> ActResult:
    def show(slot: str, seconds: float) -> None:
        call.tick(f"waiting {seconds:.0f} s for {slot}")

    tips, until = snapshot.tips(repos.values()), time.time() + call.patience
    ticket = Ticket(str(close.slot.root), tips, os.getpid(), until)
    call.turn.join(snapshot.originals(repos), close.record.close, ticket)
    if waiting := call.turn.wait(call.patience, show):
        return ActResult(answer=answers.await_turn(close, waiting))
    if call.turn.covers(snapshot.originals(repos)):
        for step in close.plan.rebases:
            original.prefetch_base(repos[step.repo])
    if call.turn.has_waited:
        return ActResult(changed=list(repos))
    # Another close may have landed since the repo was read, and be gone already.
    overtaken = [
        name
        for name, state in repos.items()
        if Repo(state.original.path).branches.get(state.base)
        != state.original.branches.get(state.base)
    ]
    return ActResult(changed=overtaken)


def _rebase(close: Close, facts: Facts, call: Call, steps: Sequence[Step]) -> ActResult:
    """Rebase each repo in staging, up to the first failure or conflict."""
    for step in steps:
        repo = facts[step.repo]
        is_rebased = attempt(close, step, partial(_rebase_one, close, repo, call))
        if not is_rebased or not candidates.is_current(
            repo, call.rebased.get(repo.name)
        ):
            call.taken.subtract(later.key for later in steps[steps.index(step) + 1 :])
            return ActResult(changed=[repo.name])
    return ActResult()


def _rebase_one(close: Close, repo: RepoFacts, call: Call) -> None:
    route = repo.require_plan()
    if repo.pull_request:
        push_branch.note_merged(route, repo.pull_request)
    result = rebase.rebase(route)
    if paths := left_out.committed_state_files(route):
        _note_state_files(close, repo.name, paths)
    if isinstance(result, Conflict):
        conflict.bring_to_the_checkout(close, route, result)
        return
    if any(step.has_a_command for step in close.plan.required):
        # The push will ask the same, but nobody should wait for tests to hear it.
        outgoing.check_work(OutgoingWork(close, route, result), route.target)
    call.rebased[repo.name] = Rebased(route.tip.commit, route.onto, result)


def _note_state_files(close: Close, name: str, paths: Sequence[str]) -> None:
    known = close.record.left_out.get(name, [])
    if not set(paths) <= set(known):
        noted = {**close.record.left_out, name: sorted({*known, *paths})}
        close.remember(close.record._replace(left_out=noted))
        close.log("state-files-left-out", repo=name, paths=paths)


def _batch(close: Close, facts: Facts, candidate: Candidate, call: Call) -> ActResult:
    call.tick("batch")
    limit = call.batch_limit or close.slot.config.batch
    if not call.batch_limit:
        call.turn.wait_for_arrivals(limit - 1)
    result = batch.land_together(close, facts, candidate, call.turn, limit)
    call.batch_limit = result.next_limit
    return ActResult(changed=list(facts) if result.was_run else [])


def _move_branches(close: Close, facts: Facts, call: Call) -> ActResult:
    """Bring each branch to the rebased commit that was pushed for it."""
    repos = {name: repo.state for name, repo in facts.items()}
    is_all_out = not any(repo.is_left_to_push for repo in facts.values())
    moves_a_base = any(
        r.pushed_as and r.tip and r.tip.role is Role.BASE for r in facts.values()
    )
    if is_all_out and not moves_a_base:
        _leave_the_queue(close, repos, call)

    changed = []
    for name, repo in facts.items():
        tip, rebased = repo.tip, repo.pushed_as
        if not (tip and rebased) or rebased == call.followed.get(name):
            continue
        call.followed[name] = rebased
        if name in close.record.left_out:
            close.keep_rewritten(repo.state.repo, tip.name, tip.commit)
        # A pull request has to match its branch, and the gate has to find the work.
        is_needed = not repo.is_on_remote or tip.role is Role.BASE
        is_shared = repo.state.repo.path == repo.state.original.path
        with locks.base_of([repo.state.original.common_dir] if is_shared else []):
            if warning := branch.follow_the_push(repo.state, tip, rebased, is_needed):
                close.warn(warning)
        changed.append(name)
    return ActResult(changed)


def _leave_the_queue(close: Close, repos: Snapshot, call: Call) -> None:
    call.turn.leave(snapshot.originals(repos), close.record.close)


def _why_it_came_undone(close: Close, step: Step) -> LandedError:
    cause = "the base moved again each time that the work was ready to land on it"
    if step.config:
        cause = "the work or its base moved again each time that the step had run"
    elif step.name == "promote":
        cause = "the documents changed again each time that they had been promoted"
    return LandedError(cause, close.call_again())


def _verify(close: Close, facts: Facts, candidate: Candidate, call: Call) -> Passed:
    """Pass the gate. The first time, also leave the queue and settle the receipts."""
    call.tick("verify")
    repos = {name: repo.state for name, repo in facts.items()}
    if call.is_verified:
        return gate(close, repos, candidate)
    _leave_the_queue(close, repos, call)
    land.catch_up_originals(close, facts)
    passed = gate(close, repos, candidate)
    call.is_verified = True
    receipts.settle(close, repos, candidate)
    receipts.publish(close, repos)
    if close.plan.final and (queued := queue.obstacle(close.slot)):
        close.warn(f"the slot is not finished, and those issues stay open: {queued}")
    return passed


def _finish(close: Close, repos: Snapshot, steps: Sequence[Step]) -> None:
    """Take final steps of one kind: every stamp, or the issues, or the archive."""
    for step in steps:
        match step.name:
            case "stamp":
                finishing = partial(stamp.stamp, close, repos[step.repo])
            case "close_issues":
                finishing = partial(issues.close_issues, close, repos)
            case _:
                finishing = partial(archive.archive, close)
        if attempt(close, step, finishing):
            close.set(step.key, StepState(State.DONE))
