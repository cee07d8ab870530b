"""The rules that pre-push and pre-receive share. A rule refuses by raising.

What is safe is the policy's to say. Each hook supplies the facts that it can see.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from landed.hooks.push import outgoing
from landed.hooks.push.result import HookResult
from landed.hooks.push.updates import Update
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge import policy
from landed.verify.judge.judge import Judge
from landed.verify.judge.policy import Assessment, Context, WorkState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.records import pins
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy
from landed.verify.support.threads import cached_property

Remedies = Sequence[Remedy]


class PushRules(ABC):
    """The rules for deleting, rewriting and stamping, applied to one push."""

    def __init__(
        self,
        repo: Repo,
        store: Store,
        updates: Sequence[Update],
        dropping: Sequence[Update],
        result: HookResult,
    ) -> None:
        self.repo = repo
        self.store = store
        self.updates = updates
        self.dropping = dropping  # the branches that are deleted or forced
        self.result = result

    @property
    @abstractmethod
    def judge(self) -> Judge:
        """Return the judge that tells whether work has landed."""

    @abstractmethod
    def receiver_branches(self) -> Mapping[str, Oid]:
        """Return the tips of the branches of the repository pushed to, by name."""

    @abstractmethod
    def fetch_tips(self, branches: Mapping[str, Oid]) -> None:
        """Make these tips of the receiver's branches readable in the store."""

    @abstractmethod
    def remedies_for_deletion(self, branch: str, old: Oid) -> Remedies:
        """Return what to do when the deletion of a branch at `old` is refused."""

    @abstractmethod
    def remedies_for_force(self, update: Update) -> Remedies:
        """Return what to do when this forced push is refused."""

    def is_long_lived(self, branch: str | None) -> bool:
        """Return whether the branch is the base, or another long-lived branch."""
        return bool(branch and self.judge.destination.is_long_lived(branch))

    def assess_tips(self, tips: Sequence[Tip]) -> list[Assessment]:
        """Return the judge's assessment of each tip, counting each as pushed.

        What a push carries or replaces is pushed by definition.
        """
        return self.judge.assess_all(tips, pushed=True, explain=False)

    def check_deletion(self, branch: str, old: Oid) -> None:
        """Raise unless the branch's work has landed, is kept, or was given up.

        A long-lived branch has to have been given up. For work that has landed on
        another long-lived branch, a note is added to the result.
        """
        self.fetch_tips({branch: old})
        assessment = self.assess_branch(branch, old)
        if self.may_drop(assessment, old):
            if assessment.landed_on:
                self.result.notes.append(
                    f"{branch} has landed on {assessment.landed_on}"
                )
            return
        remedies = self.remedies_for_deletion(branch, old)
        if assessment.state is WorkState.LONG_LIVED:
            advice = Remedy(f"leave {branch} where it is, as other work lands on it")
            raise LandedError(f"{branch} is a long-lived branch", advice, *remedies[1:])
        harm = f"deleting {branch} would lose work that has not landed"
        raise self._explained_refusal(
            Tip(Role.BRANCH, branch, old), assessment, harm, remedies
        )

    def _explained_refusal(
        self, tip: Tip, assessment: Assessment, harm: str, remedies: Remedies
    ) -> LandedError:
        """Return the error that refuses a push, saying what the tip's base lacks.

        `harm` says what the push would do.
        """
        return refusal(
            harm, self.judge.explain_noes({tip: assessment.finding})[tip], remedies
        )

    def assess_branch(self, branch: str, tip: Oid) -> Assessment:
        """Return the assessment of one of the receiver's branches at this tip.

        A long-lived branch is not proved: it is either long-lived, or given up.
        """
        if not self.is_long_lived(branch):
            return self.assess_tips([Tip(Role.BRANCH, branch, tip)])[0]
        # A long-lived branch has nothing to land on. Any branch that was made from it
        # has its commits, so only a pin of its own name gives it up.
        given_up = pins.list_repository_pins(self.repo, "abandoned")
        own = (pin for pin in given_up if is_named_after(pin.branch, branch))
        dropped = any(pin.commit == tip for pin in own)
        context = Context(pushed=True, dropped=dropped, long_lived=not dropped)
        return policy.assess(Finding(Verdict.NOT_LANDED, tip, None), context)

    def may_drop(self, assessment: Assessment, tip: Oid) -> bool:
        """Return whether the receiver's branch may lose this tip without losing work.

        It may if the work has landed, was given up, or is kept by another ref there.
        """
        is_pushed = assessment.state is WorkState.PUSHED
        kept = is_pushed and self._is_kept_by_another_ref(
            tip, assessment.finding.target
        )
        return assessment.may_delete_remote_branch(kept)

    def _is_kept_by_another_ref(self, tip: Oid, base: Oid | None) -> bool:
        """Return whether a ref that survives the push keeps this unlanded tip."""
        if tip in self.surviving_tips:
            return True
        # Every branch made from the base has the base's ancestors, even one whose
        # content a merge discarded.
        if base and self.store.reaches(base, tip):
            return False
        return self._any_reaches(self.surviving_tips, tip)

    def _any_reaches(self, tips: Iterable[Oid], commit: Oid) -> bool:
        """Return whether the commit is here, and one of the tips reaches it."""
        is_here = bool(self.store.find_commit(commit))
        return is_here and not outgoing.list_commits(
            self.store.git, [commit], tips, "-1"
        )

    @cached_property
    def surviving_tips(self) -> set[Oid]:
        """Return the tips of the receiver's branches and pushed tags after the push."""
        dropped = {update.branch for update in self.dropping}
        branches = self.receiver_branches()
        kept = {name: tip for name, tip in branches.items() if name not in dropped}
        self.fetch_tips(kept)
        pushed = {
            update.new
            for update in self.updates
            if update.new and update.ref.startswith((HEADS, "refs/tags/"))
        }
        return {*kept.values(), *pushed}

    def check_rewrite_of_long_lived_branch(self, update: Update) -> None:
        """Raise if forcing a long-lived branch would drop any of its content.

        Its history may be rewritten.
        """
        assert update.branch and update.old and update.new
        self.fetch_tips({update.branch: update.old})
        finding = self.judge.prove_content(update.old, update.new)
        if not self.judge.accepts(finding):
            harm = f"this push would drop content from {update.branch}"
            raise refusal(harm, finding, self.remedies_for_force(update))

    def refuse_stamps_over_unlanded_work(
        self, stamps: Sequence[Oid], advice: str
    ) -> None:
        """Add a refusal to the result for each stamp whose work has not landed.

        Any long-lived branch will do as the place where it landed. `advice` is the
        refusal's remedy.
        """
        tips = [Tip(Role.OTHER, short_id(each), each) for each in stamps]
        for tip, assessment in zip(tips, self.assess_tips(tips), strict=True):
            if not (assessment.passes or assessment.landed_on):
                harm = f"the stamp {tip.name} closes work that has not landed"
                error = self._explained_refusal(tip, assessment, harm, [Remedy(advice)])
                self.result.refusals.append(error)


def is_named_after(name: str, branch: str) -> bool:
    """Return whether `name` is the branch's name, or that with a suffix like `-2`.

    A local copy is given such a numbered name, or one with dashes for its slashes.
    """
    stems = (branch, branch.replace("/", "-"))
    return any(re.fullmatch(rf"{re.escape(stem)}(-\d+)?", name) for stem in stems)


def refusal(harm: str, finding: Finding, remedies: Remedies) -> LandedError:
    """Return the error that refuses a push, from its harm and the finding behind it.

    An unknown finding gives "cannot tell whether ...", with the finding's own remedies.
    """
    if finding.verdict is Verdict.UNKNOWN:
        cause = f"cannot tell whether {harm}: {finding.cause}"
        return LandedError(cause, *finding.remedies)
    details = "; ".join([finding.describe(), *finding.notes])
    return LandedError(f"{harm}: {details}", *remedies)
