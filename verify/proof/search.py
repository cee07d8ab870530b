"""The search for a witness, cheapest first. An error here can only cost a yes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from landed.verify.checker.witness import WitnessStep
from landed.verify.git.run import Oid
from landed.verify.replay.parts import Part
from landed.verify.replay.replay import Guess, Replay
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.subtree import folder_of
from landed.verify.replay.target import TargetFiles
from landed.verify.support.sampling import spread
from landed.verify.vetoes.reverts import course_of, reverting_commit
from landed.verify.vetoes.takebacks import take_backs

_WATCHED = 40  # files; the sides of a merge that changed none of them are not read
# In versions of a file passed, of which few branches of a large project take 10,000.
BUDGET = 100_000
_BUDGET_FOR_A_FILE = 200


class CandidateWitness(NamedTuple):
    steps: Sequence[WitnessStep]
    is_whole: bool = True  # or only an earlier tip has landed, which explains a no
    is_a_guess: bool = False  # so that its refusal explains nothing


def budget_for(scope: Scope) -> int:
    return BUDGET + _BUDGET_FOR_A_FILE * len(scope.branch.net.changes)


def candidate_witnesses(scope: Scope) -> Iterator[CandidateWitness]:
    branch = scope.branch
    merged = [_step_for(part, branch.tip) for part in scope.parts]
    if scope.kind is Ancestry.FAST_FORWARDED:
        yield CandidateWitness([WitnessStep(branch.start, branch.tip, branch.tip)])
    elif scope.kind is Ancestry.MERGED:
        yield CandidateWitness(merged)
    elif scope.kind is Ancestry.NOTHING_TO_LAND:
        yield CandidateWitness([scope.replay.step(branch.start, branch.tip, 0)])
    else:
        for offer in _copies(scope) if branch.net else _no_change(scope):
            yield offer._replace(steps=[*merged, *offer.steps])


def _step_for(part: Part, tip: Oid) -> WitnessStep:
    """At the merge itself or, if that dropped something, where it was put back."""
    dropped = list(part.as_it_stands(part.dropped, tip))
    at = part.replay.absorbed(part.at, dropped) if dropped else None
    return part.replay.step(part.start, part.end, part.at if at is None else at)


def _no_change(scope: Scope) -> Iterator[CandidateWitness]:
    branch, line = scope.branch, scope.history
    at = line.commit(scope.target.floor) if branch.bases else line.tip
    yield CandidateWitness([WitnessStep(branch.start, branch.tip, at)])
    yield from _in_stages(scope)


def _copies(scope: Scope) -> Iterator[CandidateWitness]:
    yield from _with_the_same_tree(scope)
    yield from _at_once(scope)
    yield from _in_stages(scope)
    yield from _on_a_side(scope)


def whole_copies(scope: Scope) -> Iterator[CandidateWitness]:
    """The same, without the stages."""
    yield from _with_the_same_tree(scope)
    yield from _at_once(scope)
    yield from _on_a_side(scope)


def _with_the_same_tree(scope: Scope) -> Iterator[CandidateWitness]:
    branch, line = scope.branch, scope.history
    for twin in line.with_tree(line.store.commit(branch.tip).tree):
        at = line.arrival(twin)
        if at < scope.start:
            continue
        if twin not in line and not branch.bases and (folder := folder_of(line, twin)):
            yield CandidateWitness(
                [scope.under(folder).replay.step(None, branch.tip, at)]
            )
        yield CandidateWitness([WitnessStep(branch.start, branch.tip, twin)])


def _at_once(scope: Scope) -> Iterator[CandidateWitness]:
    branch, replay = scope.branch, scope.replay
    at = Guess(scope.target, branch.net).absorbed(scope.start)
    if at is None:
        return
    yield CandidateWitness([replay.step(branch.start, branch.tip, at)], is_a_guess=True)
    at = replay.absorbed(at)
    if at is not None:
        yield CandidateWitness([replay.step(branch.start, branch.tip, at)])


def _in_stages(scope: Scope) -> Iterator[CandidateWitness]:
    """An earlier tip landed, and the rest later, perhaps after others had edited it."""
    branch, line = scope.branch, scope.history
    tips = [tip for tip in branch.own[:-1] if branch.bases_of[tip] == branch.bases]
    stages: list[WitnessStep] = []
    while stage := _next_stage(scope, tips, stages[-1] if stages else None):
        stages = [*stages, stage]
        yield CandidateWitness(stages, is_whole=False)
        rest = Replay(scope.target, branch.work([stage.end], branch.tip))
        at = rest.absorbed(line.arrival(stage.at))
        if at is not None:
            yield CandidateWitness([*stages, rest.step(stage.end, branch.tip, at)])
        later = branch.descendants(stage.end)
        tips = [tip for tip in tips if tip in later]


def _next_stage(
    scope: Scope, tips: list[Oid], previous: WitnessStep | None
) -> WitnessStep | None:
    """The latest of these tips whose change since the previous stage has landed."""
    branch, target, store = scope.branch, scope.target, scope.history.store
    bases = (previous.end,) if previous else branch.bases
    after = scope.history.arrival(previous.at) if previous else scope.start
    unlanded = None  # one version that never landed rules out every tip that has it
    for tip in reversed(tips):
        version = unlanded and store.entry(tip, unlanded.path)
        if unlanded and version and version == unlanded.new:
            continue
        part = Replay(target, branch.work(bases, tip))
        if (unlanded := part.held_nowhere(after)) or not part.work:
            continue
        at = part.absorbed(after)
        if at is None:
            continue
        earlier = branch.up_to(tip)
        found = take_backs(earlier, target, scope.start, at)
        if any(each.undone_at is None for each in found):
            continue
        if not reverting_commit(course_of(earlier, target, at)):
            return part.step(next(iter(bases), None), tip, at)
    return None


def _on_a_side(scope: Scope) -> Iterator[CandidateWitness]:
    """A stack was rebased and merged whole, and its upper part edited the lower."""
    branch, target, line = scope.branch, scope.target, scope.history
    merges = line.merges_from(scope.start)
    if not merges:
        return
    changes = spread(branch.net.changes, _WATCHED)
    turns = {at for c in changes for at in target.turns(c.path, scope.start)}
    tried = set()
    for merge, commit in line.merged_at(sorted(turns & merges)):
        line.budget.spend()
        versions = _versions_if_likely(scope, commit, merge)
        if not versions or versions in tried or not _follows_the_fork(scope, commit):
            continue
        tried.add(versions)
        side = line.of(commit)
        floor = side.floor(side.divergence(branch.tip).bases)
        replay = Replay(TargetFiles(side, floor, target.translate), branch.net)
        held = replay.absorbed(floor + 1)
        if held is not None and side.commit(held) not in line:
            yield CandidateWitness([replay.step(branch.start, branch.tip, held)])


def _follows_the_fork(scope: Scope, commit: Oid) -> bool:
    """This keeps out the branch's own history, and commits that only predate it."""
    line, tip = scope.history, scope.branch.tip
    if line.arrival(commit) < scope.start:
        return False
    return line.store.merge_bases(tip, commit) == line.divergence(tip).bases


def _versions_if_likely(scope: Scope, commit: Oid, merge: int) -> tuple[object, ...]:
    """The work's files in a commit of a side, if they have all of the work's lines."""
    target, line = scope.target, scope.history
    net, facts = scope.branch.net, line.merger.facts
    versions = []
    for change in net.changes:
        entry = line.store.entry(commit, target.translate(change.path))
        if not entry and change.old and change.new:
            name = target.where(change.path, merge - 1)
            entry = line.store.entry(commit, name) if name else None
        if entry != change.new:
            if not entry or not change.new or entry == change.old:
                return ()
            if not facts.may_bear(facts.line_changes(net.with_source(change)), entry):
                return ()
        versions.append(entry)
    return tuple(versions)
