"""The `await_merge` step: name the open pull requests, and follow them with `gh`."""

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

_LISTED_SUBJECTS = 100  # in the body of a pull request that we open


def raise_waiting_answer(
    close: Close, facts: Mapping[str, RepoFacts], step: Step, is_just_pushed: bool
) -> NoReturn:
    """Raise the answer that names each pull request which is not merged yet.

    Where the config asks for it, each is first opened and set to merge by itself.
    """
    pushed = [each.repo for each in close.plan.pull_request_pushes]
    awaited = [name for name in pushed if not facts[name].is_on_remote]
    keys = {"REPOS": ",".join(awaited)}
    sentences = []
    for number, name in enumerate(awaited, 1):
        plan, pr_branch = facts[name].require_plan(), facts[name].pull_request
        assert pr_branch
        _refuse_if_merged_elsewhere(close, plan)
        url = _find_or_open_pull_request(close, plan, pr_branch)
        push_branch.record_push(plan, pr_branch, push_branch.unstamped_tip(plan), url)
        sentences.append(_describe_wait(plan, pr_branch, url))
        if name == step.repo:
            keys["BRANCH"] = pr_branch.branch
        if url:
            keys[f"URL_{number}"] = url
            if close.repo_config(name).auto_merge:
                _ask_for_auto_merge(close, plan, url, is_just_pushed)
    raise Wait(step.key, " ".join(sentences), keys)


def refuse_if_pull_request_ended(
    close: Close, plan: PushPlan, pr_branch: PullRequestBranch
) -> None:
    """Raise if the pull request was closed or merged elsewhere, and its branch is gone.

    A branch that was deleted with its pull request is not put back.
    """
    last_push = pr_branch.last_push
    if not last_push or pr_branch.remote_tip:
        return
    if last_push.url:
        _require_live_pull_request(close, plan, pr_branch, last_push.url)
    _refuse_if_merged_elsewhere(close, plan)


def _describe_wait(plan: PushPlan, pr_branch: PullRequestBranch, url: str) -> str:
    """Return the sentences that say which pull request a repo waits for.

    With no URL, they ask the user to open one.
    """
    if url:
        text = f"{plan.name} waits for {url} to be merged."
    else:
        text = (
            f"{plan.name} waits for a pull request from {pr_branch.branch} "
            f"on {pr_branch.remote.label} into {plan.base}. "
            "Open one if there is none, and get it merged."
        )
    if plan.finding.landing:
        text += f" Much of it is in already ({plan.finding.describe()})."
    return text


def _pull_requests_of_branch(
    plan: PushPlan, pr_branch: PullRequestBranch
) -> gh.PullRequestsOfBranch:
    """Return what finds and opens pull requests from this branch into the base."""
    source = plan.repo_state.destination.source
    assert source
    return gh.PullRequestsOfBranch(
        source, pr_branch.remote, plan.base, pr_branch.branch
    )


def _find_or_open_pull_request(
    close: Close, plan: PushPlan, pr_branch: PullRequestBranch
) -> str:
    """Return the URL of the branch's pull request, or "" if none is known.

    One is opened if the config asks for that. If that fails there is only a warning,
    since it can still be opened by hand.
    """
    last_push = pr_branch.last_push
    if last_push and last_push.url:
        return _require_live_pull_request(close, plan, pr_branch, last_push.url)
    may_open = close.slot.config.open_request
    if not (may_open or close.repo_config(plan.name).auto_merge):
        return ""
    try:
        known = _pull_requests_of_branch(plan, pr_branch).find()
        if known and known.state == "OPEN":
            return known.url
        if not may_open:
            close.warn(
                f"{plan.name} has no open pull request yet for auto_merge to merge"
            )
            return ""
        url = _open_pull_request(plan, pr_branch)
    except LandedError as error:
        close.warn(f"no pull request was opened for {plan.name}: {error}")
        return ""
    close.log("request-opened", repo=plan.name, url=url)
    return url


