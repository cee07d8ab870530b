"""What every answer says of the landing: what will be pushed, and what has landed.

A repo that cannot be read is passed over here, since whatever keeps us from knowing is
among the answer's failures.
"""

import contextlib

from landed.orchestrator.close.results import (
    Announcements,
    ComingPush,
    LandedRepo,
    LeftOutFile,
)
from landed.orchestrator.publish import private, pull_request
from landed.orchestrator.state import landed_work, pinning, snapshot, untested
from landed.orchestrator.state.plan import Plan
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import detached
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict
from landed.verify.records.claims import is_stamp, skip_stamps
from landed.verify.records.pins import Record
from landed.verify.support.errors import LandedError


def read_announcements(close: Close, repos: Snapshot) -> Announcements:
    """Return what will be pushed, what has landed, and which files are left out."""
    plan, will_push = close.plan, []
    for state in _repos_in_landing_order(plan, repos):
        with contextlib.suppress(LandedError, OSError):
            if push := _coming_push(close, state):
                will_push.append(push)
    left_out = _left_out_files(close.record, repos)
    return Announcements(will_push, landed_repos(close, repos), left_out)


def landed_repos(close: Close, repos: Snapshot) -> list[LandedRepo]:
    """List the repos whose work the last destination has, in the order of landing."""
    landed = []
    for state in _repos_in_landing_order(close.plan, repos):
        with contextlib.suppress(LandedError, OSError):
            if not landed_work.has_had_work(close, state):
                continue
            if _has_work_beside_the_tip(close.record, state):
                continue
            if snapshot.is_published(state) and (commit := _landing_commit(state)):
                branch = state.branch or state.base
                landed.append(LandedRepo(state.member.name, commit, branch))
    return landed


def _has_work_beside_the_tip(record: Record, state: RepoState) -> bool:
    """Return whether the tip to land lacks work, so that its landing says too little.

    The branch may have lost pinned work, or have uncommitted files and no commit yet.
    Or there is no branch, and the base stands in for it while a detached HEAD has the
    work.
    """
    if pinning.dropped_pins(record, state):
        return True
    tip = state.tip_to_land
    is_new_branch = tip and tip.role is Role.BRANCH and not state.judge.work_start(tip)
    if is_new_branch and state.files.uncommitted(state.files.first_status):
        return True
    if state.repo.branch or state.branch:
        return False
    return not all(map(state.judge.has_landed, state.branch_tips))


def _repos_in_landing_order(plan: Plan, repos: Snapshot) -> list[RepoState]:
    """List the repos that the plan lands, in its order."""
    names = [step.repo for step in plan.base_updates if step.name == "land"]
    return [repos[name] for name in names if name in repos]


def _coming_push(close: Close, state: RepoState) -> ComingPush | None:
    """Return what the close has yet to push for a repo, and where.

    None means that nothing is left to push, or that the destination did not answer.
    """
    name, tip, store = state.member.name, state.tip_to_land, state.store
    if not tip and state.repo.head and (new_branch := detached.branch_to_give(close)):
        tip = Tip(Role.BRANCH, new_branch, state.repo.head)  # only in a dry run
    last = state.destination.places[-1]
    if not tip or not last.commit:
        return None
    finding = state.judge.prove(tip, last.commit)
    if state.judge.accepts(finding):
        return None
    remote, branch = state.destination.remote or last.where, state.base
    there_already = [last.commit]
    if finding.landed_up_to:
        there_already.append(finding.landed_up_to)
    if close.lands_by_pull_request(name):
        found = pull_request.choose_branch(close, state, tip)
        is_pushed = close.progress.step_state(f"push:{name}").state is State.DONE
        work = skip_stamps(store, tip.commit)
        if is_pushed and found.last_push and found.last_push.commit == work:
            return None
        remote, branch = found.remote.label, found.branch
        if found.remote_tip:
            there_already.append(found.remote_tip)
    commits = set(store.commits(tip.commit, there_already))
    unpushed = private.find_unpushed(state, tip)
    commits -= {*unpushed.under_work, *unpushed.removed}
    count = sum(not is_stamp(store, commit) for commit in commits)
    if close.squashes(name):
        count = min(count, 1)
    return ComingPush(name, count, remote, branch, tip.name)


def _landing_commit(state: RepoState) -> Oid | None:
    """Return the commit of the base that has a repo's work, or None if none landed."""
    finding = untested.landed_finding(state)
    if finding is None or finding.verdict is Verdict.NO_WORK:
        return None
    return finding.landing or finding.target


def _left_out_files(record: Record, repos: Snapshot) -> list[LeftOutFile]:
    """List the state files that the bases do not get, once the landing has begun."""
    if not record.tail_started:
        return []
    files = []
    for name, state in repos.items():
        with contextlib.suppress(LandedError, OSError):
            paths = _left_out_paths(state, set(record.left_out.get(name, ())))
            files += [LeftOutFile(name, path) for path in paths]
    return files


def _left_out_paths(state: RepoState, recorded: set[str]) -> list[str]:
    """List the state files that the slot wrote in a repo, and the base does not get.

    `recorded` has those that the close has taken out of the commits.
    """
    if not state.files.is_state_file(".plan"):  # work-end keeps none here
        return sorted(recorded)
    paths = recorded.union(state.repo.dirty_paths())
    tip, store = state.tip_to_land, state.store
    target = state.judge.long_lived_tip(state.base)
    if tip and (forks := store.merge_bases(tip.commit, target)):
        for change in store.changes(forks[0], tip.commit):
            if change.new and change.new != store.entry(target, change.path):
                paths.add(change.path)
    return sorted(filter(state.files.is_state_file, paths))
