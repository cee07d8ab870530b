r"""The search for a witness, cheapest first. An error here can only cost a yes.

      A---B              the work
     /
    F---M---a---E---b    the target; a and b are cherry-picks, and E rewords a's lines

For work whose commits the target lacks, it tries in this order:

1. A commit with the tip's tree. There is none, as M has changed other files.
2. The first commit that holds all of F..B. There is none: a lacks B's change, and by b
   that of A has been reworded.
3. Stages. F..A holds at a, and from there on A..B holds at b. The checker accepts
   these two steps, and the search ends unless a veto finds something still owed.
4. A commit on the side of a merge that holds all of F..B.

Without b no witness is found, and the stage F..A tells how far the work got.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from landed.verify.checker.witness import WitnessStep
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.replay.parts import MergedPart
from landed.verify.replay.replay import Replay
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.subtree import subtree_folder
from landed.verify.replay.target import TargetFiles
from landed.verify.support.sampling import evenly_spaced
from landed.verify.vetoes.reverts import branch_course, reverting_commit
from landed.verify.vetoes.takebacks import find_take_backs

_WATCHED = 40  # files; the sides of a merge that changed none of them are not read
# In versions of a file passed, of which few branches of a large project take 10,000.
_BUDGET = 100_000
_BUDGET_FOR_A_FILE = 200


class CandidateWitness(NamedTuple):
    """Steps that the search has found, and that the checker has not seen yet."""

    steps: Sequence[WitnessStep]
    is_whole: bool = True  # or only an earlier tip has landed, which explains a no


def search_budget(scope: Scope) -> int:
    """Return how many units of budget the search for this work may spend."""
    return _BUDGET + _BUDGET_FOR_A_FILE * len(scope.branch.net.changes)


def candidate_witnesses(scope: Scope) -> Iterator[CandidateWitness]:
    """Yield the witnesses that may show the work's landing, cheapest to find first."""
    branch = scope.branch
    merged = [_merged_part_step(part, branch.tip) for part in scope.parts]
    if scope.ancestry is Ancestry.FAST_FORWARDED:
        yield CandidateWitness([WitnessStep(branch.start, branch.tip, branch.tip)])
    elif scope.ancestry is Ancestry.MERGED:
        yield CandidateWitness(merged)
    elif scope.ancestry is Ancestry.NOTHING_TO_LAND:
        yield CandidateWitness([scope.replay.step(branch.start, branch.tip, TIP)])
    else:
        for candidate in _unmerged_witnesses(scope):
            yield candidate._replace(steps=[*merged, *candidate.steps])


def _merged_part_step(part: MergedPart, tip: Oid) -> WitnessStep:
    """Return the step for a merged part of the branch that has this tip.

    It is at the merge itself. If that dropped something which was put back later, it is
    at the first commit that has it all again.
    """
    dropped = list(part.later_arrivals(part.dropped, tip))
    if dropped:
        put_back = part.replay.first_holding_all(part.position, dropped)
        if put_back is not None:
            return part.replay.step(part.start, part.end, put_back)
    return part.replay.step(part.start, part.end, part.position)


def _unmerged_witnesses(scope: Scope) -> Iterator[CandidateWitness]:
    """Yield witnesses for those of the branch's commits that the target lacks."""
    branch, history = scope.branch, scope.history
    if branch.net:
        yield from _same_tree_witnesses(scope)
        yield from _single_commit_witnesses(scope)
        yield from _staged_witnesses(scope)
        yield from _merged_side_witnesses(scope)
    else:  # a change of nothing holds anywhere
        anywhere = history.commit(scope.target.floor) if branch.bases else history.tip
        yield CandidateWitness([WitnessStep(branch.start, branch.tip, anywhere)])
        yield from _staged_witnesses(scope)


def _same_tree_witnesses(scope: Scope) -> Iterator[CandidateWitness]:
    """Yield a witness for each commit since the fork that has the tip's tree."""
    branch, history = scope.branch, scope.history
    for twin in history.commits_with_tree(history.store.commit(branch.tip).tree):
        position = history.arrival(twin)
        if position < scope.start:
            continue
        may_be_a_subtree = twin not in history and not branch.bases
        if may_be_a_subtree and (folder := subtree_folder(history, twin)):
            replay = scope.move_into_folder(folder).replay
            yield CandidateWitness([replay.step(None, branch.tip, position)])
        yield CandidateWitness([WitnessStep(branch.start, branch.tip, twin)])


def _single_commit_witnesses(scope: Scope) -> Iterator[CandidateWitness]:
    """Yield a witness at the first commit that holds all of the work, if one does."""
    branch, replay = scope.branch, scope.replay
    position = replay.first_holding_all(scope.start)
    if position is not None:
        yield CandidateWitness([replay.step(branch.start, branch.tip, position)])


# A landing in stages.


