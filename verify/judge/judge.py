"""Assessing work against its whole destination. Every command, hook and step asks here.

The judge tries the base, then the pull requests, then the other long-lived branches. Of
work that none of them has, it finds out whether it was pushed or given up. `policy.py`
names the state, and `prover.py` makes each proof.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from landed.verify.destination.destination import Place
from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.judge import policy
from landed.verify.judge.policy import Assessment, Context
from landed.verify.judge.prover import Prover
from landed.verify.judge.tips import Tip
from landed.verify.judge.work_reflog import reflog_fork_point
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:  # work that has landed needs neither of these
    from landed.verify.judge.other_branches import OtherLongLivedBranches
    from landed.verify.judge.stacks import Stack, Stacks


class Judge(Prover):
    """A prover that also says where work stands with its whole destination."""

    def assess(self, tip: Tip, is_exempt: IsExempt | None = None) -> Assessment:
        """Return the state of one tip's work, with the finding that it rests on."""
        return self.assess_all([tip], is_exempt)[0]

    def assess_all(
        self,
        tips: Sequence[Tip],
        is_exempt: IsExempt | None = None,
        tick: Callable[[str], object] = lambda _: None,
        pushed: bool = False,
        *,
        explain: bool = True,
    ) -> list[Assessment]:
        """Return the state of each tip's work, with the finding that it rests on.

        Each question is put to a remote once, for all of the tips. With `pushed`,
        unlanded tips are taken to be on a remote, which spares the search for copies.
        `tick` and `explain` are as for `prove_all`.
        """
        findings = self._deciding_findings(tips, is_exempt, tick, explain)
        assessments, noes = {}, {}
        for tip, finding in findings.items():
            is_long_lived = self.copies.is_long_lived(tip)
            context = self._default_context._replace(long_lived=is_long_lived)
            assessments[tip] = policy.assess(finding, context)
            if finding.exit_code == 1 and not is_long_lived:
                noes[tip] = finding

        landed_elsewhere = self._find_landings_on_other_branches(noes, is_exempt)
        assessments |= landed_elsewhere

        unlanded = [tip for tip in noes if tip not in landed_elsewhere]
        dropped = self.copies.dropped_tips(unlanded)
        on_remotes = set(unlanded) if pushed else self.copies.pushed_tips(unlanded)
        for tip in unlanded:
            context = self._default_context._replace(
                pushed=tip in on_remotes, dropped=tip in dropped
            )
            assessments[tip] = policy.assess(noes[tip], context)
        return [assessments[tip] for tip in tips]

    def prove_arrival(
        self, tip: Tip, place: Place, is_exempt: IsExempt | None = None
    ) -> Finding:
        """Return whether the tip has landed on the base in this place, as a finding.

        It is `unknown` if the base could not be read there.
        """
        return self._prove_arrivals([tip], place, is_exempt)[0]

    def accepts(self, finding: Finding) -> bool:
        """Return whether the gate passes this finding, perhaps with a warning.

        It passes `landed` and `no_work`. It passes `reverted` if the config says
        `reverted = "warn"`, or if only the branch's earlier work was reverted.
        """
        if finding.has_earlier_work_reverted:
            return True
        return policy.assess(finding, self._default_context).passes

    def has_landed(self, tip: Tip) -> bool:
        """Return whether the gate accepts the tip in every place that decides.

        So it is also True for a tip with no work, and for a revert that `accepts` lets
        pass. It is False if the answer is unknown.
        """
        places = self.destination.deciding_places
        return all(self.accepts(self.prove_arrival(tip, place)) for place in places)

    def work_start(self, tip: Tip) -> Oid | None:
        """Return the commit on which the tip's work begins, whether or not it landed.

        That is None if it has no work, if the work begins with a root commit, or if the
        base could not be read anywhere.
        """
        targets = self.destination.known_tips
        if not targets:
            return None
        finding = self.prove(tip, targets[-1])
        start = (
            self.fork_point(tip) if finding.commit == finding.target else finding.base
        )
        has_work = start != tip.commit and finding.verdict is not Verdict.NO_WORK
        return start if has_work else None

    def fork_point(self, tip: Tip) -> Oid | None:
        """Return the commit on which the tip's own commits begin, if a reflog tells."""
        return reflog_fork_point(self._repo, tip)

    def long_lived_tip(self, name: str) -> Oid:
        """Return the tip of a long-lived branch, and fetch it if it is absent."""
        return self.destination.long_lived_tips(self._store, [name])[name]

    def find_stack(self, tip: Tip, no: Finding) -> "Stack | None":
        """Return the tip's stack, if its lower part has landed without its commits.

        `no` is the tip's finding, and names the target.
        """
        from landed.verify.judge.stacks import Stacks

        target, destination = no.target, self.destination
        assert target

        def has_landed(other: Tip) -> bool:
            """Return whether another branch has landed in the same target."""
            (finding,) = self.prove_all([other], target, explain=False)
            return finding.verdict is Verdict.LANDED

        if target not in self._stacks_by_target:
            self._stacks_by_target[target] = Stacks(
                self._store, self._repo, target, destination.is_long_lived, has_landed
            )
        return self._stacks_by_target[target].find_stack(tip, no)

    @cached_property
    def _stacks_by_target(self) -> "dict[Oid, Stacks]":
        """Return the cache of each target's `Stacks`, which is empty at first."""
        return {}

    @cached_property
    def _default_context(self) -> Context:
        """Return a context that says only whether the config tolerates reverts."""
        return Context(tolerates_reverts=self.destination.config.reverted == "warn")

    def _prove_arrivals(
        self,
        tips: Sequence[Tip],
        place: Place,
        is_exempt: IsExempt | None,
        tick: Callable[[str], object] = lambda _: None,
        *,
        explain: bool = True,
    ) -> list[Finding]:
        """Return each tip's finding against the base in this place.

        All are `unknown` if the base could not be read there.
        """
        if place.error:
            return [Finding.unknown(place.error, tip.commit) for tip in tips]
        target = place.require_commit()
        return self.prove_all(tips, target, is_exempt, tick, explain=explain)

    def _deciding_findings(
        self,
        tips: Sequence[Tip],
        is_exempt: IsExempt | None,
        tick: Callable[[str], object],
        explain: bool,
    ) -> dict[Tip, Finding]:
        """Return each tip's finding in the first deciding place that gives no yes.

        If all give a yes, it is the last place's.
        """
        prove = partial(
            self._prove_arrivals, tips, is_exempt=is_exempt, explain=explain
        )
        *earlier_places, last_place = self.destination.deciding_places
        findings = dict(zip(tips, prove(last_place, tick=tick), strict=True))
        for place in reversed(earlier_places):
            for tip, finding in zip(tips, prove(place), strict=True):
                if not finding.ok:
                    findings[tip] = finding
        return findings

    @cached_property
    def _other_branches(self) -> "OtherLongLivedBranches":
        """Return the object that picks the other long-lived branches worth a proof."""
        from landed.verify.judge.other_branches import OtherLongLivedBranches

        return OtherLongLivedBranches(self._store, self.destination)

    def _find_landings_on_other_branches(
        self, noes: dict[Tip, Finding], is_exempt: IsExempt | None
    ) -> dict[Tip, Assessment]:
        """Return the assessment of each tip that is on another long-lived branch."""
        if not noes:
            return {}
        landed: dict[Tip, Assessment] = {}
        for branch in self._other_branches.worth_trying(noes):
            tips = [tip for tip in branch.candidates if tip not in landed]
            context = self._default_context._replace(landed_on_branch=branch.name)
            findings = self.prove_all(tips, branch.commit, is_exempt, explain=False)
            for tip, finding in zip(tips, findings, strict=True):
                if finding.verdict is Verdict.LANDED:
                    landed[tip] = policy.assess(finding, context)
        return landed
