"""pre-push's rules, for a push that deletes, forces or stamps, or may be held back."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from landed.hooks.push import forcing, landing_rules, outgoing
from landed.hooks.push.result import HookResult
from landed.hooks.push.rules import PushRules, Remedies, is_named_after, refusal
from landed.hooks.push.updates import Push, Update
from landed.orchestrator.state.worklog import Worklog
from landed.verify.config.long_lived import likely_default_branches, may_be_long_lived
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge import policy
from landed.verify.judge.judge import Judge
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.remote import urls
from landed.verify.remote.pushing import LEASE, push_argv
from landed.verify.slot.slot import Member, Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Command, Remedy, argv, discards, local
from landed.verify.support.text import listing
from landed.verify.support.threads import cached_property
from landed.verify.verification.verifier import verify_path


def apply_rules(
    push: Push, dropping: Sequence[Update], stamps: Sequence[Oid], result: HookResult
) -> None:
    """Add a refusal to `result` for each rule that the push breaks, and log them.

    `dropping` are the updates that delete or force a branch, and `stamps` the stamp
    commits that the push would publish.
    """
    slot, repo = None, push.repo
    try:
        slot = Slot(repo.path)
        member = slot.find_member(repo.path) or Member(
            repo.path.name, repo, False, None
        )
        with RepoState(slot, member) as repo_state:
            _PrePushRules(repo_state, push, dropping, result).check_all(stamps)
    except Exception as error:
        if stamps or _might_a_rule_apply(push, dropping, slot):
            result.refusals.append(as_landed_error(error))
    if slot and result.refusals:
        with contextlib.suppress(LandedError):
            Worklog(slot)(
                "push-refused",
                repo=repo.path.name,
                remote=urls.strip_credentials(push.remote),
                refs=[update.ref for update in push.updates],
                reasons=[refused.cause for refused in result.refusals],
            )


def _might_a_rule_apply(
    push: Push, dropping: Sequence[Update], slot: Slot | None
) -> bool:
    """Return whether the push may touch a long-lived branch, or drop others' commits.

    With the base unknown, we fail closed on what a rule might cover, and no more.
    """
    defaults = likely_default_branches(push.repo)
    if slot:
        with contextlib.suppress(LandedError):
            if slot.config.base:
                defaults.append(slot.config.base)
    branches = [update.branch for update in push.updates if update.branch]
    if any(may_be_long_lived(branch, defaults) for branch in branches):
        return True
    return not all(forcing.is_own_rewrite(push, update) for update in dropping)


class _PrePushRules(PushRules):
    """The rules as the pusher applies them, knowing its reflogs, slot and close."""

    def __init__(
        self,
        repo_state: RepoState,
        push: Push,
        dropping: Sequence[Update],
        result: HookResult,
    ) -> None:
        super().__init__(push.repo, repo_state.store, push.updates, dropping, result)
        self.repo_state = repo_state
        self.push = push
        self.destination = repo_state.destination
        self.receiver = push.receiver()

    def check_all(self, stamps: Sequence[Oid]) -> None:
        """Apply every rule to the push, and add each refusal to the result."""
        for update in self.dropping:
            with self.result.refusing_on_error():
                self._check_deletion_or_force(update)
        if stamps:
            with self.result.refusing_on_error():
                self._check_stamps(set(stamps))
        for update in self.push.updates:
            if update.branch and update.new and self.is_long_lived(update.branch):
                with self.result.refusing_on_error():
                    landing_rules.check_push(
                        self.repo_state,
                        self.receiver,
                        update.branch,
                        update.new,
                        partial(self._fetch_old_tip, update),
                    )

    def _fetch_old_tip(self, update: Update) -> Oid | None:
        """Fetch and return the tip that the update replaces. None for a new ref."""
        if update.branch and update.old:
            self.fetch_tips({update.branch: update.old})
        return update.old

    def _check_deletion_or_force(self, update: Update) -> None:
        """Raise if deleting or forcing this branch would lose work."""
        assert update.branch and update.old
        if not update.new:
            self.check_deletion(update.branch, update.old)
        elif self.is_long_lived(update.branch):
            self.check_rewrite_of_long_lived_branch(update)
            self._check_shared_history(update)
        elif not forcing.is_own_rewrite(self.push, update):
            self._check_force_over_foreign_commits(update)

    def _check_shared_history(self, update: Update) -> None:
        """Raise if the branch's old and new tips have no common ancestor.

        A shallow history is deepened first.
        """
        assert update.old and update.new
        while not self.store.merge_bases(update.old, update.new):
            if not self.store.deepen():
                raise LandedError(
                    f"{short_id(update.new)} shares no history with {update.branch}, "
                    "so this push would replace all of its commits",
                    f"commit the changes on a branch made from {update.branch}",
                    "if all of its history is to be rewritten, a person has to push "
                    "with --no-verify",
                )

    def may_drop(self, assessment: Assessment, tip: Oid) -> bool:
        """Return whether the remote's branch may lose this tip without losing work.

        It may if the work has landed, was given up, or is kept by another ref there. It
        also may if both a local branch and a pull request ref keep the tip.
        """
        if super().may_drop(assessment, tip):
            return True
        is_kept_here = self._any_reaches(self.repo.branches.values(), tip)
        if assessment.state is not WorkState.PUSHED or not is_kept_here:
            return False
        return self.judge.copies.is_under_a_pull_request_ref(Tip(Role.OTHER, "", tip))

    def _check_force_over_foreign_commits(self, update: Update) -> None:
        """Raise if a forced push loses the content of commits that we never had."""
        assert update.branch and update.old and update.new
        self.fetch_tips({update.branch: update.old})
        ours = forcing.own_earlier_tips(self.push, update)
        lost = forcing.find_lost_commit(
            self.judge, self.store, update, ours, self.surviving_tips
        )
        if lost is None:
            return
        assessment = self.assess_branch(update.branch, update.old)
        if not self.may_drop(assessment, update.old):
            harm = (
                f"this push would drop {short_id(lost.commit)} from {update.branch}, "
                "which this checkout never had there"
            )
            raise refusal(harm, lost, self.remedies_for_force(update))

    def _check_stamps(self, stamps: set[Oid]) -> None:
        """Refuse the push if one of its stamps says "closed" and is not true.

        A stamp with no work on top of it needs the whole slot to verify. An older one
        needs only the work under it to have landed.
        """
        base_tip = self.destination.places[-1].commit
        landed_tips = [base_tip] if base_tip else []
        new_tips = [update.new for update in self.push.updates if update.new]
        stamps &= self._commits_beyond(new_tips, landed_tips)

        closing = self._closing_stamps(stamps) if stamps else []
        if not self.repo_state.slot.file:
            # Only a slot remembers which long-lived branch its work was meant for.
            pairs = zip(closing, self.assess_tips(closing), strict=True)
            closing = [tip for tip, assessment in pairs if not assessment.landed_on]
        if closing:
            self._require_verified(closing)

        # Pushed to a long-lived branch, an old stamp comes true.
        long_lived_tips = [
            update.new
            for update in self.push.updates
            if update.new and self.is_long_lived(update.branch)
        ]
        older = stamps - {tip.commit for tip in closing}
        if older and long_lived_tips:
            older &= self._commits_beyond(new_tips, landed_tips + long_lived_tips)
        advice = "land that work first, or rebase the stamp away with --no-keep-empty"
        self.refuse_stamps_over_unlanded_work(sorted(older), advice)

    def _commits_beyond(self, tips: Iterable[Oid], excluded: Iterable[Oid]) -> set[Oid]:
        """Return the commits that `tips` reach and `excluded` do not."""
        return set(outgoing.list_commits(self.store.git, tips, excluded))

    def _closing_stamps(self, stamps: set[Oid]) -> list[Tip]:
        """List the stamps with no work on top of them, each named by its pushed ref."""
        closing = []
        for update in self.push.updates:
            if not update.new:
                continue
            commit = self.store.find_commit(update.new)
            if not commit:  # a tag can name something else
                continue
            top_commits = [commit]
            while self.store.is_empty(top_commits[-1]):
                top_commits.append(self.store.commit(top_commits[-1]).parents[0])
            for stamp in stamps.intersection(top_commits):
                closing.append(Tip(Role.OTHER, update.branch or update.ref, stamp))
        return closing

    def _require_verified(self, closing: list[Tip]) -> None:
        """Raise unless the slot verifies, with these stamps counted as its work."""
        root = self.repo_state.slot.root
        report = verify_path(root, named={self.repo_state.repo.path: closing})
        if report.verified:
            return
        stamps = listing(sorted({short_id(tip.commit) for tip in closing}), 3)
        why = "; ".join(map(str, report.failures[:3]))
        cause = f"the stamp {stamps} says closed, but the work is not verified: {why}"
        if report.failures and report.failures[0].remedies:
            raise LandedError(cause, *report.failures[0].remedies)
        raise LandedError(cause, landing_rules.remedy_to_close(root))

    @cached_property
    def judge(self) -> Judge:
        """Return a judge for which work has landed once the remote's base has it.

        A slot's original may lag: what the remote has is not lost.
        """
        destination = self.destination._replace(every_place_decides=False)
        is_state = self.repo_state.files.is_state_change
        return Judge(
            self.store, self.repo, destination.base, lambda: destination, is_state
        )

    @cached_property
    def _listed_branches(self) -> Mapping[str, Oid]:
        """Return the tips of the remote's branches by name, asking it only once."""
        return self.receiver.branches()

    def receiver_branches(self) -> Mapping[str, Oid]:
        """Return the tips of the branches of the repository pushed to, by name."""
        return self._listed_branches

    def fetch_tips(self, branches: Mapping[str, Oid]) -> None:
        """Fetch these tips of the remote's branches, if the store lacks them."""
        self.receiver.fetch_missing_branches(self.store, branches)

    def assess_tips(self, tips: Sequence[Tip]) -> list[Assessment]:
        """Assess each tip against the base, or else the base of a fork pushed to."""
        pairs = zip(tips, super().assess_tips(tips), strict=True)
        return [self._reassess_on_fork(tip, assessment) for tip, assessment in pairs]

    def _reassess_on_fork(self, tip: Tip, assessment: Assessment) -> Assessment:
        """Assess unlanded work again, against the base of the repository pushed to.

        A fork has a base of its own. Return the new assessment if it passes or the
        given one was unknown, and otherwise the given one.
        """
        if assessment.passes or assessment.landed_on:
            return assessment
        base = self.judge.base_for(tip)
        fork_tip = self.receiver_branches().get(base)
        if fork_tip is None or fork_tip == self.destination.places[-1].commit:
            return assessment
        self.fetch_tips({base: fork_tip})
        context = assessment.context._replace(pushed=True)
        on_fork = policy.assess(self.judge.prove(tip, fork_tip), context)
        if on_fork.passes or assessment.state is WorkState.UNKNOWN:
            return on_fork
        return assessment

    def remedies_for_deletion(self, branch: str, old: Oid) -> Remedies:
        """Return the remedies for a refused deletion: land the work, or give it up."""
        copy = _local_copy(self.push, branch, old)
        words = ("--repo", self.repo.path, "--reason", "not needed", "--", copy.name)
        return [
            copy.remedy("land its work first, or leave it where it is"),
            discards("give it up", *copy.fetch, argv("landed", "drop", *words)),
        ]

    def remedies_for_force(self, update: Update) -> Remedies:
        """Return the remedies for a refused forced push, the first being to rebase.

        The second is to revert on a long-lived branch, and to discard on any other.
        """
        assert update.branch and update.old
        copy = _local_copy(self.push, update.branch, update.old)
        integrate = copy.remedy(f"rebase onto {copy.name} or merge it, and push again")
        if self.is_long_lived(update.branch):
            return [integrate, Remedy("to undo a commit, revert it")]
        assert update.new
        forced = push_argv(self.receiver, update.new, update.ref, lease=update.old)
        overrule = argv("env", f"{LEASE}={update.old}", *forced)
        says = f"discard the remote's commits, keeping a copy as {copy.name}"
        return [integrate, discards(says, *copy.fetch, overrule)]


class _LocalCopy(NamedTuple):
    """A local branch at the tip of a remote's branch, once `fetch` has run."""

    name: str
    fetch: tuple[Command, ...] = ()  # empty if the branch exists already

    def remedy(self, advice: str) -> Remedy:
        """Return the advice as a remedy that first fetches the branch, if it must."""
        if not self.fetch:
            return Remedy(advice)
        return local(f"make the local branch {self.name}, then {advice}", *self.fetch)


def _local_copy(push: Push, branch: str, tip: Oid) -> _LocalCopy:
    """Return a local branch at the remote branch's tip, or the fetch that makes one."""
    for name, commit in push.repo.branches.items():
        if commit == tip and is_named_after(name, branch):
            return _LocalCopy(name)
    name = push.repo.free_branch_name(branch)
    refspec = f"{HEADS}{branch}:{HEADS}{name}"
    return _LocalCopy(name, (push.receiver().fetch_argv(refspec),))
