"""Proof through a review: the work landed in a review's head, and that in the target.

Both halves are ordinary proofs. Where the heads come from makes no difference to a yes.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.mainline import Mainline
from landed.verify.git.merge import merge_commits
from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.git.scratch import MARKER_SIZE
from landed.verify.git.store import Change, Entry
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.proof.prove import prove
from landed.verify.support.problem import Problem

_ARRIVED = (Verdict.LANDED, Verdict.REVERTED)
_THEIR_SIDE = re.compile(
    rb"(?ms)^<{%d} .*?^={%d}\r?\n(.*?)^>{%d} .*?\n" % ((MARKER_SIZE,) * 3)
)


class Head(NamedTuple):
    ref: str
    commit: Oid


def through_reviews(
    line: Mainline,
    direct: Finding,
    heads: Sequence[Head],
    is_exempt: IsExempt | None = None,
    is_range: bool = False,
) -> Finding:
    """What a `not_landed` finding becomes, given heads that may have carried the work.

    Whatever cannot be read raises a `Problem`.
    """
    return _Reviews(line, heads, is_exempt).reconsider(direct, is_range)


class _Reviews:
    def __init__(
        self, line: Mainline, heads: Sequence[Head], is_exempt: IsExempt | None
    ) -> None:
        self.line = line
        self.store = line.store
        self.heads = heads
        self.is_exempt = is_exempt
        self.merger = line.merger

    def _prove(
        self, line: Mainline, tip: Oid, base: Oid | None = None, is_range: bool = False
    ) -> Finding:
        since = base if is_range else None
        finding = prove(line, tip, lambda: base, self.is_exempt, since=since)
        if finding.verdict is Verdict.UNKNOWN:
            raise Problem(finding.cause, *finding.remedies)
        return finding

    def reconsider(self, direct: Finding, is_range: bool) -> Finding:
        if not direct.base:  # a forge reviews no unrelated history
            return direct
        best, reverted = direct, None
        for head in self.heads:
            carried = self._carried_by(head, direct, is_range)
            if carried is None:
                continue
            if carried.verdict is Verdict.NOT_LANDED:
                best = best if best.via else carried
            elif carried.commit == direct.commit:
                if carried.ok:
                    return carried
                reverted = carried  # another review may have brought it back
            elif carried.ok:
                whole = self._with_the_rest(direct, carried)
                if whole.ok:
                    return whole
                if self._goes_further(whole, best):
                    best = whole
        return best if reverted is None else reverted

    def _goes_further(self, one: Finding, other: Finding) -> bool:
        assert one.landed_up_to
        earlier = other.landed_up_to
        return not earlier or not self.store.reaches(earlier, one.landed_up_to)

    def _carried_by(
        self, head: Head, direct: Finding, is_range: bool
    ) -> Finding | None:
        """The finding for the latest tip of the work that a merged review took up."""
        taken_up = self._taken_up(head, direct, is_range)
        if not taken_up:
            return None
        base, tip, in_review = taken_up
        merged = self._prove(self.line, head.commit)
        if merged.verdict not in _ARRIVED or not merged.base:
            return None
        assert in_review.landing
        if self.store.reaches(merged.base, in_review.landing):
            return None  # the review began after that, and only inherited it

        kept = self._kept(base, tip, merged.base, head.commit) if in_review.ok else []
        if not kept:
            note = f"{head.ref} was merged, but its review had removed this work"
            return direct._replace(via=head.ref, notes=(*direct.notes, note))
        finding = Finding(
            Verdict.LANDED,
            tip,
            self.line.tip,
            Proof.REVIEW,
            merged.landing,
            base=base,
            via=head.ref,
        )
        fates = (self._fate_of(kept, merged.base), merged)
        undone = next((fate for fate in fates if fate.reverted_by), None)
        if undone is None:
            return finding
        return finding._replace(
            verdict=Verdict.REVERTED,
            proof=None,
            missing=undone.missing,
            wanted=undone.wanted,
            reverted_by=undone.reverted_by,
        )

    def _taken_up(
        self, head: Head, direct: Finding, is_range: bool
    ) -> tuple[Oid, Oid, Finding] | None:
        """The base and tip of as much as landed in the review, with that proof."""
        assert direct.commit and direct.base
        review = Mainline(self.store, head.commit, self.merger)
        base, tip = direct.base, direct.commit
        finding = self._prove(review, tip, base, is_range)
        if finding.verdict not in _ARRIVED:
            earlier = finding.landed_up_to or self._last_shared(head, tip, base)
            if not earlier or self.store.reaches(base, earlier):
                return None  # none of the work's own commits
            base, tip = (self.store.merge_bases(earlier, base) or (base,))[0], earlier
            finding = self._prove(review, tip, base, is_range)
        return (base, tip, finding) if finding.verdict in _ARRIVED else None

    def _last_shared(self, head: Head, tip: Oid, base: Oid) -> Oid | None:
        """The last of the work's own commits that the review has too."""
        shared = self.store.merge_bases(tip, head.commit)
        own = (oid for oid in shared if not self.store.reaches(base, oid))
        return next(own, None)

    def _kept(self, base: Oid, tip: Oid, head_base: Oid, head: Oid) -> list[Change]:
        """The part of the review's change that is the work, as the review left it."""
        store, kept = self.store, []
        for change in store.diff(base, tip):
            if self.is_exempt and self.is_exempt(change):
                continue
            path = change.path
            if change.new and not store.entry(head, path):
                path = store.renames(tip, head).get(path, path)
            before, after = store.entry(head_base, path), store.entry(head, path)
            if before == after:
                continue
            part = Change(path, self._without(change, before, after), after)
            if part.old != part.new and not self.merger.holds(part, before):
                kept.append(part)
        return kept

    def _without(
        self, change: Change, before: Entry | None, after: Entry | None
    ) -> Entry | None:
        """The review's file, less the work's change and any rewording of that."""
        if after in (change.old, change.new):
            return change.old
        undoing = Change(change.path, change.new, change.old)
        merged, clean = self.merger.apply(undoing, after)
        if clean:
            return merged
        if not merged or merged == after:  # no text to merge, so the file is one change
            return before
        text = _THEIR_SIDE.sub(rb"\1", self.store.read(merged.id))
        return merged._replace(id=self.store.write("blob", text))

    def _fate_of(self, kept: Sequence[Change], head_base: Oid) -> Finding:
        start = self.store.commit_on(head_base, {c.path: c.old for c in kept})
        end = self.store.commit_on(start, {c.path: c.new for c in kept})
        return self._prove(self.line, end, start, is_range=True)

    def _with_the_rest(self, direct: Finding, first: Finding) -> Finding:
        """A review carried an earlier tip. The later commits have to land after it."""
        assert direct.commit and direct.base and first.commit and first.landing
        store, earlier = self.store, first.commit
        if not store.reaches(earlier, direct.base):  # they merged the target in
            earlier = merge_commits(store, earlier, direct.base).commit
        # Set on top of the landing, a commit that takes something back cannot pass
        # for landed on the strength of the time before.
        start = store.write_commit(store.commit(earlier).tree, first.landing)
        end = store.write_commit(store.commit(direct.commit).tree, start)
        rest = self._prove(self.line, end, start, is_range=True)
        if rest.verdict is Verdict.NOT_LANDED:
            later = [h for h in self.heads if store.reaches(h.commit, first.landing)]
            rest = through_reviews(
                self.line, rest._replace(base=start), later, self.is_exempt, True
            )
        if rest.ok:
            return first._replace(
                commit=direct.commit,
                base=direct.base,
                landing=rest.landing or first.landing,
            )
        late = store.commits(direct.commit, [first.commit, direct.base], "--no-merges")
        return rest._replace(
            verdict=Verdict.NOT_LANDED,
            commit=direct.commit,
            base=direct.base,
            landing=first.landing,
            landed_up_to=first.commit,
            unaccounted=tuple(oid for oid in late if not store.is_empty(oid)),
            reverted_by=None,
            via=first.via,
        )
