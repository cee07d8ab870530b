"""The one answer that a call gives, and what is stored and logged with it."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from landed.orchestrator.close.arguments import CloseArguments
from landed.orchestrator.close.keys import Keys, render_keys
from landed.orchestrator.close.results import (
    Announcements,
    AskedStep,
    AwaitedPullRequest,
    CloseAbandoned,
    CloseComplete,
    CloseFailed,
    CloseRefused,
    DryRun,
    DryRunAction,
    FailureCause,
    JudgmentToDo,
    QuestionForPerson,
    Result,
    WaitForMerge,
    WaitForTurn,
)
from landed.orchestrator.close.status import summarise
from landed.orchestrator.queue.turn import Waiting
from landed.orchestrator.state import earlier_landings, failures, landed_work, snapshot
from landed.orchestrator.state.outcomes import (
    Ask,
    BaseFailing,
    CallRefused,
    LoggedFailure,
    Wait,
)
from landed.orchestrator.state.progress import ATTEMPTS, Ending, State
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command
from landed.verify.support.text import escape
from landed.verify.verification.report import Status
from landed.verify.verification.verifier import Passed

# Of an answer, the progress file takes this much. It has a size limit.
_STORED_KEYS = 40
_STORED_CHARACTERS = 2000


class CloseAnswer(NamedTuple):
    """All that one call of a close says: its result, warnings and announcements."""

    result: Result
    warnings: Sequence[str] = ()
    announcements: Announcements = Announcements()

    @property
    def exit_code(self) -> int:
        """Return 2 for a refusal, 1 for a failed or abandoned close, and else 0."""
        if isinstance(self.result, CloseRefused):
            return 2
        if isinstance(self.result, CloseFailed | CloseAbandoned):
            return 1
        return 0

    @property
    def keys(self) -> Keys:
        """Return the answer as the keys and values that a pipe gets, in order."""
        return render_keys(self.result, self.warnings, self.announcements)

    def as_json(self) -> dict[str, object]:
        """Return what `--json` prints: the keys, and a failure's remedies as data."""
        fields: dict[str, object] = {"schema": 1, **self.keys}
        if isinstance(self.result, CloseFailed):
            fields["remedies"] = [
                {"failure": number, **remedy.as_json()}
                for number, failure in enumerate(self.result.causes, 1)
                for remedy in failure.remedies
            ]
        return fields


def refusal(refused: CallRefused, last_yielded: str, next_call: Command) -> CloseAnswer:
    """Return the answer to a call that is not allowed. Nothing is stored."""
    return CloseAnswer(
        CloseRefused(refused.code, refused.reason, last_yielded, next_call)
    )


def dry_run(
    close: Close, words: CloseArguments, actions: Sequence[DryRunAction]
) -> CloseAnswer:
    """Return the answer that lists what a real call would do. Nothing is stored.

    Its next command is that very call: without its `abandon=`, it would land the work.
    """
    answer = [f"{words.verb}={words.value}"] if words.verb else []
    if words.produced is not None:
        answer.append(f"produced={words.produced}")
    return CloseAnswer(DryRun(actions, close.next_argv(*answer)))


def question(close: Close, ask: Ask, is_heard: bool = True) -> CloseAnswer:
    """Store and return the answer for a judgment, a question or a wait for a merge.

    Its step becomes the one last yielded, which is the one that the caller may answer.
    A judgment counts as asked for only if it `is_heard` by whoever has to do it.
    """
    progress = close.progress
    progress.last_yielded, progress.yielded_about = ask.step, ask.about
    if ask.context:
        close.log("person-asked", ask.step, context=ask.context, prompt=ask.prompt)
        return _store_answer(close, _question_for_person(close, ask))
    if isinstance(ask, Wait):
        progress.steps.pop(ask.step, None)
        return _store_answer(close, _wait_for_merge(close, ask))
    state = progress.steps[ask.step] = progress.step_state(ask.step)
    state.state = State.PENDING
    if is_heard:
        state.attempts += 1
    return _store_answer(close, _judgment_to_do(close, ask, state.attempts))


