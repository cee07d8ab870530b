"""The vetoes, which are asked of every witness. They can only turn a yes into a no."""

from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.checker.witness import WitnessStep, Work
from landed.verify.git.graph import Divergence
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.subtree import folder_of
from landed.verify.replay.target import TargetFiles
from landed.verify.support.budget import OutOfBudget
from landed.verify.support.errors import LandedError
from landed.verify.vetoes.losses import Losses, find_losses
from landed.verify.vetoes.reverts import course_of, reverting_commit
from landed.verify.vetoes.takebacks import TakeBack, take_backs

# In versions of a file passed. It is ten times the search's, as no answer is worse.
BUDGET = 1_000_000
_BUDGET_FOR_A_FILE = 2_000


class Objections(NamedTuple):
    scope: Scope  # whose target knows the files' names
    at: int  # where the last of the work arrived, or the last of what is owed came
    owed: Sequence[Change] = ()  # what still has to land
    losses: Losses = Losses()


def objections(scope: Scope, work: Work, steps: Sequence[WitnessStep]) -> Objections:
    """Ask every veto. One that cannot be asked to its end raises an error."""
    files = len(scope.branch.net.changes)
    try:
        with scope.history.budget.of(BUDGET + _BUDGET_FOR_A_FILE * files):
            return _objections(scope, work, steps)
    except OutOfBudget:
        last = max(scope.history.arrival(step.at) for step in steps)
        raise LandedError(
            f"the work was in {scope.history.commit(last)[:10]}, and the search for a "
            "revert or a take-back of it reached its limit",
            "ask about fewer commits (A..B), or about an earlier target (--into)",
        ) from None


def _objections(scope: Scope, work: Work, steps: Sequence[WitnessStep]) -> Objections:
    line, branch = scope.history, scope.branch
    at = max(line.arrival(step.at) for step in steps)
    if scope.kind is Ancestry.NOTHING_TO_LAND:
        return Objections(scope, at)
    if scope.kind is Ancestry.NOT_MERGED:
        return _to_a_copy(scope, work, steps, at)

    arrival = line.arrival(branch.tip)
    carrier, found = None, []
    if scope.kind is Ancestry.MERGED:
        found = take_backs(branch, scope.target, scope.start, arrival, arrival)
        if branch.tip not in line.store.commit(line.commit(arrival)).parents:
            # Later commits came in with the tip, and what they put back is theirs.
            found = [each for each in found if _is_no_commits_doing(scope, each)]
            found += _kept_by_its_own_merge(scope, arrival)
        carrier = branch.tip
    if still_owed := _still_owed(scope, found):
        return still_owed
    course = course_of(branch, scope.target, arrival, carrier)
    losses = find_losses(scope, work, course)
    return Objections(scope, _last_undone(found, at), (), losses)


def _is_no_commits_doing(scope: Scope, found: TakeBack) -> bool:
    """The draft came before the tip did, or by a merge whose sides both lacked it."""
    line, tip, undo = scope.history, scope.branch.tip, found.undo
    facts, arrival = line.merger.facts, line.commit(line.arrival(tip))

    def has_the_draft(commit: Oid) -> bool:
        entry = line.store.entry(commit, undo.path)
        marks = facts.line_changes(undo.inverse)
        return entry == undo.old or bool(marks and facts.bears(marks, entry))

    return found.came_at < line.arrival(tip) or any(
        merge == arrival or has_the_draft(merge)
        for merge, carrier, other in line.crossings(tip)
        if not (has_the_draft(carrier) or has_the_draft(other))
    )


def _kept_by_its_own_merge(scope: Scope, arrival: int) -> list[TakeBack]:
    """What the branch took back, and the merge that took it onto a side did not."""
    line, store, tip = scope.history, scope.history.store, scope.branch.tip
    if len(scope.branch.own) < 2:
        return []
    merge = next(
        (
            c
            for c in line.descendants_on_target(tip)
            if tip in store.commit(c).parents[1:]
        ),
        None,
    )
    if not merge:
        return []
    side = line.of(merge)
    divergence = Divergence.at(store, tip, side.bases_before(tip))
    if not set(divergence.own) <= set(scope.branch.own):  # only a range of it is asked
        return []
    floor = side.floor(divergence.bases)
    branch = Branch(side, divergence, scope.branch.is_exempt)
    return [
        TakeBack(undo, arrival, arrival, scope.replay.next_holding(undo, arrival))
        for undo, *_, undone_at in take_backs(
            branch, TargetFiles(side, floor), floor + 1, 0
        )
        if undone_at is None
    ]


def _to_a_copy(
    scope: Scope, work: Work, steps: Sequence[WitnessStep], at: int
) -> Objections:
    """The target has the work's changes, and not its commits."""
    line, branch = scope.history, scope.branch
    *stages, last = (step for step in steps if not line.has(step.end))
    if not branch.net and not stages:
        found = take_backs(branch, scope.target, scope.start, landing=None)
        if still_owed := _still_owed(scope, found):
            return still_owed
        losses = find_losses(scope, work, course_of(branch, scope.target, 0))
        return Objections(scope, at, (), losses)

    landing = line.arrival(last.at)
    carrier = None if last.at in line else last.at
    if folder := folder_of(line, carrier) if carrier else _subtree(scope, last):
        scope = scope.under(folder)._replace(start=landing)
    found = take_backs(branch, scope.target, scope.start, landing)
    owed = _only_renamed(scope.replay, landing)
    for stage in stages:
        earlier = branch.up_to(stage.end)
        if reverting_commit(course_of(earlier, scope.target, line.arrival(stage.at))):
            owed += (c for c in scope.replay.missing(landing) if c not in owed)
    if owed:
        return Objections(scope, at, owed)
    if still_owed := _still_owed(scope, found):
        return still_owed
    course = course_of(branch, scope.target, landing, carrier)
    losses = find_losses(scope, work, course)
    return Objections(scope, _last_undone(found, at), (), losses)


def _subtree(scope: Scope, step: WitnessStep) -> str:
    """The folder into which the step copied an unrelated history, if it did."""
    if step.start or not step.moved or scope.parts:
        return ""
    old, new = step.moved[0]
    return new.removesuffix(old) if new.endswith(f"/{old}") else ""


def _only_renamed(replay: Replay, at: int) -> list[Change]:
    """The work removes these files, and the target has them under another name."""
    target = replay.target
    return [
        change
        for change in replay.work.changes
        if not change.new
        and not target.history.entry(at, target.translate(change.path))
        and not replay.holds(change, at)
    ]


def _still_owed(scope: Scope, found: list[TakeBack]) -> Objections | None:
    owed = [each for each in found if each.undone_at is None]
    if not owed:
        return None
    brought_at = max(each.brought_at for each in owed)
    return Objections(scope, brought_at, [each.undo for each in owed])


def _last_undone(found: list[TakeBack], at: int) -> int:
    return max([at, *(each.undone_at for each in found if each.undone_at is not None)])
