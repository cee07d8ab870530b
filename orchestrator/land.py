"""The `land` step, and the two that take the place of `rebase` when landing is by pull request."""

import re

from ..verify import cures, destination
from ..verify.git import GitFailed, Oid, network_limit
from ..verify.problem import Problem
from ..verify.repo import HEADS
from ..verify.survey import Role, Survey
from . import checkout, rebase, route
from .locks import locked
from .outcomes import Ask, Stuck
from .run import Run

_DECLINED = re.compile("hook declined|protected branch|rule violation|not allowed to push", re.IGNORECASE)


def is_landed(run: Run, name: str) -> bool:
    survey, tip = run.survey(name), route.lead(run, name)
    return all(survey.accepts(survey.prove(tip, hop.tip)) for hop in survey.destination.hops)


def land(run: Run, name: str) -> None:
    # Slots that share an original take turns, and each looks afresh once it has the lock.
    with locked(run.survey(name).original.common_dir / "objects"):
        before = run.tips([name])
        run.forget(name)
        if run.has_moved(before, [name]):
            raise Stuck("TIP_MOVED", f"{name} got new commits during this call", run.again())
        if run.site.config.land == "push":
            rebase.rebase(run, name)
        way = route.plan(run, name)
        survey, goal = way.survey, way.goal
        original, remote = survey.original, survey.destination.remote
        if way.needs_replay or (run.site.config.land == "pr" and goal != way.theirs):
            raise Problem(f"{way.tip.name} is not ready to land on {survey.base} as it is now", run.again())
        checkout.check_fast_forward(original, survey.store, survey.base, goal)
        if remote and goal == way.theirs:
            checkout.fetch(original, remote, HEADS + survey.base)
        elif goal != way.ours:
            checkout.bring(goal, survey.repo, original)
        if remote and goal != way.theirs:
            _push(run, survey, remote, goal, survey.base)
        if goal != way.ours:
            checkout.fast_forward(original, survey.base, goal)


def _push(run: Run, survey: Survey, remote: str, commit: Oid, branch: str) -> None:
    refspec = f"{commit}:{HEADS}{branch}"
    try:
        survey.original.git(
            "push", "-q", "--no-follow-tags", "--", remote, refspec, timeout=network_limit(transfer=True)
        )
    except GitFailed as failed:
        if branch == survey.base and _DECLINED.search(failed.cause):
            cure = f'if {branch} is protected, set land = "pr" in landed.toml and run {run.again("reconfigure=yes")}'
            raise Stuck("PUSH_REJECTED", failed.cause, cure) from None
        raise Problem(failed.cause, f"{run.again()}  # once git can push to {remote}") from None


def _request(run: Run, name: str) -> tuple[str, str]:
    """The remote and branch that a pull request is made from."""
    survey, tip = run.survey(name), route.lead(run, name)
    remote = run.site.config.push_remote or survey.destination.remote
    if not remote or not survey.destination.remote or remote not in survey.original.remotes:
        cure = f"correct land or push_remote in landed.toml and run {run.again('reconfigure=yes')}"
        raise Stuck(
            "NO_REMOTE", f'land = "pr" needs a remote, and {survey.original.path} has no {remote or "such"}', cure
        )
    return remote, tip.name if tip.role is Role.BRANCH else survey.branch or f"landed/{run.record.close}"


def is_merged(run: Run, name: str) -> bool:
    survey = run.survey(name)
    return survey.accepts(survey.prove(route.lead(run, name), survey.destination.hops[-1].tip))


def is_pushed(run: Run, name: str) -> bool:
    if is_merged(run, name):
        return True
    survey, (remote, branch) = run.survey(name), _request(run, name)
    theirs = destination.ask(survey.original, remote)[0].get(branch)
    if not theirs:
        return False
    destination.obtain(survey.store, survey.original, remote, branch, theirs)
    return survey.store.reaches(theirs, survey.store.past_empty(route.lead(run, name).commit))


def push(run: Run, name: str) -> None:
    way, (remote, branch) = route.plan(run, name), _request(run, name)
    survey, tip = way.survey, way.tip
    theirs = destination.ask(survey.original, remote)[0].get(branch)
    if theirs and not (survey.store.find(theirs) and survey.store.reaches(tip.commit, theirs)):
        url = destination.address(survey.original, remote)
        merge = survey.repo.command("pull", "--no-rebase", "--no-edit", "--ff", url, branch)
        cause = f"{branch} on {remote} has commits that {tip.name} lacks, and we never force"
        raise Stuck("DIVERGED_BRANCH", cause, f"{merge}  # or replace that branch yourself")
    checkout.bring(tip.commit, survey.repo, survey.original)
    _push(run, survey, remote, survey.store.past_empty(tip.commit), branch)  # without a premature stamp


def await_merge(run: Run, name: str) -> None:
    way, (remote, branch) = route.plan(run, name), _request(run, name)
    prompt = f"Open a pull request from {branch} on {remote} into {way.survey.base}, and get it merged."
    if way.finding.landing:
        pull = cures.pull_base(way.survey)
        prompt += f" Much of it is in already ({way.finding.describe()}); run `{pull}` and settle the rest."
    raise Ask(f"await_merge:{name}", prompt, {"BRANCH": branch})
