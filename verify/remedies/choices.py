"""The remedies that land some work, or put it back, or give it up.

`table.py` says which of them a no gets, and whether advice comes first. They are only
built here, and nothing is run.
"""

from pathlib import Path

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.records import private_branches
from landed.verify.releases.landed_commits import has_edits_of_its_own, merges_of_start
from landed.verify.remedies import checkouts, reapplying
from landed.verify.remedies.case import Case, was_undone
from landed.verify.remedies.checkouts import BranchCheckout
from landed.verify.remote import pushing
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local, publishes
from landed.verify.support.text import listing

Remedies = tuple[Remedy, ...]


# The choices that the table's rows name.


def land_remedies(case: Case) -> Remedies:
    """Return the one remedy that gets the work into the branch that was asked about.

    Usually that is a close. A range or a backport is picked first, and undone work is
    put back. A target that no close lands on is merged into locally.
    """
    state, finding = case.state, case.finding
    if not can_close_into(case):
        return (_local_merge_remedy(case),)
    if finding.via and finding.reverted_by:
        # The branch itself still has whatever its pull request removed.
        before = state.store.commit(finding.reverted_by).parents[0]
        return (_apply_and_close_remedy(case, finding.reverted_by, before),)
    if case.tip.since:
        return (_range_remedy(case, finding.base),)
    if case.is_backport:
        return (_backport_remedy(case),)
    if was_undone(finding):
        return (_land_again_remedy(case),)
    if not case.is_about_the_checkout:
        checkout = _checkout_for_the_work(case)
        return (checkout.prepend_setup(_close_checkout_remedy(case, checkout)),)
    land = close_remedy(state, state.slot.root, case.name)
    if is_beside_the_work(case) or not state.tip_to_land:
        return (
            merge_stray_commit_remedy(state, case.name, case.tip.commit).then(land),
        )
    return (land,)  # the close finds the branch for itself


def land_or_drop_remedies(case: Case) -> Remedies:
    """Return the remedy that lands the work, and any that gives it up."""
    return (*land_remedies(case), *give_up_remedies(case))


def abandon_remedies(case: Case) -> Remedies:
    """Return the one remedy that gives up the open close."""
    abandon = argv("landed", "close", case.state.slot.root, "abandon=not needed")
    return (local("give this close up, keeping its work under a ref", abandon),)


def merge_target_remedies(case: Case) -> Remedies:
    """Return three choices: merge the target in, do that and close, or give up.

    The merge shows what is left of the work. A range only gets the remedy that lands
    it.
    """
    if case.tip.since:
        return land_remedies(case)
    checkout = _checkout_for_the_work(case)
    says = f"merge {case.into} into {checkout.branch}, and settle any conflict"
    merge = local(says, *checkout.setup, checkout.merge_command(case.target))
    return (
        merge,
        merge.then(_close_checkout_remedy(case, checkout)),
        *give_up_remedies(case),
    )


def apply_stash_remedies(case: Case) -> Remedies:
    """Return the remedy that runs `git stash apply` on the work, which is a stash."""
    return (local("apply it", case.state.repo.argv("stash", "apply", case.tip.commit)),)


def other_remote_remedies(case: Case) -> Remedies:
    """Return the remedy that pushes the missing change to the remote that was named.

    Only the work's own change goes, since a remote may be private. There is no remedy
    if a push to that remote would reach another repository.
    """
    state, remote, branch = case.state, case.remote, case.into
    assert remote
    if remote.receiver() != remote:
        return ()
    checkout = checkouts.landing_branch_checkout(state, case.tip.commit, case.target)
    carry = publishes(
        f"put {listing(case.finding.missing, 3)} on {branch} of {remote.label}",
        remote.fetch_argv(HEADS + branch),
        *checkout.setup,
        *restore_missing_remedy(state, checkout, case.finding).commands,
        pushing.push_argv(remote, HEADS + checkout.branch, HEADS + branch),
    )
    return (carry,)


def long_lived_branch_remedies(case: Case) -> Remedies:
    """Return the choices for work that is a long-lived branch itself.

    One pushes it under its own name, if it is the original's and has unpushed commits.
    The other lands all of its history on the target. Where a close would refuse that,
    as from `main` to `1.x`, the choice is to list what the target lacks.
    """
    state, branch, commit = case.state, case.name, case.tip.commit
    destination = state.destination
    if case.is_backport:
        everything = _compare_remedy(case)
    else:
        checkout = checkouts.checkout_to_close(state, branch, commit)
        into = _into_argument(state.destination.trunk, case.into)
        everything = checkout.prepend_setup(
            close_remedy(state, checkout.path, f"all of {branch}", into)
        )
    is_the_original = state.repo.common_dir == state.original.common_dir
    is_pushed = destination.long_lived_branches.get(branch) == commit
    if not destination.source or not is_the_original or is_pushed:
        return (everything,)
    push = pushing.push_argv(destination.source, commit, HEADS + branch)
    return publishes(f"push {branch} to {destination.remote}", push), everything


