"""The finding for work that no witness proves: what is missing, and the closest match.

The verdict is settled by now. So no veto is asked for the sake of the explanation, and
a take-back that is also owed is named only once the rest of the work has landed.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landed.verify.checker.witness import Discarded, WitnessRefused, WitnessStep
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof import shortfall
from landed.verify.proof.finding import Finding, Verdict, WantedChange
from landed.verify.remains.survivors import LinesByPath, Survivors, only_removes
from landed.verify.replay.replay import Replay
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.target import TargetFiles
from landed.verify.vetoes.ask import Objections

_GAVE_UP = (
    "the search reached its limit, and may have missed a landing; "
    "asking about fewer commits (A..B) or an earlier target (--into) takes less"
)


class RefusedWitness(NamedTuple):
    """A witness that the checker refused, and its reason."""

    steps: Sequence[WitnessStep]
    refusal: WitnessRefused


class SearchLog:
    """What the search for a witness came across. Of each kind, the last is kept."""

    def __init__(self) -> None:
        """Start with nothing found."""
        self.stage: WitnessStep | None = None  # it lands an earlier tip
        self.refused: RefusedWitness | None = None
        self.vetoed: Objections | None = None  # to a witness that the checker accepted
        self.gave_up = False  # the search's budget ran out


class _ClosestMatch(NamedTuple):
    """The commit of the target that comes closest to the work, and what it lacks."""

    position: Position | None  # None if none comes close, or nobody looked
    lacking: list[WantedChange]


class _LeftOut(NamedTuple):
    """What merges of the branch's commits left out, and the target still lacks."""

    wanted: list[WantedChange]
    merge: Oid | None  # the last that left something out
    base: Oid | None  # where the work begins, counting the first part that lacks any


def explain_no(scope: Scope, tip: Oid, log: SearchLog, in_full: bool) -> Finding:
    """Return the `not_landed` finding for a tip for which no witness stood.

    Unless `in_full`, nobody looks for the closest match or for the commits not found.
    """
    history = scope.history
    refusal = log.refused.refusal if log.refused else None
    left_out = _find_left_out(scope)
    closest = _find_closest_match(scope, log, bool(left_out.wanted), in_full)
    merge = left_out.merge or _discarding_commit(scope, log)
    landing = merge
    if not merge and closest.position is not None:
        landing = history.commit(closest.position)

    notes = []
    wanted = [*closest.lacking, *left_out.wanted]
    if not wanted:
        wanted = locate_changes(scope.target, scope.branch.net.changes)
        if refusal:
            notes.append(f"what looks like a landing is none: {refusal}")
    moved = _find_moved_removals(scope, log, closest) if in_full else {}
    already_wanted = {each.change for each in wanted}
    wanted += locate_changes(
        scope.target, (c for c in moved if c not in already_wanted)
    )
    if log.gave_up:
        notes.append(_GAVE_UP)
    not_found: tuple[Oid, ...] = ()
    if in_full and scope.ancestry is Ancestry.NOT_MERGED:
        not_found = _commits_not_found(scope, log.stage, closest.position)
    no = Finding(
        Verdict.NOT_LANDED,
        tip,
        history.tip,
        landing=landing,
        base=history.store.lasting_commit(left_out.base),
        landed_up_to=log.stage.end if log.stage else None,
        unaccounted=not_found,
        discarded=bool(merge),
        notes=tuple(notes),
        moved_to=list_paths(moved),
    )
    return set_missing(no, wanted)


def _find_moved_removals(
    scope: Scope, log: SearchLog, closest: _ClosestMatch
) -> dict[Change, LinesByPath]:
    """Return the changes that seem to be made, as the target has moved their lines."""
    work, history = scope.branch.net, scope.history
    if log.vetoed:
        return find_surviving_lines(scope, work, log.vetoed.owed, [history.tip])
    if closest.position is None:
        return {}
    lacking = {each.change for each in closest.lacking}
    removals = [
        change
        for change in work.changes
        if change not in lacking and only_removes(history.merger.facts, change)
    ]
    return find_surviving_lines(
        scope, work, removals, [history.commit(closest.position)]
    )


def find_surviving_lines(
    scope: Scope, work: NetChange, changes: Iterable[Change], sides: Sequence[Oid]
) -> dict[Change, LinesByPath]:
    """Return where the target now has lines that these changes of the work remove.

    Only lines that were moved in the history of one of the `sides` count.
    """
    survivors, tip = Survivors(scope.history.merger, work), scope.history.tip
    moved = {}
    for change in changes:
        paths = [scope.target.path_at_floor(change.path), change.path]
        for side in sides:
            if homes := survivors.find(change, paths, side, tip):
                moved[change] = homes
    return moved


