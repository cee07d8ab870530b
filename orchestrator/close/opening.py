"""The start of a call: mending what a kill left, and taking in the caller's words."""

import contextlib
from collections.abc import Callable

from landed.orchestrator.close import (
    answers,
    guards,
    other_branch,
    postconditions,
    wrong_base,
)
from landed.orchestrator.close.announce import landed_repos
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.close.arguments import CloseArguments
from landed.orchestrator.close.call import Reading
from landed.orchestrator.close.gate import GateFailed
from landed.orchestrator.close.results import Announcements
from landed.orchestrator.queue import tickets
from landed.orchestrator.state import locks, snapshot
from landed.orchestrator.state.outcomes import CallRefused, Stuck
from landed.orchestrator.state.progress import Ending
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import branch, conflict, detached, move
from landed.verify.remedies import interrupted
from landed.verify.slot import depends
from landed.verify.slot.original import find_original
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error


def prepare_call(close: Close, words: CloseArguments) -> None:
    """Get a close ready for a call, before its repos are read.

    This follows a renamed branch, takes the call's mode, raises if the scope is wrong,
    finishes what a killed call left half done, gives a detached worktree a branch, and
    resumes a complete close that has no new work.
    """
    other_branch.follow_rename(close)
    close.unrecorded_words = [f"into={words.into}"] if words.into else []
    close.record = close.record._replace(mode=words.mode or close.record.mode)
    if errors := close.slot.scope_errors() + close.slot.missing_repo_errors():
        raise GateFailed(errors)
    if words.verb != "reconfigure":  # which may be bringing the correction
        named = depends.named_repos(close.slot)
        if errors := depends.unknown_repo_errors(close.slot, named):
            raise GateFailed(errors)
    if not words.dry_run:
        _finish_interrupted_moves(close.slot)
    # With no close open, an answer is about to be refused, and must leave no trace.
    if not words.dry_run and (close.was_open or words.verb in ("", "reconfigure")):
        detached.give_branch(close)
    # Repeating the last answer of a sync must not turn it into a close.
    _resume_if_unchanged(close, in_its_mode=bool(words.verb and not words.mode))


def _finish_interrupted_moves(slot: Slot) -> None:
    """Finish any move of a checkout that an earlier call left half done.

    Raise if a checkout has something else half done, which the user has to recover.
    """
    for member in slot.covered:
        repo = member.repo
        original = find_original(repo, in_slot=bool(slot.file))
        if original.path != repo.path:
            move.finish(repo)
        if move.is_recorded(original):
            with locks.bases_locked([original.common_dir]):
                try:
                    move.finish(original, is_shared=original.path != repo.path)
                except LandedError:
                    if original.path == repo.path:  # or else the landing reports it
                        raise
        conflict.refuse_if_cut_short(repo)
        if error := interrupted.find_earlier_leftover(repo):
            raise Stuck("DIRTY", error.cause, *error.remedies)


def _resume_if_unchanged(close: Close, in_its_mode: bool) -> None:
    """Take the last close up again, if it is complete and there is no new work.

    With `in_its_mode` it stays the sync or close that it was.
    """
    last, fresh = close.stored_progress, close.record
    if close.was_open or not last or last.ended is not Ending.COMPLETE:
        return
    mode = last.mode if in_its_mode else fresh.mode
    close.use_record(fresh._replace(bases=last.bases, mode=mode))
    with snapshot.read(close.slot) as repos:
        is_same = last.tips == snapshot.tips(repos.values())
        if is_same and not any(each.files.dirty() for each in repos.values()):
            close.resume(last)
        else:
            close.use_record(fresh)


def admit_answer(
    close: Close, reading: Reading, words: CloseArguments
) -> Callable[[], None]:
    """Return the function that applies the caller's answer, or refuse the call.

    A step that is called done must really be so. A dry run runs no `check` to find out.
    """
    admitted = guards.admit(close, reading.repos(), words)
    step = admitted.step_to_check
    if step and not (words.dry_run and step.config):
        if error := postconditions.why_step_is_not_done(close, reading, step):
            raise CallRefused("postcondition_failed", str(error), step.key)
        reading.forget_facts()
    return admitted.effect


def apply_into(close: Close, words: CloseArguments, repos: Snapshot) -> None:
    """Make the branch that `into=` names the base of each repo forked from it.

    Only a branch shows where it was forked from, so detached work is refused.
    """
    guards.admit(close, repos, words)  # a call that is refused changes no base
    new_base = words.into
    for repo_state in repos.values():
        if repo_state.base != new_base:
            branch.refuse_to_leave_commits(repo_state, repo_state.tip_to_land)
    moving = wrong_base.admit_into(close, repos, new_base)
    if not words.dry_run:
        for repo_state in moving:
            # Left on the old base, the checkout would count as work for the new one.
            if tip := repo_state.tip_to_land:
                branch.switch_to(repo_state, tip)
            wrong_base.unpin_the_old_base(close, repo_state, new_base)
            wrong_base.correct_the_recorded_base(repo_state, new_base)
    close.use_record(wrong_base.with_new_base(close.record, new_base, moving))


def abandon(close: Close, reason: str) -> CloseAnswer:
    """Give up the close: leave the queue, keep its tips, and return the answer.

    A close that has landed and been left keeps none, or they would pass for given up.
    An error in a repo is only a warning, so that a close can always be given up.
    """
    announcements = Announcements()
    repos: Snapshot = {}
    keep_tips = True
    with contextlib.ExitStack() as stack:
        try:
            repos = stack.enter_context(snapshot.read(close.slot))
            originals = snapshot.original_git_dirs(repos)
            # A batch that has this close is pushed before this, or not at all.
            stack.enter_context(locks.bases_locked(originals))
            tickets.remove(originals, [close.record.close])
            announcements = Announcements(landed=landed_repos(close, repos))
            keep_tips = not other_branch.has_landed_and_been_left(close, repos)
            for repo in (state.repo for state in repos.values()):
                if verb := repo.unfinished_command():
                    close.warn(
                        f"a {verb} is still unfinished in {repo.path}; finish it, or "
                        f"give it up with {repo.command(verb, '--abort')}"
                    )
        except locks.Busy:
            raise
        except (LandedError, OSError) as error:
            close.warn(as_landed_error(error).cause)
        answer = answers.abandoned(close, repos, reason, keep_tips)
        return answer._replace(announcements=announcements)
