"""The `push` and `await_merge` steps, for work that lands through a pull request."""

import json

from landed.orchestrator.protocol.answers import numbered
from landed.orchestrator.protocol.outcomes import Retest, Stuck, Wait
from landed.orchestrator.state import offers
from landed.orchestrator.state.offers import Offer
from landed.orchestrator.state.required import unmet
from landed.orchestrator.state.rewrites import is_kept
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps import (
    checkout,
    forge,
    rebase,
    request,
    route,
    state_files,
    whole,
)
from landed.orchestrator.steps.push import push as push_commit
from landed.orchestrator.steps.request import Request
from landed.orchestrator.steps.route import Route
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.remedies import workplaces
from landed.verify.slot import destination, pins
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, discards, local


def is_merged(run: Run, name: str) -> bool:
    repo_state, tip = run.repo_state(name), route.tip_to_land(run, name)
    target = repo_state.destination.hops[-1].tip
    return repo_state.accepts(repo_state.prove(tip, target))


def _to_push(way: Route) -> Oid:
    """The tip, without a premature stamp."""
    return way.repo_state.store.past_empty(way.tip.commit)


def is_pushed(run: Run, name: str) -> bool:
    if is_merged(run, name):
        return True
    way = route.plan(run, name)
    found, commit = request.find(run, name, way.tip), _to_push(way)
    if not found.theirs or way.private or state_files.committed(way):
        return False
    store, offered = way.repo_state.store, found.offer and found.offer.commit
    if offered == commit:  # whatever reviewers have done to the branch since
        return True
    was_cut_back = offered and not store.reaches(commit, offered)
    is_contained = store.reaches(found.theirs, commit) and not was_cut_back
    return found.theirs == commit or is_contained


def push(run: Run, name: str) -> None:
    _prepare(run, name)
    if unmet(run):
        raise Retest
    if is_merged(run, name):
        return
    way = route.plan(run, name)
    found, commit = request.find(run, name, way.tip), _to_push(way)
    repo, original = way.repo_state.repo, way.repo_state.original
    lease = _lease(run, way, found)
    checkout.bring(way.tip.commit, repo, original)
    whole.deliver(way, found.remote, found.fork)
    push_commit(original, found.remote, commit, found.branch, lease)
    _note_offer(way, found)


def _prepare(run: Run, name: str) -> None:
    """An open request is not rebased by us. Late commits go on top of the base."""
    rebase.ask_if_in_conflict(run, name)
    way = route.plan(run, name)
    merged = request.find(run, name, way.tip).merged
    if merged:
        _refuse_to_repeat_edited_work(way, merged)
        # First, because the rebase removes every other sign of that request.
        offers.write(way.repo_state.repo, way.tip.name, merged)
    rebase.leave_out_state_files(run, name)
    way = route.plan(run, name)
    if way.private or (merged and way.needs_replay):
        rebase.replay(run, name)


def _refuse_to_repeat_edited_work(way: Route, merged: Offer) -> None:
    """Replaying it would bring back whatever its review removed."""
    repo_state, tip, base = way.repo_state, way.tip, way.repo_state.base
    if not request.is_partly_in(repo_state, tip, merged, way.onto):
        return
    for shared in repo_state.store.merge_bases(tip.commit, way.onto):
        if request.is_partly_in(repo_state, tip, merged, shared):
            return  # someone has merged that in, and so has seen what is left
    place = workplaces.in_place(repo_state.repo, tip.name, tip.commit)
    fetch = workplaces.fetching(repo_state, repo_state.repo, way.onto, base)
    says = f"merge {base} into {tip.name}, to offer what is left anew"
    raise Stuck(
        "MERGED_WITH_EDITS",
        f"{merged.branch} is gone, and {base} has only part of it: "
        + way.finding.describe(),
        "a person has to say whether what is missing is still wanted",
        local(says, *fetch, *place.setup, place.merge(way.onto)),
    )


def _lease(run: Run, way: Route, found: Request) -> Oid | None:
    """The remote's tip, if it is ours to replace. None, if it need not be replaced."""
    repo_state, theirs, commit = way.repo_state, found.theirs, _to_push(way)
    if not theirs or repo_state.store.reaches(commit, theirs):
        return None
    rewritten = pins.of_checkout(repo_state.repo, "rewritten")
    ours = {pin.commit for pin in rewritten if pin.branch == way.tip.name}
    if found.offer:
        ours.add(found.offer.commit)
    is_line = found.branch in repo_state.destination.lines
    if not is_line and (theirs in ours or is_kept(repo_state, theirs, commit)):
        return theirs
    cause = f"{found.branch} on {found.remote} has commits that {way.tip.name} lacks"
    raise Stuck("DIVERGED_BRANCH", cause, *_reconciling(run, way, found, theirs))


