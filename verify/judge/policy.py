"""The one policy: what a finding amounts to, and what may be done with the work.

Verification, the audit, the hooks, the archive and pruning all go by `assess`, so
they cannot disagree.
"""

from enum import StrEnum
from typing import NamedTuple

from landed.verify.proof.finding import Finding, Verdict


class WorkState(StrEnum):
    """Where some work stands, from the most to the least at risk."""

    ONLY_HERE = "only_here"  # not landed, and some is uncommitted or on no remote
    REVERTED = "reverted"
    UNKNOWN = "unknown"
    PUSHED = "pushed"  # not landed, and a remote branch or pull request has it all
    DROPPED = "dropped"  # not landed, and given up; a ref keeps it
    LONG_LIVED = "long_lived"  # such a branch, and the remote's namesake has it all
    LANDED = "landed"
    NO_WORK = "no_work"


class Context(NamedTuple):
    """What is known of a piece of work besides its finding."""

    uncommitted: bool = False
    pushed: bool = False
    dropped: bool = False
    long_lived: bool = False
    landed_on_branch: str | None = None  # the finding is of this branch, not the base
    tolerates_reverts: bool = False  # reverted = "warn"


class Assessment(NamedTuple):
    """The judge's answer for one piece of work."""

    state: WorkState
    finding: Finding
    context: Context

    @property
    def landed_on(self) -> str | None:
        """Return the other long-lived branch that has the work, if there is one."""
        return self.context.landed_on_branch

    @property
    def _is_tolerated_revert(self) -> bool:
        """Return whether the work was reverted, and the config only warns of that."""
        return self.state is WorkState.REVERTED and self.context.tolerates_reverts

    @property
    def passes(self) -> bool:
        """Return whether the gate passes it: it is on the base, or there is no work.

        A tolerated revert passes too. The gate has one base, and no other long-lived
        branch satisfies it.
        """
        if self.state is WorkState.LANDED:
            return not self.landed_on
        return self.state is WorkState.NO_WORK or self._is_tolerated_revert

    @property
    def stranded(self) -> bool:
        """Return whether the work is unlanded or reverted, and is still wanted."""
        at_risk = (WorkState.ONLY_HERE, WorkState.PUSHED, WorkState.REVERTED)
        return self.state in at_risk and not self._is_tolerated_revert

    @property
    def may_archive(self) -> bool:
        """Return whether its slot may be archived: it is not stranded or unknown."""
        return not self.stranded and self.state is not WorkState.UNKNOWN

    def may_delete_remote_branch(self, kept_by_another: bool) -> bool:
        """Return whether the work's branch on the remote may be deleted.

        It may if the work has landed, is empty, was given up or is a tolerated revert.
        Work that is only pushed needs `kept_by_another`, which says that some other ref
        of the remote has all of it.
        """
        if self.state is WorkState.PUSHED:
            return kept_by_another
        return self.may_archive and self.state is not WorkState.LONG_LIVED

    @property
    def may_prune(self) -> bool:
        """Return whether it may be pruned: it has landed on a long-lived branch."""
        return self.state is WorkState.LANDED


def assess(finding: Finding, context: Context) -> Assessment:
    """Return the finding and its context, with the state that they amount to."""
    return Assessment(_work_state(finding.verdict, context), finding, context)


def _work_state(verdict: Verdict, context: Context) -> WorkState:
    """Return the state of work that has this verdict, given what else is known.

    Uncommitted files outrank every verdict, and give `only_here`. A long-lived branch
    outranks all but `unknown`. Having been given up outranks `not_landed`, and a revert
    that is not tolerated.
    """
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
