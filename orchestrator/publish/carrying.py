"""The question before landing commits that the branch only inherited from another."""

from landed.orchestrator.publish import push_plan as routes
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import pinning, worklog
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.stored import Close
from landed.verify.git.message import identity
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ownership import Owner, Whose
from landed.verify.proof.finding import short
from landed.verify.support.text import listing


def ask_if_it_carries_a_branch(close: Close, route: PushPlan) -> None:
    """Raise a question if commits of another branch, or their replays, would land."""
    state, tip = route.repo_state, route.tip
    is_long_lived = (
        tip.name != state.base and tip.name in state.destination.long_lived_branches
    )
    if is_long_lived or route.has_landed:
        return
    carried = _carried(route, close.record.may_carry.get(route.name, []))
    if not carried:
        return
    commits, store = list(carried), state.store
    newest = routes.newest(store, commits)
    names = list(dict.fromkeys(n for each in newest for n in carried[each].branches))
    if store.reaches(tip.commit, commits[-1]):
        pinning.expect_parting(close, state, tip.commit, commits[-1])
    source = state.destination.source
    if carried[newest[-1]].is_given_up:
        reason = worklog.reason_for_giving_up(names[0]) or "none is recorded"
        where = f", which was given up (reason: {reason})"
    else:
        where = f" of {source.label}" if source else ""
    key = f"carries_branch:{route.name}"
    prompt = (
        f"{tip.name} in {route.name} began on {listing(names, 3)}{where}, "
        f"and would bring its commits to {state.base}: "
        f"{listing(map(short, commits), 5)}. "
        "A person has to say whether that was meant. "
        f"If not, rebase only its own commits onto {state.base}."
    )
    keys = {"BRANCHES": listing(names), "CONFIRM": close.again(f"step_done={key}")}
    raise Ask(key, prompt, keys, "carries_branch", " ".join(newest))


def _carried(route: PushPlan, confirmed: list[Oid]) -> dict[Oid, Whose]:
    """Return other branches' commits that would land as they are or replayed.

    The parents come first. A branch that was merged in on purpose is not asked about,
    unless it was given up.
    """
    state = route.repo_state
    store, owners = state.store, state.judge.owners(route.tip, route.target)
    others = [each for each in route.commits if each not in owners.made_here]
    candidates = list(dict.fromkeys([*owners.began_with, *others]))
    settled = [*route.left_behind, *filter(store.find, confirmed)]
    excluded = {c for each in settled for c in store.commits(each, [route.target])}
    leaving: dict[object, list[Oid]] = {}
    for commit in route.commits if candidates else ():
        leaving.setdefault(identity(store, commit), []).append(commit)

    def is_leaving(commit: Oid) -> bool:
        twins = leaving.get(identity(store, commit), [])
        return commit in twins or any(
            _paths(store, twin) & _paths(store, commit) for twin in twins
        )

    carried, began_with = {}, set(owners.began_with)
    for commit in candidates:
        if commit in excluded or not is_leaving(commit):
            continue
        whose = owners.whose(commit)
        names = tuple(
            name for name in whose.branches if not _is_for(state.branch, name)
        )
        is_asked_about = whose.is_given_up or commit in began_with
        if whose.owner is Owner.ANOTHER_BRANCH and names and is_asked_about:
            carried[commit] = whose._replace(branches=names)
    return carried


def _is_for(slots_branch: str | None, name: str) -> bool:
    """Return whether a branch is the slot's own, or one of its numbered successors."""
    stem, _, number = name.rpartition("-")
    return name == slots_branch or (stem == slots_branch and number.isdigit())


def _paths(store: Store, commit: Oid) -> set[str]:
    """Return what it changes. A script can give two commits one author and message."""
    return {change.path for change in store.changes_by(commit)}


def confirm(close: Close, name: str) -> None:
    """What was asked about, and what lies under it."""
    asked, record = close.progress.yielded_about.split(), close.record
    confirmed = sorted({*record.may_carry.get(name, ()), *asked})
    note = (
        f"{name}: bringing another branch along, "
        f"up to {listing(map(short, asked))}, was confirmed"
    )
    close.remember(
        record._replace(may_carry={**record.may_carry, name: confirmed}), note
    )
    close.log("carrying-confirmed", repo=name, commits=asked)
