"""Doing what `next_step` has chosen."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from landed.orchestrator.close import answers, new_commits, reverted_task
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.close.call import Call, Reading
from landed.orchestrator.close.gate import pass_gate
from landed.orchestrator.close.next_step import Do, Next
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
    """What came of one act: the repos that it changed, or the answer to give."""

    changed: Collection[str] = ()  # the repos that have to be read again
    answer: CloseAnswer | None = None  # if the call ends here


def carry_out(close: Close, reading: Reading, call: Call, chosen: Next) -> ActResult:
    """Do what `next_step` has chosen, and return what came of it.

    A question, or a failure of the gate, is raised.
    """
    steps, repos, facts = chosen.steps, reading.repos(), reading.facts()
    candidate = candidates.choose(facts, call.rebased)
    if steps:
        call.tick(steps[0].key)
    call.taken.update(step.key for step in steps)
    match chosen.do:
        case Do.ASK:
            question = commands.question_for_judgment(close, repos, steps[0])
            is_heard = not call.is_unattended
            return ActResult(answer=answers.question(close, question, is_heard))
        case Do.RUN_IN_THE_CHECKOUT:
            commands.run_optional_step(close, repos, steps[0])
        case Do.RUN_IN_STAGING:
            retest = call.retest_before
            if required_steps.run_and_record(close, facts, candidate, steps, retest):
                batches.clear_suspects_if_to_blame(call.turn, close.record.close)
        case Do.PROMOTE if call.is_unattended:
            raise new_commits.promotion_error(close)
        case Do.PROMOTE:
            attempt(close, steps[0], partial(promote.promote, close, repos))
        case Do.TAKE_TURN:
            return _take_turn(close, repos, call)
        case Do.REBASE:
            return _rebase_repos(close, facts, call, steps)
        case Do.BATCH:
            return _try_a_batch(close, facts, candidate, call)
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
            waiting = partial(
                await_merge.raise_waiting_answer, close, facts, steps[0], is_just_pushed
            )
            attempt(close, steps[0], waiting)
        case Do.GIVE_UP:
            attempts.give_up(close, steps[0], _kept_moving_error(close, steps[0]))
            return ActResult()
        case Do.VERIFY:
            _verify_landing(close, facts, candidate, call)
            return ActResult()
        case Do.FINISH:
            _take_final_steps(close, repos, steps)
        case Do.COMPLETE:
            passed = _verify_landing(close, facts, candidate, call)
            reverted_task.give_up(close, repos)
            return ActResult(answer=answers.complete(close, repos, passed))
    # While a command ran, the user may have committed, and others may have pushed.
    return ActResult(changed=list(repos))


def _take_turn(close: Close, repos: Snapshot, call: Call) -> ActResult:
    """Join the queue, and wait for the turn to land.

    The result has the answer `await_turn` if the wait ran out. Otherwise it names the
    repos whose base may have moved meanwhile.
    """

    def show_waiting(slot: str, seconds: float) -> None:
        """Show on the terminal whose turn it is, and how long we have waited."""
        call.tick(f"waiting {seconds:.0f} s for {slot}")

    originals = snapshot.original_git_dirs(repos)
    tips, until = snapshot.tips(repos.values()), time.time() + call.longest_wait
    ticket = Ticket(str(close.slot.root), tips, os.getpid(), until)
    call.turn.join(originals, close.record.close, ticket)
    close.log("turn-asked")
    if waiting := call.turn.wait(call.longest_wait, show_waiting):
        return ActResult(answer=answers.wait_for_turn(close, waiting))
    if call.turn.is_held_for(originals):
        close.log("turn-taken")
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


def _rebase_repos(
    close: Close, facts: Facts, call: Call, steps: Sequence[Step]
) -> ActResult:
    """Rebase each repo in staging, up to the first failure or conflict."""
    for step in steps:
        repo = facts[step.repo]
        is_rebased = attempt(close, step, partial(_rebase_repo, close, repo, call))
        rebased = call.rebased.get(repo.name)
        if not (is_rebased and candidates.is_rebase_current(repo, rebased)):
            call.taken.subtract(later.key for later in steps[steps.index(step) + 1 :])
            return ActResult(changed=[repo.name])
    return ActResult()


def _rebase_repo(close: Close, repo: RepoFacts, call: Call) -> None:
    """Rebase one repo's work in staging, and keep the result in `call.rebased`.

    A conflict is brought to the user's checkout instead.
    """
    plan = repo.require_plan()
    if repo.pull_request:
        push_branch.record_merged_pull_request(plan, repo.pull_request)
    result = rebase.rebase(plan)
    if paths := left_out.committed_state_files(plan):
        _record_left_out_files(close, repo.name, paths)
    if isinstance(result, Conflict):
        conflict.reproduce_in_the_checkout(close, plan, result)
        return
    if any(step.has_a_command for step in close.plan.required):
        # The push will ask the same, but nobody should wait for tests to hear it.
        outgoing.check_work(OutgoingWork(close, plan, result), plan.target)
    call.rebased[repo.name] = Rebased(plan.tip.commit, plan.onto, result)


def _record_left_out_files(close: Close, name: str, paths: Sequence[str]) -> None:
    """Add to the record the state files that are left out of a repo's commits."""
    known = close.record.left_out.get(name, [])
    if not set(paths) <= set(known):
        noted = {**close.record.left_out, name: sorted({*known, *paths})}
        close.store_record(close.record._replace(left_out=noted))
        close.log("state-files-left-out", repo=name, paths=paths)


