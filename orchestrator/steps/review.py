"""The `push` step, for work that lands through a pull request."""

import contextlib
from collections.abc import Callable, Sequence

from landed.orchestrator.publish import request, route, whole
from landed.orchestrator.publish.outgoing import Outgoing, Work
from landed.orchestrator.publish.push import push
from landed.orchestrator.publish.request import Request
from landed.orchestrator.publish.route import Route
from landed.orchestrator.state import offers
from landed.orchestrator.state.offers import Offer
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.rewrites import is_kept
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import checkout, rebase, state_files
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.remedies import checkouts
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.slot import pins
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, discards, local


def is_merged(close: Close, repo_state: RepoState) -> bool:
    tip = route.tip_to_land(close.record, repo_state)
    target = repo_state.destination.hops[-1].tip
    return repo_state.judge.accepts(repo_state.judge.prove(tip, target))


def _to_push(way: Route) -> Oid:
    """The tip, without a premature stamp."""
    return way.repo_state.store.past_empty(way.tip.commit)


def is_unfit(close: Close, repo_state: RepoState) -> bool:
    """The branch has to be rebased before it is offered. An error is the push's."""
    with contextlib.suppress(Problem):
        if not is_merged(close, repo_state):
            way = route.plan(close, repo_state)
            return _needs_rebase(way, request.find(close, repo_state, way.tip))
    return False


def _needs_rebase(way: Route, found: Request) -> bool:
    """An open request is not rebased by us, unless it could not be merged as it is."""
    if way.private or state_files.committed(way):
        return True
    if found.merged:  # late commits go on top of the base
        return way.needs_replay
    store, lower = way.repo_state.store, way.finding.landed_up_to
    if not lower or store.reaches(way.onto, lower):
        return False
    # The lower part of a stack has landed as other commits.
    has_reviewers_commits = found.theirs and not store.reaches(
        way.tip.commit, found.theirs
    )
    return way.needs_replay and not has_reviewers_commits


def is_pushed(close: Close, repo_state: RepoState) -> bool:
    if is_merged(close, repo_state):
        return True
    way = route.plan(close, repo_state)
    found = request.find(close, repo_state, way.tip)
    if not found.theirs or _needs_rebase(way, found):
        return False
    store, commit = way.repo_state.store, _to_push(way)
    offered = found.offer and found.offer.commit
    if offered == commit:  # whatever reviewers have done to the branch since
        return True
    was_cut_back = offered and not store.reaches(commit, offered)
    is_contained = store.reaches(found.theirs, commit) and not was_cut_back
    return found.theirs == commit or is_contained


def rebase_first(close: Close, repo_state: RepoState) -> None:
    way = route.plan(close, repo_state)
    _note_merged(way, request.find(close, repo_state, way.tip))
    rebase.rebase(close, repo_state)


def _note_merged(way: Route, found: Request) -> None:
    """Before a rebase, which removes every other sign of that request."""
    if found.merged:
        _refuse_to_repeat_edited_work(way, found.merged)
        offers.write(way.repo_state.repo, way.tip.name, found.merged)


def prepare(
    close: Close, way: Route, found: Request, passes: Sequence[Pass]
) -> Callable[[], None]:
    """Raises if anything is known to stand in the way. Returns what is left to do."""
    repo_state = way.repo_state
    _note_merged(way, found)
    work, lease = Work(close, way, _to_push(way)), _lease(close, way, found)
    outgoing = Outgoing([work], passes, found, lease)
    checkout.bring(way.tip.commit, repo_state.repo, repo_state.original)
    whole.deliver(way, found.remote, found.remote.receiver() if found.is_fork else None)

    def offer() -> None:
        push(outgoing)
        note_offer(way, found)

    return offer


def _refuse_to_repeat_edited_work(way: Route, merged: Offer) -> None:
    """Replaying it would bring back whatever its review removed."""
    repo_state, tip, base = way.repo_state, way.tip, way.repo_state.base
    if not request.is_partly_in(repo_state, tip, merged, way.onto):
        return
    for shared in repo_state.store.merge_bases(tip.commit, way.onto):
        if request.is_partly_in(repo_state, tip, merged, shared):
            return  # someone has merged that in, and so has seen what is left
    place = checkouts.in_place(repo_state.repo, tip.name, tip.commit)
    fetch = checkouts.fetching(repo_state, repo_state.repo, way.onto, base)
    says = f"merge {base} into {tip.name}, to offer what is left anew"
    raise Stuck(
        "MERGED_WITH_EDITS",
        f"{merged.branch} is gone, and {base} has only part of it: "
        + way.finding.describe(),
        "a person has to say whether what is missing is still wanted",
        local(says, *fetch, *place.setup, place.merge(way.onto)),
    )


def _lease(close: Close, way: Route, found: Request) -> Oid | None:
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
    cause = (
        f"{found.branch} on {found.remote.label} has commits that {way.tip.name} lacks"
    )
    raise Stuck("DIVERGED_BRANCH", cause, *_reconciling(close, way, found, theirs))


def _reconciling(close: Close, way: Route, found: Request, theirs: Oid) -> list[Remedy]:
    repo, original = way.repo_state.repo, way.repo_state.original
    store, ref = way.repo_state.store, HEADS + found.branch
    source = found.remote.receiver()
    place = checkouts.in_place(repo, way.tip.name, way.tip.commit)
    merge = local(
        f"merge those commits into {way.tip.name}",
        source.fetch_argv(ref),
        Remote(repo, str(original.path)).fetch_argv(theirs),
        *place.setup,
        place.merge(theirs),
    ).then(close.call_again())
    replace = discards(
        f"replace {found.branch} on {found.remote.label}, and lose those commits",
        Remote(original, str(repo.path)).fetch_argv(way.tip.commit),
        pushing.push_argv(found.remote, _to_push(way), ref, theirs),
    )
    shares_work = set(store.merge_bases(way.tip.commit, theirs)) & set(way.commits)
    if found.offer or shares_work:
        return [merge, replace]
    doubt = "that branch may be someone else's, so a person has to choose"
    return [Remedy(doubt), merge, replace]


def note_offer(way: Route, found: Request, url: str = "") -> None:
    known = found.offer.url if found.offer else ""
    offer = Offer(found.branch, _to_push(way), url or known)
    if offer != found.offer:
        offers.write(way.repo_state.repo, way.tip.name, offer)
