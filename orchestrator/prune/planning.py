"""What a pruning would remove, and what it spares. Planning writes nothing."""

from pathlib import Path

from landed.orchestrator.prune import remote_branches, spare, worktrees
from landed.orchestrator.prune.items import Item, ItemKind, PruneResult, of_kind, whole
from landed.orchestrator.prune.options import TOO_NEW, PruneOptions
from landed.orchestrator.state import progress
from landed.orchestrator.state.progress import Ending
from landed.orchestrator.steps.archive import obstacles
from landed.verify.audit.discover import (
    assessments_of,
    discover,
    head_of,
    tips_of,
)
from landed.verify.git import reflog
from landed.verify.git.repo import HEADS, Repo, Worktree
from landed.verify.judge.ownership import made_on
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.records import pins
from landed.verify.records.claims import MARKER
from landed.verify.slot.location import PROGRESS, slot_file
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.tally import Tally
from landed.verify.support.text import listing
from landed.verify.support.threads import parallel


def make(path: Path, choices: PruneOptions, tally: Tally) -> PruneResult:
    found, plan = discover(path), PruneResult()

    def of_a_place(place: Path) -> PruneResult:
        kind = ItemKind.SLOT if place in found.slots else ItemKind.REPOSITORY
        try:
            if kind is ItemKind.SLOT:
                return _of_a_slot(Slot(place), choices)
            with RepoState.at(place) as state:
                return _RepoPlan(state, choices, path.resolve()).make(tally)
        except Exception as error:
            return PruneResult(
                unknown=[whole(place, kind).failing(as_landed_error(error))]
            )

    # A slot is archived whole: its branches are what its verification proves.
    repos = [repo for repo in found.repos if not any(map(slot_file, repo.parents))]
    for part in parallel(of_a_place, [*repos, *found.slots]):
        plan.include(part)
    return plan


def _of_a_slot(slot: Slot, choices: PruneOptions) -> PruneResult:
    item = Item(ItemKind.SLOT, slot.root, str(slot.root), why="it has closed")
    plan = PruneResult()
    if slot.record:
        plan.add(item, "a close is open in it")
    elif not slot.location.archived and (closed := _closed_at(slot)):
        plan.add(item, TOO_NEW if choices.is_too_new(closed) else _in_the_way(slot))
    return plan


def _in_the_way(slot: Slot) -> str | None:
    if spare.holds_us(slot.root):
        return "you are in it"
    return next((obstacle.cause for obstacle in obstacles(slot)), None)


def _closed_at(slot: Slot) -> float | None:
    """These are only claims. The archive verifies the slot before it moves it."""
    file, marker = slot.root / PROGRESS, slot.root / MARKER
    if last := progress.load(file):
        has_closed = last.ended is Ending.COMPLETE and last.mode == "close"
        return file.stat().st_mtime if has_closed else None
    return marker.stat().st_mtime if marker.exists() else None