def _open_pull_request(plan: PushPlan, pr_branch: PullRequestBranch) -> str:
    """Open a pull request that lists the commits' subjects, and return its URL."""
    store = plan.store
    commits = [each for each in plan.commits if not store.is_empty(each)]
    subjects = [store.commit(commit).subject for commit in commits]
    title = subjects[0] or pr_branch.branch
    body = "\n".join(f"- {subject}" for subject in subjects[:_LISTED_SUBJECTS])
    return _pull_requests_of_branch(plan, pr_branch).open(title, body)


def _require_live_pull_request(
    close: Close, plan: PushPlan, pr_branch: PullRequestBranch, url: str
) -> str:
    """Return the URL to wait for: this one, or that of one opened in its place.

    Raise if it was closed, or was merged though the base does not have the work.
    """
    try:
        state = gh.pull_request_state(plan.repo_state.original.path, url)
        if state not in ("CLOSED", "MERGED"):
            return url
        latest = _pull_requests_of_branch(plan, pr_branch).find()
    except LandedError as error:
        close.warn(f"gh cannot tell whether {url} is still open: {error.cause}")
        return url
    if latest and latest.url != url and latest.state != "CLOSED":
        return latest.url
    if state == "MERGED":
        if _has_the_base_moved(plan):  # the merge may have come just now
            return url
        raise _merged_elsewhere_error(close, plan, f"{url} was merged")
    abandon = close.next_argv("abandon=its pull request was turned down")
    raise Stuck(
        "REQUEST_CLOSED",
        f"{url} was closed, and not merged",
        "a person has to reopen it, open another from that branch, or give the work up",
        discards("give up this close, and keep its work under a ref", abandon),
    )


def _has_the_base_moved(plan: PushPlan) -> bool:
    """Ask the remote again, and return whether its base has moved since the plan."""
    source = plan.repo_state.destination.source
    return bool(source and source.branches().get(plan.base) != plan.target)


def _refuse_if_merged_elsewhere(close: Close, plan: PushPlan) -> None:
    """Raise if the work was merged into another long-lived branch than the base."""
    destination, judge = plan.repo_state.destination, plan.repo_state.judge
    if destination.long_lived_branches.keys() <= {plan.base}:
        return
    (assessment,) = judge.assess_all([plan.tip], pushed=True, explain=False)
    if assessment.landed_on and not destination.is_long_lived(plan.tip.name):
        what_happened = f"{plan.tip.name} was merged into {assessment.landed_on}"
        raise _merged_elsewhere_error(close, plan, what_happened)


def _merged_elsewhere_error(close: Close, plan: PushPlan, what_happened: str) -> Stuck:
    """Return the error for work that was merged, but that the base does not have.

    `what_happened` is the clause with which its message begins.
    """
    base = plan.base
    abandon = close.next_argv("abandon=it was merged elsewhere")
    return Stuck(
        "MERGED_ELSEWHERE",
        f"{what_happened}, and {base} does not have the work: "
        f"{plan.finding.describe()}",
        f"see where it was merged. If {base} needs it too, call again once that "
        f"branch is merged into {base}, or open a pull request into {base}",
        discards("give up this close, and keep its work under a ref", abandon),
    )


def _ask_for_auto_merge(
    close: Close, plan: PushPlan, url: str, is_just_pushed: bool
) -> None:
    """Ask the forge to merge the pull request once it is ready, or warn why not.

    This is done at each call, since a push makes some forges forget it.
    """
    folder = plan.repo_state.original.path
    try:
        if reason := gh.reason_not_to_merge(folder, url, is_just_pushed):
            close.warn(f"the merge of {url} is left to a later call, as {reason}")
        else:
            gh.merge_when_ready(folder, url)
    except LandedError as error:
        close.warn(f"{url} will not merge by itself: {error.cause}")