def _try_a_batch(
    close: Close, facts: Facts, candidate: Candidate, call: Call
) -> ActResult:
    """Try to test and land this close together with those that wait behind it.

    The limit for the next batch is kept in `call`. The result names every repo as
    changed if a batch was run, whether or not it landed, and otherwise none.
    """
    call.tick("batch")
    limit = call.batch_limit or close.slot.config.batch
    if not call.batch_limit:
        call.turn.wait_for_arrivals(limit - 1)
    result = batch.land_together(close, facts, candidate, call.turn, limit)
    call.batch_limit = result.next_limit
    return ActResult(changed=list(facts) if result.was_run else [])


def _move_branches(close: Close, facts: Facts, call: Call) -> ActResult:
    """Bring each branch to the rebased commit that was pushed for it.

    If all the work is pushed and no base has to move, the close first leaves the queue.
    """
    repos = {name: repo.state for name, repo in facts.items()}
    is_all_pushed = not any(repo.is_left_to_push for repo in facts.values())
    moves_a_base = any(
        repo.pushed_as and repo.tip and repo.tip.role is Role.BASE
        for repo in facts.values()
    )
    if is_all_pushed and not moves_a_base:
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
        original_repo = repo.state.original
        is_the_original = repo.state.repo.path == original_repo.path
        with locks.bases_locked([original_repo.common_dir] if is_the_original else []):
            if warning := branch.move_to_pushed_rebase(
                repo.state, tip, rebased, is_needed
            ):
                close.warn(warning)
        changed.append(name)
    return ActResult(changed)


def _leave_the_queue(close: Close, repos: Snapshot, call: Call) -> None:
    """Give up this close's turn and its place in the queue, so that others can land."""
    call.turn.leave(snapshot.original_git_dirs(repos), close.record.close)


def _kept_moving_error(close: Close, step: Step) -> LandedError:
    """Return the error for a step that had to be taken again and again in one call.

    It says that the base, the work or the documents to promote changed each time.
    """
    cause = "the base moved again each time that the work was ready to land on it"
    if step.config:
        cause = "the work or its base moved again each time that the step had run"
    elif step.name == "promote":
        cause = "the documents changed again each time that they had been promoted"
    return LandedError(cause, close.call_again_remedy())


def _verify_landing(
    close: Close, facts: Facts, candidate: Candidate, call: Call
) -> Passed:
    """Pass the gate and return its verification, or raise `GateFailed`.

    The first time in a call, this also leaves the queue, brings the originals up to
    date and settles the receipts.
    """
    call.tick("verify")
    repos = {name: repo.state for name, repo in facts.items()}
    if call.is_verified:
        return pass_gate(close, repos, candidate)
    _leave_the_queue(close, repos, call)
    land.catch_up_originals(close, facts)
    passed = pass_gate(close, repos, candidate)
    call.is_verified = True
    receipts.write_missing_receipts(close, repos, candidate)
    receipts.publish(close, repos)
    if close.plan.final and (queued := queue.unfinished_queue_error(close.slot)):
        close.warn(f"the slot is not finished, and those issues stay open: {queued}")
    return passed


def _take_final_steps(close: Close, repos: Snapshot, steps: Sequence[Step]) -> None:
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
            close.save_step(step.key, StepState(State.DONE))
