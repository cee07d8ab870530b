"""Rendering a close's answer as keys, for pipes, JSON and `orchestrator.api`.

Programs read these, so their names, values and order are public. ACTION comes first,
and NEXT, if there is one, last.
"""

from collections.abc import Iterable, Sequence
from typing import assert_never

from landed.orchestrator.close.results import (
    Announcements,
    AskedStep,
    CloseAbandoned,
    CloseComplete,
    CloseFailed,
    CloseRefused,
    DryRun,
    JudgmentToDo,
    QuestionForPerson,
    Result,
    WaitForMerge,
    WaitForTurn,
)
from landed.verify.support.remedy import Remedy
from landed.verify.support.shell import command

Keys = dict[str, str]


def render_keys(
    result: Result, warnings: Sequence[str], announcements: Announcements
) -> Keys:
    """Return all the keys of an answer with their values, in the order of printing."""
    keys = _result_keys(result) | _numbered("WARNING", warnings)
    if isinstance(result, CloseComplete):
        keys |= _numbered("SUMMARY", result.steps)
    keys |= _announcement_keys(announcements)
    if not isinstance(result, CloseComplete | CloseAbandoned):
        keys["NEXT"] = command(*result.next_call)
    return keys


def _numbered(key: str, values: Iterable[object]) -> Keys:
    """Return the values as text, under `KEY_1`, `KEY_2` and so on."""
    return {f"{key}_{number}": str(value) for number, value in enumerate(values, 1)}


def _result_keys(result: Result) -> Keys:
    """Return ACTION, and the keys that are particular to this kind of result."""
    match result:
        case JudgmentToDo():
            return _judgment_keys(result)
        case QuestionForPerson():
            return _question_keys(result)
        case WaitForMerge():
            return _merge_wait_keys(result)
        case WaitForTurn():
            return _turn_wait_keys(result)
        case CloseFailed():
            return _failure_keys(result)
        case CloseComplete():
            return _completion_keys(result)
        case CloseRefused():
            return {
                "ACTION": "error",
                "ERROR": result.code,
                "REASON": result.reason,
                "LAST_YIELDED": result.last_yielded,
            }
        case CloseAbandoned():
            keys = {"ACTION": "abandoned", "VERIFIED": "no", "REASON": result.reason}
            return keys | _numbered("KEPT", result.kept_refs)
        case DryRun():
            descriptions = (action.description for action in result.actions)
            return {"ACTION": "dry_run", **_numbered("WOULD", descriptions)}
    assert_never(result)


def _step_keys(step: AskedStep, prompt: str) -> Keys:
    """Return STEP and PROMPT, and for a step of one repo also REPO and REPO_PATH."""
    keys = {"STEP": step.key, "PROMPT": prompt}
    if step.repo:
        keys |= {"REPO": step.repo, "REPO_PATH": str(step.repo_path)}
    return keys


def _judgment_keys(judgment: JudgmentToDo) -> Keys:
    """Return the keys that hand a configured step to the caller, or to a person."""
    if judgment.times_unanswered is None:
        keys = {"ACTION": judgment.step.key}
    else:
        keys = {
            "ACTION": "user_input",
            "CONTEXT": "step_failed",
            "ATTEMPTS": str(judgment.times_unanswered),
            "REASON": "it was asked for and not answered, so a person has to decide",
        }
    keys |= _step_keys(judgment.step, judgment.prompt)
    if judgment.diff_ends is not None:
        keys["DIFF_RANGE"] = "..".join(judgment.diff_ends)
    if not judgment.step.repo:
        keys["REPOS"] = ",".join(judgment.repos)
    if judgment.items:
        keys["ITEMS"] = ",".join(f"{item}:on" for item in judgment.items)
    if judgment.needs_count:
        keys["PRODUCED"] = "required"
    return keys


