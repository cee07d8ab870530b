"""The close: read, decide and act, until there is an answer to give."""

import contextlib
from collections.abc import Sequence

from landed.orchestrator.close import (
    acts,
    answers,
    arguments,
    opening,
    reconcile,
    reconfigure,
)
from landed.orchestrator.close.announce import announcements
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.close.arguments import Words
from landed.orchestrator.close.call import Call
from landed.orchestrator.close.gate import GateFailed
from landed.orchestrator.close.next_step import next_step
from landed.orchestrator.close.reading import Reading
from landed.orchestrator.close.rehearsal import rehearse
from landed.orchestrator.staging import area
from landed.orchestrator.state import logs, snapshot, unseen
from landed.orchestrator.state.locks import Busy, locked
from landed.orchestrator.state.outcomes import Ask, CallRefused
from landed.orchestrator.state.stored import Close
from landed.verify.slot.location import Location
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.shell import command
from landed.verify.verification.verifier import Tick


def close(words: Sequence[str], tick: Tick = lambda _: None) -> CloseAnswer:
    """Make one call of the close, and return its answer. Nothing is raised."""
    path = arguments.locate(words)
    try:
        with locked(Location(path).state_dir):
            return _answer_or_refuse(Close(Slot(path)), words, tick)
    except Busy as busy:
        refusal = CallRefused("busy", str(busy))
    except Exception as error:
        refusal = CallRefused("cannot_close", str(as_landed_error(error)))
    return answers.refused(refusal, "", command("landed", "close", *words))


def _answer_or_refuse(close: Close, typed: Sequence[str], tick: Tick) -> CloseAnswer:
    is_logged = not arguments.is_dry_run(typed)
    if is_logged:
        close.log("call", arguments=list(typed))
    try:
        return _answer(close, arguments.parse(typed), tick)
    except CallRefused as refusal:
        if is_logged:
            event = refusal.code.replace("_", "-")
            close.log(event, refusal.step, reason=refusal.reason)
        # NEXT must not open a close on other terms than were asked for.
        close.terms = [] if close.was_open else arguments.terms(typed)
        answer = answers.refused(refusal, close.progress.last_yielded, close.again())
    with contextlib.suppress(LandedError, OSError), snapshot.read(close.slot) as repos:
        return answer.adding(announcements(close, repos))
    return answer


def _answer(close: Close, words: Words, tick: Tick) -> CloseAnswer:
    if words.verb == "abandon" and words.dry_run:
        return answers.would(close, ["abandon the close"])
    if words.verb == "abandon":
        return opening.abandon(close, words.value)
    call = Call(tick, words.wait)
    try:
        with Reading(close) as reading:
            opening.prepare(close, words)
            call.turn.announce(snapshot.originals(reading.repos()))
            opening.adopt_the_rules(close, reading)
            reconfigure.warn_of_edits(close, reading.repos())
            answer = _go_as_far_as_possible(close, reading, words, call)
            repos = reading.repos()
            if not words.dry_run:
                unseen.remember_tips(close, repos)
            if answer.keys["ACTION"] != "await_turn" and not words.dry_run:
                call.turn.leave(snapshot.originals(repos), close.record.close)
                area.delete_unused()
                logs.delete_old()
            return answer.adding(announcements(close, repos))
    except GateFailed as failed:
        return _failure(close, words, failed.errors)
    except (LandedError, OSError) as error:
        return _failure(close, words, [as_landed_error(error)])
    finally:
        call.turn.step_aside()


def _go_as_far_as_possible(
    close: Close, reading: Reading, words: Words, call: Call
) -> CloseAnswer:
    """Take in the caller's words, and then take steps until one has an answer."""
    try:
        if words.into:
            opening.choose_base(close, words, reading.repos())
            reading.forget()
        effect = opening.admit(close, reading, words)
        if words.dry_run:
            return answers.would(close, list(rehearse(close, reading)))
        reconcile.begin(close, reading)
        unseen.note_new_commits(close, reading.repos())
        close.terms = []
        if words.verb:
            reconcile.follow(close, reading.repos())
            effect()
            reading.forget()
        while True:
            now = reconcile.situation(close, reading, call)
            outcome = acts.act(close, reading, call, next_step(now))
            if outcome.answer:
                return outcome.answer
            reading.forget(outcome.changed)
    except Ask as ask:
        return answers.question(close, ask)
    except GateFailed as failed:
        return _failure(close, words, failed.errors)
    except (LandedError, OSError) as error:
        return _failure(close, words, [as_landed_error(error)])


def _failure(
    close: Close, words: Words, problems: Sequence[LandedError]
) -> CloseAnswer:
    if words.dry_run:
        raise CallRefused("cannot_close", str(problems[0]))
    return answers.failure(close, problems)