class _RepoPlan:
    def __init__(self, state: RepoState, choices: PruneOptions, named: Path) -> None:
        self.state = state
        # From the main checkout, since a linked one may itself be removed.
        self.repo = Repo(state.repo.common_dir) if state.repo.linked else state.repo
        self.choices = choices
        self.named = named  # the path that the user gave
        self.plan = PruneResult()

    def make(self, tally: Tally) -> PruneResult:
        trees = self.repo.worktrees()
        tips = tips_of(self.state, trees)
        rulings = assessments_of(self.state, tips, tally)
        for tree in trees[1:]:
            tip = head_of(self.state, tree)
            if tip and tip in rulings:
                self._worktree(tree, tip, rulings[tip])
        leaving = [item.name for item in self.plan.items]
        in_use = spare.branches_in_use(self.repo, leaving)
        for tip, ruling in rulings.items():
            if tip.role is Role.BRANCH:
                self._branch(tip, ruling, in_use.get(tip.name))
        if self.choices.remote or self.choices.all_remote:
            branches = of_kind(self.plan.items, ItemKind.BRANCH)
            self.plan.include(remote_branches.plan(self.state, branches, self.choices))
        return self.plan

    def _item(self, kind: ItemKind, name: str, tip: Tip, ruling: Assessment) -> Item:
        branch = None if tip.role is Role.OTHER else tip.name
        proof = f"landed in {ruling.landed_on or self.state.base}"
        return Item(kind, self.repo.path, name, tip.commit, branch, why=proof)

    def _branch(self, tip: Tip, ruling: Assessment, in_use: str | None) -> None:
        item = self._item(ItemKind.BRANCH, tip.name, tip, ruling)
        if ruling.state is WorkState.UNKNOWN:
            finding = ruling.finding
            self.plan.unknown.append(item.because(finding.cause, *finding.remedies))
        elif ruling.state is WorkState.LONG_LIVED:
            self.plan.add(item, spare.LONG_LIVED)
        elif ruling.may_prune:
            reason = spare.tip(self.state, tip.name, tip.commit, self.choices)
            reason = reason or spare.lost_work(self.state, ruling.finding)
            if in_use and not reason:
                self.plan.spared.append(item.because(in_use, *self._freeing(tip.name)))
            else:
                log = self.state.repo.reflog(HEADS + tip.name)
                self.plan.add(item._replace(reflog=tuple(log)), reason)

    def _freeing(self, branch: str) -> list[Remedy]:
        """For the branch of a checkout that is never removed: the main one, or ours."""
        holder, base = self.repo.holder(branch), self.state.base
        if not holder or not (holder == self.repo.path or self._is_current(holder)):
            return []
        checkout = Repo(holder)
        if checkout.unfinished() or checkout.under(pins.folder(checkout, "open")):
            return []
        is_free = base in self.repo.branches and not self.repo.holder(base)
        to = ("--no-overwrite-ignore", base) if is_free else ("--detach",)
        return [local(f"leave {branch}", checkout.argv("switch", *to))]

    def _is_current(self, checkout: Path) -> bool:
        return self.named.is_relative_to(checkout) or spare.holds_us(checkout)

    def _worktree(self, tree: Worktree, tip: Tip, ruling: Assessment) -> None:
        item = self._item(ItemKind.WORKTREE, str(tree.path), tip, ruling)
        if not ruling.may_prune:
            return
        if self._is_current(tree.path):
            self.plan.add(item, "it is the current worktree")
            return
        reason = (
            spare.tip(self.state, tip.name, tip.commit, self.choices)
            or spare.lost_work(self.state, ruling.finding)
            or spare.worktree(self.repo, tree.path)
            or self._reason_in_reflog(tree, tip)
        )
        if not reason:
            try:
                item = worktrees.as_it_is(item)
            except LandedError as problem:
                reason = problem.cause
        if item.ignored and not self.choices.give_up_ignored:
            names = listing(item.ignored)
            reason = f"it has ignored files (--ignored gives them up): {names}"
        self.plan.add(item, reason)

    def _has_commits_of_its_own(self, tip: Tip) -> bool:
        """Return False for a branch that was only made from another one."""
        repo, target = self.state.repo, self.state.destination.target
        if tip.role is not Role.BRANCH:
            return False
        if made_on(tip.name, repo, self.state.store):
            return True
        line = self.state.judge.history(target)
        follows_the_base = line.has(tip.commit) and tip.commit in line
        return repo.created_from(tip.name) in (None, tip.name) and not follows_the_base

    def _reason_in_reflog(self, tree: Worktree, tip: Tip) -> str | None:
        checkout = Repo(tree.path)
        if not (worktrees.was_worked_in(checkout) or self._has_commits_of_its_own(tip)):
            return "nothing has been committed in it, as far as its reflog shows"
        for commit in reflog.left_detached(checkout.reflog("HEAD")):
            is_held = self.repo.git("for-each-ref", "--count=1", "--contains", commit)
            left = Tip(Role.OTHER, commit, commit)
            if not (is_held or self.state.judge.assess(left).may_prune):
                return f"only its reflog keeps the commit {short(commit)}"
        return None
