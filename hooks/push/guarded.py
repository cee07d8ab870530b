"""pre-push: judging a push that deletes, forces or stamps, or may be held back."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial

from landed.hooks.push import forcing, holding, outgoing, remedies
from landed.hooks.push.outcome import HookResult
from landed.hooks.push.rules import Remedies, Rules, refusal
from landed.hooks.push.updates import Push, Update
from landed.orchestrator.state.worklog import Worklog
from landed.verify.config.long_lived import likely_defaults, may_be_long_lived
from landed.verify.git.run import Oid
from landed.verify.judge import policy
from landed.verify.judge.judge import Judge
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.remote import urls
from landed.verify.slot.slot import Member, Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.text import listing
from landed.verify.support.threads import cached_property
from landed.verify.verification.verifier import verify_path


def judge(
    push: Push, dropping: Sequence[Update], stamps: Sequence[Oid], outcome: HookResult
) -> None:
    slot, repo = None, push.repo
    try:
        slot = Slot(repo.path)
        member = slot.member_at(repo.path) or Member(repo.path.name, repo, False, None)
        with RepoState(slot, member) as repo_state:
            _Pusher(repo_state, push, dropping, outcome).apply(stamps)
    except Exception as error:
        if stamps or _might_be_guarded(push, dropping, slot):
            outcome.refusals.append(as_landed_error(error))
    if slot and outcome.refusals:
        with contextlib.suppress(LandedError):
            Worklog(slot)(
                "push-refused",
                repo=repo.path.name,
                remote=urls.shown(push.remote),
                refs=[update.ref for update in push.updates],
                reasons=[problem.cause for problem in outcome.refusals],
            )


def _might_be_guarded(
    push: Push, dropping: Sequence[Update], slot: Slot | None
) -> bool:
    """With the base unknown, we fail closed on what a rule might cover, and no more."""
    defaults = likely_defaults(push.repo)
    if slot:
        with contextlib.suppress(LandedError):
            defaults += filter(None, [slot.config.base])
    branches = filter(None, (update.branch for update in push.updates))
    if any(may_be_long_lived(branch, defaults) for branch in branches):
        return True
    return not all(forcing.is_own_rewrite(push, update) for update in dropping)


class _Pusher(Rules):
    def __init__(
        self,
        repo_state: RepoState,
        push: Push,
        dropping: Sequence[Update],
        outcome: HookResult,
    ) -> None:
        super().__init__(push.repo, repo_state.store, push.updates, dropping, outcome)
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
            if update.branch and update.new and self.is_long_lived(update.branch):
                with guard():
                    replaced = partial(self._replaced_by, update)
                    state, receiver = self.repo_state, self.receiver
                    holding.check(state, receiver, update.branch, update.new, replaced)

    def _replaced_by(self, update: Update) -> Oid | None:
        if update.branch and update.old:
            self.obtain({update.branch: update.old})
        return update.old

    def _dropping(self, update: Update) -> None:
        assert update.branch and update.old
        if not update.new:
            self.deletion(update.branch, update.old)
        elif self.is_long_lived(update.branch):
            self.rewrite_of_long_lived_branch(update)
            self._refuse_another_history(update)
        elif not forcing.is_own_rewrite(self.push, update):
            self._forcing_over_others(update)

    def _refuse_another_history(self, update: Update) -> None:
        """Raise if none of a long-lived branch's commits would be left on it."""
        assert update.old and update.new
        while not self.store.merge_bases(update.old, update.new):
            if not self.store.deepen():
                raise LandedError(
                    f"{short(update.new)} shares no history with {update.branch}, so "
                    "this push would replace all of its commits",
                    f"commit the changes on a branch made from {update.branch}",
                    "if all of its history is to be rewritten, a person has to push "
                    "with --no-verify",
                )

    def may_lose(self, ruling: Assessment, tip: Oid) -> bool:
        if super().may_lose(ruling, tip):
            return True
        is_kept_here = self._any_reaches(self.repo.branches.values(), tip)
        if ruling.state is not WorkState.PUSHED or not is_kept_here:
            return False
        return self.judge.copies.is_under_a_pull_request_ref(Tip(Role.OTHER, "", tip))

    def _forcing_over_others(self, update: Update) -> None:
        """Commits that this checkout never had may go only if their content is kept."""
        assert update.branch and update.old and update.new
        self.obtain({update.branch: update.old})
        ours = forcing.earlier_tips(self.push, update)
        lost = forcing.first_loss(self.judge, self.store, update, ours, self.surviving)
        if lost is None:
            return
        ruling = self.assessment_of_branch(update.branch, update.old)
        if not self.may_lose(ruling, update.old):
            what = (
                f"this push would drop {short(lost.commit)} from {update.branch}, "
                "which this checkout never had there"
            )
            raise refusal(what, lost, self.instead_of_forcing(update))

    def _stamps(self, stamps: set[Oid]) -> None:
        """A closing stamp needs the slot to verify, and an older one just its work."""
        base = self.bound.places[-1].tip
        landed = [] if isinstance(base, LandedError) else [base]
        news = [update for update in self.push.updates if update.new]
        stamps &= self._unlanded(news, landed)
        closing = [
            Tip(Role.OTHER, update.branch or update.ref, stamp)
            for update in (news if stamps else ())
            for stamp in self._closing_stamps(update, stamps)
        ]
        if not self.repo_state.slot.file:  # only a slot remembers its line
            rulings = self.assessments(closing)
            pairs = zip(closing, rulings, strict=True)
            closing = [tip for tip, ruling in pairs if not ruling.landed_on]
        if closing:
            self._require_verified(closing)
        # Pushed to a line, an old stamp comes true.
        on_lines = [u.new for u in news if u.new and self.is_long_lived(u.branch)]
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
        raise LandedError(cause, *cures or [holding.closing(self.repo_state)])

    @cached_property
    def judge(self) -> Judge:
        """A slot's original may lag: what the remote has is not lost."""
        bound = self.bound._replace(every_place_decides=False)
        is_state = self.repo_state.files.is_state
        return Judge(self.store, self.repo, bound.base, lambda: bound, is_state)

    @cached_property
    def _branches(self) -> Mapping[str, Oid]:
        return self.receiver.branches()

    def branches(self) -> Mapping[str, Oid]:
        return self._branches

    def obtain(self, branches: Mapping[str, Oid]) -> None:
        self.receiver.obtain_branches(self.store, branches)

    def assessments(self, tips: Sequence[Tip]) -> list[Assessment]:
        return list(map(self._or_on_the_fork, tips, super().assessments(tips)))

    def _or_on_the_fork(self, tip: Tip, ruling: Assessment) -> Assessment:
        """A fork has a base of its own."""
        if ruling.passes or ruling.landed_on:
            return ruling
        theirs = self.branches().get(self.bound.base)
        if theirs is None or theirs == self.bound.places[-1].tip:
            return ruling
        self.obtain({self.bound.base: theirs})
        context = ruling.context._replace(pushed=True)
        there = policy.assess(self.judge.prove(tip, theirs), context)
        return there if there.passes or ruling.state is WorkState.UNKNOWN else ruling

    def instead_of_deleting(self, branch: str, old: Oid) -> Remedies:
        return remedies.instead_of_deleting(self.push, branch, old)

    def instead_of_forcing(self, update: Update) -> Remedies:
        on_a_line = self.is_long_lived(update.branch)
        return remedies.instead_of_forcing(self.push, update, on_a_line)
