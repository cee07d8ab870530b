"""The `await_merge` step: naming the open requests, and what `gh` does for them."""

from collections.abc import Mapping
from typing import NoReturn

from landed.orchestrator.publish.pull_request import PullRequestBranch
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Stuck, Wait
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import push_branch
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.remote import gh
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import discards


def wait(
    close: Close, facts: Mapping[str, RepoFacts], step: Step, is_just_pushed: bool
) -> NoReturn:
    """Raise the answer that names each pull request which is not merged yet."""
    reviewed = [each.repo for each in close.plan.pull_request_pushes]
    awaited = [name for name in reviewed if not facts[name].is_on_remote]
    keys, todo = {"REPOS": ",".join(awaited)}, []
    for number, name in enumerate(awaited, 1):
        way, found = facts[name].require_plan(), facts[name].pull_request
        assert found
        _refuse_if_on_another_branch(close, way)
        url = _url(close, way, found)
        push_branch.note_push(way, found, push_branch.as_pushed(way), url)
        todo.append(_what_to_do(way, found, url))
        if name == step.repo:
            keys["BRANCH"] = found.branch
        if url:
            keys[f"URL_{number}"] = url
            _merge_when_ready(close, way, url, is_just_pushed)
    raise Wait(step.key, " ".join(todo), keys)


def _what_to_do(way: PushPlan, found: PullRequestBranch, url: str) -> str:
    if url:
        todo = f"{way.name} waits for {url} to be merged."
    else:
        todo = (
            f"{way.name} waits for a pull request from {found.branch} "
            f"on {found.remote.label} into {way.repo_state.base}. "
            "Open one if there is none, and get it merged."
        )
    if way.finding.landing:
        todo += f" Much of it is in already ({way.finding.describe()})."
    return todo


def _requests(way: PushPlan, found: PullRequestBranch) -> gh.PullRequestsOfBranch:
    home = way.repo_state.destination.source
    assert home
    return gh.PullRequestsOfBranch(
        home, found.remote, way.repo_state.base, found.branch
    )


def _url(close: Close, way: PushPlan, found: PullRequestBranch) -> str:
    """A request that cannot be opened can still be opened by hand, so it only warns."""
    if found.last_push and found.last_push.url:
        return _unless_turned_down(close, way, found, found.last_push.url)
    config = close.config_of(way.name)
    if not (close.slot.config.open_request or config.auto_merge):
        return ""
    try:
        known = _requests(way, found).find()
        if known and known.state == "OPEN":
            url = known.url
        elif close.slot.config.open_request:
            url = _open(way, found)
        else:
            close.warn(f"{way.name} has no open request yet for auto_merge to merge")
            return ""
    except LandedError as problem:
        close.warn(f"no request was opened for {way.name}: {problem}")
        return ""
    close.log("request-opened", repo=way.name, url=url)
    return url


def _open(way: PushPlan, found: PullRequestBranch) -> str:
    store = way.repo_state.store
    commits = [each for each in way.commits if not store.is_empty(each)]
    subjects = [store.commit(commit).subject for commit in commits]
    body = "\n".join(f"- {subject}" for subject in subjects[:100])
    return _requests(way, found).open(subjects[0] or found.branch, body)


def _unless_turned_down(
    close: Close, way: PushPlan, found: PullRequestBranch, url: str
) -> str:
    """The request to wait for: this one, or one that was opened in its place."""
    try:
        state = gh.state_of(way.repo_state.original.path, url)
        if state not in ("CLOSED", "MERGED"):
            return url
        latest = _requests(way, found).find()
    except LandedError as problem:
        close.warn(f"gh cannot tell whether {url} is still open: {problem.cause}")
        return url
    if latest and latest.url != url and latest.state != "CLOSED":
        return latest.url
    if state == "MERGED":
        if _has_the_base_moved(way):  # the merge may have come just now
            return url
        raise _merged_elsewhere(close, way, f"{url} was merged")
    abandon = close.argv("abandon=its request was turned down")
    raise Stuck(
        "REQUEST_CLOSED",
        f"{url} was closed, and not merged",
        "a person has to reopen it, open another from that branch, or give the work up",
        discards("give up this close, and keep its work under a ref", abandon),
    )


def _has_the_base_moved(way: PushPlan) -> bool:
    source = way.repo_state.destination.source
    return bool(source and source.branches().get(way.repo_state.base) != way.target)


def _refuse_if_on_another_branch(close: Close, way: PushPlan) -> None:
    """Raise if the work was merged into another long-lived branch than the base."""
    state = way.repo_state
    if state.destination.long_lived_branches.keys() <= {state.base}:
        return
    (ruling,) = state.judge.assess_all([way.tip], pushed=True, explain=False)
    if ruling.landed_on and not state.destination.is_long_lived(way.tip.name):
        what = f"{way.tip.name} was merged into {ruling.landed_on}"
        raise _merged_elsewhere(close, way, what)


def _merged_elsewhere(close: Close, way: PushPlan, what: str) -> Stuck:
    base, abandon = way.repo_state.base, close.argv("abandon=it was merged elsewhere")
    return Stuck(
        "MERGED_ELSEWHERE",
        f"{what}, and {base} does not have the work: {way.finding.describe()}",
        f"see where it was merged. If {base} needs it too, call again once that "
        f"branch is merged into {base}, or open a pull request into {base}",
        discards("give up this close, and keep its work under a ref", abandon),
    )


def refuse_if_turned_down(
    close: Close, way: PushPlan, found: PullRequestBranch
) -> None:
    """A branch that went with its request is not put back."""
    if found.last_push and found.last_push.url and not found.theirs:
        _unless_turned_down(close, way, found, found.last_push.url)
    if found.last_push and not found.theirs:
        _refuse_if_on_another_branch(close, way)


def _merge_when_ready(
    close: Close, way: PushPlan, url: str, is_just_pushed: bool
) -> None:
    """Ask for the merge, at each call, since a push makes some forges forget it."""
    if not close.config_of(way.name).auto_merge:
        return
    folder = way.repo_state.original.path
    try:
        if reason := gh.reason_not_to_merge(folder, url, is_just_pushed):
            close.warn(f"the merge of {url} is left to a later call, as {reason}")
        else:
            gh.merge_when_ready(folder, url)
    except LandedError as problem:
        close.warn(f"{url} will not merge by itself: {problem.cause}")