def verify_there_or_land_remedies(case: Case) -> Remedies:
    """Return two choices: verify against the branch that has the work, or land it."""
    assert case.landed_on
    verify = argv("landed", "verify", case.state.slot.root, "--into", case.landed_on)
    return local("verify it against that branch", verify), *land_remedies(case)


def keep_private_remedies(case: Case) -> Remedies:
    """Return a close that lands the work, and keeps the base's commits unpushed."""
    root, name = case.state.slot.root, case.state.member.name
    says = f"keep the commits of {case.name} unpushed, and land only the work"
    return (publishes(says, argv("landed", "close", root, f"keep_private={name}")),)


def unpushed_base_remedies(case: Case) -> Remedies:
    """Return the choices for unpushed commits on the original's own base.

    If they are the work, that is a close. Otherwise they are kept private while the
    base catches up with its remote, or they are landed.
    """
    state, to_land = case.state, case.state.tip_to_land
    if to_land and not state.judge.has_landed(to_land):
        on_the_base = state.judge.prove(to_land, case.tip.commit)
        if on_the_base.verdict is Verdict.LANDED:  # somebody merged the work by hand
            return (close_remedy(state, state.slot.root, case.name),)
    if state.slot.record:  # which has pinned them, and has to be told
        return *keep_private_remedies(case), *land_remedies(case)
    return update_original_remedy(state), *land_remedies(case)


# What those choices depend on.


def can_close_into(case: Case) -> bool:
    """Return whether the target is a long-lived branch of the destination."""
    state, branch = case.state, case.into
    try:
        destination = state.destination
    except LandedError:
        return False
    if branch == destination.base or case.is_made_for_the_target:
        return True
    if not destination.is_long_lived(branch):
        return False
    if destination.remote and not destination.branches:  # it has not answered
        return f"refs/remotes/{destination.remote}/{branch}" in state.original.refs
    return branch in destination.long_lived_branches


def is_beside_the_work(case: Case) -> bool:
    """Return whether the checkout's close lands another tip, without this one.

    That is so if the tip to land does not reach this one, or if this one is the base's.
    It is False if they are one commit, or there is nothing to land.
    """
    tip, to_land = case.tip, case.state.tip_to_land
    if not to_land or tip.commit == to_land.commit:
        return False
    is_under_it = case.state.store.reaches(to_land.commit, tip.commit)
    return tip.role is Role.BASE or not is_under_it


# Single remedies, which the close and verification also give.


def close_remedy(state: RepoState, root: Path, what: str, into: str = "") -> Remedy:
    """Return the remedy that runs `landed close` in `root`.

    `what` names the work in its description. Without `into`, it lands on the base.
    """
    destination = state.destination
    if not into and state.slot.overrides.into:
        into = destination.base
    where = f"{into or destination.base} of {destination.remote or 'the original'}"
    words = [f"into={into}"] if into else []
    return publishes(f"land {what} on {where}", argv("landed", "close", root, *words))


def drop_remedy(state: RepoState, branch: str) -> Remedy:
    """Return the remedy that gives a branch up with `landed drop`."""
    words = ("--repo", state.repo.path, "--reason", "not needed", "--", branch)
    says = f"give {branch} up, keeping its commits under a ref"
    return local(says, argv("landed", "drop", *words))


def merge_stray_commit_remedy(state: RepoState, name: str, commit: Oid) -> Remedy:
    """Return the remedy that merges a stray commit into the branch that is the work.

    If that branch does not exist, the remedy creates it at the commit. `name` is what
    its description calls the commit.
    """
    checkout = checkouts.work_branch_checkout(state, commit)
    if checkout.branch not in state.repo.branches:
        return local(f"make the branch {checkout.branch} at {name}", *checkout.setup)
    says = f"merge {name} into {checkout.branch}"
    return local(says, *checkout.setup, checkout.merge_command(commit))


