"""What a pruning would remove, and what it spares. Planning writes nothing."""

from pathlib import Path

from landed.orchestrator.prune import remote_branches, spare, worktrees
from landed.orchestrator.prune.items import (
    ItemKind,
    PruneItem,
    PruneResult,
    item_for_path,
    items_of_kind,
)
from landed.orchestrator.prune.options import TOO_NEW, PruneOptions
from landed.orchestrator.state import progress
from landed.orchestrator.state.progress import Ending
from landed.orchestrator.steps.archive import find_obstacles
from landed.verify.audit.discover import (
    assess_tips,
    discover,
    head_tip,
    local_tips,
)
from landed.verify.git import reflog
from landed.verify.git.repo import HEADS, Repo, Worktree
from landed.verify.judge.ownership import commits_made_on_branch
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.records import pins
from landed.verify.records.claims import MARKER
from landed.verify.slot.location import PROGRESS, slot_file
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.tally import Tally
from landed.verify.support.text import listing
from landed.verify.support.threads import parallel

_GIVEN_UP = "it was given up, and a ref keeps its commits"


def plan_pruning(path: Path, options: PruneOptions, tally: Tally) -> PruneResult:
    """Return what a pruning would remove and spare under a path. Nothing is changed."""
    found, plan = discover(path), PruneResult()

    def plan_folder(folder: Path) -> PruneResult:
        """Return the plan for one slot or repository. An error makes it unknown."""
        kind = ItemKind.SLOT if folder in found.slots else ItemKind.REPOSITORY
        try:
            if kind is ItemKind.SLOT:
                return _plan_slot(Slot(folder), options)
            with RepoState.for_path(folder) as state:
                return _RepoPlanner(state, options, path.resolve()).make_plan(tally)
        except Exception as error:
            item = item_for_path(folder, kind).with_error(as_landed_error(error))
            return PruneResult(unknown=[item])

    # A slot is archived whole: its branches are what its verification proves.
    repos = [repo for repo in found.repos if not any(map(slot_file, repo.parents))]
    for part in parallel(plan_folder, [*repos, *found.slots]):
        plan.extend(part)
    return plan


def _plan_slot(slot: Slot, options: PruneOptions) -> PruneResult:
    """Return a plan that archives a closed slot, or spares it with a reason.

    The plan is empty for a slot that is archived, or has neither closed nor begun to.
    """
    item = PruneItem(ItemKind.SLOT, slot.root, str(slot.root), why="it has closed")
    plan = PruneResult()
    if slot.record:
        plan.add(item, "a close is open in it")
    elif not slot.location.archived and (closed := _time_of_close(slot)):
        if options.is_too_new(closed):
            plan.add(item, TOO_NEW)
        else:
            plan.add(item, _obstacle_to_archiving(slot))
    return plan


def _obstacle_to_archiving(slot: Slot) -> str | None:
    """Return the first reason why the slot cannot be archived now, or None."""
    if spare.contains_cwd(slot.root):
        return "you are in it"
    return next((obstacle.cause for obstacle in find_obstacles(slot)), None)


def _time_of_close(slot: Slot) -> float | None:
    """Return the Unix time at which the slot's files say it closed, or None.

    These are only claims. The archive verifies the slot before it moves it. That is
    when the progress file of a complete close was written or, with no such file,
    `.landed`. A sync does not count.
    """
    file, marker = slot.root / PROGRESS, slot.root / MARKER
    if last := progress.load(file):
        has_closed = last.ended is Ending.COMPLETE and last.mode == "close"
        return file.stat().st_mtime if has_closed else None
    return marker.stat().st_mtime if marker.exists() else None


