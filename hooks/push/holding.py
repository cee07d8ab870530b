"""What holds back a push to a long-lived branch: the scope, or the rules of landing."""

from collections.abc import Callable

from landed.orchestrator.close import status
from landed.verify.config import own_config
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.receipts import demands
from landed.verify.remedies import choices
from landed.verify.remedies.case import Case
from landed.verify.remote.remote import Remote
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, publishes
from landed.verify.support.text import listing


def closing(state: RepoState) -> Remedy:
    root = state.slot.root
    return publishes("land the work through the close", argv("landed", "close", root))


def check(
    state: RepoState,
    receiver: Remote,
    branch: str,
    commit: Oid,
    find_replaced: Callable[[], Oid | None],
) -> None:
    """Raise if the push has to wait. `find_replaced` gets the branch's tip, if any."""
    slot, name = state.slot, state.member.name
    if not state.member.covered:
        raise LandedError(
            f"{name} is outside this slot's Covers:, so it may not push to {branch}",
            f"add {name} to Covers: in {slot.location.slot_file}, "
            "or push to another branch",
        )
    steps = _unanswered(slot)
    if _brings_work(state, branch, commit):
        replaced = find_replaced()
        if replaced and _takes_only_pull_requests(state, receiver, branch):
            cause = f'landed.toml has land = "pr", so {branch} takes only pull requests'
            raise LandedError(cause, *_landing(state, receiver, branch, commit))
        steps += _untested(state, branch, commit, replaced)
    if steps:
        cause = f"{short(commit)} has not passed {listing(steps)}"
        if slot.record:
            cause = f"a close is open and has not finished {listing(steps)}"
        raise LandedError(cause, *_landing(state, receiver, branch, commit))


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
    if commit == destination.long_lived_branches.get(branch) or store.reaches(
        base, commit
    ):
        return False
    is_unrelated = store.is_whole and not store.merge_bases(base, commit)
    return branch == destination.base or not is_unrelated


def _takes_only_pull_requests(state: RepoState, receiver: Remote, branch: str) -> bool:
    home, slot = state.destination.source, state.slot
    if not (home and receiver.is_same_as(home)):
        return False
    if slot.record and branch == slot.branch != state.base:
        return False  # the close is offering this branch for review
    config = slot.config_under(state.member.name, state.own_config_on_the_base)
    return config.land == "pr"


def _landing(
    state: RepoState, receiver: Remote, branch: str, commit: Oid
) -> tuple[Remedy, ...]:
    """Return the close that lands this commit on this branch, and nothing else."""
    home, to_land = state.destination.source, state.tip_to_land
    is_home = bool(home and receiver.is_same_as(home))
    if not is_home and receiver.folder != state.original.path:
        where = state.destination.remote or "this repository"
        advice = (
            f"a close lands on {where}, and not on {receiver.label}: push to a branch "
            f"of another name, or land the work first and then push {branch}"
        )
        return (Remedy(advice),)
    if branch == state.base and to_land and to_land.commit == commit:
        return (closing(state),)
    if state.slot.record and to_land:
        advice = f"decide whether all of {to_land.name} is to land: its close is open"
        return Remedy(advice), closing(state)
    if branch not in state.destination.long_lived_branches:
        return (Remedy(f"create {branch} at a commit that {state.base} has already"),)
    names = [name for name, tip in state.repo.branches.items() if tip == commit]
    tip = Tip(Role.BRANCH, next(iter(names), ""), commit)
    finding = state.judge.prove(tip, state.judge.tip_of_long_lived(branch))
    if finding.exit_code != 1:
        return (Remedy(f"leave {branch} as it is: {finding.describe()}"),)
    return choices.landing(Case(state, tip, finding, branch))


def _unanswered(slot: Slot) -> list[str]:
    """List the open close's optional steps. Its required ones are a matter of trees."""
    recorded = status.recorded(slot) if slot.record else None
    if not recorded:
        return []
    plan, _ = recorded
    required = {step.key for step in plan.configured if step.required}
    return [key for key in status.unfinished(*recorded) if key not in required]


def _untested(
    state: RepoState, branch: str, commit: Oid, replaced: Oid | None
) -> list[str]:
    """List the required steps that have not passed on the commit's tree."""
    slot, name, store = state.slot, state.member.name, state.store
    is_here = replaced and store.find(replaced)
    if (
        replaced
        and is_here
        and store.commit(replaced).tree == store.commit(commit).tree
    ):
        return []  # it changes no file
    rules = [state.own_config_on_the_base]
    # A slot's own file can name another remote than the one pushed to, or none.
    if replaced and not (slot.record and state.destination.source):
        rules.append(own_config.on_base(store, branch, [replaced]))
    if branch != state.base and not slot.record and any(rules[1:]):
        del rules[0]  # a close into that branch goes by the file there
    unmet = (demands.before_a_push(slot, name, own, store, commit) for own in rules)
    return list(dict.fromkeys(each.key for some in unmet for each in some))