def update_original_remedy(state: RepoState) -> Remedy:
    """Return the remedy that brings the original's base up to its remote.

    Commits of its own stay private.
    """
    original, base = state.original, state.base
    ours, theirs = original.branches.get(base), state.destination.target
    says = f"bring {base} of {original.path} up to its remote"
    fetch = checkouts.fetch_commands(state, original, theirs, base)
    if path := original.find_checkout(base):
        return local(says, *fetch, BranchCheckout(path, base).merge_command(theirs))
    move = original.argv("update-ref", HEADS + base, theirs, ours or "")
    if not ours or state.store.reaches(theirs, ours):
        return local(says, *fetch, move)
    private = private_branches.choose_name(original, base, ours)
    keep = original.argv("update-ref", HEADS + private, ours)
    return local(f"{says}, keeping its own commits on {private}", *fetch, keep, move)


def restore_missing_remedy(
    state: RepoState, checkout: BranchCheckout, finding: Finding
) -> Remedy:
    """Return the remedy that commits a finding's missing changes in a checkout.

    It is `landed restore` if the work was undone and that would go cleanly, and
    otherwise `landed apply`. It does not include the checkout's setup.
    """
    assert finding.commit
    if was_undone(finding) and (
        clean := _clean_restore_remedy(state, checkout, finding)
    ):
        return clean
    work = finding.last_had or finding.commit
    paths = _paths_to_apply(state.store, finding, finding.base, work)
    apply = checkout.apply_command(finding.base, work, paths, *_message_option(finding))
    return local(f"put {listing(finding.missing, 3)} on {checkout.branch}", apply)


# The parts of those.


def _compare_remedy(case: Case) -> Remedy:
    """Return the remedy that lists the landings of the work which the target lacks."""
    target = case.state.destination.qualified_name(case.into)
    compare = argv(
        "landed", "compare", case.name, target, "--repo", case.state.repo.path
    )
    return local(f"list what {case.into} lacks, for a backport", compare)


def give_up_remedies(case: Case) -> Remedies:
    """Return the remedy that abandons the work's close, or else drops its branch.

    There is none if the work has no branch of its own, or is a long-lived one.
    """
    state = case.state
    if case.is_being_closed:
        return abandon_remedies(case)
    if not case.branch or case.branch == case.into or case.is_another_long_lived_branch:
        return ()
    return (drop_remedy(state, case.branch),)


def _checkout_for_the_work(case: Case) -> BranchCheckout:
    """Return the checkout in which to mend the work, and to close it.

    For a question about one commit, it is one in which a close would land that alone.
    For one about a checkout, it has the branch that the close would land. If there is
    none, or that is the base and the work is another commit, it has the branch that the
    repo's work belongs on. A long-lived branch is mended on a new branch, since it
    must not get the target's commits.
    """
    state, tip = case.state, case.tip
    if case.is_another_long_lived_branch:
        return checkouts.checkout_to_close(state, None, tip.commit)
    if not case.is_about_the_checkout:
        return checkouts.checkout_to_close(state, case.branch, tip.commit)
    to_land = state.tip_to_land
    # Other work is not put on a base, which may have private commits of its own.
    if not to_land or (to_land.role is Role.BASE and tip.commit != to_land.commit):
        return checkouts.work_branch_checkout(state, tip.commit)
    return checkouts.find_or_switch_checkout(state.repo, to_land.name, to_land.commit)


def _close_checkout_remedy(case: Case, checkout: BranchCheckout) -> Remedy:
    """Return the remedy that closes the branch in a checkout, or the slot around it."""
    state = case.state
    root = Location(checkout.path).root if checkout.path.exists() else checkout.path
    what = (
        checkout.branch if root == checkout.path else f"the slot of {checkout.branch}"
    )
    is_the_usual_close = root == state.slot.root and case.into == state.base
    into = (
        "" if is_the_usual_close else _into_argument(state.destination.trunk, case.into)
    )
    return close_remedy(state, root, what, into)


def _into_argument(trunk: str, branch: str) -> str:
    """Return the `into=` with which a close lands on a branch: "" for the trunk."""
    return "" if branch == trunk else branch


def _land_again_remedy(case: Case) -> Remedy:
    """Return the remedy that puts undone work back, and then closes it.

    If that would conflict, the work gets a new branch from the target.
    """
    finding, checkout = case.finding, _checkout_for_the_work(case)
    if clean := _clean_restore_remedy(case.state, checkout, finding):
        return checkout.prepend_setup(clean).then(
            _close_checkout_remedy(case, checkout)
        )
    return _apply_and_close_remedy(
        case, finding.base, finding.last_had or case.tip.commit
    )


def _clean_restore_remedy(
    state: RepoState, checkout: BranchCheckout, finding: Finding
) -> Remedy | None:
    """Return the remedy that runs `landed restore`, or None if that would conflict.

    It moves the branch only once that has the work again. Half-way, with the target
    merged in, the branch would pass for landed.
    """
    commit, target = finding.commit, finding.target
    assert commit and target
    head = state.repo.resolve(checkout.branch) or commit
    if not reapplying.plan_commits(state.judge.history(target), head, finding):
        return None
    says = f"put {listing(finding.missing, 3)} back on {checkout.branch}"
    return local(
        says, checkout.restore_command(finding.base, finding.last_had or commit, target)
    )


