"""The close: read, decide and act, until there is an answer to give."""

import contextlib
import os
import time
from collections.abc import Sequence

from landed.orchestrator.close import (
    acts,
    answers,
    arguments,
    new_commits,
    opening,
    other_branch,
    reconcile,
    rules,
)
from landed.orchestrator.close.announce import read_announcements
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.close.arguments import CloseArguments
from landed.orchestrator.close.call import Call, Reading
from landed.orchestrator.close.dry_run import predict_actions
from landed.orchestrator.close.gate import GateFailed
from landed.orchestrator.close.next_step import next_step
from landed.orchestrator.close.results import DryRunAction, WaitForTurn
from landed.orchestrator.close.unsaved import UnsavedClose
from landed.orchestrator.staging import area
from landed.orchestrator.state import logs, snapshot, unseen
from landed.orchestrator.state.locks import Busy, locked
from landed.orchestrator.state.outcomes import Ask, CallRefused
from landed.orchestrator.state.stored import Close
from landed.verify.slot.location import Location
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.verification.verifier import Tick


def close(words: Sequence[str], tick: Tick = lambda _: None) -> CloseAnswer:
    """Make one call of the close, and return its answer. Nothing is raised.

    `words` are those after `landed close`, and `tick` is told what is under way.
    """
    path = arguments.path_to_close(words)
    try:
        with locked(Location(path).state_dir):
            load = UnsavedClose if arguments.is_dry_run(words) else Close
            return _answer_or_refuse(load(Slot(path)), words, tick)
    except Busy as busy:
        refusal = CallRefused("busy", str(busy))
    except Exception as error:
        reason = str(as_landed_error(error))
        if not os.path.lexists(path):  # it may be a branch's name, or half of an answer
            reason += "; the close lands the branch that is checked out there, and "
            reason += "its other words are KEY=VALUE"
        refusal = CallRefused("cannot_close", reason)
    return answers.refusal(refusal, "", ("landed", "close", *words))


def resume(slot: Slot, began: float, tick: Tick) -> CloseAnswer | None:
    """Make one call of a slot's open close with no words, and return its answer.

    Return None if it is no longer open, as no new one may be begun. `began` is the Unix
    time at which `landed close --all` began: a base that failed before is tested again.
    """
    with locked(slot.location.state_dir):
        close = Close(Slot(slot.root))
        if not close.was_open:
            return None
        return _answer_or_refuse(close, [str(slot.root)], tick, began)


def _answer_or_refuse(
    close: Close, typed: Sequence[str], tick: Tick, resumed_at: float | None = None
) -> CloseAnswer:
    """Log and parse a call, and return its answer, which may be a refusal.

    `resumed_at` is when `landed close --all` began, if this is one of its calls. A dry
    run is not logged.
    """
    is_logged = not arguments.is_dry_run(typed)
    if is_logged:
        close.log("call", arguments=list(typed))
    try:
        words = arguments.parse(typed)
        call = Call(tick, words.wait, resumed_at is not None, resumed_at or 0)
        if words.verb == "reconfigure":
            call.retest_before = time.time()
        return _run_call(close, words, call)
    except CallRefused as refusal:
        if is_logged:
            event = refusal.code.replace("_", "-")
            close.log(event, refusal.step, reason=refusal.reason)
        # The next call must not open a close on other terms than were asked for.
        close.unrecorded_words = (
            [] if close.was_open else arguments.limiting_words(typed)
        )
        answer = answers.refusal(
            refusal, close.progress.last_yielded, close.next_argv()
        )
    with contextlib.suppress(LandedError, OSError), snapshot.read(close.slot) as repos:
        return answer._replace(announcements=read_announcements(close, repos))
    return answer


def _run_call(close: Close, words: CloseArguments, call: Call) -> CloseAnswer:
    """Do what a parsed call asks for, and return its answer. A refusal is raised."""
    if words.verb == "abandon" and words.dry_run:
        return answers.dry_run(close, words, [DryRunAction("abandon the close")])
    if words.verb == "abandon":
        return opening.abandon(close, words.value)
    try:
        with Reading(close) as reading:
            opening.prepare_call(close, words)
            if call.is_unattended:
                _pass_over_if_moved(close, reading)
            call.turn.announce_arrival(snapshot.original_git_dirs(reading.repos()))
            rules.adopt_the_destinations_rules(close, reading)
            rules.warn_of_edits(close, reading.repos())
            answer = _go_as_far_as_possible(close, reading, words, call)
            repos = reading.repos()
            if not words.dry_run:
                unseen.remember_tips(close, repos)
            if not (words.dry_run or isinstance(answer.result, WaitForTurn)):
                call.turn.leave(snapshot.original_git_dirs(repos), close.record.close)
                area.delete_unused()
                logs.delete_old()
            return answer._replace(announcements=read_announcements(close, repos))
    except GateFailed as failed:
        return _answer_failure(close, words, failed.errors)
    except (LandedError, OSError) as error:
        return _answer_failure(close, words, [as_landed_error(error)])
    finally:
        call.turn.release_locks()


def _pass_over_if_moved(close: Close, reading: Reading) -> None:
    """Refuse the call if a branch has moved. The close's last answer then stands."""
    if error := new_commits.find_error(close, reading.repos()):
        reason = f"passed over: {error.cause}; to land it, run {close.next_command()}"
        raise CallRefused("tip_moved", reason)


def _go_as_far_as_possible(
    close: Close, reading: Reading, words: CloseArguments, call: Call
) -> CloseAnswer:
    """Apply the caller's words, then take steps until one has an answer to return."""
    try:
        if not (words.dry_run or call.is_unattended):
            other_branch.refuse_to_guess(close, reading.repos())
        if words.into:
            opening.apply_into(close, words, reading.repos())
            reading.forget()
        effect = opening.admit_answer(close, reading, words)
        if words.dry_run:
            actions = predict_actions(close, reading, words, effect)
            return answers.dry_run(close, words, actions)
        reconcile.begin_call(close, reading, retests_base=bool(call.retest_before))
        unseen.note_new_commits(close, reading.repos())
        close.unrecorded_words = []
        if words.verb:
            reconcile.follow_new_work(close, reading.repos())
            effect()
            reading.forget()
        return _take_steps(close, reading, call)
    except Ask as ask:
        return answers.question(close, ask)
    except GateFailed as failed:
        return _answer_failure(close, words, failed.errors)
    except (LandedError, OSError) as error:
        return _answer_failure(close, words, [as_landed_error(error)])


def _take_steps(close: Close, reading: Reading, call: Call) -> CloseAnswer:
    """Take steps until one has an answer to return.

    An unattended call stops at any new commit, before `read_situation` would pin it.
    """
    while True:
        if call.is_unattended and not call.is_verified:
            new_commits.refuse_any(close, reading.repos_without_facts())
        act = next_step(reconcile.read_situation(close, reading, call))
        outcome = acts.carry_out(close, reading, call, act)
        if outcome.answer:
            return outcome.answer
        reading.forget(outcome.changed)


def _answer_failure(
    close: Close, words: CloseArguments, errors: Sequence[LandedError]
) -> CloseAnswer:
    """Store and return the failure for these errors. In a dry run, raise a refusal."""
    if words.dry_run:
        raise CallRefused("cannot_close", str(errors[0]))
    return answers.failure(close, errors)