def _question_keys(question: QuestionForPerson) -> Keys:
    """Return the keys of a question for a person, with the details that it has."""
    details = {
        "CONFLICTS": question.conflicts,
        "BRANCHES": question.branches,
        "PATHS": question.paths,
        "UNDOES": question.undoes,
        "RESTORE": question.restore,
        "CONFIRM": question.confirm,
    }
    return {
        "ACTION": "user_input",
        "CONTEXT": question.context,
        **_step_keys(question.step, question.prompt),
        **{key: value for key, value in details.items() if value is not None},
    }


def _merge_wait_keys(wait: WaitForMerge) -> Keys:
    """Return the keys that name the pull requests which are not merged yet."""
    keys = {
        "ACTION": wait.step.key,
        "WAITING": "yes",
        **_step_keys(wait.step, wait.prompt),
        "REPOS": ",".join(each.repo for each in wait.pull_requests),
    }
    if wait.branch is not None:
        keys["BRANCH"] = wait.branch
    for number, pull_request in enumerate(wait.pull_requests, 1):
        if pull_request.url:
            keys[f"URL_{number}"] = pull_request.url
    return keys


def _turn_wait_keys(wait: WaitForTurn) -> Keys:
    """Return the keys that say whose turn it is.

    They have no STEP, as there is nothing to do, and no WAITING, so no agent stops.
    """
    keys = {
        "ACTION": "await_turn",
        "AHEAD": str(wait.closes_ahead),
        "BEHIND": wait.holder,
        "WAITED": f"{wait.seconds_waited:.0f}",
    }
    holder = wait.holder
    if wait.holder_pid:
        holder += f" (process {wait.holder_pid})"
        keys["HOLDER_PID"] = str(wait.holder_pid)
    keys["PROMPT"] = f"It is the turn of {holder}. Call again to wait for yours."
    return keys


def _failure_keys(failed: CloseFailed) -> Keys:
    """Return a numbered FAILURE for each cause, with its REMEDY and other choices."""
    keys = {"ACTION": "verify_recover", "VERIFIED": "no"}
    if failed.waits_for_the_base:
        keys["WAITING"] = "yes"
    if failed.is_blocked:
        keys["ACTION"] = "blocked"
        keys["REASON"] = (
            "the same failure has come three times; a person has to look at it"
        )
    for number, failure in enumerate(failed.causes, 1):
        first, *others = failure.remedies
        keys[f"FAILURE_{number}"] = failure.cause
        keys[f"REMEDY_{number}"] = str(first)
        if failure.log:
            keys[f"LOG_{number}"] = str(failure.log)
        if first.commands:
            keys[f"EFFECT_{number}"] = f"{first.effect}: {first.says}"
        keys |= _numbered(f"CHOICE_{number}", map(_choice_text, others))
    return keys


def _choice_text(remedy: Remedy) -> str:
    """Return a remedy as `effect: what it does: commands`, or else as its advice."""
    if not remedy.commands:
        return remedy.says
    return f"{remedy.effect}: {remedy.says}: {remedy}"


def _completion_keys(complete: CloseComplete) -> Keys:
    """Return the keys that say that a close is complete, and what it passed over."""
    keys = {
        "ACTION": "complete",
        "VERIFIED": "yes",
        "SKIPPED": ",".join(complete.skipped),
        "SKIPPED_ERROR": ",".join(complete.failed_and_passed_over),
        "FORCED": ",".join(complete.forced),
    }
    if complete.archived_in:
        keys["ARCHIVED"] = str(complete.archived_in)
    return keys


def _announcement_keys(announcements: Announcements) -> Keys:
    """Return the numbered keys WILL_PUSH, LANDED and LEFT_OUT."""
    will_push = (
        f"{push.repo} {push.commits} {push.remote} {push.branch}"
        for push in announcements.will_push
    )
    landed = (f"{each.repo} {each.commit}" for each in announcements.landed)
    left_out = (f"{file.repo} {file.path}" for file in announcements.left_out)
    return {
        **_numbered("WILL_PUSH", will_push),
        **_numbered("LANDED", landed),
        **_numbered("LEFT_OUT", left_out),
    }
