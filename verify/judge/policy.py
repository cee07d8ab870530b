"""The one policy: what a finding amounts to, and what may be done with the work.

Verification, the audit, the hooks, the archive and pruning all go by `rule`, so they
cannot disagree.
"""

from enum import StrEnum
from typing import NamedTuple

from landed.verify.proof.finding import Finding, Verdict


class WorkState(StrEnum):
    """From the most to the least at risk."""

    ONLY_HERE = "only_here"  # not landed, and some is uncommitted or on no remote
    REVERTED = "reverted"
    UNKNOWN = "unknown"
    PUSHED = "pushed"  # not landed, and all of it is on a remote branch or review ref
    DROPPED = "dropped"  # not landed, and given up; a ref keeps it
    LONG_LIVED = "long_lived"  # a line, all of it on the remote's branch of that name
    LANDED = "landed"
    NO_WORK = "no_work"


class Context(NamedTuple):
    """What is known of a piece of work besides its finding."""

    uncommitted: bool = False
    pushed: bool = False
    dropped: bool = False
    long_lived: bool = False
    landed_on_branch: str | None = None  # the finding is of this line, not the base
    tolerates_reverts: bool = False  # reverted = "warn"


class Assessment(NamedTuple):
    """The judge's answer for one piece of work."""

    state: WorkState
    finding: Finding
    context: Context

    @property
    def landed_on(self) -> str | None:
        """The line that has the work, if the base does not."""
        return self.context.landed_on_branch

    @property
    def _tolerated(self) -> bool:
        return self.state is WorkState.REVERTED and self.context.tolerates_reverts

    @property
    def passes(self) -> bool:
        """The gate has one base, and no other line satisfies it."""
        on_the_base = self.state is WorkState.LANDED and not self.landed_on
        return on_the_base or self.state is WorkState.NO_WORK or self._tolerated

    @property
    def stranded(self) -> bool:
        at_risk = (WorkState.ONLY_HERE, WorkState.PUSHED, WorkState.REVERTED)
        return self.state in at_risk and not self._tolerated

    @property
    def may_archive(self) -> bool:
        return not self.stranded and self.state is not WorkState.UNKNOWN

    def may_delete_remote_branch(self, kept_by_another: bool) -> bool:
        if self.state is WorkState.PUSHED:
            return kept_by_another
        return self.may_archive and self.state is not WorkState.LONG_LIVED

    @property
    def may_prune(self) -> bool:
        return self.state is WorkState.LANDED


def assess(finding: Finding, context: Context) -> Assessment:
    return Assessment(_state(finding.verdict, context), finding, context)


def _state(verdict: Verdict, context: Context) -> WorkState:
    if context.uncommitted:
        return WorkState.ONLY_HERE
    if verdict is Verdict.UNKNOWN:
        return WorkState.UNKNOWN
    if context.long_lived:
        return WorkState.LONG_LIVED
    if verdict is Verdict.NO_WORK:
        return WorkState.NO_WORK
    if verdict is Verdict.LANDED:
        return WorkState.LANDED
    if verdict is Verdict.REVERTED and context.tolerates_reverts:
        return WorkState.REVERTED
    if context.dropped:
        return WorkState.DROPPED
    if verdict is Verdict.REVERTED:
        return WorkState.REVERTED
    return WorkState.PUSHED if context.pushed else WorkState.ONLY_HERE
