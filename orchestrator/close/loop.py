"""The close: run mechanical steps up to the next judgment, and give one answer."""

import contextlib
from collections.abc import Sequence

from landed.orchestrator.close.gate import GateFailed, gate
from landed.orchestrator.protocol import answers, arguments, guards, lines, undoing
from landed.orchestrator.protocol.answers import Answer
from landed.orchestrator.protocol.arguments import Call
from landed.orchestrator.protocol.outcomes import Ask, Refused, Retest
from landed.orchestrator.protocol.reconcile import begin, keep_up
from landed.orchestrator.state import pinning, scope
from landed.orchestrator.state.locks import Busy, locked
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import ATTEMPTS, State
from landed.orchestrator.state.required import is_stale, unmet
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps import (
    execution,
    keep_private,
    land,
    private,
    rebase,
    shelf,
    workbench,
)
from landed.orchestrator.steps.actions import postcondition
from landed.orchestrator.steps.announce import announcements
from landed.orchestrator.steps.rehearsal import rehearse
from landed.verify.git.repo import Repo
from landed.verify.slot import queue
from landed.verify.slot.location import Location
from landed.verify.slot.slot import Slot
from landed.verify.support.problem import Problem, as_problem
from landed.verify.support.shell import command
from landed.verify.verification.verifier import Tick


def close(words: Sequence[str], tick: Tick = lambda _: None) -> Answer:
    path = arguments.locate(words)
    try:
        with locked(Location(path).state_dir), Run(Slot(path)) as run:
            return _answer_or_refuse(run, words, tick)
    except Busy as busy:
        refusal = Refused("busy", str(busy))
    except Exception as error:
        refusal = Refused("cannot_close", str(as_problem(error)))
    return answers.refused(refusal, "", command("landed", "close", *words))


def _answer_or_refuse(run: Run, words: Sequence[str], tick: Tick) -> Answer:
    is_logged = not arguments.is_dry_run(words)
    if is_logged:
        run.log("call", arguments=list(words))
    try:
        answer = _answer(run, arguments.parse(words), tick)
    except Refused as refusal:
        if is_logged:
            event = refusal.code.replace("_", "-")
            run.log(event, refusal.step, reason=refusal.reason)
        # NEXT must not open a close on other terms than were asked for.
        run.terms = [] if run.was_open else arguments.terms(words)
        answer = answers.refused(refusal, run.progress.last_yielded, run.again())
    is_given_up = answer.keys["ACTION"] == "abandoned"
    return answer if is_given_up else answer.adding(announcements(run))


def _answer(run: Run, call: Call, tick: Tick) -> Answer:
    if call.verb == "abandon" and call.dry_run:
        return answers.would(run, ["abandon the close"])
    if call.verb == "abandon":
        _put_state_files_back(run)
        return answers.abandoned(run, call.value)
    run.terms = [f"into={call.into}"] if call.into else []
    try:
        admitted = _admit(run, call)
        moving = _admit_line(run, call.into) if call.into else []
        if call.dry_run:
            lines.adopt(run, call.into, moving)
            run.adopt(scope.widened(run))
            return answers.would(run, list(rehearse(run)))
        _put_state_files_back(run)
        _change_base(run, call.into, moving)
        begin(run)
        run.terms = []
        admitted.effect()
        if call.verb == "conflict_resolved":
            rebase.carry_on(run)
        if call.verb == "keep_private":
            keep_private.keep(run, call.value)
        return _drive(run, tick)
    except Ask as ask:
        return answers.question(run, ask)
    except GateFailed as failed:
        problems = failed.problems
    except (Problem, OSError) as error:
        problems = [as_problem(error)]
    if call.dry_run:
        raise Refused("cannot_close", str(problems[0]))
    return answers.failure(run, problems)


def _admit(run: Run, call: Call) -> guards.Admitted:
    run.choose_mode(call.mode)
    if problems := run.slot.scope_problems() + run.slot.vanished():
        raise GateFailed(problems)
    # Repeating the last answer of a sync must not turn it into a close.
    run.resume_if_unchanged(in_its_mode=bool(call.verb and not call.mode))
    admitted = guards.admit(run, call)
    step = admitted.provided_done
    if step and (problem := postcondition(run, step)):
        raise Refused("postcondition_failed", problem.cause, step.key)
    return admitted


