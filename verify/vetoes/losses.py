"""The rules for work that reached the target, and of which some is gone."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from landed.verify.checker.witness import Work
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.scope import Scope
from landed.verify.replay.target import TargetFiles
from landed.verify.vetoes import merges
from landed.verify.vetoes.course import Course
from landed.verify.vetoes.merges import Loss, OwnMerge
from landed.verify.vetoes.reverts import reverting_commit
from landed.verify.vetoes.stages import earlier_stages


class Gone(NamedTuple):
    """So much of the work is gone that the answer is no."""

    by: Oid
    is_reverted: bool  # or else a merge lost it
    work: NetChange  # all of the work, or the earlier part that was lost
    changes: Sequence[Change]
    landing: int


class Losses(NamedTuple):
    gone: Gone | None = None
    whole_files: Sequence[Loss] = ()  # which conflicts lost, though most of it stands
    removed_by_pull_request: Sequence[str] = ()  # paths, if commits on top removed most


def find_losses(scope: Scope, work: Work, latest: Course) -> Losses:
    """Apply the rules to the latest of the work, and to what landed before it."""
    stages = [*earlier_stages(scope, work.made_here()), latest]
    by_stage = {stage: list(merges.lost_since(stage)) for stage in stages}
    own_merges = list(merges.own_merges(scope.branch, work.given_up))
    gone = _lost_in_merges(by_stage, own_merges) or _reverted(stages, work)
    if gone:
        return Losses(gone)
    losses = [*_losses_of(own_merges), *by_stage[latest]]
    whole_files = [loss for loss in losses if loss.is_whole_file]
    return Losses(None, whole_files, merges.removed_before_merging(latest))


def lost_in_own_merges(branch: Branch, given_up: Collection[Oid]) -> Gone | None:
    """Apply only the rule for the branch's own merges, however the rest has landed."""
    own_merges = list(merges.own_merges(branch, given_up))
    as_it_is = Course(TargetFiles(branch.history, 0), branch.net, 0)
    return _lost_in_merges({as_it_is: []}, own_merges)


def _losses_of(own_merges: Sequence[OwnMerge]) -> list[Loss]:
    return [loss for merge in own_merges for loss in merge.losses()]


def is_mostly_gone(course: Course) -> bool:
    """Return whether most of the work's lines are gone by now, for whatever reason."""
    if not course.altered_files:
        return False
    gone = sum(file.follow().gone for file in course.altered_files)
    return bool(gone) and 2 * gone > merges.total_lines(course)


def _lost_in_merges(
    by_stage: dict[Course, list[Loss]], own_merges: Sequence[OwnMerge]
) -> Gone | None:
    """Return the merge that dropped lines which merged cleanly, or lost most lines."""
    *_, latest = by_stage
    in_own_merges = _losses_of(own_merges)
    losses = [*(loss for some in by_stage.values() for loss in some), *in_own_merges]
    if not losses:
        return None
    deciding = [loss for loss in by_stage[latest] if loss.had_merged_cleanly]
    if not deciding:
        # What the branch's own merges lost is no longer in its net change.
        held = (each.remains.total - each.remains.gone for each in own_merges)
        total = max(sum(map(merges.total_lines, by_stage)), *held, 0)
        total += sum(loss.lines for loss in in_own_merges)
        if 2 * sum(loss.lines for loss in losses) <= total:
            return None
    worst = max(deciding or losses, key=lambda loss: loss.lines)
    changes = [loss.change for loss in losses if loss.work is worst.work]
    return Gone(worst.merge, False, worst.work, changes, latest.landing)


def _reverted(stages: Sequence[Course], work: Work) -> Gone | None:
    """Return a revert of the latest stage, or of earlier ones that are most of all."""
    *earlier, latest = stages
    if commit := reverting_commit(latest, work.is_into_pull_request):
        return Gone(commit, True, latest.work, latest.work.changes, latest.landing)
    line, own_landings = latest.history, {stage.landing for stage in stages}
    reverted = {
        stage: commit
        for stage in earlier
        if (commit := reverting_commit(stage))
        and commit not in work.made_here()
        and line.arrival(commit) not in own_landings
    }
    if not reverted:
        return None
    sizes = {stage: merges.total_lines(stage) for stage in stages}
    if 2 * sum(sizes[stage] for stage in reverted) <= sum(sizes.values()):
        return None
    stage = max(reverted, key=sizes.__getitem__)
    return Gone(reverted[stage], True, stage.work, stage.work.changes, stage.landing)
