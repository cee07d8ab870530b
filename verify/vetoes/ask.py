"""The vetoes, which are asked of every witness. They can only turn a yes into a no."""

from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.checker.witness import WitnessStep, Work
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.graph import Divergence
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.subtree import subtree_folder
from landed.verify.replay.target import TargetFiles
from landed.verify.support.budget import OutOfBudget
from landed.verify.support.errors import LandedError
from landed.verify.vetoes.losses import Losses, find_losses
from landed.verify.vetoes.reverts import branch_course, reverting_commit
from landed.verify.vetoes.takebacks import TakeBack, find_take_backs

# In versions of a file passed. It is ten times the search's, as no answer is worse.
BUDGET = 1_000_000
_BUDGET_FOR_A_FILE = 2_000


class Objections(NamedTuple):
    """What the vetoes hold against a witness: changes still owed, or work lost."""

    scope: Scope  # whose target knows the files' names
    position: (
        Position  # the latest commit that brought any of the work, or of what is owed
    )
    owed: Sequence[Change] = ()  # what still has to land
    losses: Losses = Losses()


def ask_vetoes(scope: Scope, work: Work, steps: Sequence[WitnessStep]) -> Objections:
    """Ask every veto about the steps of a witness, and return what they found.

    Raise if their budget runs out, as a veto that is half asked allows no answer.
    """
    history, file_count = scope.history, len(scope.branch.net.changes)
    last_arrival = max(history.arrival(step.at) for step in steps)
    try:
        with history.budget.limit(BUDGET + _BUDGET_FOR_A_FILE * file_count):
            if scope.ancestry is Ancestry.NOTHING_TO_LAND:
                at_the_tip = branch_course(scope.branch, scope.target, TIP)
                owed = list(at_the_tip.find_evaded_removals())
                return Objections(scope, last_arrival, owed)
            if scope.ancestry is Ancestry.NOT_MERGED:
                return _veto_copied_work(scope, work, steps, last_arrival)
            return _veto_merged_work(scope, work, last_arrival)
    except OutOfBudget:
        commit = history.commit(last_arrival)
        raise LandedError(
            f"the work was in {commit[:10]}, and the search for a "
            "revert or a take-back of it reached its limit",
            "ask about fewer commits (A..B), or about an earlier target (--into)",
        ) from None


def _veto_merged_work(scope: Scope, work: Work, last_arrival: Position) -> Objections:
    """Return the objections to work whose own commits are ancestors of the target.

    `last_arrival` is where the last step of the witness reached the target.
    """
    branch = scope.branch
    landing = scope.history.arrival(branch.tip)
    carrier, taken_back = None, []
    if scope.ancestry is Ancestry.MERGED:
        carrier = branch.tip
        taken_back = _find_merged_take_backs(scope, landing)
    if objection := _object_to_owed_take_backs(scope, taken_back):
        return objection
    losses = find_losses(
        scope, work, branch_course(branch, scope.target, landing, carrier)
    )
    return Objections(scope, _find_completion(taken_back, last_arrival), losses=losses)


def _find_merged_take_backs(scope: Scope, landing: Position) -> list[TakeBack]:
    """List the take-backs of a branch whose tip a merge brought in at `landing`."""
    history, branch = scope.history, scope.branch
    taken_back = find_take_backs(
        branch, scope.target, scope.start, landing, last=landing
    )
    if branch.tip in history.store.commit(history.commit(landing)).parents:
        return taken_back
    # Later commits came in with the tip, and what they put back is theirs.
    own = [each for each in taken_back if _is_branchs_doing(history, branch.tip, each)]
    return own + _find_take_backs_in_side_merge(scope, landing)


def _is_branchs_doing(
    history: FirstParentHistory, tip: Oid, take_back: TakeBack
) -> bool:
    """Return whether the branch, and no later commit, put a draft in the target.

    So it did if the draft came before the tip, or by a merge whose sides both lack it.
    """
    facts, undo = history.merger.facts, take_back.undo
    landing = history.arrival(tip)
    if take_back.arrived_at < landing:
        return True

    def has_the_draft(commit: Oid) -> bool:
        """Return whether the commit's version of the file has the draft's lines."""
        entry = history.store.entry(commit, undo.path)
        if entry == undo.old:
            return True
        draft_lines = facts.line_changes(undo.inverse)
        return bool(draft_lines) and facts.shows_changes(draft_lines, entry)

    for merge, carrier, other_side in history.crossings(tip):
        if has_the_draft(carrier) or has_the_draft(other_side):
            continue
        if merge == history.commit(landing) or has_the_draft(merge):
            return True
    return False


