"""pre-push: judging a push that deletes, forces or stamps, or may be held back."""

import contextlib
from collections.abc import Mapping, Sequence

from landed.hooks.push import forcing, holding, outgoing, remedies
from landed.hooks.push.outcome import Outcome
from landed.hooks.push.rules import Remedies, Rules, refusal
from landed.hooks.push.updates import Push, Update
from landed.orchestrator.state.worklog import Worklog
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge import policy
from landed.verify.judge.policy import Standing, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.slot import destination
from landed.verify.slot.config import Config
from landed.verify.slot.lines import is_line
from landed.verify.slot.slot import Member, Slot
from landed.verify.support.problem import Problem, as_problem
from landed.verify.support.text import listing
from landed.verify.support.threads import cached_property
from landed.verify.verification.verifier import verify_path


def judge(
    push: Push, dropping: Sequence[Update], stamps: Sequence[Oid], outcome: Outcome
) -> None:
    slot, repo = None, push.repo
    try:
        slot = Slot(repo.path)
        member = slot.member_at(repo.path) or Member(repo.path.name, repo, False, None)
        with RepoState(slot, member) as repo_state:
            _Pusher(repo_state, push, dropping, outcome).apply(stamps)
    except Exception as error:
        if stamps or _might_be_guarded(push, dropping, slot):
            outcome.refusals.append(as_problem(error))
    if slot and outcome.refusals:
        with contextlib.suppress(Problem):
            Worklog(slot)(
                "push-refused",
                repo=repo.path.name,
                remote=destination.shown(push.remote),
                refs=[update.ref for update in push.updates],
                reasons=[problem.cause for problem in outcome.refusals],
            )


def _might_be_guarded(
    push: Push, dropping: Sequence[Update], slot: Slot | None
) -> bool:
    """With the base unknown, we fail closed on what a rule might cover, and no more."""
    bases = {*destination.USUAL_BASES, *destination.likely_defaults(push.repo)}
    if slot:
        with contextlib.suppress(Problem):
            bases.update(filter(None, [slot.config.base]))
    branches = filter(None, (update.branch for update in push.updates))
    if any(is_line(b, base, None) for b in branches for base in bases):
        return True
    return not all(forcing.is_own_rewrite(push, update) for update in dropping)


