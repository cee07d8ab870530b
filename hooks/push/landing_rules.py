"""The rules for a push to a long-lived branch: the slot's scope, and the config.

A repo outside `Covers:` may not push there. New work must have passed its steps, and
come by pull request if the config says so.
"""

from collections.abc import Callable
from pathlib import Path

from landed.orchestrator.close import status
from landed.verify.config import own_config
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.receipts import demands
from landed.verify.remedies import choices
from landed.verify.remedies.case import Case
from landed.verify.remote.remote import Remote
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, publishes
from landed.verify.support.text import listing


def remedy_to_close(root: Path) -> Remedy:
    """Return the remedy that runs `landed close` on this slot or repository."""
    return publishes(
        "take the steps of landed.toml, and land the work",
        argv("landed", "close", root),
    )


def check_push(
    state: RepoState,
    receiver: Remote,
    branch: str,
    commit: Oid,
    fetch_old_tip: Callable[[], Oid | None],
) -> None:
    """Raise if this commit may not be pushed to a long-lived branch yet.

    It may not if the repo is outside `Covers:`, or an open close has optional steps
    left. Nor may new work that has not passed the required steps, or that `land = "pr"`
    sends through a pull request. `fetch_old_tip` fetches and returns the branch's tip
    on the remote, or None if the branch is new.
    """
    slot, name = state.slot, state.member.name
    if not state.member.covered:
        raise LandedError(
            f"{name} is outside this slot's Covers:, so it may not push to {branch}",
            f"add {name} to Covers: in {slot.location.slot_file}, "
            "or push to another branch",
        )
    steps = _unfinished_optional_steps(slot)
    if _brings_work(state, branch, commit):
        old_tip = fetch_old_tip()
        if old_tip and _takes_only_pull_requests(state, receiver, branch):
            cause = f'landed.toml has land = "pr", so {branch} takes only pull requests'
            raise LandedError(
                cause, *_remedies_to_land(state, receiver, branch, commit)
            )
        steps += _unpassed_required_steps(state, branch, commit, old_tip)
    if steps:
        cause = (
            f"{short_id(commit)} has not passed {listing(steps)}, "
            f"which {branch} requires"
        )
        if slot.record:
            cause = f"a close is open and has not finished {listing(steps)}"
        raise LandedError(cause, *_remedies_to_land(state, receiver, branch, commit))


def _brings_work(state: RepoState, branch: str, commit: Oid) -> bool:
    """Return whether the commit is new work of the kind that a close lands.

    It is not if the remote has it on that branch or on the base, as when a fork catches
    up or a release is cut. Nor is the first push of all, or a history of its own such
    as that of `gh-pages`.
    """
    destination, store = state.destination, state.store
    source = destination.source
    if source and destination.base not in (destination.branches or source.branches()):
        return False
    base = destination.target
    if commit == destination.long_lived_branches.get(branch):
        return False
    if store.reaches(base, commit):
        return False
    is_unrelated = store.is_full_clone and not store.merge_bases(base, commit)
    return branch == destination.base or not is_unrelated


def _takes_only_pull_requests(state: RepoState, receiver: Remote, branch: str) -> bool:
    """Return whether `land = "pr"` forbids pushing to this branch of this remote.

    It never does on another remote than the base's, or for the branch that an open
    close pushes for its pull request.
    """
    source, slot = state.destination.source, state.slot
    if not (source and receiver.is_same_as(source)):
        return False
    if slot.record and branch == slot.branch and branch != state.base:
        return False  # the close is pushing this branch for a pull request
    config = slot.repo_config(state.member.name, state.own_config_on_the_base)
    return config.land == "pr"


def _remedies_to_land(
    state: RepoState, receiver: Remote, branch: str, commit: Oid
) -> tuple[Remedy, ...]:
    """Return the remedies that land this commit on this branch, and nothing else.

    That is a close where one can do it, and otherwise advice.
    """
    source, to_land = state.destination.source, state.tip_to_land
    is_the_source = bool(source and receiver.is_same_as(source))
    if not is_the_source and receiver.folder != state.original.path:
        where = state.destination.remote or "this repository"
        advice = (
            f"a close lands on {where}, and not on {receiver.label}: push to a branch "
            f"of another name, or land the work first and then push {branch}"
        )
        return (Remedy(advice),)
    if branch == state.base and to_land and to_land.commit == commit:
        return (remedy_to_close(state.slot.root),)
    if state.slot.record and to_land:
        advice = f"decide whether all of {to_land.name} is to land: its close is open"
        return Remedy(advice), remedy_to_close(state.slot.root)
    if branch not in state.destination.long_lived_branches:
        return (Remedy(f"create {branch} at a commit that {state.base} has already"),)
    names = [name for name, tip in state.repo.branches.items() if tip == commit]
    tip = Tip(Role.BRANCH, names[0] if names else "", commit)
    finding = state.judge.prove(tip, state.judge.long_lived_tip(branch))
    if finding.exit_code != 1:
        return (Remedy(f"leave {branch} as it is: {finding.describe()}"),)
    return choices.land_remedies(Case(state, tip, finding, branch))


def _unfinished_optional_steps(slot: Slot) -> list[str]:
    """List the optional steps that the open close has yet to do. Empty if none is open.

    Required steps are left out, since they are checked against the pushed tree.
    """
    if not slot.record:
        return []
    recorded = status.recorded_close(slot)
    if not recorded:
        return []
    plan, progress = recorded
    required = {step.key for step in plan.configured if step.required}
    return [
        key for key in status.unfinished_steps(plan, progress) if key not in required
    ]


def _unpassed_required_steps(
    state: RepoState, branch: str, commit: Oid, old_tip: Oid | None
) -> list[str]:
    """List the required steps that have not passed on the commit's tree.

    `old_tip` is the branch's tip on the remote. A push that keeps its tree needs none.
    """
    slot, name, store = state.slot, state.member.name, state.store
    if (
        old_tip
        and store.find_commit(old_tip)
        and store.commit(old_tip).tree == store.commit(commit).tree
    ):
        return []
    configs = [state.own_config_on_the_base]
    # A slot's own file can name another remote than the one pushed to, or none.
    if old_tip and not (slot.record and state.destination.source):
        on_the_branch = own_config.read_from_base(store, branch, [old_tip])
        if on_the_branch and branch != state.base and not slot.record:
            configs = [on_the_branch]  # a close into that branch goes by the file there
        else:
            configs.append(on_the_branch)
    keys = [
        demand.key
        for config in configs
        for demand in demands.unmet_before_push(slot, name, config, store, commit)
    ]
    return list(dict.fromkeys(keys))
