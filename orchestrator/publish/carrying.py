"""The question before landing commits that the branch only inherited from another."""

import re

from landed.orchestrator.publish import route
from landed.orchestrator.publish.rebuilt import identity
from landed.orchestrator.publish.route import Route
from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.stored import Close
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid, as_input
from landed.verify.git.store import Store
from landed.verify.proof.finding import short
from landed.verify.support.text import listing


def _inherited(way: Route, confirmed: list[Oid]) -> list[Oid]:
    """The commits that the branch began with, if they or their replays are to land."""
    store = way.repo_state.store
    log = way.repo_state.repo.reflog(HEADS + way.tip.name)
    began = log[0].commit if log else way.tip.commit
    if began == way.target or way.has_landed:
        return []
    settled = [way.target, *way.left_behind, *filter(store.find, confirmed)]
    inherited = store.commits(began, settled)
    if log and log[0].made_the_commit:
        inherited = inherited[:-1]
    leaving: dict[object, list[Oid]] = {}
    for commit in way.commits if inherited else ():
        leaving.setdefault(identity(store, commit), []).append(commit)

    def is_leaving(commit: Oid) -> bool:
        twins = leaving.get(identity(store, commit), [])
        return commit in twins or any(
            _paths(store, twin) & _paths(store, commit) for twin in twins
        )

    return list(filter(is_leaving, inherited))


def _paths(store: Store, commit: Oid) -> set[str]:
    """A script can give two commits one author, second and message."""
    return {change.path for change in store.changes_by(commit)}


def _others_branches(way: Route) -> dict[str, Oid]:
    repo_state = way.repo_state
    names = filter(None, [way.tip.name, repo_state.branch])
    own = re.compile(rf"({'|'.join(map(re.escape, names))})(-\d+)?")
    return {
        name: tip
        for name, tip in repo_state.destination.branches.items()
        if name != repo_state.base and not own.fullmatch(name)
    }


def ask_if_it_carries_a_branch(close: Close, way: Route) -> None:
    repo_state, tip = way.repo_state, way.tip
    store, source = repo_state.store, repo_state.destination.source
    is_a_line = tip.name != repo_state.base and tip.name in repo_state.destination.lines
    branches = _others_branches(way)
    if not source or not branches or is_a_line:
        return
    inherited = _inherited(way, close.record.may_carry.get(way.name, []))
    if not inherited:
        return
    source.obtain_branches(store, branches)
    asked = as_input([*branches.values(), f"^{way.target}"])
    theirs = set(store.git("rev-list", "--stdin", stdin=asked).split())
    carried = [commit for commit in inherited if commit in theirs]
    if not carried:
        return

    newest = route.newest(store, carried)
    holders = [
        name
        for name, head in branches.items()
        if head in theirs and any(store.reaches(head, each) for each in newest)
    ]
    if store.reaches(tip.commit, carried[-1]):
        pinning.expect_parting(close, repo_state, tip.commit, carried[-1])
    key = f"carries_branch:{way.name}"
    prompt = (
        f"{tip.name} in {way.name} began on {listing(holders, 3)} of {source.label}, "
        f"and would bring its commits to {repo_state.base}: "
        f"{listing(map(short, carried), 5)}. Ask a person whether that was meant. "
        f"If not, rebase only its own commits onto {repo_state.base}."
    )
    keys = {"BRANCHES": listing(holders), "CONFIRM": close.again(f"step_done={key}")}
    raise Ask(key, prompt, keys, "carries_branch", " ".join(newest))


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
