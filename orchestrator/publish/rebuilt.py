"""Comparing a rebase that we made with the work that it was made from."""

from landed.orchestrator.publish import undoing
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.rewrites import missing_after_rebase
from landed.orchestrator.state.stored import Close
from landed.verify.git.merge import merge_commits
from landed.verify.git.message import identity
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short
from landed.verify.remedies import checkouts
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.text import listing

_SEARCHED_COMMITS = 20  # for one that was reverted; each costs a proof


def reflog_entry(work: Oid, branch: str, onto: Oid, is_merge: bool) -> str:
    """Return the entry for a branch that we have rebased, in git's own words."""
    if is_merge:
        return f"landed: {work} with {onto}: Merge made by the 'ort' strategy."
    return f"landed: {work} (finish): {HEADS}{branch} onto {onto}"


def require_only_the_work(close: Close, route: PushPlan, rebased: Rebased) -> None:
    """Raise unless the rebased commits are the work, all of it and nothing else."""
    state, branch = route.repo_state, route.tip.name
    made = f"The rebase of {branch} in {route.name}"
    is_on_top = state.store.reaches(rebased.commit, rebased.onto)
    if not is_on_top or _commits_of_others(route, rebased):
        cause = f"the rebase of {branch} has commits that replay none of its own"
        advice = f"rebase {branch} onto {short(route.onto)} yourself, and call again"
        raise Stuck("NOT_THE_WORK", cause, advice)

    if missing := missing_after_rebase(state, rebased, route.left_behind):
        prompt = f"{made} would lose work, {_likely_cause(route)}: {listing(missing)}."
        keys = {"PATHS": listing(missing), "RESTORE": str(_merging_the_base(route))}
        raise Ask(f"work_dropped:{route.name}", prompt, keys, "work_dropped")

    # A merge driver can do this, and so can a commit that a later one takes back.
    paths = _other_changes(route, rebased)
    if losses := undoing.unconfirmed(close.record, route.name, rebased.onto, paths):
        prompt = f"{made} would change more than the work does: {listing(paths)}."
        restore = _merging_the_base(route)
        raise undoing.question(close, route.name, prompt, losses, restore)


def _likely_cause(route: PushPlan) -> str:
    """Say why a rebase without a conflict has lost work."""
    state = route.repo_state
    for commit in route.commits[:_SEARCHED_COMMITS]:
        parent = state.store.first_parent(commit)
        if revert := state.judge.prove_alone(commit, route.onto, parent).reverted_by:
            return f"as {short(commit)} had landed, and {short(revert)} reverted it"
    return "as a merge driver can"


def _merging_the_base(route: PushPlan) -> Remedy:
    place = checkouts.in_place(route.repo_state.repo, route.tip.name, route.tip.commit)
    says = f"merge {route.repo_state.base} into {route.tip.name}, in place of a rebase"
    return local(says, *place.setup, place.merge(route.onto))


def _commits_of_others(route: PushPlan, rebased: Rebased) -> list[Oid]:
    """List the new commits that replay none of the work's."""
    store = route.repo_state.store
    # A merge of the base keeps the commits that had landed already, too.
    left_behind = [] if route.merges_the_base else route.left_behind
    own = store.commits(rebased.tip, [rebased.onto, *left_behind])
    unused = [identity(store, commit) for commit in own]
    new = store.commits(rebased.commit, [rebased.onto])
    if route.merges_the_base and store.commit(rebased.commit).parents[1:] == (
        rebased.onto,
    ):
        new.remove(rebased.commit)
    others = []
    for commit in new:
        if identity(store, commit) in unused:
            unused.remove(identity(store, commit))
        else:
            others.append(commit)
    return others


def _other_changes(route: PushPlan, rebased: Rebased) -> list[str]:
    """List the paths that are neither as in the base nor as the work makes them."""
    store, onto = route.repo_state.store, rebased.onto
    ours = store.write_commit(store.commit(onto).tree, onto, *route.left_behind)
    expected = merge_commits(store, ours, rebased.tip)
    return [
        path
        for path, _, new in store.changes(expected.commit, rebased.commit)
        if path not in expected.conflicts and new != store.entry(onto, path)
    ]
