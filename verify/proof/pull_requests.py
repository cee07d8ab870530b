"""Proof through a pull request: the work landed in its head, and that in the target.

Both halves are ordinary proofs. Where the heads come from makes no difference to a yes.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from landed.verify.checker.witness import WitnessRefused, WitnessStep, Work
from landed.verify.checker.yes import Yes
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_commits
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.proof.prove import check_witness, prove
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing
from landed.verify.vetoes.kept_work import find_kept_work

_ARRIVED = (Verdict.LANDED, Verdict.REVERTED)


class PullRequestHead(NamedTuple):
    """A pull request's last commit, and the ref that it was read from."""

    ref: str
    commit: Oid


def prove_with_pull_requests(
    history: FirstParentHistory,
    direct: Finding,
    heads: Sequence[PullRequestHead],
    is_exempt: IsExempt | None = None,
    is_range: bool = False,
    is_inherited: Callable[[Oid], bool] = lambda _: False,
) -> Finding:
    """Return what a `not_landed` finding becomes, given heads that may have the work.

    That is `direct` itself if none of them carried any. Whatever cannot be read raises
    a `LandedError`.
    """
    if not (direct.commit and direct.base):  # no pull request has an unrelated history
        return direct
    work = Work(
        direct.commit,
        starts=(direct.base,) if is_range else (),
        is_exempt=is_exempt,
        is_inherited=is_inherited,
        pull_request_heads=tuple(head.commit for head in heads),
    )
    return _PullRequestProver(history, heads, work, direct).best_finding()


