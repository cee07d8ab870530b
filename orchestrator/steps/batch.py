"""A batch: the close whose turn it is tests and pushes the work of others with its own.

It reads their slots, and writes nothing there. They complete at their next call.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.publish import outgoing, route
from landed.orchestrator.publish.outgoing import Work
from landed.orchestrator.publish.route import Route
from landed.orchestrator.queue import batches, tickets
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.queue.turn import Turn
from landed.orchestrator.state import locks, required, scope, snapshot
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import checkout, promote, replay, state_files, trial
from landed.orchestrator.steps.land import prepare_works
from landed.verify.git.run import Oid
from landed.verify.slot.slot import Slot
from landed.verify.support.problem import Problem, as_problem


class Part(NamedTuple):
    """One close's part of a batch."""

    close: str
    ticket: Ticket
    tops: dict[str, Oid]  # where it ends in each of the head's repos


def land(close: Close, repos: Snapshot, turn: Turn, limit: int) -> int:
    """Try one batch of at most `limit` closes. Returns the limit for another."""
    try:
        parts = _stack(close, repos, turn, limit)
    except (Problem, OSError):  # alone, the close finds out what is wrong
        return 1
    closes = [part.close for part in parts]
    if len(parts) == 1:
        return 1
    close.log("batch-begun", closes=closes, commits=parts[-1].tops)
    passes = None
    try:
        passes = trial.run(close, repos, parts[-1].tops, close.plan.required)
        _push(close, repos, parts, passes)
    except (Ask, Problem, OSError) as error:
        why = error.prompt if isinstance(error, Ask) else as_problem(error).cause
        close.log("batch-failed", closes=closes, error=why)
        for name in parts[-1].tops:
            trial.end(repos[name])  # if that is what failed, the close stops here
        if passes is None and not isinstance(error, Stuck):
            batches.note_failure(turn, closes)
        return len(parts) // 2
    close.log("batch-landed", closes=closes, commits=parts[-1].tops)
    tickets.remove(turn.originals, closes[1:])
    return 1


def _stack(close: Close, repos: Snapshot, turn: Turn, limit: int) -> list[Part]:
    """The head's work comes first, and is on the base already."""
    ways = _ways(close, repos)
    ticket = Ticket(str(close.slot.root), snapshot.tips(repos.values()))
    parts = [Part(close.record.close, ticket, {way.name: way.goal for way in ways})]
    waiting, room = batches.candidates(turn, close.record.close, limit)
    for name, ticket in waiting.items():
        if len(parts) > room:
            break
        try:
            with ExitStack() as stack:
                other, its_repos = _read(stack, close, repos, name, ticket)
                if not _is_ready(other, its_repos):
                    continue
                tops = {
                    ours.name: _put_on(ours, other, way, parts[-1].tops[ours.name])
                    for ours, way in zip(ways, _ways(other, its_repos), strict=True)
                }
        except Exception:  # it gets its own answer in its own turn
            continue
        parts.append(Part(name, ticket, tops))
    return parts


def _ways(close: Close, repos: Snapshot) -> list[Route]:
    """In the order in which the repos land."""
    ways = [route.plan(close, repos[step.repo]) for step in close.plan.rebases]
    for way in ways:
        is_special = way.private or way.has_edited_merge or state_files.committed(way)
        if way.has_landed or way.onto != way.target or is_special:
            raise Problem(f"{way.name} takes more than a rebase")
    return ways


def _read(
    stack: ExitStack, head: Close, ours: Snapshot, name: str, ticket: Ticket
) -> tuple[Close, Snapshot]:
    """Raises unless that close still asks for just this work to land, by our rules."""
    close = Close(Slot(Path(ticket.slot)))
    if not close.was_open or close.record.close != name:
        raise Problem(f"{name} has ended")
    repos = stack.enter_context(snapshot.read(close.slot))
    if _rules(close, repos) != _rules(head, ours):
        raise Problem(f"{name} has other repos or rules")
    if snapshot.tips(repos.values()) != ticket.tips:
        raise Problem(f"{name} has moved")
    return close, repos


def _rules(close: Close, repos: Snapshot) -> object:
    """With each repo named by its original, as each worktree has a name of its own."""
    original = {name: r.original.common_dir.resolve() for name, r in repos.items()}
    plan, record = close.plan, close.record
    return (
        record.config,
        {original[name]: record.bases.get(name) for name in repos},
        [(step.config, original.get(step.repo)) for step in plan.configured],
        [(step.name, original.get(step.repo)) for step in plan.landing],
    )


def _is_ready(close: Close, repos: Snapshot) -> bool:
    """Nothing is left to do but required commands."""
    for step in close.plan.configured:
        if (
            step.required
            and step.is_judgment
            and not required.has_passed(close, repos, step)
        ):
            return False
        if not step.required and close.progress.of(step.key).state is State.PENDING:
            return False
    if any(r.repo.unfinished() or r.files.uncommitted() for r in repos.values()):
        return False
    widened = scope.widened(close.record, repos, close.slot.branch)
    return widened.worked == close.record.worked and promote.is_done(close, repos)


def _put_on(ours: Route, other: Close, way: Route, below: Oid) -> Oid:
    """In the head's clone. The original gets the result, so that every slot sees it."""
    clone, original = ours.repo_state.repo, ours.repo_state.original
    checkout.bring(way.tip.commit, way.repo_state.repo, clone)
    built = replay.replay(clone, ours.repo_state.store, way.commits, below)
    if built.conflict:
        raise Problem(f"{way.tip.name} conflicts")
    checkout.bring(built.head, clone, original)
    outgoing.check_work(Work(other, way, built.head), below)
    return built.head


def _push(
    head: Close, repos: Snapshot, parts: Sequence[Part], passes: Sequence[Pass]
) -> None:
    """Each close is read again, as it may have moved or been given up meanwhile."""
    with ExitStack() as stack:
        stack.enter_context(locks.base_of(snapshot.originals(repos)))
        works: dict[str, list[Work]] = {name: [] for name in parts[0].tops}
        for part in parts:
            close, its_repos = _read(stack, head, repos, part.close, part.ticket)
            for name, way in zip(works, _ways(close, its_repos), strict=True):
                works[name].append(Work(close, way, part.tops[name]))
        landings = [prepare_works(each, passes) for each in works.values()]
        for landing in landings:
            landing()
