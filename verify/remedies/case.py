"""`Case`: a finding that work has not landed, with all that its remedies depend on."""

from typing import NamedTuple

from landed.verify.config.long_lived import is_long_lived
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.remote.remote import Remote


class Case(NamedTuple):
    """Some work that has not landed in a branch."""

    state: RepoState
    tip: Tip
    finding: Finding
    into: str  # the branch that lacks the work
    remote: Remote | None = None  # whose branch that is, if the user named a remote
    # Verification and the close ask about a checkout, and the others about one commit.
    is_about_the_checkout: bool = False
    landed_on: str | None = None  # another long-lived branch, which has the work

    @property
    def name(self) -> str:
        """Return what messages call the work: its name, or else its short commit id."""
        return self.tip.name or short_id(self.tip.commit)

    @property
    def branch(self) -> str | None:
        """Return the work's branch, or None unless it is a local branch at that tip."""
        return self.tip.name if self.tip.is_branch_of(self.state.repo) else None

    @property
    def target(self) -> Oid:
        """Return the commit that the work was proved against: the tip of `into`."""
        assert self.finding.target
        return self.finding.target

    @property
    def branch_of_another_remote(self) -> str | None:
        """Return another remote's branch that lies under the work, or None.

        Landing the work would publish that branch's commits too.
        """
        return lineage.branch_of_another_remote(self.state, self.tip, self.target)

    @property
    def is_another_long_lived_branch(self) -> bool:
        """Return whether the work is a long-lived branch, other than the target.

        Neither a range nor the branch of a slot counts.
        """
        state, branch = self.state, self.branch
        is_the_slots = state.slot.file and branch == state.branch
        if not branch or branch == self.into or is_the_slots or self.tip.since:
            return False
        destination = state.destination
        return branch in destination.long_lived_branches and is_long_lived(
            branch, destination.trunk, state.config.lines
        )

    @property
    def is_made_for_the_target(self) -> bool:
        """Return whether the work is a branch whose recorded base is `into`."""
        if not self.branch or self.tip.since:
            return False
        return self.state.judge.recorded_base(self.tip) == self.into

    @property
    def is_backport(self) -> bool:
        """Return whether the work was made for another branch than the one asked.

        It was if `into` is not the base, and the work is a range or was not forked from
        `into`. It is always False for a question about a checkout.
        """
        if self.is_about_the_checkout or self.into == self.state.base:
            return False
        if self.is_made_for_the_target:
            return False
        if self.tip.since:
            return True
        tip = Tip(Role.BRANCH, self.branch or "", self.tip.commit)
        return not lineage.was_forked_from(self.state, tip, self.into)

    @property
    def is_being_closed(self) -> bool:
        """Return whether somebody has begun a close that lands this very work."""
        to_land = self.state.tip_to_land if self.state.slot.record else None
        return to_land is not None and to_land.commit == self.tip.commit


def was_undone(finding: Finding) -> bool:
    """Return whether the work was reverted, or left out of the merge that took it.

    The target has then had its commits, so that no rebase brings it back.
    """
    return finding.verdict is Verdict.REVERTED or finding.discarded


def was_removed_by_pull_request(finding: Finding) -> bool:
    """Return whether a pull request carried the work, and was merged without it."""
    is_reverted = finding.verdict is Verdict.REVERTED
    return bool(finding.via) and not finding.landed_up_to and not is_reverted