class _PullRequestProver:
    """Tries to prove one piece of work through each of some pull requests."""

    def __init__(
        self,
        history: FirstParentHistory,
        heads: Sequence[PullRequestHead],
        work: Work,
        direct: Finding,
    ) -> None:
        """Keep the target's history, the heads, and the no that the work got alone."""
        assert direct.base
        self.history = history
        self.store = history.store
        self.heads = heads
        self.work = work
        self.direct = direct
        self.base = direct.base

    def best_finding(self) -> Finding:
        """Return the first yes, or else a revert, or else the no that got furthest."""
        best, reverted = self.direct, None
        for carried in self._merged_pull_request_findings():
            if carried.verdict is Verdict.NOT_LANDED:
                if not best.via:
                    best = carried
            elif carried.commit == self.work.tip:
                if carried.ok:
                    return carried
                reverted = carried  # another pull request may have brought it back
            elif carried.ok:
                whole = self._prove_later_commits(carried)
                if whole.ok:
                    return whole
                if self._goes_further(whole, best):
                    best = whole
        return best if reverted is None else reverted

    def _goes_further(self, one: Finding, other: Finding) -> bool:
        """Return True unless `other` has landed up to the same commit, or a later one.

        Both are noes, and are compared by their `landed_up_to`.
        """
        assert one.landed_up_to
        earlier = other.landed_up_to
        return not earlier or not self.store.reaches(earlier, one.landed_up_to)

    def _prove(
        self,
        history: FirstParentHistory,
        tip: Oid,
        base: Oid | None = None,
        is_range: bool = False,
        explain: bool = False,
    ) -> Finding:
        """Return an ordinary finding for a tip, and raise an error for an `unknown`.

        The history is the target's or a head's. The work begins at `base`, if given.
        """
        finding = prove(
            history,
            tip,
            lambda: base,
            self.work.is_exempt,
            since=base if is_range else None,
            is_inherited=self.work.is_inherited,
            is_into_pull_request=history is not self.history,
            explain=explain,
        )
        if finding.verdict is Verdict.UNKNOWN:
            raise LandedError(finding.cause, *finding.remedies)
        return finding

    def _check(self, tip: Oid, steps: Sequence[WitnessStep]) -> Yes:
        """Return the checker's yes for the work up to `tip`, or raise its refusal."""
        return check_witness(self.history, self.work._replace(tip=tip), steps)

    # One pull request.

    def _merged_pull_request_findings(self) -> Iterator[Finding]:
        """Yield a finding for each merged pull request that took up some of the work.

        It is about the latest of the work's commits that the pull request has.
        """
        for head in self.heads:
            in_head = self._prove_in_head(head)
            if in_head is None:
                continue
            merged = self._prove(self.history, head.commit)
            if merged.verdict not in _ARRIVED or not merged.base or merged.last_had:
                continue
            assert in_head.landing
            only_inherited_it = self.store.reaches(merged.base, in_head.landing)
            if not only_inherited_it:
                yield self._join_proofs(head, in_head, merged)

    def _prove_in_head(self, head: PullRequestHead) -> Finding | None:
        """Return the finding for as much of the work as landed in the head.

        Its base is where that part begins. Return None if none of the work did.
        """
        base, is_range = self.base, bool(self.work.starts)
        head_history = self.history.other_history(head.commit)
        finding = self._prove(head_history, self.work.tip, base, is_range)
        if finding.verdict not in _ARRIVED:
            earlier = finding.landed_up_to or self._last_shared_commit(head)
            if not earlier or self.store.reaches(base, earlier):
                return None  # none of the work's own commits
            base = next(iter(self.store.merge_bases(earlier, base)), base)
            finding = self._prove(head_history, earlier, base, is_range)
        return finding._replace(base=base) if finding.verdict in _ARRIVED else None

    def _last_shared_commit(self, head: PullRequestHead) -> Oid | None:
        """Return the last of the work's own commits that the head has too, or None."""
        shared = self.store.merge_bases(self.work.tip, head.commit)
        own = (commit for commit in shared if not self.store.reaches(self.base, commit))
        return next(own, None)

    def _join_proofs(
        self, head: PullRequestHead, in_head: Finding, merged: Finding
    ) -> Finding:
        """Return the finding for work that reached a head which reached the target.

        `in_head` and `merged` are the findings for the two halves. It is a no if the
        pull request removed all of the work, or if what it kept has been reverted.
        """
        tip, base, direct = in_head.commit, in_head.base, self.direct
        assert tip and base and merged.base
        net = NetChange(self.store, [base], tip, self.work.is_exempt)
        kept = find_kept_work(self.history.merger, net, merged.base, head.commit)
        if not (in_head.witness and kept.changes):
            note = f"{head.ref} was merged, but it had removed this work"
            return direct._replace(via=head.ref, notes=(*direct.notes, note))

        kept_finding = self._prove_changes(kept.changes, merged.base)
        if kept_finding.reverted_by or not merged.witness:
            reverted = kept_finding if kept_finding.reverted_by else merged
            return reverted._replace(
                commit=tip, landing=merged.landing, base=base, via=head.ref
            )

        into_head = [
            step._replace(pull_request_head=head.commit) for step in in_head.witness
        ]
        try:
            yes = self._check(tip, [*into_head, *merged.witness])
        except WitnessRefused as refusal:
            note = f"{head.ref} was merged, but shows no landing: {refusal}"
            return direct._replace(notes=(*direct.notes, note))
        notes = merged.notes
        if kept.mostly_gone:
            files = listing(kept.mostly_gone)
            notes += (
                f"the pull request {head.ref} removed most of this work: {files}",
            )
        return Finding(
            Verdict.LANDED,
            tip,
            self.history.tip,
            proof=Proof.REVIEW,
            landing=merged.landing,
            base=base,
            via=head.ref,
            notes=notes,
            removed_by_pull_request=tuple(kept.mostly_gone),
            witness=yes,
        )

    def _prove_changes(self, changes: Sequence[Change], parent: Oid) -> Finding:
        """Return the target's finding for just these changes, made on `parent`."""
        start = self.store.write_child_commit(parent, {c.path: c.old for c in changes})
        end = self.store.write_child_commit(start, {c.path: c.new for c in changes})
        return self._prove(self.history, end, start, is_range=True)

    # Commits that were made after it.

    def _prove_later_commits(self, first: Finding) -> Finding:
        """Return the finding for all of the work, given a yes for an earlier tip.

        The later commits have to land after that, directly or by other pull requests.
        """
        store, tip = self.store, self.work.tip
        assert first.commit and first.landing and first.witness
        rest = self._prove_rest(first.commit, first.landing)
        later = store.commits(tip, [first.commit, self.base], "--no-merges")
        no = rest._replace(
            verdict=Verdict.NOT_LANDED,
            commit=tip,
            proof=None,
            base=self.base,
            landing=first.landing,
            landed_up_to=first.commit,
            unaccounted=tuple(each for each in later if not store.is_empty(each)),
            reverted_by=None,
            via=first.via,
        )
        if not rest.witness:
            return no
        steps = list(first.witness)
        for step in rest.witness:
            if step.end == rest.commit:  # it stands in for the real commits
                steps.append(step._replace(start=first.commit, end=tip))
            else:
                steps.append(step)
        try:
            yes = self._check(tip, steps)
        except WitnessRefused:
            return no._replace(missing=self.direct.missing, wanted=self.direct.wanted)
        landing = rest.landing or first.landing
        return first._replace(commit=tip, base=self.base, landing=landing, witness=yes)

    def _prove_rest(self, earlier_tip: Oid, landing: Oid) -> Finding:
        """Return the finding for the work since an earlier tip that came at `landing`.

        It is about a scratch commit, which makes that change on top of the landing.
        There, a commit that takes something back cannot pass for landed on the strength
        of the time before.
        """
        store, base = self.store, self.base
        landed_work, parent = earlier_tip, landing
        if not store.reaches(earlier_tip, base):  # they merged the target in
            landed_work = merge_commits(store, earlier_tip, base).commit
            if store.reaches(base, landing):
                parent = base
        start = store.write_commit(store.commit(landed_work).tree, parent)
        end = store.write_commit(store.commit(self.work.tip).tree, start)
        rest = self._prove(self.history, end, start, is_range=True, explain=True)
        if rest.verdict is not Verdict.NOT_LANDED:
            return rest
        later = [head for head in self.heads if store.reaches(head.commit, parent)]
        no = rest._replace(base=start)
        return prove_with_pull_requests(
            self.history, no, later, self.work.is_exempt, is_range=True
        )
