"""The question before landing commits that the branch only inherited from another."""

from landed.orchestrator.publish.push_plan import PushPlan, newest_commits
from landed.orchestrator.state import pinning, worklog
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.stored import Close
from landed.verify.git.message import rebase_identity
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ownership import CommitOwner, Owner
from landed.verify.proof.finding import short_id
from landed.verify.records.private_branches import is_private
from landed.verify.support.text import listing


def ask_if_it_carries_a_branch(close: Close, plan: PushPlan) -> None:
    """Raise a question if commits of another branch, or rebased copies, would land."""
    tip, destination = plan.tip, plan.repo_state.destination
    if plan.has_landed:
        return
    if is_private(tip.name) and not close.record.may_carry.get(plan.name):
        raise _question_about_whole_branch(
            close,
            plan,
            f"{tip.name} in {plan.name} has commits that were kept private, and the "
            "close would publish them. A person has to say whether that was meant. "
            f"If not, give this close up, and cherry-pick the work onto {plan.base}.",
        )
    if tip.name != plan.base and tip.name in destination.long_lived_branches:
        _ask_about_a_long_lived_branch(close, plan)
        return
    carried = _carried_commits(plan, close.record.may_carry.get(plan.name, []))
    if not carried:
        return

    commits = list(carried)
    newest = newest_commits(plan.store, commits)
    branches = list(
        dict.fromkeys(name for commit in newest for name in carried[commit].branches)
    )
    starting_commits = plan.repo_state.judge.owners(tip, plan.target).starting_commits
    how = "has merged in" if set(commits).isdisjoint(starting_commits) else "began on"
    if plan.store.reaches(tip.commit, commits[-1]):
        pinning.expect_rebase_leaving_out(
            close, plan.repo_state, tip.commit, commits[-1]
        )

    began_on = listing(branches, 3)
    if carried[newest[-1]].is_given_up:
        reason = worklog.reason_for_giving_up(branches[0]) or "none is recorded"
        began_on += f", which was given up (reason: {reason})"
    elif destination.source:
        began_on += f" of {destination.source.label}"
    key = f"carries_branch:{plan.name}"
    prompt = (
        f"{tip.name} in {plan.name} {how} {began_on}, "
        f"and would bring its commits to {plan.base}: "
        f"{listing(map(short_id, commits), 5)}. "
        "A person has to say whether that was meant. "
        f"If not, rebase only its own commits onto {plan.base}."
    )
    keys = {
        "BRANCHES": listing(branches),
        "CONFIRM": close.next_command(f"step_done={key}"),
    }
    raise Ask(key, prompt, keys, "carries_branch", " ".join(newest))


def _ask_about_a_long_lived_branch(close: Close, plan: PushPlan) -> None:
    """Raise a question before a branch such as `1.x` is itself pushed to the base.

    Whoever closes there may only mean to update that branch. It is asked once, and not
    for a pull request, nor for the branch that a slot was made for.
    """
    branch = plan.tip.name
    if close.lands_by_pull_request(plan.name) or close.record.may_carry.get(plan.name):
        return
    if close.slot.file and branch == close.slot.branch:
        return
    prompt = (
        f"{branch} in {plan.name} is a long-lived branch, and the close would bring "
        f"all of it to {plan.base}. A person has to say whether that was meant. "
        f"To update {branch} itself, give this close up, and run git push."
    )
    raise _question_about_whole_branch(close, plan, prompt)


def _question_about_whole_branch(close: Close, plan: PushPlan, prompt: str) -> Ask:
    """Return the question whether the branch that is being closed may land at all."""
    key = f"carries_branch:{plan.name}"
    keys = {
        "BRANCHES": plan.tip.name,
        "CONFIRM": close.next_command(f"step_done={key}"),
    }
    return Ask(key, prompt, keys, "carries_branch", plan.tip.commit)


def confirm(close: Close, name: str) -> None:
    """Record that the commits last asked about, and their ancestors, may land.

    `name` is the repo's.
    """
    record = close.record
    asked = close.progress.yielded_about.split()
    confirmed = sorted({*record.may_carry.get(name, ()), *asked})
    note = (
        f"{name}: bringing another branch along, "
        f"up to {listing(map(short_id, asked))}, was confirmed"
    )
    close.store_record(
        record._replace(may_carry={**record.may_carry, name: confirmed}), note
    )
    close.log("carrying-confirmed", repo=name, commits=asked)


def _carried_commits(plan: PushPlan, confirmed: list[Oid]) -> dict[Oid, CommitOwner]:
    """Map other branches' commits that would land, rebased or not, to their owners.

    The parents come first. The `confirmed` commits and their ancestors are left out.
    So is a branch that was merged in on purpose, unless it was given up, or is a
    long-lived one that would reach a maintenance branch.
    """
    store = plan.store
    owners = plan.repo_state.judge.owners(plan.tip, plan.target)
    made_elsewhere = [each for each in plan.commits if each not in owners.made_here]
    candidates = list(dict.fromkeys([*owners.starting_commits, *made_elsewhere]))
    if not candidates:
        return {}

    excluded: set[Oid] = set()
    for commit in [*plan.left_behind, *filter(store.find_commit, confirmed)]:
        excluded.update(store.commits(commit, [plan.target]))
    outgoing_by_identity: dict[tuple[bytes, ...], list[Oid]] = {}
    for commit in plan.commits:
        outgoing_by_identity.setdefault(rebase_identity(store, commit), []).append(
            commit
        )

    def would_land(commit: Oid) -> bool:
        """Return whether the push has this commit, or a rebased copy of it."""
        lookalikes = outgoing_by_identity.get(rebase_identity(store, commit), [])
        if commit in lookalikes:
            return True
        # A script can give two commits one author and message, so compare paths too.
        return any(
            _changed_paths(store, other) & _changed_paths(store, commit)
            for other in lookalikes
        )

    carried = {}
    began_with = set(owners.starting_commits)
    destination = plan.repo_state.destination
    unwelcome = set(destination.long_lived_branches)
    if plan.base == destination.trunk:  # into which the others are merged forward
        unwelcome.clear()
    for commit in candidates:
        if commit in excluded or not would_land(commit):
            continue
        whose = owners.find_owner(commit)
        other_branches = tuple(
            name
            for name in whose.branches
            if not _is_slots_own_branch(name, plan.repo_state.branch)
        )
        is_asked_about = (
            whose.is_given_up
            or commit in began_with
            or not unwelcome.isdisjoint(other_branches)
        )
        if whose.owner is Owner.ANOTHER_BRANCH and other_branches and is_asked_about:
            carried[commit] = whose._replace(branches=other_branches)
    return carried


def _is_slots_own_branch(name: str, slots_branch: str | None) -> bool:
    """Return whether a branch is the slot's, or a numbered successor like `fees-2`."""
    stem, _, number = name.rpartition("-")
    return name == slots_branch or (stem == slots_branch and number.isdigit())


def _changed_paths(store: Store, commit: Oid) -> set[str]:
    """Return the paths in which a commit differs from its first parent."""
    return {change.path for change in store.commit_changes(commit)}
