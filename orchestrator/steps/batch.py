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
    staged_repos,
    staged_run,
    uncommitted,
)
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.config import own_config
from landed.verify.config.config import StepConfig
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.threads import parallel


class BatchMember(NamedTuple):
    """One close of a batch. The first is called the head, and has the turn."""

    close: Close
    ticket: Ticket
    plans: list[PushPlan]  # in the order in which the repos land
    tops: Sequence[Oid] = ()  # where its work ends in each of those, once rebased


class BatchResult(NamedTuple):
    """How an attempt at a batch has ended."""

    next_limit: int  # the most closes for another batch in this call
    was_run: bool  # False if the head was alone, and nothing has happened


class _BatchRules(NamedTuple):
    """What the closes of one batch have to have in common.

    A repo is named by its original's git folder, since a worktree's own name may be
    anything. That is None for a step of the whole slot.
    """

    config: str  # the text of the slot's landed.toml
    staging_folders: list[str]
    bases: dict[Path, str | None]
    configured_steps: list[tuple[StepConfig | None, Path | None]]
    landing_steps: list[tuple[str, Path | None]]


def land_together(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    turn: Turn,
    limit: int,
) -> BatchResult:
    """Test and push this close's work with that of waiting closes, `limit` at most.

    This close has the turn, and its work is rebased already. If the batch fails, the
    result's limit for the next one is half its size.
    """
    with ExitStack() as stack:
        try:
            members = _gather_members(stack, close, facts, candidate, turn, limit)
        except (LandedError, OSError):  # alone, the close finds out what is wrong
            members = []
        if len(members) < 2:
            return BatchResult(next_limit=1, was_run=False)

        closes = [member.close.record.close for member in members]
        together = _candidate_for_batch(members, candidate)
        close.log("batch-begun", closes=closes, commits=together.commits)
        steps = [step for step in close.plan.required if step.has_a_command]
        result = staged_run.run(close, facts, together, dict.fromkeys(steps, 1))
        if failure := result.failure:
            close.log("batch-failed", closes=closes, error=failure.error.cause)
            if not isinstance(failure.error, Stuck):
                batches.note_failure(turn, closes)
            return BatchResult(next_limit=len(members) // 2, was_run=True)

        for passed in result.passes:
            required_steps.log_pass(close, passed)
        judgments = [step for step in close.plan.required if step not in steps]
        answered = [Pass(step, together.staged_trees, 1) for step in judgments]
        try:
            _push_batch(members, [*result.passes, *answered], turn.originals)
        except (Ask, LandedError, OSError) as error:
            if isinstance(error, Ask):
                why = error.prompt
            else:
                why = as_landed_error(error).cause
            close.log("batch-failed", closes=closes, error=why)
            return BatchResult(next_limit=len(members) // 2, was_run=True)
    close.log("batch-landed", closes=closes, commits=together.commits)
    _, *taken_along = closes
    tickets.remove(turn.originals, taken_along)
    return BatchResult(next_limit=1, was_run=True)


def _gather_members(
    stack: ExitStack,
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    turn: Turn,
    limit: int,
) -> list[BatchMember]:
    """Return this close as the head, and the waiting closes that could be put on top.

    Each is rebased onto the one before. Their repos stay open in `stack`.
    """
    repos = {name: repo.state for name, repo in facts.items()}
    plans = _require_plain_plans(close, facts)
    tops = [candidate.commits[plan.name] for plan in plans]
    ticket = Ticket(str(close.slot.root), snapshot.tips(repos.values()))
    head = BatchMember(close, ticket, plans, tops)
    waiting, room = batches.candidates(turn, close.record.close, limit)
    if not (waiting and room) or _changes_a_config(head):
        return [head]
    uncommitted.refuse_any(repos)
    rules = _read_rules(close, repos)
    for plan, top in zip(plans, tops, strict=True):
        if top == plan.tip.commit:  # which no rebase has brought to the original
            original.fetch_commit(top, plan.repo_state.repo, plan.repo_state.original)

    def try_to_read(close_id: str) -> BatchMember | None:
        """Return a waiting close as a member, or None if it cannot join."""
        try:
            return _read_member(stack, close_id, waiting[close_id], rules)
        except Exception:  # it gets its own answer in its own turn
            return None

    def rebase_members(area: StagingArea) -> list[BatchMember]:
        """Rebase waiting closes until the batch is full, and list its members."""
        members, unread = [head], list(waiting)
        while unread and (free := room + 1 - len(members)):
            close_ids, unread = unread[:free], unread[free:]
            for member in filter(None, parallel(try_to_read, close_ids)):
                if stacked := _rebase_member(area, member, members[-1].tops):
                    members.append(stacked)
                    if _changes_a_config(stacked):
                        return members
        return members

    return staged_repos.run_in_area(close.slot, rebase_members)


def _require_plain_plans(
    close: Close, facts: Mapping[str, RepoFacts]
) -> list[PushPlan]:
    """List each repo's plan in landing order. Raise if one takes more than a rebase.

    That is so if its work has landed or is pushed, if it has private commits, state
    files or a merge with edits, or if the original is ahead of the remote.
    """
    plans = [facts[step.repo].require_plan() for step in close.plan.rebases]
    for plan in plans:
        is_in_already = plan.has_landed or facts[plan.name].pushed_as
        is_special = (
            plan.private_tips
            or plan.has_edited_merge
            or left_out.committed_state_files(plan)
        )
        if is_in_already or is_special or plan.onto != plan.target:
            raise LandedError(f"{plan.name} takes more than a rebase")
    return plans


def _read_member(
    stack: ExitStack, close_id: str, ticket: Ticket, rules: _BatchRules
) -> BatchMember:
    """Read a waiting close, and return it as a member that is not rebased yet.

    Raise unless it has these rules, and has only required commands left to run.
    """
    close = _load_open_close(close_id, ticket)
    repos = stack.enter_context(snapshot.read(close.slot))
    if _read_rules(close, repos) != rules:
        raise LandedError(f"{close_id} has other repos or rules")
    _require_unmoved(close, repos, ticket)
    for step in close.plan.configured:
        state = close.progress.step_state(step.key).state
        if step.required and step.is_judgment:
            is_left = state is not State.DONE or required.has_moved(close, repos, step)
        else:
            is_left = state is State.PENDING and not step.required
        if is_left:
            raise LandedError(f"{close_id} still has to take {step.key}")
    widened = scope.widened_record(close.record, repos, close.slot.branch)
    if widened.worked != close.record.worked or not promote.is_done(close, repos):
        raise LandedError(f"{close_id} has more work than it asked to land")
    facts = {name: repo_facts.read(close, repo) for name, repo in repos.items()}
    return BatchMember(close, ticket, _require_plain_plans(close, facts))


def _load_open_close(close_id: str, ticket: Ticket) -> Close:
    """Load the close of a ticket's slot. Raise unless that is this one, still open."""
    close = Close(Slot(Path(ticket.slot)))
    if not close.was_open or close.record.close != close_id:
        raise LandedError(f"{close_id} has ended")
    return close


def _require_unmoved(close: Close, repos: Snapshot, ticket: Ticket) -> None:
    """Raise unless the close has just the work that it asked to land."""
    if snapshot.tips(repos.values()) != ticket.tips:
        raise LandedError(f"{close.record.close} has moved")
    uncommitted.refuse_any(repos)


def _read_rules(close: Close, repos: Snapshot) -> _BatchRules:
    """Return a close's config, repos and steps, which all in a batch have to share."""
    slot, record, steps = close.slot, close.record, close.plan
    git_folder = {
        name: repo.original.common_dir.resolve() for name, repo in repos.items()
    }
    return _BatchRules(
        config=record.config,
        staging_folders=sorted(
            staged_repos.folder_name(slot, name) for name in slot.repos
        ),
        bases={git_folder[name]: record.bases.get(name) for name in repos},
        configured_steps=[
            (step.config, git_folder.get(step.repo)) for step in steps.configured
        ],
        landing_steps=[
            (step.name, git_folder.get(step.repo)) for step in steps.base_updates
        ],
    )


def _changes_a_config(member: BatchMember) -> bool:
    """Return whether its work changes a `landed.toml`, which later closes must obey."""
    for plan, top in zip(member.plans, member.tops, strict=True):
        before = own_config.read_from_base(plan.store, plan.name, [plan.target])
        after = own_config.read_from_base(plan.store, plan.name, [top])
        if before != after:
            return True
    return False


def _rebase_member(
    area: StagingArea, member: BatchMember, tops_below: Sequence[Oid]
) -> BatchMember | None:
    """Rebase a member onto one commit in each repo, and return it with its new tops.

    Return None if it conflicts or fails a check, and so has to stay behind.
    """
    tops = []
    try:
        for plan, onto in zip(member.plans, tops_below, strict=True):
            folder = staged_repos.folder_name(member.close.slot, plan.name)
            top = rebase.rebase_in_area(area, folder, plan, onto)
            if isinstance(top, Conflict):
                return None
            outgoing.check_work(OutgoingWork(member.close, plan, top), onto)
            tops.append(top)
        stacked = member._replace(tops=tops)
        _changes_a_config(stacked)  # which raises if a config cannot be read
    except (Ask, LandedError):
        return None
    return stacked


def _candidate_for_batch(
    members: Sequence[BatchMember], heads_own: Candidate
) -> Candidate:
    """Return the head's candidate, with each repo at the last member's top instead."""
    commits, trees = dict(heads_own.commits), dict(heads_own.trees)
    for plan, top in zip(members[0].plans, members[-1].tops, strict=True):
        commits[plan.name] = top
        trees[plan.name] = plan.store.commit(top).tree
    return heads_own._replace(commits=commits, trees=trees)


def _push_batch(
    members: Sequence[BatchMember], passes: Sequence[Pass], originals: Sequence[Path]
) -> None:
    """Push the batch, unless a close has moved or been given up during the tests."""

    def require_unchanged(member: BatchMember) -> None:
        """Raise if the member's record, branch or files have changed meanwhile."""
        close = _load_open_close(member.close.record.close, member.ticket)
        if close.record != member.close.record:
            raise LandedError(f"{close.record.close} has been told something new")
        for plan in member.plans:
            now = Repo(plan.repo_state.repo.path)
            if now.branches.get(plan.tip.name) != plan.tip.commit:
                raise LandedError(f"{close.record.close} has moved")
        with snapshot.read(close.slot) as repos:
            uncommitted.refuse_any(repos)

    with locks.bases_locked(originals):
        parallel(require_unchanged, members)
        pushes = []
        for index in range(len(members[0].plans)):
            works = [
                OutgoingWork(member.close, member.plans[index], member.tops[index])
                for member in members
            ]
            pushes.append(land.prepare_push(works, passes))
        for push in pushes:
            push()