class _Pusher(Rules):
    def __init__(
        self,
        repo_state: RepoState,
        push: Push,
        dropping: Sequence[Update],
        outcome: Outcome,
    ) -> None:
        super().__init__(push.repo, repo_state.store, dropping, outcome)
        self.repo_state = repo_state
        self.push = push
        self.bound = repo_state.destination
        self.receiver = push.receiver()

    def apply(self, stamps: Sequence[Oid]) -> None:
        guard = self.outcome.refusing_on_error
        for update in self.dropping:
            with guard():
                self._dropping(update)
        if stamps:
            with guard():
                self._stamps(set(stamps))
        for update in self.push.updates:
            if update.branch and update.new and self.is_line(update.branch):
                with guard():
                    holding.check(self.repo_state, update.branch)

    def _dropping(self, update: Update) -> None:
        assert update.branch and update.old
        if not update.new:
            self.deletion(update.branch, update.old)
        elif self.is_line(update.branch):
            self.rewrite_of_a_line(update)
        elif not forcing.is_own_rewrite(self.push, update):
            self._forcing_over_others(update)

    def _forcing_over_others(self, update: Update) -> None:
        """Commits that this clone never had may go only if their content is kept."""
        assert update.branch and update.old and update.new
        self.obtain({update.branch: update.old})
        known = [*forcing.earlier_tips(self.push, update), *self.surviving]
        lost = forcing.first_loss(self.store, update.old, update.new, known)
        if lost is None:
            return
        standing = self.standing_of_branch(update.branch, update.old)
        if not self.may_lose(standing, update.old):
            what = (
                f"this push would drop {short(lost.commit)} from {update.branch}, "
                "which this clone never had there"
            )
            raise refusal(what, lost, self.instead_of_forcing(update))

    def _stamps(self, stamps: set[Oid]) -> None:
        """A closing stamp needs the slot to verify, and an older one just its work."""
        base = self.bound.hops[-1].tip
        landed = [] if isinstance(base, Problem) else [base]
        news = [update for update in self.push.updates if update.new]
        stamps &= self._unlanded(news, landed)
        closing = [
            Tip(Role.OTHER, update.branch or update.ref, stamp)
            for update in (news if stamps else ())
            for stamp in self._closing_stamps(update, stamps)
        ]
        if not self.repo_state.slot.file:  # only a slot remembers its line
            standings = self.repo_state.standings(closing)
            pairs = zip(closing, standings, strict=True)
            closing = [tip for tip, standing in pairs if not standing.line]
        if closing:
            self._require_verified(closing)
        # Pushed to a line, an old stamp comes true.
        on_lines = [u.new for u in news if u.new and self.is_line(u.branch)]
        older = stamps - {tip.commit for tip in closing}
        if older and on_lines:
            older &= self._unlanded(news, landed + on_lines)
        advice = "land that work first, or rebase the stamp away with --no-keep-empty"
        self.stamps_over_landed_work(sorted(older), advice)

    def _unlanded(self, updates: Sequence[Update], known: Sequence[Oid]) -> set[Oid]:
        tips = filter(None, (update.new for update in updates))
        return set(outgoing.walk(self.store.git, tips, known))

    def _closing_stamps(self, update: Update, stamps: set[Oid]) -> set[Oid]:
        """Those with no work on top of them."""
        commit = self.store.find(update.new or "")  # a tag can name something else
        run = [commit] if commit else []
        while run and self.store.is_empty(run[-1]):
            run.append(self.store.commit(run[-1]).parents[0])
        return stamps.intersection(run)

    def _require_verified(self, closing: list[Tip]) -> None:
        named = {self.repo_state.repo.path: closing}
        report = verify_path(self.repo_state.slot.root, named=named)
        if report.verified:
            return
        stamps = listing(sorted({short(tip.commit) for tip in closing}), 3)
        why = "; ".join(map(str, report.failures[:3]))
        cures = next((check.remedies for check in report.failures), ())
        cause = f"the stamp {stamps} says closed, but the work is not verified: {why}"
        raise Problem(cause, *cures or [holding.closing(self.repo_state)])

    def config(self) -> Config:
        return self.repo_state.config

    def is_line(self, branch: str | None) -> bool:
        if not branch:
            return False
        patterns = self.config().lines
        return branch == self.bound.base or is_line(branch, self.bound.trunk, patterns)

    @cached_property
    def _branches(self) -> Mapping[str, Oid]:
        return destination.ask(self.repo, self.receiver).branches

    def branches(self) -> Mapping[str, Oid]:
        return self._branches

    def obtain(self, branches: Mapping[str, Oid]) -> None:
        absent = [name for name, tip in branches.items() if not self.store.find(tip)]
        if absent:
            self.store.fetch(self.repo, self.receiver, [HEADS + n for n in absent])

    def standings(self, work: Sequence[tuple[str, Oid]]) -> list[Standing]:
        tips = [self._tip(name, commit) for name, commit in work]
        standings = self.repo_state.standings(tips)
        return list(map(self._at_the_remote, tips, standings))

    def _tip(self, name: str, commit: Oid) -> Tip:
        is_local = self.repo.branches.get(name) == commit
        return Tip(Role.BRANCH if is_local else Role.OTHER, name, commit)

    def _at_the_remote(self, tip: Tip, standing: Standing) -> Standing:
        """A slot's original may lag, and a fork has a base of its own."""
        if standing.passes or standing.line:
            return standing
        last, base = self.bound.hops[-1].tip, self.bound.base
        standing = policy.judge(self.repo_state.prove(tip, last), self.context)
        theirs = None if standing.passes else self.branches().get(base)
        if theirs is None or theirs == last:
            return standing
        self.obtain({base: theirs})
        there = policy.judge(self.repo_state.prove(tip, theirs), self.context)
        says_more = there.passes or standing.state is WorkState.UNKNOWN
        return there if says_more else standing

    def instead_of_deleting(self, branch: str, old: Oid) -> Remedies:
        return remedies.instead_of_deleting(self.push, branch, old)

    def instead_of_forcing(self, update: Update) -> Remedies:
        on_a_line = self.is_line(update.branch)
        return remedies.instead_of_forcing(self.push, update, on_a_line)
