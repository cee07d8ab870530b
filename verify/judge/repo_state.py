"""One repo of a slot at one moment: its tips, their proofs and their states."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from landed.verify.git.mainline import Mainline
from landed.verify.git.net_change import IsExempt
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge import policy
from landed.verify.judge.bound_repo import BoundRepo
from landed.verify.judge.policy import Context, Standing
from landed.verify.judge.tips import Role, Tip
from landed.verify.judge.whereabouts import Whereabouts
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.proof.prove import prove
from landed.verify.slot import pins
from landed.verify.slot.claims import is_stamp
from landed.verify.slot.destination import Hop
from landed.verify.slot.slot import Member, Slot, match
from landed.verify.support.problem import Problem
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:
    from landed.verify.judge.reviews import Reviews

__all__ = ["RepoState", "Role", "Tip"]


class RepoState(BoundRepo):
    def __init__(self, slot: Slot, member: Member, offline: bool = False) -> None:
        super().__init__(slot, member, offline)
        self._lines: dict[Oid, Mainline] = {}
        self._findings: dict[tuple[Tip, Oid, IsExempt | None], Finding] = {}

    # What the work is.

    @cached_property
    def branch(self) -> str | None:
        """The branch for this repo's work, whether or not it exists."""
        named, branches = self.slot.branch, self.repo.branches
        is_first = self.member.name == self.slot.members[0].name
        if not (self.slot.file or is_first or named in branches):
            named = None  # a lone project's workspace need not share its branch
        branch = (match(named, branches) or named) if named else self.repo.branch
        return None if branch == self.base else branch

    @cached_property
    def branch_tips(self) -> list[Tip]:
        """The work as it stands now."""
        repo, tips = self.repo, []
        if self.branch and self.branch in repo.branches:
            tips.append(Tip(Role.BRANCH, self.branch, repo.branches[self.branch]))
        # A worktree's base is other people's business, unless it is checked out here.
        if self.base in repo.branches and (not repo.linked or repo.branch == self.base):
            tips.append(Tip(Role.BASE, self.base, repo.branches[self.base]))
        repo.read_reflogs(["HEAD", *(HEADS + tip.name for tip in tips)])
        if repo.head and repo.branch not in [tip.name for tip in tips]:
            tips.append(Tip(Role.OTHER, repo.branch or "HEAD", repo.head))
        return tips

    @cached_property
    def pins(self) -> list[pins.Pin]:
        return pins.of_checkout(self.repo, "open")

    @property
    def tips(self) -> list[Tip]:
        current = {tip.commit for tip in self.branch_tips}
        pinned = (Tip(Role.PIN, pin.branch, pin.commit) for pin in self.pins)
        return self.branch_tips + [tip for tip in pinned if tip.commit not in current]

    @cached_property
    def tip_to_land(self) -> Tip | None:
        """The one tip that a close lands: the branch, or the base if work is there."""
        by_role = {tip.role: tip for tip in self.branch_tips}
        branch, base = by_role.get(Role.BRANCH), by_role.get(Role.BASE)
        if not (branch and base):
            return branch or base
        if self.has_landed(base) or not self.has_landed(branch):
            return branch
        awaits_its_stamp = self.start_of(branch) and not self.is_stamped(branch)
        return branch if awaits_its_stamp else base

    def is_local_branch(self, tip: Tip) -> bool:
        return self.repo.branches.get(tip.name) == tip.commit

    def fork(self, tip: Tip) -> Oid | None:
        """Where the tip's own commits begin, as far as the reflog knows."""
        return self.repo.fork(tip.name) if self.is_local_branch(tip) else None

    def start_of(self, tip: Tip) -> Oid | None:
        """Where its work begins, landed or not. None if it has none, or is a root."""
        targets = [hop.tip for hop in self.destination.hops if isinstance(hop.tip, str)]
        if not targets:
            return None
        finding = self.prove(tip, targets[-1])
        start = self.fork(tip) if finding.commit == finding.target else finding.base
        has_work = start != tip.commit and finding.verdict is not Verdict.NO_WORK
        return start if has_work else None

    def is_stamped(self, tip: Tip) -> bool:
        return is_stamp(self.store, tip.commit)

    # Whether it has landed.

    def line(self, target: Oid) -> Mainline:
        if target not in self._lines:
            self._lines[target] = Mainline(self.store, target)
        return self._lines[target]

    def expect(self, tips: Collection[Oid], hops: Iterable[Hop]) -> None:
        """Share one walk of each hop's history among these tips."""
        for hop in hops:
            # A damaged tip is reported when it is proved, and alone.
            with contextlib.suppress(Problem):
                if isinstance(hop.tip, str):
                    self.line(hop.tip).expect(tips)

    @cached_property
    def reviews(self) -> "Reviews":
        from landed.verify.judge.reviews import Reviews

        remote = self.destination.remote
        branches = self.destination.branches or None
        return Reviews(
            self.store, self.repo, self.original, remote, branches, self.offline
        )

    def prove(
        self, tip: Tip, target: Oid | Problem, is_exempt: IsExempt | None = None
    ) -> Finding:
        return self.prove_all([tip], target, is_exempt)[0]

    def prove_all(
        self,
        tips: Sequence[Tip],
        target: Oid | Problem,
        is_exempt: IsExempt | None = None,
    ) -> list[Finding]:
        """Directly or else through reviews, which are asked for once for them all."""
        if isinstance(target, Problem):
            return [Finding.unknown(target, tip.commit) for tip in tips]
        findings = {tip: self._prove_directly(tip, target, is_exempt) for tip in tips}
        doubtful = [
            tip
            for tip, finding in findings.items()
            if finding.verdict is Verdict.NOT_LANDED
            and not self._merely_lags(tip, target, is_exempt)
        ]
        if doubtful:
            named = [(self._branch_of(tip), findings[tip]) for tip in doubtful]
            line, exempt = self.line(target), is_exempt or self.is_state
            reconsidered = self.reviews.reconsider(line, named, exempt)
            findings.update(zip(doubtful, reconsidered, strict=True))
        return [findings[tip] for tip in tips]

    def _branch_of(self, tip: Tip) -> str | None:
        is_a_branch = tip.role is not Role.OTHER or self.is_local_branch(tip)
        return tip.name if is_a_branch and tip.role is not Role.BASE else None

    def _merely_lags(self, tip: Tip, target: Oid, is_exempt: IsExempt | None) -> bool:
        """The last hop has the work as it is, so no review can have changed it."""
        last = self.destination.hops[-1].tip
        if target != self.destination.hops[0].tip or isinstance(last, Problem):
            return False
        return self._prove_directly(tip, last, is_exempt).ok

    def _prove_directly(
        self, tip: Tip, target: Oid, is_exempt: IsExempt | None
    ) -> Finding:
        def fork() -> Oid | None:
            # With no reflog, only a branch of work has commits that a revert can undo.
            return self.fork(tip) or (None if tip.role is Role.BRANCH else tip.commit)

        key = (tip, target, is_exempt)
        if key not in self._findings:
            is_branch = tip.role is Role.BRANCH and self.is_local_branch(tip)
            self._findings[key] = prove(
                self.line(target),
                tip.commit,
                fork,
                is_exempt or self.is_state,
                just_made=is_branch and self.repo.just_made(tip.name, self.base),
            )
        return self._findings[key]

    @property
    def _plain_context(self) -> Context:
        return Context(tolerates_reverts=self.config.reverted == "warn")

    def accepts(self, finding: Finding) -> bool:
        return policy.judge(finding, self._plain_context).passes

    def has_landed(self, tip: Tip) -> bool:
        return all(self.accepts(self.prove(tip, hop.tip)) for hop in self.deciding_hops)

    # What that amounts to.

    @cached_property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts(
            self.store, self.repo, self.original, self.destination, self.offline
        )

    def standing(
        self, tip: Tip, is_exempt: IsExempt | None = None, uncommitted: bool = False
    ) -> Standing:
        _, finding, context = self.standings([tip], is_exempt)[0]
        return policy.judge(finding, context._replace(uncommitted=uncommitted))

    def standings(
        self,
        tips: Sequence[Tip],
        is_exempt: IsExempt | None = None,
        tick: Callable[[str], object] = lambda _: None,
    ) -> list[Standing]:
        """The policy's word on each tip, with every question asked once for all."""
        self.repo.read_reflogs(HEADS + t.name for t in tips if self.is_local_branch(t))
        self.expect({tip.commit for tip in tips}, self.deciding_hops)
        for tip in tips:
            tick(tip.name)
            if isinstance(last := self.destination.hops[-1].tip, str):
                self._prove_directly(tip, last, is_exempt)
        by_hop = [
            self.prove_all(tips, hop.tip, is_exempt) for hop in self.deciding_hops
        ]
        findings = [
            next((finding for finding in each if not finding.ok), each[-1])
            for each in zip(*by_hop, strict=True)
        ]
        pairs = list(zip(tips, findings, strict=True))
        self.whereabouts.expect([tip for tip, found in pairs if found.exit_code == 1])
        return [self._standing(tip, finding, is_exempt) for tip, finding in pairs]

    def _standing(
        self, tip: Tip, finding: Finding, is_exempt: IsExempt | None
    ) -> Standing:
        context, whereabouts = self._plain_context, self.whereabouts
        if whereabouts.is_long_lived(tip):
            return policy.judge(finding, context._replace(long_lived=True))
        if finding.exit_code != 1:
            return policy.judge(finding, context)
        for name, target in whereabouts.lines_to_try(tip, finding).items():
            there = self.prove(tip, target, is_exempt)
            if there.verdict is Verdict.LANDED:
                return policy.judge(there, context._replace(landed_on_line=name))
        pushed = whereabouts.is_pushed(tip) or self.reviews.holds(tip.commit)
        dropped = whereabouts.was_dropped(tip)
        return policy.judge(finding, context._replace(pushed=pushed, dropped=dropped))
