"""Proof through a review: the work landed in a review's head, and that in the target.

Both halves are ordinary proofs. Where the heads come from makes no difference to a yes.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from landed.verify.checker.witness import WitnessRefused, WitnessStep, Work
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_commits
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.proof.prove import checked, prove
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing
from landed.verify.vetoes.removal import kept_by_pull_request

_ARRIVED = (Verdict.LANDED, Verdict.REVERTED)


class Head(NamedTuple):
    ref: str
    commit: Oid


def through_pull_requests(
    line: FirstParentHistory,
    direct: Finding,
    heads: Sequence[Head],
    is_exempt: IsExempt | None = None,
    is_range: bool = False,
    is_inherited: Callable[[Oid], bool] = lambda _: False,
) -> Finding:
    """What a `not_landed` finding becomes, given heads that may have carried the work.

    Whatever cannot be read raises a `LandedError`.
    """
    if not (direct.commit and direct.base):  # a forge reviews no unrelated history
        return direct
    starts = (direct.base,) if is_range else ()
    commits = tuple(head.commit for head in heads)
    work = Work(direct.commit, starts, is_exempt, is_inherited, commits)
    return _Reviews(line, heads, work, direct).reconsider()


class _Reviews:
    def __init__(
        self,
        line: FirstParentHistory,
        heads: Sequence[Head],
        work: Work,
        direct: Finding,
    ) -> None:
        self.line = line
        self.store = line.store
        self.heads = heads
        self.work = work
        self.direct = direct

    def _prove(
        self,
        line: FirstParentHistory,
        tip: Oid,
        base: Oid | None = None,
        is_range: bool = False,
        explain: bool = False,
    ) -> Finding:
        finding = prove(
            line,
            tip,
            lambda: base,
            self.work.is_exempt,
            since=base if is_range else None,
            is_inherited=self.work.is_inherited,
            is_in_review=line is not self.line,
            explain=explain,
        )
        if finding.verdict is Verdict.UNKNOWN:
            raise LandedError(finding.cause, *finding.remedies)
        return finding

    def reconsider(self) -> Finding:
        best, reverted = self.direct, None
        for carried in self._carried():
            if carried.verdict is Verdict.NOT_LANDED:
                best = best if best.via else carried
            elif carried.commit == self.work.tip:
                if carried.ok:
                    return carried
                reverted = carried  # another review may have brought it back
            elif carried.ok:
                whole = self._with_the_rest(carried)
                if whole.ok:
                    return whole
                if self._goes_further(whole, best):
                    best = whole
        return best if reverted is None else reverted

    def _goes_further(self, one: Finding, other: Finding) -> bool:
        assert one.landed_up_to
        earlier = other.landed_up_to
        return not earlier or not self.store.reaches(earlier, one.landed_up_to)

    def _carried(self) -> Iterator[Finding]:
        """For each merged review, the finding for the latest tip that it took up."""
        for head in self.heads:
            in_review = self._taken_up(head)
            if in_review is None:
                continue
            merged = self._prove(self.line, head.commit)
            if merged.verdict not in _ARRIVED or not merged.base or merged.last_had:
                continue
            assert in_review.landing
            # Or the review began after that, and only inherited it.
            if not self.store.reaches(merged.base, in_review.landing):
                yield self._through(head, in_review, merged)

    def _taken_up(self, head: Head) -> Finding | None:
        """The proof of as much as landed in the review, with the base that it has."""
        base, tip, is_range = self.direct.base, self.work.tip, bool(self.work.starts)
        assert base
        review = self.line.of(head.commit)
        finding = self._prove(review, tip, base, is_range)
        if finding.verdict not in _ARRIVED:
            earlier = finding.landed_up_to or self._last_shared(head, tip, base)
            if not earlier or self.store.reaches(base, earlier):
                return None  # none of the work's own commits
            base = (self.store.merge_bases(earlier, base) or (base,))[0]
            finding = self._prove(review, earlier, base, is_range)
        return finding._replace(base=base) if finding.verdict in _ARRIVED else None

    def _last_shared(self, head: Head, tip: Oid, base: Oid) -> Oid | None:
        """The last of the work's own commits that the review has too."""
        shared = self.store.merge_bases(tip, head.commit)
        own = (oid for oid in shared if not self.store.reaches(base, oid))
        return next(own, None)

    def _through(self, head: Head, in_review: Finding, merged: Finding) -> Finding:
        tip, base, direct = in_review.commit, in_review.base, self.direct
        assert tip and base and merged.base
        net = NetChange(self.store, [base], tip, self.work.is_exempt)
        kept = kept_by_pull_request(self.line.merger, net, merged.base, head.commit)
        if not (in_review.witness and kept.changes):
            note = f"{head.ref} was merged, but its review had removed this work"
            return direct._replace(via=head.ref, notes=(*direct.notes, note))

        fate = self._fate_of(kept.changes, merged.base)
        if fate.reverted_by or not merged.witness:
            undone = fate if fate.reverted_by else merged
            return undone._replace(
                commit=tip, landing=merged.landing, base=base, via=head.ref
            )

        steps = [
            step._replace(pull_request_head=head.commit) for step in in_review.witness
        ]
        notes = merged.notes
        if kept.mostly_gone:
            files = listing(kept.mostly_gone)
            notes += (f"the review in {head.ref} removed most of this work: {files}",)
        found = Finding(Verdict.NOT_LANDED, tip, self.line.tip, Proof.REVIEW)
        found = found._replace(landing=merged.landing, base=base, via=head.ref)
        found = found._replace(
            notes=notes, removed_by_pull_request=tuple(kept.mostly_gone)
        )
        return self._checked(found, [*steps, *merged.witness])

    def _checked(self, found: Finding, steps: Sequence[WitnessStep]) -> Finding:
        """`found` as a yes, or the direct no if the checker refuses these steps."""
        assert found.commit
        try:
            yes = checked(self.line, self.work._replace(tip=found.commit), steps)
        except WitnessRefused as refusal:
            note = f"{found.via} was merged, but shows no landing: {refusal}"
            return self.direct._replace(notes=(*self.direct.notes, note))
        return found._replace(verdict=Verdict.LANDED, witness=yes)

    def _fate_of(self, kept: Sequence[Change], head_base: Oid) -> Finding:
        start = self.store.commit_on(head_base, {c.path: c.old for c in kept})
        end = self.store.commit_on(start, {c.path: c.new for c in kept})
        return self._prove(self.line, end, start, is_range=True)

    def _with_the_rest(self, first: Finding) -> Finding:
        """A review carried an earlier tip. The later commits have to land after it."""
        store, tip, base = self.store, self.work.tip, self.direct.base
        assert base and first.commit and first.landing and first.witness
        earlier, after = first.commit, first.landing
        if not store.reaches(earlier, base):  # they merged the target in
            earlier = merge_commits(store, earlier, base).commit
            after = base if store.reaches(base, after) else after
        # Set on top of the landing, a commit that takes something back cannot pass
        # for landed on the strength of the time before.
        start = store.write_commit(store.commit(earlier).tree, after)
        end = store.write_commit(store.commit(tip).tree, start)
        rest = self._prove(self.line, end, start, is_range=True, explain=True)
        if rest.verdict is Verdict.NOT_LANDED:
            later = [head for head in self.heads if store.reaches(head.commit, after)]
            rest = through_pull_requests(
                self.line, rest._replace(base=start), later, self.work.is_exempt, True
            )
        late = store.commits(tip, [first.commit, base], "--no-merges")
        so_far = rest._replace(
            verdict=Verdict.NOT_LANDED,
            commit=tip,
            proof=None,
            base=base,
            landing=first.landing,
            landed_up_to=first.commit,
            unaccounted=tuple(oid for oid in late if not store.is_empty(oid)),
            reverted_by=None,
            via=first.via,
        )
        if not rest.witness:
            return so_far
        steps = (
            step._replace(start=first.commit, end=tip) if step.end == end else step
            for step in rest.witness
        )
        landing = rest.landing or first.landing
        found = first._replace(verdict=Verdict.NOT_LANDED, commit=tip, base=base)
        whole = self._checked(found._replace(landing=landing), [*first.witness, *steps])
        return whole or so_far._replace(
            missing=self.direct.missing, wanted=self.direct.wanted
        )