def _apply_and_close_remedy(case: Case, old: Oid | None, new: Oid) -> Remedy:
    """Return the remedy that applies a change to the target, and closes the result.

    It takes what is missing of the change from `old` to `new`, on a new branch in a new
    worktree.
    """
    state, finding = case.state, case.finding
    checkout = checkouts.landing_branch_checkout(state, new, case.target)
    here = BranchCheckout(state.repo.path, "")
    there = ("--onto", checkouts.abbreviate(case.target), "--in", str(checkout.path))
    paths = _paths_to_apply(state.store, finding, old, new)
    prepare = local(
        f"apply {listing(finding.missing, 3)} to {case.into} in {checkout.path}",
        here.apply_command(old, new, paths, *_message_option(finding), *there),
    )
    return prepare.then(
        close_remedy(
            state,
            checkout.path,
            "that",
            _into_argument(state.destination.trunk, case.into),
        )
    )


def _backport_remedy(case: Case) -> Remedy:
    """Return the remedy that lands only what the branch changed since the trunk.

    If there is no such change, or no single fork, it is advice to ask about a range.
    """
    state, commit = case.state, case.tip.commit
    trunk = state.destination.trunk
    forks: tuple[Oid, ...] = ()
    if trunk in state.destination.long_lived_branches:
        forks = state.store.merge_bases(commit, state.judge.long_lived_tip(trunk))
    if len(forks) != 1 or forks[0] == commit:
        return Remedy(f"ask about the commits that {case.into} should get, as in A..B")
    own = tuple(change.path for change in state.store.changes(forks[0], commit))
    only_own = case._replace(finding=case.finding._replace(missing=own))
    return _range_remedy(only_own, forks[0])


def _range_remedy(case: Case, start: Oid | None) -> Remedy:
    """Return the remedy that backports the work since `start`, and closes the result.

    Cherry-picks cannot bring back what was undone, nor what was edited while merging
    the base in. Then the change is applied as one commit.
    """
    state, store, end = case.state, case.state.store, case.tip.commit
    if not start or was_undone(case.finding):
        return _apply_and_close_remedy(case, start, end)
    merges = merges_of_start(store, start, end)
    if any(has_edits_of_its_own(store, merge) for merge in merges):
        return _apply_and_close_remedy(case, start, end)
    name = checkouts.landing_branch_name(end, case.target)
    folder = checkouts.free_folder(state, name)
    commits = f"{checkouts.abbreviate(start)}..{checkouts.abbreviate(end)}"
    where = ("--into", case.into, "--repo", state.repo.path, "--in", folder)
    pick = argv("landed", "backport", commits, *where)
    # The new branch knows its base, so the close needs no `into=`.
    close = argv("landed", "close", folder)
    destination = f"{case.into} of {state.destination.remote or 'the original'}"
    return local(f"cherry-pick {case.name} for {case.into} in {folder}", pick).then(
        publishes(f"land that on {destination}", close)
    )


def _local_merge_remedy(case: Case) -> Remedy:
    """Return the remedy that gets the work into a local branch, and publishes nothing.

    It is for a target that is not long-lived. If that is no branch here, it is advice.
    """
    state, into, repo = case.state, case.into, case.state.repo
    if into not in repo.branches:
        return Remedy(f"merge the work into {into} yourself, as it is no branch here")
    if path := repo.find_checkout(into):
        checkout = BranchCheckout(path, into)
    else:
        checkout = checkouts.new_worktree(state, into, repo.branches[into])
    if case.tip.since or was_undone(case.finding):
        return checkout.prepend_setup(
            restore_missing_remedy(state, checkout, case.finding)
        )
    merge = local(
        f"merge the work into {into}", checkout.merge_command(case.tip.commit)
    )
    return checkout.prepend_setup(merge)


def _paths_to_apply(
    store: Store, finding: Finding, old: Oid | None, new: Oid
) -> tuple[str, ...]:
    """Return the missing paths, or () if all that `old` to `new` changes is missing."""
    changed = {change.path for change in store.changes(old, new)}
    return () if changed <= set(finding.missing) else finding.missing


def _message_option(finding: Finding) -> tuple[str, ...]:
    """Return `--again` for `landed apply` if the work was undone, and else nothing."""
    return ("--again",) if was_undone(finding) else ()
