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
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.records.claims import is_stamp
from landed.verify.records.pins import Record
from landed.verify.remedies import choices
from landed.verify.remedies.case import Case, was_removed_by_pull_request, was_undone
from landed.verify.remedies.table import add_remedies
from landed.verify.remedies.uncommitted import unfinished_command_remedies
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, discards
from landed.verify.support.text import listing


@dataclass(frozen=True)
class PushPlan:
    """Which commits of a repo are to land, on which commit, and whether as they are."""

    repo_state: RepoState
    tip: Tip
    remote_base: Oid | None  # the tip of the remote's base; None with no remote
    onto: Oid  # what the work has to sit on: `target`, or the original's base if ahead
    finding: Finding  # whether `onto` has the tip's work
    # The newest commits under the work that are private, or that a forced push removed.
    private_tips: list[Oid]
    pushed_before: list[Oid]  # earlier tips, whose rebases this close has landed
    squashes: bool = False  # the work has to land as one commit

    @property
    def name(self) -> str:
        """The repo's name in the slot."""
        return self.repo_state.member.name

    @property
    def base(self) -> str:
        """The name of the branch that the work lands on."""
        return self.repo_state.base

    @property
    def store(self) -> Store:
        """The store from which the repo's and its original's objects are read."""
        return self.repo_state.store

    @property
    def target(self) -> Oid:
        """The tip of the base on the remote or, with no remote, in the original."""
        return self.remote_base or self.onto

    @property
    def has_landed(self) -> bool:
        """Whether `onto` has the work already. The remote may still lack it."""
        return self.repo_state.judge.accepts(self.finding)

    @cached_property
    def left_behind(self) -> list[Oid]:
        """The landed or private commits that a rebase skips, with their ancestors."""
        landed = list(self.pushed_before)
        landed_up_to = self.finding.landed_up_to
        if (
            landed_up_to
            and landed_up_to not in landed
            and not _lacks_only_empty_commits(self.store, self.onto, landed_up_to)
        ):
            landed.append(landed_up_to)
        return [*landed, *self.private_tips]

    @cached_property
    def commits(self) -> list[Oid]:
        """The branch's commits that are still to land, parents first."""
        return self.store.commits(self.tip.commit, [self.onto, *self.left_behind])

    @cached_property
    def needs_replay(self) -> bool:
        """Whether the tip has to be rebased, or have the base merged in, to land.

        It does if it is behind the base, has private commits or a stamp, or is yet to
        be squashed.
        """
        store, tip = self.store, self.tip.commit
        if self.has_landed:
            return False
        if self.private_tips or not store.reaches(tip, self.onto):
            return True
        if self.squashes and store.commit(tip).parents != (self.onto,):
            return True
        # Only a rebase leaves a stamp behind, and it would lose a merge's edits too.
        commits = store.commits(tip, [self.onto])
        has_stamp = any(is_stamp(store, commit) for commit in commits)
        return has_stamp and not self.has_edited_merge

    @cached_property
    def has_edited_merge(self) -> bool:
        """Whether a commit to land is a merge with edits that a rebase would lose."""
        return any(_is_edited_merge(self.store, commit) for commit in self.commits)

    @property
    def merges_the_base(self) -> bool:
        """Whether the base is merged in, since a rebase would lose a merge's edits."""
        return self.has_edited_merge and not self.private_tips

    @property
    def is_on_the_originals_base(self) -> bool:
        """Whether the work was done on the base branch of the original itself."""
        return private.is_the_originals_base(self.repo_state, self.tip)


def plan_push(close: Close, repo_state: RepoState) -> PushPlan:
    """Return the plan for landing a repo's work, or raise the reason that it cannot."""
    tip = require_tip_to_land(close.record, repo_state)
    store, destination = repo_state.store, repo_state.destination
    target = destination.target

    unpushed = private.find_unpushed(repo_state, tip)
    private.refuse_to_publish(close, repo_state, tip, unpushed)
    private.refuse_if_work_lies_in_removed(repo_state, tip, unpushed.removed)
    # Whatever the original is still ahead by is this work, merged there by hand.
    onto = unpushed.ahead_at or target

    finding = repo_state.judge.prove(tip, onto)
    if finding.verdict is Verdict.UNKNOWN:
        raise LandedError(finding.cause, *finding.remedies)
    if not repo_state.judge.accepts(finding):
        _refuse_if_a_rebase_cannot_help(repo_state, tip, finding)
    earlier_tips = [rebased.tip for rebased in pushed.rebases_in_the_base(repo_state)]
    return PushPlan(
        repo_state=repo_state,
        tip=tip,
        remote_base=private.base_tips(destination).remote,
        onto=onto,
        finding=finding,
        private_tips=newest_commits(store, [*unpushed.removed, *unpushed.under_work]),
        pushed_before=[
            each for each in earlier_tips if store.reaches(tip.commit, each)
        ],
        squashes=close.squashes(repo_state.member.name),
    )


