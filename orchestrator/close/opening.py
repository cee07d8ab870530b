"""The start of a call: mending what a kill left, and taking in the caller's words."""

import contextlib
from collections.abc import Callable

from landed.orchestrator.close import answers, guards, postconditions, rules, wrong_base
from landed.orchestrator.close.announce import landings
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.close.arguments import Words
from landed.orchestrator.close.gate import GateFailed
from landed.orchestrator.close.reading import Reading
from landed.orchestrator.queue import tickets
from landed.orchestrator.state import locks, snapshot
from landed.orchestrator.state.outcomes import CallRefused, Stuck
from landed.orchestrator.state.progress import Ending
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import branch, conflict, move
from landed.verify.config.config import Config
from landed.verify.remedies import interrupted
from landed.verify.slot.original import original_of
from landed.verify.support.errors import LandedError, as_landed_error


def prepare(close: Close, words: Words) -> None:
    """Before the first snapshot."""
    close.terms = [f"into={words.into}"] if words.into else []
    close.record = close.record._replace(mode=words.mode or close.record.mode)
    if problems := close.slot.scope_errors() + close.slot.vanished():
        raise GateFailed(problems)
    if not words.dry_run:
        _recover(close)
    # Repeating the last answer of a sync must not turn it into a close.
    _resume_if_unchanged(close, in_its_mode=bool(words.verb and not words.mode))


def adopt_the_rules(close: Close, reading: Reading) -> None:
    """Have a new close go by the rules as its destination has them now."""
    if close.was_open or not close.slot.goes_by_its_checkout:
        return
    config = rules.read(close.slot, reading.repos()).config
    close.slot.config = config
    close.adopt(close.record._replace(config=config.text))
    primary = reading.repos().get(next(iter(close.slot.repos)))
    if primary and _destination_keys(config) != _destination_keys(primary.config):
        reading.forget()


def _destination_keys(config: Config) -> object:
    return config.base, config.remote, config.lines, config.reverted, config.push_remote


def _recover(close: Close) -> None:
    """Finish any move of a checkout that an earlier call left half done."""
    for member in close.slot.covered:
        repo = member.repo
        original = original_of(repo, in_slot=bool(close.slot.file))
        if original.path != repo.path:
            move.finish(repo)
        if move.is_recorded(original):
            with locks.base_of([original.common_dir]):
                try:
                    move.finish(original, is_shared=original.path != repo.path)
                except LandedError:
                    if original.path == repo.path:  # or else the landing reports it
                        raise
        conflict.refuse_if_cut_short(repo)
        if problem := interrupted.left_by_an_earlier_release(repo):
            raise Stuck("DIRTY", problem.cause, *problem.remedies)


def _resume_if_unchanged(close: Close, in_its_mode: bool) -> None:
    """A call after `complete`, with no new work, is the same close again."""
    last, fresh = close.on_disk, close.record
    if close.was_open or not last or last.ended is not Ending.COMPLETE:
        return
    close.adopt(
        fresh._replace(bases=last.bases, mode=last.mode if in_its_mode else fresh.mode)
    )
    with snapshot.read(close.slot) as repos:
        is_same = last.tips == snapshot.tips(repos.values())
        if is_same and not any(each.files.dirty() for each in repos.values()):
            close.resume(last)
        else:
            close.adopt(fresh)


def admit(close: Close, reading: Reading, words: Words) -> Callable[[], None]:
    """Refuse the call, or return what its answer does. A dry run runs no `check`."""
    admitted = guards.admit(close, reading.repos(), words)
    step = admitted.provided_done
    if step and not (words.dry_run and step.config):
        if problem := postconditions.unmet(close, reading, step):
            raise CallRefused("postcondition_failed", str(problem), step.key)
        reading.forget_facts()
    return admitted.effect


def choose_base(close: Close, words: Words, repos: Snapshot) -> None:
    """Only a branch shows where it was forked from, so detached work needs one."""
    guards.admit(close, repos, words)  # a call that is refused changes no base
    line = words.into
    for repo_state in repos.values():
        if repo_state.base != line:
            branch.refuse_to_leave_commits(repo_state, repo_state.tip_to_land)
    moving = [repos[name] for name in wrong_base.admit(close, repos, line)]
    for repo_state in () if words.dry_run else moving:
        # Left on the old base, the checkout would count as work for the line.
        if tip := repo_state.tip_to_land:
            branch.switch_to(repo_state, tip)
        wrong_base.let_go_of_the_base(close, repo_state, line)
    wrong_base.adopt(close, line, moving)


def abandon(close: Close, reason: str) -> CloseAnswer:
    """No trouble in a repo keeps a close from being given up."""
    landed: dict[str, str] = {}
    with contextlib.ExitStack() as stack:
        try:
            repos = stack.enter_context(snapshot.read(close.slot))
            originals = snapshot.originals(repos)
            # A batch that has this close is pushed before this, or not at all.
            stack.enter_context(locks.base_of(originals))
            tickets.remove(originals, [close.record.close])
            landed = landings(close, repos)
        except locks.Busy:
            raise
        except (LandedError, OSError) as error:
            close.warn(as_landed_error(error).cause)
        return answers.abandoned(close, reason).adding(landed)