def _admit_line(run: Run, line: str) -> list[str]:
    """Only a branch shows where it was forked from, so detached work needs one."""
    for repo_state in run.repo_states():
        if repo_state.base != line:
            workbench.refuse_to_leave_commits(repo_state, repo_state.tip_to_land)
    return lines.admit(run, line)


def _change_base(run: Run, line: str, names: list[str]) -> None:
    for name in names:
        # Left on the old base, the checkout would count as work for the line.
        if tip := run.repo_state(name).tip_to_land:
            workbench.switch_to(run, name, tip)
        lines.let_go_of_the_base(run, line, name)
    lines.adopt(run, line, names)


def _put_state_files_back(run: Run) -> None:
    """Those that an earlier call left aside, through a conflict or a crash."""
    for member in run.slot.covered:
        if shelf.put_back(run, Repo(member.repo.path)):
            run.forget(member.name)


def _drive(run: Run, tick: Tick) -> Answer:
    for name in run.record.worked:
        rebase.ask_if_in_conflict(run, name)
        lines.refuse_wrong_base(run, name)
        private.notice(run, name)
    if _pass_configured_steps(run, tick):
        if not run.record.tail_started:
            _ask_if_it_undoes_work(run)  # while the branch may still be rewritten
            pinning.remember(run, run.record._replace(tail_started=True))
        _take_all(run, run.plan.promotion, tick)
        _land(run, tick)
    tick("verify")
    gate(run)
    _take_all(run, run.plan.final, tick)
    if run.plan.final and (queued := queue.obstacle(run.slot)):
        run.warn(f"the slot is not finished, and those issues stay open: {queued}")
    run.forget()
    return answers.complete(run, gate(run))


def _ask_if_it_undoes_work(run: Run) -> None:
    for name in run.record.worked:
        undoing.ask_if_it_undoes_work(run, name)


def _take_all(run: Run, steps: list[Step], tick: Tick) -> None:
    for step in steps:
        tick(step.key)
        execution.take(run, step)


def _pass_configured_steps(run: Run, tick: Tick) -> bool:
    """Take them until none is pending, and say whether the required ones passed.

    A step that commits makes required ones stale, so this can take a few rounds.
    """
    for _ in range(ATTEMPTS):
        keep_up(run)
        for step in run.plan.configured:
            execution.reopen_if_stale(run, step)
            if run.progress.of(step.key).state is State.PENDING:
                _take_all(run, [step], tick)
                keep_up(run)
        if all(_has_ended(run, step) for step in run.plan.configured):
            break
    return not unmet(run)


def _has_ended(run: Run, step: Step) -> bool:
    return step.key in run.progress.steps and not is_stale(run, step)


def _land(run: Run, tick: Tick) -> None:
    """Nothing is published until every repo has passed as it will land."""
    for _ in range(ATTEMPTS):
        if not _pass_configured_steps(run, tick):  # promotion may have made a commit
            return
        _take_all(run, run.plan.rebases, tick)
        if not _pass_configured_steps(run, tick):
            return
        _ask_if_it_undoes_work(run)  # as a conflict may have been settled since
        with contextlib.suppress(Retest):
            _take_all(run, run.plan.requests, tick)
            # Waiting for one repo would hide that another could not be pushed.
            if not any(_has_failed(run, step) for step in run.plan.requests):
                _land_in_order(run, tick)
            land.catch_up_idle_repos(run)
            return
    cause = "the base moved again each time that the required steps had passed"
    raise Problem(cause, run.call_again())


def _land_in_order(run: Run, tick: Tick) -> None:
    """A repo may depend on those before it, so none goes past one that failed."""
    for step in run.plan.landing:
        _take_all(run, [step], tick)
        if step.name == "land" and _has_failed(run, step):
            return


def _has_failed(run: Run, step: Step) -> bool:
    return run.progress.of(step.key).state is State.SKIPPED_ERROR