class _RepoPlanner:
    """Decides which worktrees and branches of one repository a pruning removes."""

    def __init__(
        self, state: RepoState, options: PruneOptions, given_path: Path
    ) -> None:
        self.state = state
        # From the main checkout, since a linked one may itself be removed.
        self.repo = Repo(state.repo.common_dir) if state.repo.linked else state.repo
        self.options = options
        self.given_path = given_path  # by the user
        self.plan = PruneResult()

    def make_plan(self, tally: Tally) -> PruneResult:
        """Judge every branch and worktree, and return which go and which stay."""
        trees = self.repo.worktrees()
        tips = local_tips(self.state.repo, self.state.base, trees)
        assessments = assess_tips(self.state, tips, tally)
        _, *linked = trees
        for tree in linked:
            tip = head_tip(tree, self.state.base)
            if tip and tip in assessments:
                self._plan_worktree(tree, tip, assessments[tip])
        leaving = [item.name for item in self.plan.items]
        in_use = spare.branches_in_use(self.repo, leaving)
        for tip, assessment in assessments.items():
            if tip.role is Role.BRANCH:
                self._plan_branch(tip, assessment, in_use.get(tip.name))
        if self.options.remote or self.options.all_remote:
            branches = items_of_kind(self.plan.items, ItemKind.BRANCH)
            # Others may want what was given up here, so it stays on the remote.
            landed = [item for item in branches if item.why != _GIVEN_UP]
            self.plan.extend(remote_branches.plan(self.state, landed, self.options))
        return self.plan

    def _make_item(
        self, kind: ItemKind, name: str, tip: Tip, assessment: Assessment
    ) -> PruneItem:
        """Return the item for a branch or worktree, with the reason why it may go."""
        branch = None if tip.role is Role.OTHER else tip.name
        if assessment.state is WorkState.DROPPED:
            why = _GIVEN_UP
        else:
            why = f"landed in {assessment.landed_on or self.state.judge.base_for(tip)}"
        return PruneItem(kind, self.repo.path, name, tip.commit, branch, why=why)

    def _may_go(self, tip: Tip, assessment: Assessment) -> bool:
        """Return whether the work has landed or, with `--dropped`, was given up.

        It has to be given up by name. A branch that only lies under one that was, as
        in a stack, may still be wanted.
        """
        if assessment.may_prune:
            return True
        if not self.options.dropped or assessment.state is not WorkState.DROPPED:
            return False
        return tip.role is Role.BRANCH and any(
            pin.branch == tip.name and self.state.store.reaches(pin.commit, tip.commit)
            for pin in pins.list_repository_pins(self.repo, "abandoned")
        )

    def _plan_branch(
        self, tip: Tip, assessment: Assessment, reason_in_use: str | None
    ) -> None:
        """Add a local branch to the plan, as one to remove, to spare or unknown.

        A branch whose work is still wanted is left out.
        """
        item = self._make_item(ItemKind.BRANCH, tip.name, tip, assessment)
        finding = assessment.finding
        if assessment.state is WorkState.UNKNOWN:
            self.plan.unknown.append(item.with_reason(finding.cause, *finding.remedies))
        elif assessment.state is WorkState.LONG_LIVED:
            self.plan.add(item, spare.LONG_LIVED)
        elif self._may_go(tip, assessment):
            reason = spare.reason_for_landed_tip(
                self.state, tip.name, tip.commit, finding, self.options
            )
            if reason_in_use and not reason:
                remedies = self._remedies_to_free(tip.name)
                self.plan.spared.append(item.with_reason(reason_in_use, *remedies))
            else:
                log = self.state.repo.reflog(HEADS + tip.name)
                self.plan.add(item._replace(reflog=tuple(log)), reason)

    def _remedies_to_free(self, branch: str) -> list[Remedy]:
        """List the `git switch` that takes a checkout off this branch, if it may.

        That is only for a checkout that is never removed: the main one, or ours. One
        that is in the middle of a git operation or a close gets none.
        """
        holder, base = self.repo.find_checkout(branch), self.state.base
        if not holder or not (holder == self.repo.path or self._is_current(holder)):
            return []
        checkout = Repo(holder)
        if checkout.unfinished_command() or checkout.refs_with_prefix(
            pins.checkout_prefix(checkout, "open")
        ):
            return []
        is_free = base in self.repo.branches and not self.repo.find_checkout(base)
        target = ("--no-overwrite-ignore", base) if is_free else ("--detach",)
        return [local(f"leave {branch}", checkout.argv("switch", *target))]

    def _is_current(self, checkout: Path) -> bool:
        """Return whether the given path or the working directory is in the checkout."""
        return self.given_path.is_relative_to(checkout) or spare.contains_cwd(checkout)

    def _plan_worktree(self, tree: Worktree, tip: Tip, assessment: Assessment) -> None:
        """Add a linked worktree to the plan, unless its work is still wanted."""
        item = self._make_item(ItemKind.WORKTREE, str(tree.path), tip, assessment)
        if not self._may_go(tip, assessment):
            return
        if self._is_current(tree.path):
            self.plan.add(item, "it is the current worktree")
            return
        reason = (
            spare.reason_for_landed_tip(
                self.state, tip.name, tip.commit, assessment.finding, self.options
            )
            or spare.reason_for_worktree(self.repo, tree.path)
            or self._reason_in_reflog(tree, tip)
        )
        if not reason:
            try:
                item = worktrees.with_current_state(item)
            except LandedError as error:
                reason = error.cause
        if item.ignored and not self.options.give_up_ignored:
            names = listing(item.ignored)
            reason = f"it has ignored files (--ignored gives them up): {names}"
        self.plan.add(item, reason)

    def _has_commits_of_its_own(self, tip: Tip) -> bool:
        """Return whether the tip is a branch with work of its own.

        Return False for a branch that was only made from another one. It is False too
        for a detached HEAD, and for a branch that only follows the base.
        """
        repo, judge = self.state.repo, self.state.judge.for_tip(tip)
        if tip.role is not Role.BRANCH:
            return False
        if commits_made_on_branch(tip.name, repo, self.state.store):
            return True
        history = judge.history(judge.destination.target)
        follows_the_base = history.has(tip.commit) and tip.commit in history
        return repo.source_branch(tip.name) in (None, tip.name) and not follows_the_base

    def _reason_in_reflog(self, tree: Worktree, tip: Tip) -> str | None:
        """Return a reason from its reflog to keep the worktree, or None.

        Either nothing was ever committed there, or only that reflog keeps some commit.
        """
        checkout = Repo(tree.path)
        if not (worktrees.was_worked_in(checkout) or self._has_commits_of_its_own(tip)):
            return "nothing has been committed in it, as far as its reflog shows"
        for commit in reflog.abandoned_detached_commits(checkout.reflog("HEAD")):
            is_held = self.repo.git("for-each-ref", "--count=1", "--contains", commit)
            left = Tip(Role.OTHER, commit, commit)
            if not (is_held or self.state.judge.assess(left).may_prune):
                return f"only its reflog keeps the commit {short_id(commit)}"
        return None