def list_paths(moved: dict[Change, LinesByPath]) -> tuple[str, ...]:
    """Return the paths of all files that have such lines, sorted."""
    return tuple(sorted({path for homes in moved.values() for path in homes}))


def _find_left_out(scope: Scope) -> _LeftOut:
    """Return what the merges of the branch's parts dropped, and is still missing.

    With it goes whatever else they did not bring, as they made no decision about it.
    """
    wanted: list[WantedChange] = []
    merge, base, tip = None, scope.branch.net.base, scope.branch.tip
    for part in scope.parts:
        dropped = list(part.later_arrivals(part.dropped, tip))
        if (
            not dropped
            or part.replay.first_holding_all(part.position, dropped) is not None
        ):
            continue
        absent = part.later_arrivals(part.absent, tip)
        owed = [change for change, has_come in absent.items() if not has_come]
        if not wanted:
            base = part.net.base
        merge = list(part.dropped.values())[-1]
        wanted += locate_changes(part.target, owed or dropped)
    return _LeftOut(wanted, merge, base)


def _discarding_commit(scope: Scope, log: SearchLog) -> Oid | None:
    """Return a commit that landed the work but lost a stage or a take-back, or None."""
    if log.vetoed:
        if scope.ancestry is not Ancestry.MERGED:
            return None
        # Once the commits are merged, merging them again cannot bring a take-back.
        return scope.history.commit(scope.history.arrival(scope.branch.tip))
    if log.refused and isinstance(log.refused.refusal, Discarded):
        return log.refused.refusal.by
    return None


def _find_closest_match(
    scope: Scope, log: SearchLog, has_left_out: bool, in_full: bool
) -> _ClosestMatch:
    """Return where the work came closest to landing, and what is lacking there.

    That is at a witness that was vetoed, or else at one that was refused for a
    discarded stage or for what merges left out. Failing those it is estimated from
    lines, and merged work has none. What merges left out is not listed as lacking.
    `has_left_out` says that there is some.
    """
    history = scope.history
    if vetoed := log.vetoed:
        owed = locate_changes(vetoed.scope.target, vetoed.owed)
        return _ClosestMatch(vetoed.position, owed)
    if log.refused:
        steps, refusal = log.refused
        if isinstance(refusal, Discarded):
            removed = locate_changes(scope.target, refusal.lacking)
            return _ClosestMatch(history.arrival(refusal.by), removed)
        if has_left_out:
            return _ClosestMatch(max(history.arrival(step.at) for step in steps), [])
    if scope.ancestry is not Ancestry.NOT_MERGED:
        return _ClosestMatch(None, [])
    return _estimate_closest_match(scope, log.stage, in_full)


def _estimate_closest_match(
    scope: Scope, stage: WitnessStep | None, in_full: bool
) -> _ClosestMatch:
    """Return the commit with most lines of the work after `stage`, and what it lacks.

    If there is none, or unless `in_full`, all of that work is lacking.
    """
    rest = scope.replay
    if stage:
        rest = Replay(
            scope.target, scope.branch.net_change([stage.end], scope.branch.tip)
        )
    position = None
    if in_full:
        position = shortfall.closest_position(rest, _start_of_rest(scope, stage))
    absent = [] if position is None else rest.missing(position)
    lacking = locate_changes(scope.target, absent or rest.net.changes)
    return _ClosestMatch(position, lacking)


def _start_of_rest(scope: Scope, stage: WitnessStep | None) -> Position:
    """Return the position in the target from which to search for the rest of the work.

    That is where `stage`, the part that has landed, arrived. With no such part, it is
    the start of the scope.
    """
    return scope.history.arrival(stage.at) if stage else scope.start


def _commits_not_found(
    scope: Scope, stage: WitnessStep | None, closest: Position | None
) -> tuple[Oid, ...]:
    """Return the branch's commits after the landed stage that the target lacks."""
    branch = scope.branch
    landed = set(branch.earlier_branch(stage.end).own) if stage else set()
    commits = [commit for commit in branch.own if commit not in landed]
    start = _start_of_rest(scope, stage)
    return shortfall.commits_not_found(branch, scope.target, commits, start, closest)


def locate_changes(
    target: TargetFiles, changes: Iterable[Change]
) -> list[WantedChange]:
    """List the changes, each with the path that its file had in the target."""
    commit = target.history[target.floor]
    return [
        WantedChange(change, target.path_at_floor(change.path), commit)
        for change in changes
    ]


def set_missing(no: Finding, wanted: Sequence[WantedChange]) -> Finding:
    """Return a copy of a no that names these changes and their paths as missing."""
    paths = sorted({each.change.path for each in wanted})
    return no._replace(missing=tuple(paths), wanted=tuple(wanted))
