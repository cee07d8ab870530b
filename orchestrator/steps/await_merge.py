"""The `await_merge` step: naming the open requests, and what `gh` does for them."""

from collections.abc import Mapping
from typing import NoReturn

from landed.orchestrator.publish.request import Request
from landed.orchestrator.publish.route import Route
from landed.orchestrator.state.outcomes import Stuck, Wait
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import review
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.remote import gh
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import discards


def wait(close: Close, facts: Mapping[str, RepoFacts], step: Step) -> NoReturn:
    """Raise the answer that names each pull request which is not merged yet."""
    reviewed = [each.repo for each in close.plan.requests]
    awaited = [name for name in reviewed if not facts[name].is_on_remote]
    keys, todo = {"REPOS": ",".join(awaited)}, []
    for number, name in enumerate(awaited, 1):
        way, found = facts[name].require_route(), facts[name].pull_request
        assert found
        url = _url(close, way, found)
        review.note_offer(way, found, review.as_offered(way), url)
        todo.append(_what_to_do(way, found, url))
        if name == step.repo:
            keys["BRANCH"] = found.branch
        if url:
            keys[f"URL_{number}"] = url
            _merge_when_ready(close, way, url)
    raise Wait(step.key, " ".join(todo), keys)


def _what_to_do(way: Route, found: Request, url: str) -> str:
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


def _requests(way: Route, found: Request) -> gh.Requests:
    home = way.repo_state.destination.source
    assert home
    return gh.Requests(home, found.remote, way.repo_state.base, found.branch)


def _url(close: Close, way: Route, found: Request) -> str:
    """A request that cannot be opened can still be opened by hand, so it only warns."""
    if found.offer and found.offer.url:
        return _unless_turned_down(close, way, found, found.offer.url)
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
    except Problem as problem:
        close.warn(f"no request was opened for {way.name}: {problem}")
        return ""
    close.log("request-opened", repo=way.name, url=url)
    return url


def _open(way: Route, found: Request) -> str:
    store = way.repo_state.store
    commits = [each for each in way.commits if not store.is_empty(each)]
    subjects = [store.commit(commit).subject for commit in commits]
    body = "\n".join(f"- {subject}" for subject in subjects[:100])
    return _requests(way, found).open(subjects[0] or found.branch, body)


def _unless_turned_down(close: Close, way: Route, found: Request, url: str) -> str:
    """The request to wait for: this one, or one that was opened in its place."""
    try:
        if gh.state_of(way.repo_state.original.path, url) != "CLOSED":
            return url
        latest = _requests(way, found).find()
    except Problem as problem:
        close.warn(f"gh cannot tell whether {url} is still open: {problem.cause}")
        return url
    if latest and latest.state != "CLOSED":
        return latest.url
    abandon = close.argv("abandon=its request was turned down")
    raise Stuck(
        "REQUEST_CLOSED",
        f"{url} was closed, and not merged",
        "a person has to reopen it, open another from that branch, or give the work up",
        discards("give up this close, and keep its work under a ref", abandon),
    )


def refuse_if_turned_down(close: Close, way: Route, found: Request) -> None:
    """A branch that went with its request is not put back."""
    if found.offer and found.offer.url and not found.theirs:
        _unless_turned_down(close, way, found, found.offer.url)


def _merge_when_ready(close: Close, way: Route, url: str) -> None:
    """Asked at each call, since a push makes some forges forget it."""
    if close.config_of(way.name).auto_merge:
        try:
            gh.merge_when_ready(way.repo_state.original.path, url)
        except Problem as problem:
            close.warn(f"{url} will not merge by itself: {problem.cause}")
