"""The `push` step, for work that lands through a pull request."""

from collections.abc import Callable, Sequence

from landed.orchestrator.publish import pull_request, whole
from landed.orchestrator.publish.outgoing import OutgoingPush, OutgoingWork
from landed.orchestrator.publish.pull_request import PullRequestBranch
from landed.orchestrator.publish.push import push
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import last_pushes
from landed.orchestrator.state.last_pushes import LastPush
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.rewrites import is_kept
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import left_out, original
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.records import pins
from landed.verify.records.claims import past_stamps
from landed.verify.remedies import checkouts
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.remedy import Remedy, discards, local


def as_pushed(way: PushPlan) -> Oid:
    """Return the tip without any premature stamp, as it is pushed for review."""
    return past_stamps(way.repo_state.store, way.tip.commit)


def needs_rebase(way: PushPlan, found: PullRequestBranch) -> bool:
    """Return whether the branch could not be merged as it is, and so is rebased."""
    if way.private or left_out.committed_state_files(way):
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


def is_pushed(way: PushPlan, found: PullRequestBranch) -> bool:
    """Return whether the pull request's branch has the tip."""
    if not found.theirs:
        return False
    store, commit = way.repo_state.store, as_pushed(way)
    offered = found.last_push and found.last_push.commit
    if offered == commit:  # whatever reviewers have done to the branch since
        return True
    was_cut_back = offered and not store.reaches(commit, offered)
    is_contained = store.reaches(found.theirs, commit) and not was_cut_back
    return found.theirs == commit or is_contained


def note_merged(way: PushPlan, found: PullRequestBranch) -> None:
    """Record a merged pull request, of which a rebase removes every other sign."""
    if found.merged:
        _refuse_to_repeat_edited_work(way, found.merged)
        last_pushes.write(way.repo_state.repo, way.tip.name, found.merged)


def prepare(
    work: OutgoingWork, found: PullRequestBranch, passes: Sequence[Pass]
) -> Callable[[], None]:
    """Raise if anything is known to stand in the way, and return what then pushes."""
    way, state = work.plan, work.plan.repo_state
    note_merged(way, found)
    if not work.is_rebased:
        work = work._replace(top=as_pushed(way))
        original.bring(way.tip.commit, state.repo, state.original)
    outgoing = OutgoingPush([work], passes, found, _lease(work, found))
    fork = found.remote.receiver() if found.is_fork else None
    whole.deliver(way, work.top, found.remote, fork)

    def offer() -> None:
        push(outgoing)
        note_push(way, found, work.top)

    return offer


def _refuse_to_repeat_edited_work(way: PushPlan, merged: LastPush) -> None:
    """Replaying it would bring back whatever its review removed."""
    repo_state, tip, base = way.repo_state, way.tip, way.repo_state.base
    if not pull_request.is_partly_in(repo_state, tip, merged, way.onto):
        return
    for shared in repo_state.store.merge_bases(tip.commit, way.onto):
        if pull_request.is_partly_in(repo_state, tip, merged, shared):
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


def _lease(work: OutgoingWork, found: PullRequestBranch) -> Oid | None:
    """The remote's tip, if it is ours to replace. None, if it need not be replaced."""
    close, way, commit = work
    repo_state, theirs = way.repo_state, found.theirs
    if not theirs or repo_state.store.reaches(commit, theirs):
        return None
    rewritten = pins.of_checkout(repo_state.repo, "rewritten")
    ours = {pin.commit for pin in rewritten if pin.branch == way.tip.name}
    if found.last_push:
        ours.add(found.last_push.commit)
    is_line = found.branch in repo_state.destination.long_lived_branches
    if not is_line and (theirs in ours or is_kept(repo_state, theirs, commit)):
        return theirs
    cause = (
        f"{found.branch} on {found.remote.label} has commits that {way.tip.name} lacks"
    )
    raise Stuck("DIVERGED_BRANCH", cause, *_reconciling(close, way, found, theirs))


def _reconciling(
    close: Close, way: PushPlan, found: PullRequestBranch, theirs: Oid
) -> list[Remedy]:
    repo, home = way.repo_state.repo, way.repo_state.original
    store, ref = way.repo_state.store, HEADS + found.branch
    source = found.remote.receiver()
    place = checkouts.in_place(repo, way.tip.name, way.tip.commit)
    merge = local(
        f"merge those commits into {way.tip.name}",
        source.fetch_argv(ref),
        Remote(repo, str(home.path)).fetch_argv(theirs),
        *place.setup,
        place.merge(theirs),
    ).then(close.call_again())
    replace = discards(
        f"replace {found.branch} on {found.remote.label}, and lose those commits",
        Remote(home, str(repo.path)).fetch_argv(way.tip.commit),
        pushing.push_argv(found.remote, as_pushed(way), ref, theirs),
    )
    shares_work = set(store.merge_bases(way.tip.commit, theirs)) & set(way.commits)
    if found.last_push or shares_work:
        return [merge, replace]
    doubt = "that branch may be someone else's, so a person has to choose"
    return [Remedy(doubt), merge, replace]


def note_push(
    way: PushPlan, found: PullRequestBranch, commit: Oid, url: str = ""
) -> None:
    """Record the commit that was last pushed for review, and the pull request's URL."""
    known = found.last_push.url if found.last_push else ""
    offer = LastPush(found.branch, commit, url or known)
    if offer != found.last_push:
        last_pushes.write(way.repo_state.repo, way.tip.name, offer)
