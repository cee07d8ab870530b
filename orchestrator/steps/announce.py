"""What every answer says of the landing: what will be pushed, and what has landed."""

import contextlib

from landed.orchestrator.protocol.answers import numbered
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps import private, request, stamp
from landed.verify.judge.repo_state import RepoState, Tip
from landed.verify.proof.finding import Verdict
from landed.verify.support.problem import Problem


def announcements(run: Run) -> dict[str, str]:
    will_push, landed, left_out = [], [], []
    for name in [step.repo for step in run.plan.landing if step.name == "land"]:
        # Whatever keeps us from knowing is among the answer's failures.
        with contextlib.suppress(Problem, OSError):
            repo_state = run.repo_state(name)
            if push := _coming_push(run, repo_state):
                will_push.append(f"{name} {push}")
            elif landing := _landing(repo_state):
                landed.append(f"{name} {landing}")
    for name in run.names if run.record.tail_started else ():
        with contextlib.suppress(Problem, OSError):
            left_out += [f"{name} {path}" for path in _left_out(run, name)]
    return {
        **numbered("WILL_PUSH", will_push),
        **numbered("LANDED", landed),
        **numbered("LEFT_OUT", left_out),
    }


def _coming_push(run: Run, repo_state: RepoState) -> str | None:
    """The number of commits, the remote and the branch."""
    name, tip = repo_state.member.name, repo_state.tip_to_land
    last = repo_state.destination.hops[-1]
    if not tip or isinstance(last.tip, Problem):
        return None
    finding = repo_state.prove(tip, last.tip)
    if repo_state.accepts(finding):
        return None
    remote, branch = repo_state.destination.remote or last.where, repo_state.base
    elsewhere = [last.tip, *filter(None, [finding.landed_up_to])]
    if run.is_reviewed(name):
        found = request.find(run, name, tip)
        is_pushed = run.progress.of(f"push:{name}").state is State.DONE
        if is_pushed and found.offer and found.offer.commit == _end(repo_state, tip):
            return None
        remote, branch = found.remote, found.branch
        elsewhere += filter(None, [found.theirs])
    store = repo_state.store
    commits = set(store.commits(tip.commit, elsewhere))
    commits -= set(private.find(repo_state, tip).under_work)
    count = sum(not store.is_empty(commit) for commit in commits)
    return f"{count} {remote} {branch}"


def _end(repo_state: RepoState, tip: Tip) -> str:
    return repo_state.store.past_empty(tip.commit)


def _landing(repo_state: RepoState) -> str | None:
    finding = stamp.proof_of_landing(repo_state)
    if finding is None or finding.verdict is Verdict.NO_WORK:
        return None
    return finding.landing or finding.target


def _left_out(run: Run, name: str) -> list[str]:
    """The state files that this slot wrote, and that the base does not get."""
    repo_state = run.repo_state(name)
    paths = set(run.record.left_out.get(name, ()))
    if not repo_state.is_state_file(".plan"):  # work-end keeps none here
        return sorted(paths)
    paths.update(repo_state.repo.dirty())
    tip, target = repo_state.tip_to_land, repo_state.line_tip(repo_state.base)
    store = repo_state.store
    for start in store.merge_bases(tip.commit, target)[:1] if tip else ():
        assert tip
        for path, _, new in store.changes(start, tip.commit):
            if new and new != store.entry(target, path):
                paths.add(path)
    return sorted(filter(repo_state.is_state_file, paths))
