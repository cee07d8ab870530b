"""Deciding, before anything moves, how a repo's work can get to its destination."""

from dataclasses import dataclass
from functools import cached_property

from landed.orchestrator.publish import private
from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import Close
from landed.verify.git.merge import merge_commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict, short
from landed.verify.remedies import branch_remedies, checkouts
from landed.verify.slot.claims import is_stamp
from landed.verify.slot.pins import Record
from landed.verify.support.problem import Problem
from landed.verify.support.text import listing


@dataclass(frozen=True)
class Route:
    repo_state: RepoState
    tip: Tip
    ours: Oid | None  # the original's base
    theirs: Oid | None  # the remote's
    onto: Oid  # what the work has to sit on
    finding: Finding  # of the tip in `onto`
    private: list[Oid]  # the newest of the private commits under the work

    @property
    def name(self) -> str:
        return self.repo_state.member.name

    @property
    def target(self) -> Oid:
        """The base at the last hop."""
        return self.theirs or self.onto

    @property
    def has_landed(self) -> bool:
        return self.repo_state.judge.accepts(self.finding)

    @property
    def left_behind(self) -> list[Oid]:
        """Commits of the tip's that are not to be replayed, nor any before them."""
        return [*filter(None, [self.finding.landed_up_to]), *self.private]

    @cached_property
    def commits(self) -> list[Oid]:
        """Those to land, parents first."""
        others = [self.onto, *self.left_behind]
        return self.repo_state.store.commits(self.tip.commit, others)

    @property
    def needs_replay(self) -> bool:
        store, tip = self.repo_state.store, self.tip.commit
        if self.has_landed:
            return False
        if self.private or not store.reaches(tip, self.onto):
            return True
        # Only a rebase leaves a stamp behind, and it would lose a merge's edits too.
        has_stamp = any(is_stamp(store, c) for c in store.commits(tip, [self.onto]))
        return has_stamp and not self.has_edited_merge

    @property
    def has_edited_merge(self) -> bool:
        store = self.repo_state.store
        return any(_has_edits_of_its_own(store, each) for each in self.commits)

    @property
    def goal(self) -> Oid:
        """Where both bases are to end up."""
        return self.onto if self.has_landed else self.tip.commit


def plan(close: Close, repo_state: RepoState) -> Route:
    tip = tip_to_land(close.record, repo_state)
    store, last = repo_state.store, repo_state.destination.target
    ours, theirs = private.bases(repo_state)

    unpushed = private.find(repo_state, tip)
    private.refuse_to_publish(close, repo_state, tip, unpushed)
    # Whatever the original is still ahead by is this work, merged there by hand.
    onto = unpushed.ahead_at or last

    finding = repo_state.judge.prove(tip, onto)
    if finding.verdict is Verdict.UNKNOWN:
        raise Problem(finding.cause, *finding.remedies)
    if not repo_state.judge.accepts(finding):
        _refuse_if_a_rebase_cannot_help(close, repo_state, tip, finding)
    newest_private = newest(store, unpushed.under_work)
    return Route(repo_state, tip, ours, theirs, onto, finding, newest_private)


def _refuse_if_a_rebase_cannot_help(
    close: Close, repo_state: RepoState, tip: Tip, finding: Finding
) -> None:
    """The base has had this work, and then lost it or had it taken out in review."""
    was_removed = finding.via and not finding.landed_up_to
    if not (was_removed or branch_remedies.needs_hands(finding)):
        return
    place = checkouts.in_place(repo_state.repo, tip.name, tip.commit)
    remedies = branch_remedies.for_branch(
        repo_state, place, finding, close.call_again(), repo_state.base
    )
    cause = f"{tip.name}: {finding.describe()}"
    if finding.verdict is Verdict.REVERTED:
        raise Stuck("REVERTED", cause, *remedies)
    raise Stuck("NOT_LANDED", cause, *remedies)


def _has_edits_of_its_own(store: Store, commit: Oid) -> bool:
    """A rebase drops merge commits, and with them any edit that was made there."""
    parents = store.commit(commit).parents
    if len(parents) != 2:
        return len(parents) > 2
    merged = merge_commits(store, *parents)
    return bool(merged.conflicts or store.diff(merged.commit, commit))


def newest(store: Store, commits: list[Oid]) -> list[Oid]:
    parents = {parent for commit in commits for parent in store.commit(commit).parents}
    return [commit for commit in commits if commit not in parents]


def tip_to_land(record: Record, repo_state: RepoState) -> Tip:
    """A branch that has lost pinned work is not published."""
    for pin, _, paths, _, restoring in pinning.dropped(record, repo_state):
        cause = f"{pin.branch} no longer has the work pinned at {short(pin.commit)}"
        raise Stuck("WORK_DROPPED", f"{cause}: {listing(paths)}", *restoring)
    if not repo_state.tip_to_land:
        gather = branch_remedies.gather(
            repo_state, "HEAD", repo_state.repo.head or "HEAD"
        )
        name = repo_state.member.name
        cause = f"{name} has neither the slot's branch nor {repo_state.base}"
        raise Stuck("NO_BRANCH", cause, gather)
    return repo_state.tip_to_land
