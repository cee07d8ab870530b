"""A batch: the close whose turn it is tests and pushes the work of others with its own.

It reads their slots, and writes nothing there. Each moves its branch and completes at
its next call.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.publish import outgoing
from landed.orchestrator.publish.outgoing import OutgoingWork
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.queue import batches, tickets
from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.queue.turn import Turn
from landed.orchestrator.staging.area import StagingArea
from landed.orchestrator.staging.rebase import Conflict
from landed.orchestrator.state import locks, required, scope, snapshot
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import facts as repo_facts
from landed.orchestrator.steps import (
    land,
    left_out,
    original,
    promote,
    rebase,
    required_steps,
    staged,
    staged_run,
    uncommitted,
)
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.config import own_config
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.threads import parallel


class BatchMember(NamedTuple):
    """One close of a batch. The first is the head, whose turn it is."""

    close: Close
    ticket: Ticket
    routes: list[PushPlan]  # in the order in which the repos land
    tops: Sequence[Oid] = ()  # where its work ends in each of those repos


class BatchResult(NamedTuple):
    next_limit: int  # the most closes for another batch in this call
    was_run: bool  # False if the head was alone, and nothing has happened


def land_together(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    turn: Turn,
    limit: int,
) -> BatchResult:
    """Test and push one batch of at most `limit` closes. The head's work is rebased."""
    with ExitStack() as stack:
        try:
            members = _gather(stack, close, facts, candidate, turn, limit)
        except (LandedError, OSError):  # alone, the close finds out what is wrong
            members = []
        if len(members) < 2:
            return BatchResult(1, was_run=False)

        closes = [member.close.record.close for member in members]
        together = _candidate_of(members, candidate)
        close.log("batch-begun", closes=closes, commits=together.commits)
        steps = [step for step in close.plan.required if step.has_a_command]
        passes, failure = staged_run.run(
            close, facts, together, dict.fromkeys(steps, 1)
        )
        if failure:
            close.log("batch-failed", closes=closes, error=failure.error.cause)
            if not isinstance(failure.error, Stuck):
                batches.note_failure(turn, closes)
            return BatchResult(len(members) // 2, was_run=True)

        for passed in passes:
            required_steps.log_pass(close, passed)
        judgments = [step for step in close.plan.required if step not in steps]
        passes += [Pass(step, together.trees, 1) for step in judgments]
        try:
            _push(members, passes, turn.originals)
        except (Ask, LandedError, OSError) as error:
            why = (
                error.prompt if isinstance(error, Ask) else as_landed_error(error).cause
            )
            close.log("batch-failed", closes=closes, error=why)
            return BatchResult(len(members) // 2, was_run=True)
    close.log("batch-landed", closes=closes, commits=together.commits)
    tickets.remove(turn.originals, closes[1:])
    return BatchResult(1, was_run=True)


def _gather(
    stack: ExitStack,
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    turn: Turn,
    limit: int,
) -> list[BatchMember]:
    """Return the head, and the waiting closes whose work could be rebased on top."""
    repos = {name: repo.state for name, repo in facts.items()}
    routes = _plain_routes(close, facts)
    tops = [candidate.commits[route.name] for route in routes]
    ticket = Ticket(str(close.slot.root), snapshot.tips(repos.values()))
    head = BatchMember(close, ticket, routes, tops)
    waiting, room = batches.candidates(turn, close.record.close, limit)
    if not (waiting and room) or _changes_the_rules(head):
        return [head]
    uncommitted.refuse_any(repos)
    rules = _rules(close, repos)
    for route, top in zip(routes, tops, strict=True):
        if top == route.tip.commit:  # which no rebase has brought to the original
            original.bring(top, route.repo_state.repo, route.repo_state.original)

    def read(name: str) -> BatchMember | None:
        try:
            return _read_member(stack, name, waiting[name], rules)
        except Exception:  # it gets its own answer in its own turn
            return None

    def rebase_members(area: StagingArea) -> list[BatchMember]:
        members, unread = [head], list(waiting)
        while unread and (free := room + 1 - len(members)):
            names, unread = unread[:free], unread[free:]
            for member in filter(None, parallel(read, names)):
                if stacked := _put_on_top(area, member, members):
                    members.append(stacked)
                    if _changes_the_rules(stacked):
                        return members
        return members

    return staged.for_slot(close.slot, rebase_members)


def _plain_routes(close: Close, facts: Mapping[str, RepoFacts]) -> list[PushPlan]:
    """Return the routes in landing order. Raise if one takes more than a rebase."""
    routes = [facts[step.repo].require_plan() for step in close.plan.rebases]
    for route in routes:
        is_out = route.has_landed or facts[route.name].pushed_as
        is_special = (
            route.private
            or route.has_edited_merge
            or left_out.committed_state_files(route)
        )
        if is_out or is_special or route.onto != route.target:
            raise LandedError(f"{route.name} takes more than a rebase")
    return routes


def _read_member(
    stack: ExitStack, name: str, ticket: Ticket, rules: object
) -> BatchMember:
    """Read a waiting close. Raise unless it has our rules, and only commands left."""
    close = _open_close(name, ticket)
    repos = stack.enter_context(snapshot.read(close.slot))
    if _rules(close, repos) != rules:
        raise LandedError(f"{name} has other repos or rules")
    _require_unmoved(close, repos, ticket)
    for step in close.plan.configured:
        state = close.progress.of(step.key).state
        if step.required and step.is_judgment:
            is_left = state is not State.DONE or required.has_moved(close, repos, step)
        else:
            is_left = state is State.PENDING and not step.required
        if is_left:
            raise LandedError(f"{name} still has to take {step.key}")
    widened = scope.widened(close.record, repos, close.slot.branch)
    if widened.worked != close.record.worked or not promote.is_done(close, repos):
        raise LandedError(f"{name} has more work than it asked to land")
    facts = {each: repo_facts.read(close, state) for each, state in repos.items()}
    return BatchMember(close, ticket, _plain_routes(close, facts))


def _open_close(name: str, ticket: Ticket) -> Close:
    close = Close(Slot(Path(ticket.slot)))
    if not close.was_open or close.record.close != name:
        raise LandedError(f"{name} has ended")
    return close


def _require_unmoved(close: Close, repos: Snapshot, ticket: Ticket) -> None:
    """Raise unless the close has just the work that it asked to land."""
    if snapshot.tips(repos.values()) != ticket.tips:
        raise LandedError(f"{close.record.close} has moved")
    uncommitted.refuse_any(repos)


def _rules(close: Close, repos: Snapshot) -> object:
    """Return what closes of one batch share. Worktrees go by their originals."""
    git_folder = {name: r.original.common_dir.resolve() for name, r in repos.items()}
    plan, record = close.plan, close.record
    return (
        record.config,
        sorted(staged.folder_of(close.slot, name) for name in close.slot.repos),
        {git_folder[name]: record.bases.get(name) for name in repos},
        [(step.config, git_folder.get(step.repo)) for step in plan.configured],
        [(step.name, git_folder.get(step.repo)) for step in plan.landing],
    )


def _changes_the_rules(member: BatchMember) -> bool:
    """Return whether it changes a `landed.toml`, which later closes have to obey."""
    for route, top in zip(member.routes, member.tops, strict=True):
        store = route.repo_state.store
        before, after = (
            own_config.on_base(store, route.name, [c]) for c in (route.target, top)
        )
        if before != after:
            return True
    return False


def _put_on_top(
    area: StagingArea, member: BatchMember, below: Sequence[BatchMember]
) -> BatchMember | None:
    """Rebase a member onto those before it. Return None if it has to stay behind."""
    tops = []
    try:
        for route, onto in zip(member.routes, below[-1].tops, strict=True):
            folder = staged.folder_of(member.close.slot, route.name)
            top = rebase.rebase_in(area, folder, route, onto)
            if isinstance(top, Conflict):
                return None
            outgoing.check_work(OutgoingWork(member.close, route, top), onto)
            tops.append(top)
        stacked = member._replace(tops=tops)
        _changes_the_rules(stacked)  # which raises if they cannot be read
    except (Ask, LandedError):
        return None
    return stacked


def _candidate_of(members: Sequence[BatchMember], heads_own: Candidate) -> Candidate:
    commits, trees = dict(heads_own.commits), dict(heads_own.trees)
    for route, top in zip(members[0].routes, members[-1].tops, strict=True):
        commits[route.name] = top
        trees[route.name] = route.repo_state.store.commit(top).tree
    return heads_own._replace(commits=commits, trees=trees)


def _push(
    members: Sequence[BatchMember], passes: Sequence[Pass], originals: Sequence[Path]
) -> None:
    """Push the batch, unless a close has moved or been given up during the tests."""

    def require_unchanged(member: BatchMember) -> None:
        close = _open_close(member.close.record.close, member.ticket)
        if close.record != member.close.record:
            raise LandedError(f"{close.record.close} has been told something new")
        for route in member.routes:
            now = Repo(route.repo_state.repo.path)
            if now.branches.get(route.tip.name) != route.tip.commit:
                raise LandedError(f"{close.record.close} has moved")
        with snapshot.read(close.slot) as repos:
            uncommitted.refuse_any(repos)

    with locks.base_of(originals):
        parallel(require_unchanged, members)
        landings = []
        for index in range(len(members[0].routes)):
            works = [
                OutgoingWork(m.close, m.routes[index], m.tops[index]) for m in members
            ]
            landings.append(land.prepare_push(works, passes))
        for landing in landings:
            landing()