def _asked_step(slot: Slot, key: str) -> AskedStep:
    """Return the name, repo and repo's path of the step that has this key."""
    name, _, repo = key.partition(":")
    return AskedStep(key, name, repo, slot.repos[repo].path if repo else None)


def _listed_detail(ask: Ask, key: str, separator: str = ",") -> list[str]:
    """Split one detail of an `Ask` into its parts. One that it lacks has none."""
    value = ask.keys.get(key)
    return value.split(separator) if value else []


def _judgment_to_do(close: Close, ask: Ask, times_asked: int) -> JudgmentToDo:
    """Return the result that asks the caller to do a judgment.

    Once `times_asked` is over three, it has `times_unanswered`, and a person decides.
    """
    items = [item.removesuffix(":on") for item in _listed_detail(ask, "ITEMS")]
    needs_count = "PRODUCED" in ask.keys
    if items:
        next_call = close.next_argv(f"sweep_selected={','.join(items)}")
    elif needs_count:
        next_call = close.next_argv(f"step_done={ask.step}", "produced=0")
    else:
        next_call = close.next_argv(f"step_done={ask.step}")
    diff_ends = None
    if "DIFF_RANGE" in ask.keys:
        diff_ends = _listed_detail(ask, "DIFF_RANGE", "..")
    return JudgmentToDo(
        step=_asked_step(close.slot, ask.step),
        prompt=ask.prompt,
        diff_ends=diff_ends,
        repos=_listed_detail(ask, "REPOS"),
        items=items,
        needs_count=needs_count,
        times_unanswered=times_asked - 1 if times_asked > ATTEMPTS else None,
        next_call=next_call,
    )


def _question_for_person(close: Close, ask: Ask) -> QuestionForPerson:
    """Return the record for a question that a step has raised for a person."""
    reply = ["conflict_resolved=yes"] if ask.context == "rebase_conflict" else []
    return QuestionForPerson(
        step=_asked_step(close.slot, ask.step),
        context=ask.context,
        prompt=ask.prompt,
        conflicts=ask.keys.get("CONFLICTS"),
        branches=ask.keys.get("BRANCHES"),
        paths=ask.keys.get("PATHS"),
        undoes=ask.keys.get("UNDOES"),
        restore=ask.keys.get("RESTORE"),
        confirm=ask.keys.get("CONFIRM"),
        next_call=close.next_argv(*reply),
    )


def _wait_for_merge(close: Close, wait: Wait) -> WaitForMerge:
    """Return the record for the pull requests that `await_merge` waits for."""
    pull_requests = [
        AwaitedPullRequest(repo, wait.keys.get(f"URL_{number}"))
        for number, repo in enumerate(_listed_detail(wait, "REPOS"), 1)
    ]
    return WaitForMerge(
        step=_asked_step(close.slot, wait.step),
        prompt=wait.prompt,
        pull_requests=pull_requests,
        branch=wait.keys.get("BRANCH"),
        next_call=close.next_argv(),
    )


def wait_for_turn(close: Close, waiting: Waiting) -> CloseAnswer:
    """Store, log and return the answer that it is another close's turn to land."""
    result = WaitForTurn(
        closes_ahead=len(waiting.ahead),
        holder=waiting.ahead[0],
        holder_pid=waiting.holder_pid,
        seconds_waited=waiting.seconds,
        next_call=close.next_argv(),
    )
    close.log("turn-awaited", ahead=len(waiting.ahead), seconds=round(waiting.seconds))
    return _store_answer(close, result)


def failure(close: Close, errors: Sequence[LandedError]) -> CloseAnswer:
    """Count, log and store a failure, and return the answer that gives its remedies.

    The close is blocked at the third such failure in a row, unless all the errors are
    of a base that fails its own tests.
    """
    times = failures.count_failure(close, errors)
    close.log("gate-failed", failures=[error.cause for error in errors], times=times)
    causes = [
        FailureCause(
            cause=error.cause,
            remedies=error.remedies or (close.call_again_remedy(),),
            log=error.log if isinstance(error, LoggedFailure) else None,
        )
        for error in errors
    ]
    is_waiting = all(isinstance(error, BaseFailing) for error in errors)
    is_blocked = times >= ATTEMPTS and not is_waiting
    result = CloseFailed(causes, is_blocked, close.next_argv(), is_waiting)
    return _store_answer(close, result)


