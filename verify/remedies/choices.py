"""The commands that land some work, or put it back, or give it up.

`table` says which of them a no gets, and whether advice comes first.
"""

from pathlib import Path

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.records import private_branches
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


def landing(case: Case) -> Remedies:
    """Return the way to get the work into the branch that was asked about."""
    state, finding = case.state, case.finding
    if not can_close_into(case):
        return (_merging_locally(case),)
    if finding.via and finding.reverted_by:
        # The branch itself still has whatever its review removed.
        before = state.store.commit(finding.reverted_by).parents[0]
        return (_from_the_target(case, finding.reverted_by, before),)
    if case.tip.since:
        return (_from_the_target(case, finding.base, case.tip.commit),)
    if case.is_backport:
        return (_backporting(case),)
    if was_undone(finding):
        return (_landing_again(case),)
    if not case.is_about_the_checkout:
        place = _place(case)
        return (place.before(_closing(case, place)),)
    land = close(state, state.slot.root, case.name)
    if is_beside_the_work(case) or not state.tip_to_land:
        return (gather(state, case.name, case.tip.commit).then(land),)
    return (land,)  # the close finds the branch for itself


def dropping_or_landing(case: Case) -> Remedies:
    return (*landing(case), *_dropping(case))


def merging_the_target(case: Case) -> Remedies:
    """Return a merge of the target, which shows what is left of the work."""
    if case.tip.since:
        return landing(case)
    place = _place(case)
    says = f"merge {case.into} into {place.branch}, and settle any conflict"
    merge = local(says, *place.setup, place.merge(case.target))
    return merge, merge.then(_closing(case, place)), *_dropping(case)


def applying_the_stash(case: Case) -> Remedies:
    return (local("apply it", case.state.repo.argv("stash", "apply", case.tip.commit)),)


def pushing_to_another_remote(case: Case) -> Remedies:
    """Return a push of only the work's own change, since a remote may be private."""
    state, remote, branch = case.state, case.remote, case.into
    assert remote
    if remote.receiver() != remote:
        return ()
    place = checkouts.for_carrying(state, case.tip.commit, case.target)
    carry = publishes(
        f"put {listing(case.finding.missing, 3)} on {branch} of {remote.label}",
        remote.fetch_argv(HEADS + branch),
        *place.setup,
        *restoring(state, place, case.finding).commands,
        pushing.push_argv(remote, HEADS + place.branch, HEADS + branch),
    )
    return (carry,)


def publishing_a_long_lived_branch(case: Case) -> Remedies:
    """Return a push of its own commits, and the landing of all of its history."""
    state, branch, commit = case.state, case.name, case.tip.commit
    destination = state.destination
    place = checkouts.for_closing(state, branch, commit)
    into = _into_word(state, case.into)
    everything = place.before(close(state, place.path, f"all of {branch}", into))
    is_the_original = state.repo.common_dir == state.original.common_dir
    is_pushed = destination.long_lived_branches.get(branch) == commit
    if not destination.source or not is_the_original or is_pushed:
        return (everything,)
    push = pushing.push_argv(destination.source, commit, HEADS + branch)
    return publishes(f"push {branch} to {destination.remote}", push), everything


def verifying_there_or_landing(case: Case) -> Remedies:
    assert case.landed_on
    verify = argv("landed", "verify", case.state.slot.root, "--into", case.landed_on)
    return local("verify it against that branch", verify), *landing(case)


def keeping_private(case: Case) -> Remedies:
    root, name = case.state.slot.root, case.state.member.name
    says = f"keep the commits of {case.name} unpushed, and land only the work"
    return (publishes(says, argv("landed", "close", root, f"keep_private={name}")),)


def keeping_private_or_landing(case: Case) -> Remedies:
    """Return the choices for unpushed commits of the original's own base."""
    state, to_land = case.state, case.state.tip_to_land
    assert to_land
    if state.judge.prove(to_land, case.tip.commit).verdict is Verdict.LANDED:
        # They are the work, which somebody merged by hand.
        return (close(state, state.slot.root, case.name),)
    return catch_up(state), *landing(case)


# What those choices depend on.