def require_tip_to_land(record: Record, repo_state: RepoState) -> Tip:
    """Return the repo's tip to land. Raise if it has none, or has lost pinned work."""
    if rewrites := pinning.dropped_pins(record, repo_state):
        rewrite = rewrites[0]
        pin = rewrite.pin
        cause = f"{pin.branch} no longer has the work pinned at {short_id(pin.commit)}"
        abandon = argv("landed", "close", repo_state.slot.root, "abandon=rewritten")
        raise Stuck(
            "WORK_DROPPED",
            f"{cause}: {listing(rewrite.paths)}",
            "decide whether that was meant: if so give this close up and begin "
            "another, and if not put the work back",
            *rewrite.remedies,
            discards("give up this close, and keep the old work under a ref", abandon),
        )
    if not repo_state.tip_to_land:
        repo = repo_state.repo
        if verb := repo.unfinished_command():  # a rebase leaves HEAD on no branch
            cause = f"a {verb} is unfinished in {repo.path}"
            raise Stuck("DIRTY", cause, *unfinished_command_remedies(repo, verb))
        gather = choices.merge_stray_commit_remedy(
            repo_state, "HEAD", repo_state.repo.head or "HEAD"
        )
        name = repo_state.member.name
        cause = f"{name} is on no branch that this close lands"
        if repo_state.branch:
            cause = f"the branch {repo_state.branch} of {name} was renamed or deleted"
        if repo.branch:
            cause += f", and {repo.branch} is checked out"
        raise Stuck("NO_BRANCH", cause, gather)
    return repo_state.tip_to_land


def newest_commits(store: Store, commits: list[Oid]) -> list[Oid]:
    """List those of the commits that are not a parent of another one of them."""
    parents = {parent for commit in commits for parent in store.commit(commit).parents}
    return [commit for commit in commits if commit not in parents]


def _refuse_if_a_rebase_cannot_help(
    repo_state: RepoState, tip: Tip, finding: Finding
) -> None:
    """Raise if the base had this work and lost it, or a pull request took it out."""
    if not (was_removed_by_pull_request(finding) or was_undone(finding)):
        return
    case = Case(repo_state, tip, finding, repo_state.base, is_about_the_checkout=True)
    remedies = add_remedies(case).remedies
    cause = f"{tip.name}: {finding.describe()}"
    if finding.verdict is Verdict.REVERTED:
        raise Stuck("REVERTED", cause, *remedies)
    raise Stuck("NOT_LANDED", cause, *remedies)


def _lacks_only_empty_commits(store: Store, base: Oid, tip: Oid) -> bool:
    """Return whether the base has each patch of this tip, and lacks an empty commit.

    Git's rebase then skips those patches by itself, and keeps the empty commit.
    """
    own = store.commits(tip, [base])
    empty = [each for each in own if store.is_empty(each) and not is_stamp(store, each)]
    if not empty:
        return False
    unmatched = store.git(
        "rev-list", "--cherry-pick", "--right-only", f"{base}...{tip}"
    )
    if not all(map(store.is_empty, unmatched.split())):
        return False
    # An empty commit has no patch, so it is known by its author, date and subject.
    log = ("log", "--format=%ae %at %s")
    in_the_base = set(store.git(*log, base, f"^{tip}").split("\n"))
    in_the_work = set(store.git(*log, "--no-walk", *empty).split("\n"))
    return not in_the_work <= in_the_base


def _is_edited_merge(store: Store, commit: Oid) -> bool:
    """Return whether a commit is a merge that git would not make again by itself.

    A rebase drops merge commits, and with them any edit that was made there. A merge of
    more than two parents is taken to have edits.
    """
    parents = store.commit(commit).parents
    if len(parents) != 2:
        return len(parents) > 2
    merged = merge_commits(store, *parents)
    return bool(merged.conflicts or store.diff(merged.commit, commit))
