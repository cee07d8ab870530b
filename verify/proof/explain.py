"""The finding for a no: what is missing, and how near the work came to landing."""

from collections.abc import Iterable, Sequence

from landed.verify.checker.witness import Discarded, WitnessRefused, WitnessStep, Work
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof import shortfall
from landed.verify.proof.finding import Finding, Verdict, Wanted
from landed.verify.replay.replay import Replay
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.target import TargetFiles
from landed.verify.vetoes.ask import Objections, objections

_GAVE_UP = (
    "the search reached its limit, and may have missed a landing; "
    "asking about fewer commits (A..B) or an earlier target (--into) takes less"
)


class Attempts:
    """What the search for a witness came across."""

    def __init__(self, scope: Scope, work: Work) -> None:
        self.scope = scope
        self.work = work
        self.stage: WitnessStep | None = None  # the last of an earlier tip that landed
        self.vetoed: Objections | None = None
        self.refused: tuple[Sequence[WitnessStep], WitnessRefused] | None = None
        self.gave_up = False  # the search's budget ran out

    def finding(self, tip: Oid, in_full: bool) -> Finding:
        """Unless `in_full`, nobody looks for how near the work came to landing."""
        scope, line, stage = self.scope, self.scope.history, self.stage
        wanted, merge, base = _left_out(scope)
        nearest, lacking = self._closest(bool(wanted), in_full)
        wanted = [*lacking, *wanted]
        refusal = self.refused and self.refused[1]
        if isinstance(refusal, Discarded) and not self.vetoed:
            merge = merge or refusal.by
        if scope.kind is Ancestry.MERGED and self.vetoed:
            # Once the commits are merged, merging them again cannot bring a take-back.
            merge = merge or line.commit(line.arrival(scope.branch.tip))
        notes: tuple[str, ...] = ()
        if not wanted:
            wanted = wanted_in(scope.target, scope.branch.net.changes)
            notes = (
                (f"what looks like a landing is none: {refusal}",) if refusal else ()
            )
        if self.gave_up:
            notes += (_GAVE_UP,)
        return lacking_these(
            Finding(
                Verdict.NOT_LANDED,
                tip,
                line.tip,
                landing=merge or (None if nearest is None else line.commit(nearest)),
                base=line.store.lasting(base),
                landed_up_to=stage.end if stage else None,
                unaccounted=self._unaccounted(nearest) if in_full else (),
                discarded=bool(merge),
                notes=notes,
            ),
            wanted,
        )

    def _closest(
        self, has_left_out: bool, in_full: bool
    ) -> tuple[int | None, list[Wanted]]:
        """The position that came nearest, and what it lacks."""
        scope, vetoed = self.scope, self.vetoed
        if self.refused and not vetoed:
            steps, refusal = self.refused
            if isinstance(refusal, Discarded):
                at = scope.history.arrival(refusal.by)
                return at, wanted_in(scope.target, refusal.lacking)
            if has_left_out:
                vetoed = objections(scope, self.work, steps)
        if vetoed:
            return vetoed.at, wanted_in(vetoed.scope.target, vetoed.owed)
        if scope.kind is not Ancestry.NOT_MERGED:
            return None, []
        return self._as_far_as_it_got(in_full)

    def _as_far_as_it_got(self, in_full: bool) -> tuple[int | None, list[Wanted]]:
        scope, branch = self.scope, self.scope.branch
        rest, start = scope.replay, self._after_the_stage
        if self.stage:
            rest = Replay(scope.target, branch.work([self.stage.end], branch.tip))
        at = shortfall.nearest(rest, start) if in_full else None
        absent = [] if at is None else rest.missing(at)
        return at, wanted_in(scope.target, absent or rest.work.changes)

    @property
    def _after_the_stage(self) -> int:
        stage = self.stage
        return self.scope.history.arrival(stage.at) if stage else self.scope.start

    def _unaccounted(self, nearest: int | None) -> tuple[Oid, ...]:
        scope, branch = self.scope, self.scope.branch
        if scope.kind is not Ancestry.NOT_MERGED:
            return ()
        landed = set(branch.up_to(self.stage.end).own if self.stage else ())
        commits = [commit for commit in branch.own if commit not in landed]
        start = self._after_the_stage
        with scope.history.budget.of(shortfall.BUDGET):
            return shortfall.commits_not_found(
                branch, scope.target, commits, start, nearest
            )


def _left_out(scope: Scope) -> tuple[list[Wanted], Oid | None, Oid | None]:
    """What merges dropped, the last such merge, and where the work then begins.

    With it goes whatever else they did not bring, as they made no decision about it.
    """
    wanted: list[Wanted] = []
    merge, base, tip = None, scope.branch.net.base, scope.branch.tip
    for part in scope.parts:
        fates = part.as_it_stands(part.dropped, tip)
        if not fates or part.replay.absorbed(part.at, list(fates)) is not None:
            continue
        absent = part.as_it_stands(part.absent, tip)
        owed = [change for change, has_come in absent.items() if not has_come]
        base = base if wanted else part.net.base
        merge = list(part.dropped.values())[-1]
        wanted += wanted_in(part.target, owed or fates)
    return wanted, merge, base


def wanted_in(target: TargetFiles, changes: Iterable[Change]) -> list[Wanted]:
    since = target.history[target.floor]
    return [Wanted(change, target.translate(change.path), since) for change in changes]


def lacking_these(finding: Finding, wanted: Sequence[Wanted]) -> Finding:
    paths = sorted({each.change.path for each in wanted})
    return finding._replace(missing=tuple(paths), wanted=tuple(wanted))
