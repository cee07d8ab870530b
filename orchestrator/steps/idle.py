"""Covered repos that have no work. A required command sees their present base."""

import contextlib

from landed.orchestrator.publish import route
from landed.orchestrator.state import locks, required, snapshot
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import checkout, land, trial
from landed.orchestrator.steps.move import Goal
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.problem import Problem


def _idle(close: Close, repos: Snapshot) -> list[RepoState]:
    return [repos[name] for name in repos if name not in close.record.worked]


def lagging(close: Close, repos: Snapshot) -> list[str]:
    return [each.member.name for each in _idle(close, repos) if _lags(each)]


def _lags(repo_state: RepoState) -> bool:
    head, target = repo_state.repo.head, repo_state.destination.hops[-1].tip
    if not head or isinstance(target, Problem) or repo_state.repo.unfinished():
        return False
    changes = repo_state.store.changes(head, target)
    return not all(map(repo_state.files.is_state, changes))


def catch_up(close: Close, repos: Snapshot) -> None:
    for repo_state in filter(_lags, _idle(close, repos)):
        repo, target = repo_state.repo, repo_state.destination.target
        assert repo.head
        checkout.obtain_base(repo_state, target)
        if not repo.branch:
            goal = Goal(target, None, checkout.leaving(repo, target))
            checkout.move_clone(repo_state, repo, goal)
        elif _may_follow(repo_state, target) and _original_follows(repo_state, target):
            goal = Goal(target, repo.branch, f"merge {repo_state.base}: Fast-forward")
            if (now := Repo(repo.path)).head != target:
                checkout.move_clone(repo_state, now, goal)
        else:
            trial.begin(close, repo_state, target)
        required.carry_over(close, repo_state, repo.head, target)


def _may_follow(repo_state: RepoState, target: Oid) -> bool:
    """The branch can be fast-forwarded, and will not look like work for it."""
    repo, base = repo_state.repo, repo_state.base
    assert repo.head
    is_the_slots = repo.branch == repo_state.branch
    is_fresh = is_the_slots and repo.only_followed(repo.branch or "", base)
    is_idle = is_fresh or repo.branch == base
    return is_idle and repo_state.store.reaches(target, repo.head)


def _original_follows(repo_state: RepoState, target: Oid) -> bool:
    """Or the clone would have commits that its original lacks."""
    with contextlib.suppress(Problem), locks.base_of([repo_state.original.common_dir]):
        checkout.fast_forward_original(repo_state, target)
        return True
    return False


def settle(close: Close, repos: Snapshot) -> None:
    """Before the gate. A clone may have begun at the remote, ahead of its original."""
    for repo_state in _idle(close, repos):
        trial.end(repo_state)
        tip = repo_state.tip_to_land
        if (
            tip
            and not repo_state.judge.has_landed(tip)
            and snapshot.is_published(repo_state)
        ):
            with locks.base_of([repo_state.original.common_dir]):
                way = route.plan(close, repo_state)
                if way.goal == way.theirs:
                    land.update_original(way)
