"""Deciding, before anything moves, how a repo's work can get to its destination."""

from dataclasses import dataclass
from functools import cached_property

from landed.orchestrator.publish import private
from landed.orchestrator.state import pinning, pushed
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import Close
from landed.verify.git.merge import merge_commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict, short
from landed.verify.records.claims import is_stamp
from landed.verify.records.pins import Record
from landed.verify.remedies import choices
from landed.verify.remedies.case import Case, was_removed_by_pull_request, was_undone
from landed.verify.remedies.table import with_remedies
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, discards
from landed.verify.support.text import listing


@dataclass(frozen=True)
class PushPlan:
    repo_state: RepoState
    tip: Tip
    ours: Oid | None  # the original's base
    theirs: Oid | None  # the remote's
    onto: Oid  # what the work has to sit on
    finding: Finding  # of the tip in `onto`
    private: list[Oid]  # the newest commits under the work that are private or purged
    pushed_before: list[Oid]  # earlier tips, whose rebases this close has landed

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

    @cached_property
    def left_behind(self) -> list[Oid]:
        """Commits of the tip's that are not to be replayed, nor any before them."""
        landed, lower = list(self.pushed_before), self.finding.landed_up_to
        store = self.repo_state.store
        if (
            lower
            and lower not in landed
            and not _has_unlanded_empty_commits(store, lower, self.onto)
        ):
            landed.append(lower)
        return [*landed, *self.private]

    @cached_property
    def commits(self) -> list[Oid]:
        """Those to land, parents first."""
        others = [self.onto, *self.left_behind]
        return self.repo_state.store.commits(self.tip.commit, others)

    @cached_property
    def needs_replay(self) -> bool:
        """The tip cannot be pushed as it is."""
        store, tip = self.repo_state.store, self.tip.commit
        if self.has_landed:
            return False
        if self.private or not store.reaches(tip, self.onto):
            return True
        # Only a rebase leaves a stamp behind, and it would lose a merge's edits too.
        has_stamp = any(is_stamp(store, c) for c in store.commits(tip, [self.onto]))
        return has_stamp and not self.has_edited_merge

    @cached_property
    def has_edited_merge(self) -> bool:
        store = self.repo_state.store
        return any(_has_edits_of_its_own(store, each) for each in self.commits)

    @property
    def merges_the_base(self) -> bool:
        """The base is merged in, since a rebase would lose a merge's edits."""
        return self.has_edited_merge and not self.private

    @property
    def is_on_the_originals_base(self) -> bool:
        """The work was done on the base branch of the original itself."""
        return private.is_the_originals_base(self.repo_state, self.tip)


def plan_push(close: Close, repo_state: RepoState) -> PushPlan:
    tip = tip_to_land(close.record, repo_state)
    store, last = repo_state.store, repo_state.destination.target
    ours, theirs = private.bases(repo_state)

    unpushed = private.find(repo_state, tip)
    private.refuse_to_publish(close, repo_state, tip, unpushed)
    private.refuse_to_part_from_removed(repo_state, tip, unpushed.removed)
    # Whatever the original is still ahead by is this work, merged there by hand.
    onto = unpushed.ahead_at or last

    finding = repo_state.judge.prove(tip, onto)
    if finding.verdict is Verdict.UNKNOWN:
        raise LandedError(finding.cause, *finding.remedies)
    if not repo_state.judge.accepts(finding):
        _refuse_if_a_rebase_cannot_help(repo_state, tip, finding)
    newest_private = newest(store, [*unpushed.removed, *unpushed.under_work])
    earlier_tips = (each.tip for each in pushed.in_the_base(repo_state))
    before = [each for each in earlier_tips if store.reaches(tip.commit, each)]
    return PushPlan(
        repo_state, tip, ours, theirs, onto, finding, newest_private, before
    )


def _refuse_if_a_rebase_cannot_help(
    repo_state: RepoState, tip: Tip, finding: Finding
) -> None:
    """The base has had this work, and then lost it or had it taken out in review."""
    if not (was_removed_by_pull_request(finding) or was_undone(finding)):
        return
    case = Case(repo_state, tip, finding, repo_state.base, is_about_the_checkout=True)
    remedies = with_remedies(case).remedies
    cause = f"{tip.name}: {finding.describe()}"
    if finding.verdict is Verdict.REVERTED:
        raise Stuck("REVERTED", cause, *remedies)
    raise Stuck("NOT_LANDED", cause, *remedies)


def _has_unlanded_empty_commits(store: Store, tip: Oid, onto: Oid) -> bool:
    """Return whether the base has each patch of this tip, and lacks an empty commit.

    Git's rebase then skips those patches by itself, and keeps the empty commit.
    """
    own = store.commits(tip, [onto])
    empty = [each for each in own if store.is_empty(each) and not is_stamp(store, each)]
    if not empty:
        return False
    unmatched = store.git(
        "rev-list", "--cherry-pick", "--right-only", f"{onto}...{tip}"
    )
    if not all(map(store.is_empty, unmatched.split())):
        return False
    shown = ("log", "--format=%ae %at %s")
    in_the_base = set(store.git(*shown, onto, f"^{tip}").split("\n"))
    return not in_the_base.issuperset(
        store.git(*shown, "--no-walk", *empty).split("\n")
    )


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
        abandon = argv("landed", "close", repo_state.slot.root, "abandon=rewritten")
        raise Stuck(
            "WORK_DROPPED",
            f"{cause}: {listing(paths)}",
            "decide whether that was meant: if so give this close up and begin "
            "another, and if not put the work back",
            *restoring,
            discards("give up this close, and keep the old work under a ref", abandon),
        )
    if not repo_state.tip_to_land:
        gather = choices.gather(repo_state, "HEAD", repo_state.repo.head or "HEAD")
        name = repo_state.member.name
        cause = f"{name} has neither the slot's branch nor {repo_state.base}"
        raise Stuck("NO_BRANCH", cause, gather)
    return repo_state.tip_to_land