def _staged_witnesses(scope: Scope) -> Iterator[CandidateWitness]:
    """Yield witnesses in which earlier tips land first, and the rest later.

    Others may have edited a stage in between. The stages found so far are yielded too,
    as witnesses that are not whole.
    """
    branch = scope.branch
    bases = branch.bases_by_commit
    tips = [tip for tip in branch.own[:-1] if bases[tip] == branch.bases]
    stages: list[WitnessStep] = []
    stage = _next_stage(scope, tips, previous=None)
    while stage:
        stages = [*stages, stage]
        yield CandidateWitness(stages, is_whole=False)
        rest = Replay(scope.target, branch.net_change([stage.end], branch.tip))
        landing = rest.first_holding_all(scope.history.arrival(stage.at))
        if landing is not None:
            yield CandidateWitness([*stages, rest.step(stage.end, branch.tip, landing)])
        later = branch.descendants(stage.end)
        tips = [tip for tip in tips if tip in later]
        stage = _next_stage(scope, tips, previous=stage)


def _next_stage(
    scope: Scope, tips: Sequence[Oid], previous: WitnessStep | None
) -> WitnessStep | None:
    """Return the step to the latest tip whose change since `previous` has landed.

    Without a previous stage, that is its change since the fork. Return None if there is
    no such tip.
    """
    branch, history = scope.branch, scope.history
    bases = (previous.end,) if previous else branch.bases
    start = history.arrival(previous.at) if previous else scope.start
    unlanded: Change | None = None
    for tip in reversed(tips):
        # One version that never landed rules out every tip that has it.
        if unlanded and unlanded.new:
            version = history.store.entry(tip, unlanded.path)
            if version == unlanded.new:
                continue
        stage = Replay(scope.target, branch.net_change(bases, tip))
        unlanded = stage.change_held_nowhere(start)
        if unlanded or not stage.net:
            continue
        landing = stage.first_holding_all(start)
        if landing is not None and _stage_stands(scope, tip, landing):
            return stage.step(next(iter(bases), None), tip, landing)
    return None


def _stage_stands(scope: Scope, tip: Oid, landing: Position) -> bool:
    """Return whether a landed earlier tip owes nothing more, and is not reverted."""
    earlier = scope.branch.earlier_branch(tip)
    found = find_take_backs(earlier, scope.target, scope.start, landing)
    if any(each.undone_at is None for each in found):
        return False
    course = branch_course(earlier, scope.target, landing)
    if None in course.find_evaded_removals().values():
        return False
    return not reverting_commit(course)


# A landing on the side of a merge.


def _merged_side_witnesses(scope: Scope) -> Iterator[CandidateWitness]:
    """Yield witnesses at commits that hold the work on the side of a merge.

    That finds a stack which was rebased and merged whole, and whose upper part edited
    the lower.
    """
    branch, target, history = scope.branch, scope.target, scope.history
    merges = history.merge_positions(scope.start)
    if not merges:
        return
    touching = {
        position
        for change in evenly_spaced(branch.net.changes, _WATCHED)
        for position in target.version_positions(change.path, scope.start)
    }
    tried = set()
    for merge, commit in history.merged_commits(sorted(touching & merges)):
        history.budget.spend()
        versions = _likely_versions(scope, commit, merge)
        if not versions or versions in tried or not _follows_the_fork(scope, commit):
            continue
        tried.add(versions)
        side = history.other_history(commit)
        floor = side.floor(side.divergence(branch.tip).bases)
        replay = Replay(TargetFiles(side, floor, target.path_at_floor), branch.net)
        position = replay.first_holding_all(floor + 1)
        if position is not None and side.commit(position) not in history:
            yield CandidateWitness([replay.step(branch.start, branch.tip, position)])


def _follows_the_fork(scope: Scope, commit: Oid) -> bool:
    """Return whether a commit has the same merge bases with the work as the target.

    This keeps out the branch's own history, and commits that only predate it.
    """
    history, tip = scope.history, scope.branch.tip
    if history.arrival(commit) < scope.start:
        return False
    return history.store.merge_bases(tip, commit) == history.divergence(tip).bases


def _likely_versions(
    scope: Scope, commit: Oid, merge: Position
) -> tuple[Entry | None, ...] | None:
    """Return a commit's versions of the work's files, or None if they lack its lines.

    The commit is on the side of the merge at that position.
    """
    target, store = scope.target, scope.history.store
    net, facts = scope.branch.net, scope.history.merger.facts
    versions = []
    for change in net.changes:
        entry = store.entry(commit, target.path_at_floor(change.path))
        if not entry and change.old and change.new:
            renamed = target.locate(change.path, merge - 1)
            entry = store.entry(commit, renamed) if renamed else None
        if entry != change.new:
            if not entry or not change.new or entry == change.old:
                return None
            if not facts.may_show_changes(
                facts.line_changes(net.change_since_source(change)), entry
            ):
                return None
        versions.append(entry)
    return tuple(versions)
