"""The rules that pre-push and pre-receive share. A rule refuses by raising.

What is safe is the policy's to say. Each hook supplies the facts that it can see.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from landed.hooks.push import outgoing
from landed.hooks.push.outcome import HookResult
from landed.hooks.push.updates import Update
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge import policy
from landed.verify.judge.judge import Judge
from landed.verify.judge.policy import Assessment, Context, WorkState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short
from landed.verify.records import pins
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy
from landed.verify.support.threads import cached_property

Remedies = Sequence[Remedy]


class Rules(ABC):
    def __init__(
        self,
        repo: Repo,
        store: Store,
        updates: Sequence[Update],
        dropping: Sequence[Update],
        outcome: HookResult,
    ) -> None:
        self.repo = repo
        self.store = store
        self.updates = updates
        self.dropping = dropping  # the branches that are deleted or forced
        self.outcome = outcome

    @property
    @abstractmethod
    def judge(self) -> Judge: ...

    @abstractmethod
    def branches(self) -> Mapping[str, Oid]:
        """Those of the repository that receives the push."""

    @abstractmethod
    def obtain(self, branches: Mapping[str, Oid]) -> None:
        """Make the tips of some of them readable in the store."""

    @abstractmethod
    def instead_of_deleting(self, branch: str, old: Oid) -> Remedies: ...

    @abstractmethod
    def instead_of_forcing(self, update: Update) -> Remedies: ...

    def is_long_lived(self, branch: str | None) -> bool:
        """The base is one."""
        return bool(branch and self.judge.destination.is_long_lived(branch))

    def assessments(self, tips: Sequence[Tip]) -> list[Assessment]:
        """What a push carries or replaces is pushed by definition."""
        return self.judge.assess_all(tips, pushed=True, explain=False)

    def deletion(self, branch: str, old: Oid) -> None:
        """A branch may go only if its work has landed, is kept, or was given up."""
        self.obtain({branch: old})
        ruling = self.assessment_of_branch(branch, old)
        if self.may_lose(ruling, old):
            if ruling.landed_on:
                self.outcome.notes.append(f"{branch} has landed on {ruling.landed_on}")
            return
        remedies = self.instead_of_deleting(branch, old)
        if ruling.state is WorkState.LONG_LIVED:
            advice = Remedy(f"leave {branch} where it is, as other work lands on it")
            raise LandedError(f"{branch} is a long-lived branch", advice, *remedies[1:])
        what = f"deleting {branch} would lose work that has not landed"
        raise self.refusal_of(Tip(Role.BRANCH, branch, old), ruling, what, remedies)

    def refusal_of(
        self, tip: Tip, ruling: Assessment, what: str, remedies: Remedies
    ) -> LandedError:
        return refusal(what, self.judge.explained({tip: ruling.finding})[tip], remedies)

    def assessment_of_branch(self, branch: str, tip: Oid) -> Assessment:
        if not self.is_long_lived(branch):
            return self.assessments([Tip(Role.BRANCH, branch, tip)])[0]
        # A line has nothing to land on. Any branch that was made from it has its
        # commits, so only a pin of its own name gives it up.
        given_up = pins.of_repository(self.repo, "abandoned")
        own = (pin for pin in given_up if is_named_after(pin.branch, branch))
        dropped = any(pin.commit == tip for pin in own)
        context = Context(pushed=True, dropped=dropped, long_lived=not dropped)
        return policy.assess(Finding(Verdict.NOT_LANDED, tip, None), context)

    def may_lose(self, ruling: Assessment, tip: Oid) -> bool:
        is_pushed = ruling.state is WorkState.PUSHED
        kept = is_pushed and self._is_kept_by_another(tip, ruling.finding.target)
        return ruling.may_delete_remote_branch(kept)

    def _is_kept_by_another(self, tip: Oid, base: Oid | None) -> bool:
        if tip in self.surviving:
            return True
        # Every branch made from the base has the base's ancestors, even one whose
        # content a merge discarded.
        if base and self.store.reaches(base, tip):
            return False
        return self._any_reaches(self.surviving, tip)

    def _any_reaches(self, tips: Iterable[Oid], commit: Oid) -> bool:
        is_here = bool(self.store.find(commit))
        return is_here and not outgoing.walk(self.store.git, [commit], tips, "-1")

    @cached_property
    def surviving(self) -> set[Oid]:
        """Return the tips of the branches and pushed tags that are left after it."""
        at_stake = {update.branch for update in self.dropping}
        kept = {n: tip for n, tip in self.branches().items() if n not in at_stake}
        self.obtain(kept)
        lasting = (u for u in self.updates if u.ref.startswith((HEADS, "refs/tags/")))
        return {*kept.values(), *(update.new for update in lasting if update.new)}

    def rewrite_of_long_lived_branch(self, update: Update) -> None:
        """A line's history may be rewritten, but none of its content dropped."""
        assert update.branch and update.old and update.new
        self.obtain({update.branch: update.old})
        finding = self.judge.prove_alone(update.old, update.new)
        if not self.judge.accepts(finding):
            what = f"this push would drop content from {update.branch}"
            raise refusal(what, finding, self.instead_of_forcing(update))

    def stamps_over_landed_work(self, stamps: Sequence[Oid], advice: str) -> None:
        tips = [Tip(Role.OTHER, short(each), each) for each in stamps]
        for tip, ruling in zip(tips, self.assessments(tips), strict=True):
            if not (ruling.passes or ruling.landed_on):
                what = f"the stamp {tip.name} closes work that has not landed"
                problem = self.refusal_of(tip, ruling, what, [Remedy(advice)])
                self.outcome.refusals.append(problem)


def is_named_after(name: str, branch: str) -> bool:
    """It is the branch's name, or the numbered one that a local copy is given."""
    return bool(re.fullmatch(rf"{re.escape(branch)}(-\d+)?", name))


def refusal(what: str, finding: Finding, remedies: Remedies) -> LandedError:
    if finding.verdict is Verdict.UNKNOWN:
        cause = f"cannot tell whether {what}: {finding.cause}"
        return LandedError(cause, *finding.remedies)
    details = "; ".join([finding.describe(), *finding.notes])
    return LandedError(f"{what}: {details}", *remedies)