def can_close_into(case: Case) -> bool:
    """Return whether the target is a long-lived branch of the destination."""
    state, branch = case.state, case.into
    try:
        destination = state.destination
    except LandedError:
        return False
    if branch == destination.base:
        return True
    if not destination.is_long_lived(branch):
        return False
    if destination.remote and not destination.branches:  # it has not answered
        return f"refs/remotes/{destination.remote}/{branch}" in state.original.refs
    return branch in destination.long_lived_branches


def is_beside_the_work(case: Case) -> bool:
    """Return whether the checkout's close lands another tip, and not this one."""
    tip, to_land = case.tip, case.state.tip_to_land
    if not to_land or tip.commit == to_land.commit:
        return False
    is_under_it = case.state.store.reaches(to_land.commit, tip.commit)
    return tip.role is Role.BASE or not is_under_it


# Single remedies, which the close and verification also give.


def close(state: RepoState, root: Path, what: str, into: str = "") -> Remedy:
    """Return a call of the close. Without `into`, it lands on the base."""
    destination = state.destination
    if not into and state.slot.overrides.into:
        into = destination.base
    where = f"{into or destination.base} of {destination.remote or 'the original'}"
    words = [f"into={into}"] if into else []
    return publishes(f"land {what} on {where}", argv("landed", "close", root, *words))


def drop(state: RepoState, branch: str) -> Remedy:
    words = ("--repo", state.repo.path, "--reason", "not needed", "--", branch)
    says = f"give {branch} up, keeping its commits under a ref"
    return local(says, argv("landed", "drop", *words))


def gather(state: RepoState, name: str, commit: Oid) -> Remedy:
    """Return what brings a stray commit onto the branch that the close lands."""
    place = checkouts.for_a_stray(state, commit)
    if place.branch not in state.repo.branches:
        return local(f"make the branch {place.branch} at {name}", *place.setup)
    says = f"merge {name} into {place.branch}"
    return local(says, *place.setup, place.merge(commit))


def catch_up(state: RepoState) -> Remedy:
    """Return what brings the original's base up to its remote.

    Commits of its own stay private.
    """
    original, base = state.original, state.base
    ours, theirs = original.branches.get(base), state.destination.target
    says = f"bring {base} of {original.path} up to its remote"
    fetch = checkouts.fetching(state, original, theirs, base)
    if path := original.holder(base):
        return local(says, *fetch, BranchCheckout(path, base).merge(theirs))
    move = original.argv("update-ref", HEADS + base, theirs, ours or "")
    if not ours or state.store.reaches(theirs, ours):
        return local(says, *fetch, move)
    private = private_branches.name_for(original, base, ours)
    keep = original.argv("update-ref", HEADS + private, ours)
    return local(f"{says}, keeping its own commits on {private}", *fetch, keep, move)


def restoring(state: RepoState, place: BranchCheckout, finding: Finding) -> Remedy:
    """Return what puts the missing changes on a branch that has the target."""
    assert finding.commit
    if was_undone(finding) and (clean := _restoring_cleanly(state, place, finding)):
        return clean
    work = finding.last_had or finding.commit
    paths = _paths_to_apply(state, finding, finding.base, work)
    apply = place.apply(finding.base, work, paths, *_message_option(finding))
    return local(f"put {listing(finding.missing, 3)} on {place.branch}", apply)


# The parts of those.


def _dropping(case: Case) -> Remedies:
    """Return the giving up of the work's branch, or of the close that holds it."""
    state = case.state
    if case.is_being_closed:
        abandon = argv("landed", "close", state.slot.root, "abandon=not needed")
        return (local("give this close up, keeping its work under a ref", abandon),)
    if not case.branch or case.branch == case.into:
        return ()
    return (drop(state, case.branch),)


def _place(case: Case) -> BranchCheckout:
    """Return the checkout in which to mend the work, and to close it."""
    state, tip = case.state, case.tip
    if not case.is_about_the_checkout:
        return checkouts.for_closing(state, case.branch, tip.commit)
    to_land = state.tip_to_land
    # Other work is not put on a base, which may have private commits of its own.
    if not to_land or (to_land.role is Role.BASE and tip.commit != to_land.commit):
        return checkouts.for_a_stray(state, tip.commit)
    return checkouts.in_place(state.repo, to_land.name, to_land.commit)