def _store_answer(close: Close, result: Result) -> CloseAnswer:
    """Return the answer for a result, and save the start of it in the progress.

    The agents' stop hook and `landed status` repeat it from there.
    """
    answer = CloseAnswer(result, _warnings(close))
    keys = answer.keys
    stored = [*list(keys)[:_STORED_KEYS], "NEXT"]
    close.progress.answer = {
        key: escape(keys[key])[:_STORED_CHARACTERS] for key in stored
    }
    close.save_progress()
    return answer


def _warnings(close: Close) -> list[str]:
    """List the warnings of this call: from its steps, its config and the worklog."""
    warnings = [*close.warnings, *close.config_warnings, close.log.warning]
    return [warning for warning in warnings if warning]


def complete(close: Close, repos: Snapshot, passed: Passed) -> CloseAnswer:
    """End the close as complete, delete its pins, and return that answer.

    It takes a `Passed`, so that only a passing verification can lead here.
    """
    slot, progress = close.slot, close.progress
    progress.tips = snapshot.tips(repos.values())
    progress.bases = _bases_set_by_into(slot, repos)
    names = close.record.worked or list(repos)
    with_work = [name for name in names if landed_work.has_had_work(close, repos[name])]
    work = landed_work.read(repos, with_work)
    work = work._replace(originals={name: work.originals[name] for name in names})
    had_work = bool(with_work)
    close.record_ending(Ending.COMPLETE)
    close.release_refs()
    close.log("complete", **work._asdict(), had_work=had_work)

    warnings = list(close.record.notes)
    warnings += earlier_landings.warnings_of_reverted(close, repos, work)
    for check in passed.report.having(Status.WARN):
        warnings.append(f"{check}; remedy: {check.cure}")
    for name in close.record.worked or repos:
        if not repos[name].destination.source:
            original = repos[name].original.path
            warnings.append(f"{name} reached no remote: its work is only in {original}")
    result = CloseComplete(
        had_work=had_work,
        skipped=progress.keys_in_state(State.SKIPPED),
        failed_and_passed_over=progress.keys_in_state(State.SKIPPED_ERROR),
        forced=progress.keys_in_state(State.FORCED),
        archived_in=slot.root if slot.location.archived else None,
        steps=summarise(close.plan, progress).rows,
    )
    return CloseAnswer(result, [*warnings, *_warnings(close)])


def _bases_set_by_into(slot: Slot, repos: Snapshot) -> dict[str, str]:
    """Map each repo to its base, if that is neither its trunk nor the `.slot` file's.

    Only `into=` sets such a base. A later call finds the others afresh.
    """
    slots_base = slot.file.base if slot.file else None
    return {
        name: state.base
        for name, state in repos.items()
        if state.base not in (state.destination.trunk, slots_base)
    }


def abandoned(
    close: Close, repos: Snapshot, reason: str, keep_tips: bool
) -> CloseAnswer:
    """End the close as abandoned, and return that answer.

    With `keep_tips`, refs go on keeping its tips.
    The worklog is told what has landed all the same, as in one repo of two. `repos` is
    empty if they could not be read.
    """
    work: dict[str, Any] = {"originals": landed_work.originals_of(close.slot)}
    if repos and close.record.tail_started:
        with contextlib.suppress(LandedError, OSError):
            work = landed_work.read_unfinished(repos)._asdict()
    close.record_ending(Ending.ABANDONED)
    refs = close.release_refs(keep_tips)
    close.log("abandoned", reason=reason, refs=refs, **work)
    return CloseAnswer(CloseAbandoned(reason, refs), close.warnings)