def _find_take_backs_in_side_merge(scope: Scope, landing: Position) -> list[TakeBack]:
    """List the take-backs that were left out when the tip went into another branch.

    That other branch reached the target at `landing`.
    """
    history, store, tip = scope.history, scope.history.store, scope.branch.tip
    if len(scope.branch.own) < 2:
        return []
    descendants = history.descendants_on_target(tip)
    merge = next((c for c in descendants if tip in store.commit(c).parents[1:]), None)
    if not merge:
        return []
    side = history.other_history(merge)
    divergence = Divergence.read(store, tip, side.bases_before_arrival(tip))
    if not set(divergence.own) <= set(scope.branch.own):  # only a range of it is asked
        return []
    floor = side.floor(divergence.bases)
    branch = Branch(side, divergence, scope.branch.is_exempt)
    on_the_side = find_take_backs(
        branch, TargetFiles(side, floor), floor + 1, landing=TIP
    )
    return [
        TakeBack(
            each.undo,
            arrived_at=landing,
            owed_since=landing,
            undone_at=scope.replay.next_holding(each.undo, landing),
        )
        for each in on_the_side
        if each.undone_at is None
    ]


def _veto_copied_work(
    scope: Scope, work: Work, steps: Sequence[WitnessStep], last_arrival: Position
) -> Objections:
    """Return the objections to work whose changes the target has, and not its commits.

    `last_arrival` is where the last step of the witness reached the target.
    """
    history, branch = scope.history, scope.branch
    *stages, last_step = (step for step in steps if not history.has(step.end))
    if not branch.net and not stages:
        return _veto_empty_work(scope, work, last_arrival)

    landing = history.arrival(last_step.at)
    carrier = None if last_step.at in history else last_step.at
    if carrier:
        folder = subtree_folder(history, carrier)
    else:
        folder = _find_subtree_folder(scope, last_step)
    if folder:
        scope = scope.move_into_folder(folder)._replace(start=landing)

    course = branch_course(branch, scope.target, landing, carrier)
    owed = _find_evaded_removals(scope.replay, landing)
    for change, removal in course.find_evaded_removals().items():
        if removal is not None:
            last_arrival = max(last_arrival, removal)
        elif change not in owed:
            owed.append(change)
    for stage in stages:
        arrival = history.arrival(stage.at)
        if reverting_commit(
            branch_course(branch.earlier_branch(stage.end), scope.target, arrival)
        ):
            owed += [c for c in scope.replay.missing(landing) if c not in owed]
    if owed:
        return Objections(scope, last_arrival, owed)
    taken_back = find_take_backs(branch, scope.target, scope.start, landing)
    if objection := _object_to_owed_take_backs(scope, taken_back):
        return objection
    losses = find_losses(scope, work, course)
    return Objections(scope, _find_completion(taken_back, last_arrival), losses=losses)


def _veto_empty_work(scope: Scope, work: Work, last_arrival: Position) -> Objections:
    """Return the objections to a branch whose commits come to no net change.

    It may have taken back what had landed, or lost its work in its own merges.
    """
    taken_back = find_take_backs(scope.branch, scope.target, scope.start, landing=None)
    if objection := _object_to_owed_take_backs(scope, taken_back):
        return objection
    losses = find_losses(scope, work, branch_course(scope.branch, scope.target, TIP))
    return Objections(scope, last_arrival, losses=losses)


def _find_subtree_folder(scope: Scope, step: WitnessStep) -> str:
    """Return the folder into which the step copied an unrelated history, or ""."""
    if step.start or not step.moved or scope.parts:
        return ""
    old, new = step.moved[0]
    return new.removesuffix(old) if new.endswith(f"/{old}") else ""


def _find_evaded_removals(replay: Replay, position: Position) -> list[Change]:
    """List the work's removals of files that the target has under another name."""
    target = replay.target
    return [
        change
        for change in replay.net.changes
        if not change.new
        and not target.history.entry(position, target.path_at_floor(change.path))
        and not replay.holds(change, position)
    ]


def _object_to_owed_take_backs(
    scope: Scope, taken_back: list[TakeBack]
) -> Objections | None:
    """Return objections that list the take-backs yet to land, or None if all have."""
    owed = [each for each in taken_back if each.undone_at is None]
    if not owed:
        return None
    latest = max(each.owed_since for each in owed)
    return Objections(scope, latest, [each.undo for each in owed])


def _find_completion(taken_back: list[TakeBack], last_arrival: Position) -> Position:
    """Return the later of `last_arrival` and where the last take-back landed."""
    undone = [each.undone_at for each in taken_back if each.undone_at is not None]
    return max([last_arrival, *undone])