def _reconciling(run: Run, way: Route, found: Request, theirs: Oid) -> list[Remedy]:
    repo, original = way.repo_state.repo, way.repo_state.original
    store, ref = way.repo_state.store, HEADS + found.branch
    source = destination.shown(found.fork) if found.fork else found.remote
    place = workplaces.in_place(repo, way.tip.name, way.tip.commit)
    merge = local(
        f"merge those commits into {way.tip.name}",
        original.fetch_argv(source, ref),
        repo.fetch_argv(original.path, theirs),
        *place.setup,
        place.merge(theirs),
    ).then(run.call_again())
    force = (f"--force-with-lease={ref}:{theirs}", "--no-follow-tags", "--")
    replace = discards(
        f"replace {found.branch} on {found.remote}, and lose those commits",
        original.fetch_argv(repo.path, way.tip.commit),
        original.argv("push", *force, found.remote, f"{_to_push(way)}:{ref}"),
    )
    shares_work = set(store.merge_bases(way.tip.commit, theirs)) & set(way.commits)
    if found.offer or shares_work:
        return [merge, replace]
    doubt = "that branch may be someone else's, so a person has to choose"
    return [Remedy(doubt), merge, replace]


def _note_offer(way: Route, found: Request, url: str = "") -> None:
    known = found.offer.url if found.offer else ""
    offer = Offer(found.branch, _to_push(way), url or known)
    if offer != found.offer:
        offers.write(way.repo_state.repo, way.tip.name, offer)


def await_merge(run: Run, name: str) -> None:
    """Names every request that is still open, and opens them if that is asked for."""
    reviewed = [step.repo for step in run.plan.requests]
    awaited = [each for each in reviewed if each == name or not is_merged(run, each)]
    urls, todo, branches = [], [], {}
    for each in awaited:
        way = route.plan(run, each)
        found = request.find(run, each, way.tip)
        url = _url(run, way, found)
        _note_offer(way, found, url)
        urls.append(url)
        todo.append(_what_to_do(way, found, url))
        branches[each] = found.branch
    keys = {"REPOS": ",".join(awaited), "BRANCH": branches[name]}
    keys |= {key: url for key, url in numbered("URL", urls).items() if url}
    raise Wait(f"await_merge:{name}", " ".join(todo), keys)


def _what_to_do(way: Route, found: Request, url: str) -> str:
    if url:
        todo = f"{way.name} waits for {url} to be merged."
    else:
        todo = (
            f"{way.name} waits for a pull request from {found.branch} "
            f"on {found.remote} into {way.repo_state.base}. "
            "Open one if there is none, and get it merged."
        )
    if way.finding.landing:
        todo += f" Much of it is in already ({way.finding.describe()})."
    return todo


def _url(run: Run, way: Route, found: Request) -> str:
    """A request that cannot be opened can still be opened by hand, so it only warns."""
    if found.offer and found.offer.url:
        return found.offer.url
    if not way.repo_state.config.open_request:
        return ""
    try:
        url = _open(way, found)
    except Problem as problem:
        run.warn(f"no request was opened for {way.name}: {problem}")
        return ""
    run.log("request-opened", repo=way.name, url=url)
    return url


def _open(way: Route, found: Request) -> str:
    """The URL of the branch's open request, which is made if there is none."""
    repo_state, original = way.repo_state, way.repo_state.original
    home = forge.of_remote(original, repo_state.destination.remote)
    source = forge.of_fork(original, found.remote) if found.fork else home
    if not home or not source:
        raise Problem("its remote is on no forge", "open the request by hand")
    where = ("-R", str(home), f"--base={repo_state.base}")
    asked = (f"--head={found.branch}", "--json", "url,headRepositoryOwner")
    for each in json.loads(forge.gh(original.path, "pr", "list", *where, *asked)):
        if each["headRepositoryOwner"]["login"].lower() == source.owner.lower():
            return str(each["url"])

    commits = [each for each in way.commits if not repo_state.store.is_empty(each)]
    subjects = [repo_state.store.commit(commit).subject for commit in commits]
    head = f"{source.owner}:{found.branch}" if found.fork else found.branch
    body = "\n".join(f"- {subject}" for subject in subjects[:100])
    text = (f"--title={subjects[0] or found.branch}", f"--body={body}")
    said = forge.gh(original.path, "pr", "create", *where, f"--head={head}", *text)
    return said.split()[-1]
