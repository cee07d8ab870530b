"""What every answer says of the landing: what will be pushed, and what has landed."""

import contextlib

from landed.orchestrator.close.answers import numbered
from landed.orchestrator.publish import private, pull_request
from landed.orchestrator.state import snapshot, untested
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Verdict
from landed.verify.records.claims import is_stamp, past_stamps
from landed.verify.support.errors import LandedError


def announcements(close: Close, repos: Snapshot) -> dict[str, str]:
    will_push, left_out = [], []
    # Whatever keeps us from knowing is among the answer's failures.
    for name in _in_landing_order(close, repos):
        with contextlib.suppress(LandedError, OSError):
            if push := _coming_push(close, repos[name]):
                will_push.append(f"{name} {push}")
    for name in repos if close.record.tail_started else ():
        with contextlib.suppress(LandedError, OSError):
            left_out += [f"{name} {path}" for path in _left_out(close, repos[name])]
    return {
        **numbered("WILL_PUSH", will_push),
        **landings(close, repos),
        **numbered("LEFT_OUT", left_out),
    }


def landings(close: Close, repos: Snapshot) -> dict[str, str]:
    landed = []
    for name in _in_landing_order(close, repos):
        with contextlib.suppress(LandedError, OSError):
            if snapshot.is_published(repos[name]) and (commit := _landing(repos[name])):
                landed.append(f"{name} {commit}")
    return numbered("LANDED", landed)


def _in_landing_order(close: Close, repos: Snapshot) -> list[str]:
    return [s.repo for s in close.plan.landing if s.name == "land" and s.repo in repos]


def _coming_push(close: Close, repo_state: RepoState) -> str | None:
    """The number of commits, the remote and the branch."""
    name, tip = repo_state.member.name, repo_state.tip_to_land
    last = repo_state.destination.places[-1]
    if not tip or isinstance(last.tip, LandedError):
        return None
    finding = repo_state.judge.prove(tip, last.tip)
    if repo_state.judge.accepts(finding):
        return None
    remote, branch = repo_state.destination.remote or last.where, repo_state.base
    elsewhere = [last.tip, *filter(None, [finding.landed_up_to])]
    if close.lands_by_pull_request(name):
        found = pull_request.find(close, repo_state, tip)
        is_pushed = close.progress.of(f"push:{name}").state is State.DONE
        work = past_stamps(repo_state.store, tip.commit)
        if is_pushed and found.last_push and found.last_push.commit == work:
            return None
        remote, branch = found.remote.label, found.branch
        elsewhere += filter(None, [found.theirs])
    store = repo_state.store
    commits = set(store.commits(tip.commit, elsewhere))
    commits -= set(private.find(repo_state, tip).under_work)
    count = sum(not is_stamp(store, commit) for commit in commits)
    return f"{count} {remote} {branch}"


def _landing(repo_state: RepoState) -> str | None:
    finding = untested.landing_of(repo_state)
    if finding is None or finding.verdict is Verdict.NO_WORK:
        return None
    return finding.landing or finding.target


def _left_out(close: Close, repo_state: RepoState) -> list[str]:
    """The state files that this slot wrote, and that the base does not get."""
    paths = set(close.record.left_out.get(repo_state.member.name, ()))
    if not repo_state.files.is_state_file(".plan"):  # work-end keeps none here
        return sorted(paths)
    paths.update(repo_state.repo.dirty())
    tip, target = (
        repo_state.tip_to_land,
        repo_state.judge.tip_of_long_lived(repo_state.base),
    )
    store = repo_state.store
    for start in store.merge_bases(tip.commit, target)[:1] if tip else ():
        assert tip
        for path, _, new in store.changes(start, tip.commit):
            if new and new != store.entry(target, path):
                paths.add(path)
    return sorted(filter(repo_state.files.is_state_file, paths))
