"""The rules for work that reached the target, and of which some is gone."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from landed.verify.checker.witness import Work
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.branch import Branch
from landed.verify.replay.scope import Scope
from landed.verify.replay.target import TargetFiles
from landed.verify.vetoes import merges
from landed.verify.vetoes.course import Course
from landed.verify.vetoes.merges import Loss, OwnMerge
from landed.verify.vetoes.reverts import reverting_commit
from landed.verify.vetoes.stages import find_earlier_stages


class GoneWork(NamedTuple):
    """A revert or a merge that took away so much of the work that the answer is no."""

    by: Oid
    is_reverted: bool  # or else a merge lost it
    work: NetChange  # all of the work, or the earlier part that was lost
    changes: Sequence[Change]  # those of that work which are affected
    landing: Position


class Losses(NamedTuple):
    """What is gone of work that landed. Only `gone` makes a no; the rest are notes."""

    gone: GoneWork | None = None
    whole_files: Sequence[Loss] = ()  # which conflicts lost, though most of it stands
    removed_by_pull_request: Sequence[str] = ()  # paths, if commits on top removed most


def find_losses(scope: Scope, work: Work, latest: Course) -> Losses:
    """Return what merges and reverts took of the latest work, and of earlier stages."""
    stages = [*find_earlier_stages(scope, work.made_here()), latest]
    by_stage = {stage: list(merges.find_merge_losses(stage)) for stage in stages}
    own_merges = list(merges.find_lossy_own_merges(scope.branch, work.given_up))
    gone = _find_ruinous_merge(by_stage, own_merges) or _find_revert(stages, work)
    if gone:
        return Losses(gone)
    losses = [*_list_losses(own_merges), *by_stage[latest]]
    return Losses(
        whole_files=[loss for loss in losses if loss.is_whole_file],
        removed_by_pull_request=merges.find_pull_request_removals(latest),
    )


def find_loss_in_own_merges(
    branch: Branch, given_up: Collection[Oid]
) -> GoneWork | None:
    """Return the loss if the branch's own merges lost most of its work, or else None.

    How the rest has landed plays no part. `given_up` are tips of which a person has
    confirmed that their work may be lost.
    """
    own_merges = list(merges.find_lossy_own_merges(branch, given_up))
    as_it_is = Course(TargetFiles(branch.history, TIP), branch.net, TIP)
    return _find_ruinous_merge({as_it_is: []}, own_merges)


def is_mostly_gone(course: Course) -> bool:
    """Return whether most of the work's lines are gone by now, for whatever reason."""
    gone = sum(file.follow().gone for file in course.altered_files)
    return gone > 0 and 2 * gone > course.total_lines


def _list_losses(own_merges: Sequence[OwnMerge]) -> list[Loss]:
    """List what each of these merges lost in each file."""
    return [loss for merge in own_merges for loss in merge.losses()]


def _find_ruinous_merge(
    by_stage: dict[Course, list[Loss]], own_merges: Sequence[OwnMerge]
) -> GoneWork | None:
    """Return the worst loss if merges lost most of the work, or clean lines of it.

    Clean lines are those of the latest stage that were in no conflict. The worst merge
    lost the most lines in one file. Otherwise return None. `by_stage` has the losses of
    each stage of the work, and the latest stage last.
    """
    *_, latest = by_stage
    losses = [loss for stage_losses in by_stage.values() for loss in stage_losses]
    losses += _list_losses(own_merges)
    if not losses:
        return None
    deciding = [loss for loss in by_stage[latest] if loss.had_merged_cleanly]
    if not deciding:
        lost_lines = sum(loss.lines for loss in losses)
        if 2 * lost_lines <= _count_all_lines(by_stage.keys(), own_merges):
            return None
        deciding = losses
    worst = max(deciding, key=lambda loss: loss.lines)
    return GoneWork(
        worst.merge,
        is_reverted=False,
        work=worst.work,
        changes=[loss.change for loss in losses if loss.work is worst.work],
        landing=latest.landing,
    )


def _count_all_lines(stages: Collection[Course], own_merges: Sequence[OwnMerge]) -> int:
    """Return how many lines the work changed, with those that its own merges lost.

    Those are no longer in its net change.
    """
    in_the_stages = sum(stage.total_lines for stage in stages)
    after_merges = [each.remains.total - each.remains.gone for each in own_merges]
    lost = sum(each.remains.gone for each in own_merges)
    return max([in_the_stages, *after_merges]) + lost


def _find_revert(stages: Sequence[Course], work: Work) -> GoneWork | None:
    """Return the record of a commit that reverted the work, or None if none did.

    A revert of the latest stage, which is the last one, is enough. Reverts of earlier
    stages count only if those have more than half of all the lines, and then the
    largest stage's is returned. The branch may revert its own earlier stages.
    """
    *earlier, latest = stages
    if commit := reverting_commit(latest, work.is_into_pull_request):
        return _record_revert(commit, latest)
    own_landings = {stage.landing for stage in stages}
    reverts: dict[Course, Oid] = {}
    for stage in earlier:
        commit = reverting_commit(stage)
        if not commit or commit in work.made_here():
            continue
        if latest.history.arrival(commit) not in own_landings:
            reverts[stage] = commit
    if not reverts:
        return None
    sizes = {stage: stage.total_lines for stage in stages}
    if 2 * sum(sizes[stage] for stage in reverts) <= sum(sizes.values()):
        return None
    largest = max(reverts, key=lambda stage: sizes[stage])
    return _record_revert(reverts[largest], largest)


def _record_revert(commit: Oid, stage: Course) -> GoneWork:
    """Return the record which says that this commit reverted all of this stage."""
    return GoneWork(
        commit,
        is_reverted=True,
        work=stage.work,
        changes=stage.work.changes,
        landing=stage.landing,
    )
