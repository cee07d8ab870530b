"""Assessing work against its whole destination. Every command, hook and step asks here.

The judge tries the base, then the pull requests, then the other long-lived branches. Of
work that none of them has, it finds out whether it was pushed or given up. `policy.py`
names the state, and `prover.py` makes each proof.

A branch that was made for a certain base, as a backport is, is judged against that base
alone. That `main` has the same change says nothing about it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
from landed.verify.records import branch_base
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local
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
        assessments = {}
        for tip in tips:
            try:
                self.for_tip(tip)
            except LandedError as error:
                unknown = Finding.unknown(error, tip.commit)
                assessments[tip] = policy.assess(unknown, self._default_context)
                tick(tip.name)
        with_a_base = [tip for tip in tips if tip not in assessments]
        for judge, its_tips in self._group_by_judge(with_a_base).items():
            assessments |= judge._assess_against_the_base(
                its_tips, is_exempt, tick, pushed, explain
            )
        return [assessments[tip] for tip in tips]

    def for_tip(self, tip: Tip) -> "Judge":
        """Return the judge whose base is the one on which this tip has to land.

        That is this judge, unless the tip's branch was made for another base. The
        checkout's own branch is an exception, as the destination was chosen for it, and
        a caller may have overruled the record. Raise if the record cannot be read, or
        names a branch that is gone.
        """
        if tip.name == self.destination.chosen_for:
            return self
        base = self.recorded_base(tip)
        if base is None or base == self.destination.base:
            return self
        remote_branches = self.destination.branches
        if remote_branches and base not in remote_branches:
            key = branch_base.key_for(self._branch_of(tip))
            raise LandedError(
                f"{tip.name} was made for {base}, "
                f"and {self.destination.remote} has no such branch now",
                f"decide whether {tip.name} is still wanted",
                local(
                    "judge it like any other branch",
                    self._repo.argv("config", "--unset", key),
                ),
            )
        if base not in self._judges_by_base:
            destination = self.destination.with_base(self._store, base)
            self._judges_by_base[base] = Judge(
                self._store, self._repo, base, lambda: destination, self._is_exempt
            )
        return self._judges_by_base[base]

    def base_for(self, tip: Tip) -> str:
        """Return the name of the branch that the tip is judged against.

        If `for_tip` cannot tell, the tip is `unknown`, and this is the usual name.
        """
        try:
            return self.for_tip(tip).destination.base
        except LandedError:
            return self.destination.base

    def recorded_base(self, tip: Tip) -> str | None:
        """Return the base that the tip's branch was made for, if one is recorded."""
        branch = self._branch_of(tip)
        return branch_base.read(self._repo, branch) if branch else None

    def explain_noes(
        self, findings: Mapping[Tip, Finding], is_exempt: IsExempt | None = None
    ) -> dict[Tip, Finding]:
        """Return these findings, with each no explained by the judge of its base."""
        noes = [tip for tip, finding in findings.items() if finding.exit_code == 1]
        explained = dict(findings)
        for judge, tips in self._group_by_judge(noes).items():
            its_noes = {tip: findings[tip] for tip in tips}
            explained |= Prover.explain_noes(judge, its_noes, is_exempt)
        return explained

    def _branch_of(self, tip: Tip) -> str:
        """Return the tip's name without that of a remote: `fix` for `origin/fix`."""
        remote, _, branch = tip.name.partition("/")
        if tip.name not in self._repo.branches and remote in self._repo.remotes:
            return branch
        return tip.name

    def _group_by_judge(self, tips: Iterable[Tip]) -> "dict[Judge, list[Tip]]":
        """Return the tips, grouped by the judge of the base that they land on."""
        groups: dict[Judge, list[Tip]] = {}
        for tip in tips:
            groups.setdefault(self.for_tip(tip), []).append(tip)
        return groups

    def _assess_against_the_base(
        self,
        tips: Sequence[Tip],
        is_exempt: IsExempt | None,
        tick: Callable[[str], object],
        pushed: bool,
        explain: bool,
    ) -> dict[Tip, Assessment]:
        """Return the assessment of each tip, all of which land on this judge's base."""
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
        return assessments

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
        try:
            judge = self.for_tip(tip)
        except LandedError:
            return False
        places = judge.destination.deciding_places
        return all(judge.accepts(judge.prove_arrival(tip, place)) for place in places)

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
    def _judges_by_base(self) -> "dict[str, Judge]":
        """Return the cache of the judges for other bases, which is empty at first."""
        return {}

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
        """Return the assessment of each tip that is on another long-lived branch.

        A branch that was made for a certain base does not land by being on another.
        """
        noes = {tip: no for tip, no in noes.items() if not self.recorded_base(tip)}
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
