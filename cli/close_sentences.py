"""Rendering a close's answer as sentences, for a person at a terminal."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import assert_never

from landed.cli.failure_lines import last_lines, without_code, without_output
from landed.cli.output import COMMAND_INDENT, counted, shorter_path
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.close.results import (
    Announcements,
    CloseAbandoned,
    CloseComplete,
    CloseFailed,
    CloseRefused,
    DryRun,
    DryRunAction,
    JudgmentToDo,
    QuestionForPerson,
    Result,
    WaitForMerge,
    WaitForTurn,
)
from landed.verify.proof.finding import short_id
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import AdvicePart, Command, Effect, Remedy, local
from landed.verify.support.shell import command

_ANSWERS_OUT_OF_TURN = ("invalid_step_done", "invalid_skip", "invalid_force_done")
_BUILT_IN_STEPS = {
    "promote": "copy the documents into the project",
    "rebase": "rebase the work of {repo}",
    "push": "push {repo} for a pull request",
    "await_merge": "wait for the merge of {repo}",
    "land": "push {repo}, and prove that it has landed",
    "stamp": "add an empty commit that closes the branch of {repo}",
    "close_issues": "close the issues",
    "archive": "archive the slot",
}


def render_sentences(answer: CloseAnswer) -> list[str]:
    """Return the lines that a terminal shows for an answer, ending with what to do."""
    return [
        *_announcement_lines(answer.announcements),
        *(f"Warning: {warning}" for warning in answer.warnings),
        *_result_lines(answer.result, has_landed=bool(answer.announcements.landed)),
    ]


def shorten_close_command(text: str) -> str:
    """Return a `landed close` command without its path, if we are in that slot.

    Any other command comes back as it is.
    """
    try:
        here = command("landed", "close", Location(Path()).root)
    except LandedError:
        return text
    if text == here or text.startswith(f"{here} "):
        return "landed close" + text.removeprefix(here)
    return text


def _command_line(words: Command) -> str:
    """Return a command as an indented line to copy, without a path that is needless."""
    return COMMAND_INDENT + shorten_close_command(command(*words))


def _announcement_lines(announcements: Announcements) -> Iterator[str]:
    """Yield what has landed, what will be pushed, and which files are left out."""
    for landed in announcements.landed:
        work = f"{landed.work} in {landed.repo}"
        yield f"The work of {work} has landed as {short_id(landed.commit)}."
    for push in announcements.will_push:
        commits = counted(push.commits, "commit")
        yield (
            f"This close will push {commits} of {push.work} in {push.repo} "
            f"to {push.branch} of {push.remote}."
        )
    for file in announcements.left_out:
        yield f"Left off the base: {file.repo} {file.path}"


def _result_lines(result: Result, has_landed: bool) -> Iterator[str]:
    """Return the lines that say what the call came to, whichever kind of result.

    `has_landed` says that the lines before them tell of some work that has.
    """
    match result:
        case JudgmentToDo():
            return _judgment_lines(result)
        case QuestionForPerson():
            return _question_lines(result)
        case WaitForMerge():
            return _merge_wait_lines(result)
        case WaitForTurn():
            return _turn_wait_lines(result)
        case CloseFailed():
            return _failure_lines(result, has_landed)
        case CloseRefused():
            return _refusal_lines(result)
        case CloseComplete():
            return _completion_lines(result)
        case CloseAbandoned():
            return _abandonment_lines(result)
        case DryRun():
            return _dry_run_lines(result)
    assert_never(result)


def _judgment_lines(judgment: JudgmentToDo) -> Iterator[str]:
    """Yield the step to do, how to see its change, and how to say that it is done."""
    step = judgment.step
    where = f", in the repo {step.repo}" if step.repo else ""
    yield f"The next step is {step.name}{where}. {judgment.prompt}"
    if judgment.diff_ends:
        folder = shorter_path(step.repo_path) if step.repo_path else "."
        git = ("git",) if folder == "." else ("git", "-C", folder)
        yield "To see the change:"
        yield _command_line(
            (*git, "diff", "..".join(map(short_id, judgment.diff_ends)))
        )
    if judgment.items:
        yield "Take out the steps that do not apply, and run:"
    else:
        yield "When you have done that, run:"
    yield _command_line(judgment.next_call)


def _question_lines(question: QuestionForPerson) -> Iterator[str]:
    """Yield a question, any details that it leaves out, and the commands to answer."""
    yield question.prompt
    details = {
        "Conflicts": question.conflicts,
        "Paths": question.paths,
        "Undoes": question.undoes,
        "Branches": question.branches,
    }
    for title, detail in details.items():
        if detail and detail not in question.prompt:
            yield f"{title}: {detail}"
    if question.restore:
        yield "To put the work back, run:"
        yield COMMAND_INDENT + shorten_close_command(question.restore)
    if question.confirm:
        yield "If it was meant, run:"
        yield COMMAND_INDENT + shorten_close_command(question.confirm)
        yield "If not, mend the branch and run:"
    elif question.restore:
        yield "Then run:"
    else:
        yield "To go on, run:"
    yield _command_line(question.next_call)


def _merge_wait_lines(wait: WaitForMerge) -> Iterator[str]:
    """Yield which repos wait for their pull requests, and what to run afterwards."""
    repos = ", ".join(each.repo for each in wait.pull_requests)
    yield f"The work of {repos} is pushed for a pull request, and has not landed yet."
    yield wait.prompt
    yield "After the merge, or after you amend it, run:"
    yield _command_line(wait.next_call)


def _turn_wait_lines(wait: WaitForTurn) -> Iterator[str]:
    """Yield whose turn it is to land, and how to go on waiting."""
    ahead = counted(wait.closes_ahead, "close")
    holder = shorter_path(Path(wait.holder))
    if wait.holder_pid:
        holder += f" (process {wait.holder_pid})"
    waited = f"{wait.seconds_waited:.0f}"
    yield f"This close has {ahead} ahead of it, and it is the turn of {holder}."
    yield f"It has waited for {waited} s, and keeps its place. To wait on, run:"
    yield _command_line(wait.next_call)


def _failure_lines(failed: CloseFailed, has_landed: bool) -> Iterator[str]:
    """Yield each cause of a failure with its remedies, and what to run after them."""
    again = (
        ", and has failed in this way three times or more" if failed.is_blocked else ""
    )
    if failed.waits_for_the_base:
        again = ": the base fails its own tests, and the close waits for it"
    outcome = "The close is not complete" if has_landed else "The work has not landed"
    yield f"{outcome}{again}."
    for failure in failed.causes:
        output = last_lines(failure.log) if failure.log else ()
        shorten = without_output if failure.log else without_code
        yield f"- {shorten(failure.cause)}"
        yield from (f"  | {line}" for line in output)
        if failure.log:
            yield f"  All of its output is in {failure.log}"
        for index, remedy in enumerate(failure.remedies):
            yield from _remedy_lines(remedy, is_first=index == 0)
    yield from _next_call_lines(failed.causes[-1].remedies[0], failed.next_call)


def _next_call_lines(remedy: Remedy, next_call: Command) -> Iterator[str]:
    """Yield the call to make after a remedy, unless that ends with one itself."""
    if remedy.commands and remedy.commands[-1][:2] == ("landed", "close"):
        return
    offered = [words for part in remedy.parts for words in part.commands]
    if any("reconfigure=yes" in words for words in offered):
        yield "Or, if landed.toml stays as it is, run:"
    else:
        yield "Then run:"
    yield _command_line(next_call)


def _remedy_lines(remedy: Remedy, is_first: bool) -> Iterator[str]:
    """Yield what a remedy does, and its commands. A later one begins with "Or"."""
    if remedy.commands:
        effect = "" if remedy.effect is Effect.LOCAL else f" (this {remedy.effect})"
        yield f"  {'To' if is_first else 'Or, to'} {remedy.says}{effect}:"
        yield _commands_line(remedy.commands)
        return
    label = "Remedy: " if is_first else "Or: "
    for part in remedy.parts or [AdvicePart(remedy.says)]:
        if part.commands:
            yield f"  {label}{part.says}:"
            yield _commands_line(part.commands)
        else:
            yield f"  {label}{part.says}{'.' if remedy.parts else ''}"
        label = ""


def _commands_line(commands: Sequence[Command]) -> str:
    """Return commands as one indented line, as they would be typed from here."""
    texts = []
    for words in commands:
        text = shorten_close_command(command(*words))
        if text == command(*words):
            text = str(local("", words).shorten_commands(Path.cwd()))
        texts.append(text)
    return COMMAND_INDENT + " && ".join(texts)


def _refusal_lines(refused: CloseRefused) -> Iterator[str]:
    """Yield why a call was refused, and the command that goes on with the close."""
    yield f"Nothing was changed: {refused.reason}"
    if refused.code in _ANSWERS_OUT_OF_TURN:
        yield "To be asked for the next step, run:"
    else:
        yield "Once that is put right, go on with:"
    yield _command_line(refused.next_call)


def _completion_lines(complete: CloseComplete) -> Iterator[str]:
    """Yield the steps that were passed over, any archive, and that it is complete."""
    passed_over = {
        "Skipped": complete.skipped,
        "Failed, and passed over": complete.failed_and_passed_over,
        "Recorded as done by hand": complete.forced,
    }
    for title, steps in passed_over.items():
        if steps:
            yield f"{title}: {', '.join(steps)}."
    if not complete.had_work:
        yield "There was nothing to land."
    if attic_folder := complete.archived_in:
        # A shell that was in the slot has moved with it, and "." would tell it nothing.
        is_inside = Path.cwd().is_relative_to(attic_folder)
        shown = attic_folder if is_inside else shorter_path(attic_folder)
        yield f"The slot is archived in {shown}."
    yield "The close is complete, and verified."


def _abandonment_lines(abandoned: CloseAbandoned) -> Iterator[str]:
    """Yield why the close was given up, and the refs that keep its work."""
    yield f"The close is given up, and did not complete: {abandoned.reason}"
    if abandoned.kept_refs:
        yield "To get a version of the work back, run git branch NAME REF in its repo:"
    for kept in abandoned.kept_refs:
        yield COMMAND_INDENT + kept.replace(":", ": ", 1)


def _dry_run_lines(dry_run: DryRun) -> Iterator[str]:
    """Yield what a real call would do, any remedy for its stop, and what to run."""
    yield "Nothing was changed. The close would:"
    steps = [action.step_to_run for action in dry_run.actions if action.step_to_run]
    merged = {step.repo for step in steps if step.name == "await_merge"}
    for action in dry_run.actions:
        yield f"  - {_describe_action(action, merged)}"
    error = dry_run.actions[-1].error
    if not (error and error.remedies):
        yield "To do that, run:"
        yield _command_line(dry_run.next_call)
        return
    for index, remedy in enumerate(error.remedies):
        yield from _remedy_lines(remedy, is_first=index == 0)
    yield from _next_call_lines(error.remedies[0], dry_run.next_call)


def _describe_action(action: DryRunAction, merged: Collection[str]) -> str:
    """Return an action of a dry run in words, with a built-in step spelled out.

    `merged` has the repos that land by the merge of a pull request, and not by a push.
    """
    if action.error:
        return f"stop: {without_code(action.error.cause)}"
    if action.question:
        return f"stop and ask: {action.question}"
    step = action.step_to_run
    if step and not step.config:
        if step.name == "land" and step.repo in merged:
            return f"prove that {step.repo} has landed"
        return _BUILT_IN_STEPS[step.name].format(repo=step.repo)
    return action.description
