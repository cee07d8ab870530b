"""What a pruning would remove, and what it spares. Planning writes nothing."""

import time
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.prune import remote as prune_remote
from landed.orchestrator.prune import spare as prune_spare
from landed.orchestrator.prune.items import Item, Kind, Outcome, of_kind
from landed.orchestrator.state import progress
from landed.orchestrator.state.progress import Ending
from landed.orchestrator.steps.archive import obstacles
from landed.verify.audit.audit import commit_time
from landed.verify.audit.discover import (
    discover,
    head_of,
    standings_of,
    state_of,
    tips_of,
)
from landed.verify.git import reflog
from landed.verify.git.repo import Repo, Worktree
from landed.verify.judge.policy import Standing, WorkState
from landed.verify.judge.repo_state import RepoState, Role, Tip
from landed.verify.proof.finding import Proof, short
from landed.verify.slot.claims import MARKER
from landed.verify.slot.location import PROGRESS, slot_file
from landed.verify.slot.slot import Slot
from landed.verify.support.problem import as_problem
from landed.verify.support.tally import Tally
from landed.verify.support.threads import parallel

_TOO_NEW = "it is newer than --older-than"
_LONG_LIVED = "long-lived branches always stay"


class Choices(NamedTuple):
    older_than: timedelta | None = None
    remote: bool = False
    give_up_ignored: bool = False

    def is_too_new(self, when: float) -> bool:
        age = timedelta(seconds=time.time() - when)
        return self.older_than is not None and age < self.older_than


def make(path: Path, choices: Choices, tally: Tally) -> Outcome:
    found, plan = discover(path), Outcome()

    def of_a_place(place: Path) -> Outcome:
        kind = Kind.SLOT if place in found.slots else Kind.REPOSITORY
        try:
            if kind is Kind.SLOT:
                return _of_a_slot(Slot(place), choices)
            with state_of(place) as state:
                return _RepoPlan(state, choices, path.resolve()).make(tally)
        except Exception as error:
            problem, whole = as_problem(error), Item(kind, place, str(place))
            return Outcome(unknown=[whole.because(problem.cause, *problem.remedies)])

    # A slot is archived whole: its branches are what its verification proves.
    repos = [repo for repo in found.repos if not any(map(slot_file, repo.parents))]
    for part in parallel(of_a_place, [*repos, *found.slots]):
        plan.include(part)
    return plan


def _of_a_slot(slot: Slot, choices: Choices) -> Outcome:
    item = Item(Kind.SLOT, slot.root, str(slot.root), why="it has closed")
    plan = Outcome()
    if slot.record:
        plan.add(item, "a close is open in it")
    elif not slot.location.archived and (closed := _closed_at(slot)):
        plan.add(item, _TOO_NEW if choices.is_too_new(closed) else _in_the_way(slot))
    return plan


def _in_the_way(slot: Slot) -> str | None:
    if prune_spare.holds_us(slot.root):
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
    def __init__(self, state: RepoState, choices: Choices, named: Path) -> None:
        self.state = state
        # From the main checkout, since a linked one may itself be removed.
        self.repo = Repo(state.repo.common_dir) if state.repo.linked else state.repo
        self.choices = choices
        self.named = named  # the path that the user gave
        self.plan = Outcome()

    def make(self, tally: Tally) -> Outcome:
        worktrees = self.repo.worktrees()
        tips = tips_of(self.state, worktrees)
        standings = standings_of(self.state, tips, tally)
        for tree in worktrees[1:]:
            tip = head_of(self.state, tree)
            if tip and tip in standings:
                self._worktree(tree, tip, standings[tip])
        leaving = [item.name for item in self.plan.items]
        in_use = prune_spare.branches_in_use(self.repo, leaving)
        for tip, standing in standings.items():
            if tip.role is Role.BRANCH:
                self._branch(tip, standing, in_use.get(tip.name))
        if self.choices.remote:
            branches = of_kind(self.plan.items, Kind.BRANCH)
            self.plan.include(prune_remote.plan(self.state, branches))
        return self.plan

    def _item(self, kind: Kind, name: str, tip: Tip, standing: Standing) -> Item:
        branch = None if tip.role is Role.OTHER else tip.name
        proof = f"landed in {standing.line or self.state.base}"
        return Item(kind, self.repo.path, name, tip.commit, branch, why=proof)

    def _branch(self, tip: Tip, standing: Standing, in_use: str | None) -> None:
        item = self._item(Kind.BRANCH, tip.name, tip, standing)
        if standing.state is WorkState.UNKNOWN:
            finding = standing.finding
            self.plan.unknown.append(item.because(finding.cause, *finding.remedies))
        elif standing.state is WorkState.LONG_LIVED:
            self.plan.add(item, _LONG_LIVED)
        elif standing.may_prune:
            self.plan.add(item, self._reason_in_tip(tip) or in_use)

    def _worktree(self, tree: Worktree, tip: Tip, standing: Standing) -> None:
        item = self._item(Kind.WORKTREE, str(tree.path), tip, standing)
        if not standing.may_prune:
            return
        if self.named.is_relative_to(tree.path):
            self.plan.add(item, "it is the current worktree")
            return
        reason = (
            self._reason_in_tip(tip)
            or prune_spare.worktree(self.repo, tree.path, self.choices.give_up_ignored)
            or self._reason_in_reflog(tree, standing)
        )
        self.plan.add(item, reason)

    def _reason_in_tip(self, tip: Tip) -> str | None:
        if prune_remote.is_long_lived(self.state, tip.name):
            return _LONG_LIVED
        if self.choices.is_too_new(commit_time(self.state, tip.commit)):
            return _TOO_NEW
        return None

    def _reason_in_reflog(self, tree: Worktree, standing: Standing) -> str | None:
        log = Repo(tree.path).reflog("HEAD")
        has_worked = any(move.made_the_commit for move in log)
        finding = standing.finding
        is_on_base = finding.proof is Proof.ANCESTRY and finding.landing == tree.head
        if not tree.branch and is_on_base and not has_worked:
            return "it only looks at a commit of the base"
        for commit in reflog.left_detached(log):
            is_held = self.repo.git("for-each-ref", "--count=1", "--contains", commit)
            left = Tip(Role.OTHER, commit, commit)
            if not (is_held or self.state.standing(left).may_prune):
                return f"only its reflog keeps the commit {short(commit)}"
        return None