def _closing(case: Case, place: BranchCheckout) -> Remedy:
    """Return the call that closes the branch in that checkout."""
    state = case.state
    root = Location(place.path).root if place.path.exists() else place.path
    what = place.branch if root == place.path else f"the slot of {place.branch}"
    is_the_usual_close = root == state.slot.root and case.into == state.base
    into = "" if is_the_usual_close else _into_word(state, case.into)
    return close(state, root, what, into)


def _into_word(state: RepoState, branch: str) -> str:
    """Return what a new close has to be told in order to land on this branch."""
    return "" if branch == state.destination.trunk else branch


def _landing_again(case: Case) -> Remedy:
    """Return what puts undone work back. A conflict gets a branch of its own."""
    finding, place = case.finding, _place(case)
    if clean := _restoring_cleanly(case.state, place, finding):
        return place.before(clean).then(_closing(case, place))
    return _from_the_target(case, finding.base, finding.last_had or case.tip.commit)


def _restoring_cleanly(
    state: RepoState, place: BranchCheckout, finding: Finding
) -> Remedy | None:
    """Return `landed restore`, unless that would meet a conflict.

    It moves the branch only once that has the work again. Half-way, with the target
    merged in, the branch would pass for landed.
    """
    commit, target = finding.commit, finding.target
    assert commit and target
    head = state.repo.resolve(place.branch) or commit
    if not reapplying.steps(state.judge.history(target), head, finding):
        return None
    says = f"put {listing(finding.missing, 3)} back on {place.branch}"
    return local(says, place.restore(finding.base, finding.last_had or commit, target))


def _from_the_target(case: Case, old: Oid | None, new: Oid) -> Remedy:
    """Return what lands the missing part of a change, from a branch made for it."""
    state, finding = case.state, case.finding
    place = checkouts.for_carrying(state, new, case.target)
    here = BranchCheckout(state.repo.path, "")
    there = ("--onto", checkouts.abbreviated(case.target), "--in", str(place.path))
    paths = _paths_to_apply(state, finding, old, new)
    prepare = local(
        f"apply {listing(finding.missing, 3)} to {case.into} in {place.path}",
        here.apply(old, new, paths, *_message_option(finding), *there),
    )
    return prepare.then(close(state, place.path, "that", _into_word(state, case.into)))


def _backporting(case: Case) -> Remedy:
    """Return what lands the branch's own change, without the history under it."""
    state, commit = case.state, case.tip.commit
    trunk = state.destination.trunk
    trunks = (
        [state.judge.tip_of_long_lived(trunk)]
        if trunk in state.destination.long_lived_branches
        else []
    )
    forks = state.store.merge_bases(commit, *trunks)
    if len(forks) != 1 or forks[0] == commit:
        return Remedy(f"ask about the commits that {case.into} should get, as in A..B")
    own = tuple(change.path for change in state.store.changes(forks[0], commit))
    only_own = case._replace(finding=case.finding._replace(missing=own))
    return _from_the_target(only_own, forks[0], commit)


def _merging_locally(case: Case) -> Remedy:
    """Return a merge that publishes nothing, for a target that is not long-lived."""
    state, into, repo = case.state, case.into, case.state.repo
    if into not in repo.branches:
        return Remedy(f"merge the work into {into} yourself, as it is no branch here")
    if path := repo.holder(into):
        place = BranchCheckout(path, into)
    else:
        place = checkouts.new_worktree(state, into, repo.branches[into])
    if case.tip.since or was_undone(case.finding):
        return place.before(restoring(state, place, case.finding))
    merge = local(f"merge the work into {into}", place.merge(case.tip.commit))
    return place.before(merge)


def _paths_to_apply(
    state: RepoState, finding: Finding, old: Oid | None, new: Oid
) -> tuple[str, ...]:
    """Return the missing paths, or none if they are all of the change."""
    changed = {change.path for change in state.store.changes(old, new)}
    return () if changed <= set(finding.missing) else finding.missing


def _message_option(finding: Finding) -> tuple[str, ...]:
    return ("--again",) if was_undone(finding) else ()
