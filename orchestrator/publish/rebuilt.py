"""Comparing commits that we built with the work that they were built from."""

import re
from typing import NamedTuple

from landed.orchestrator.publish import undoing
from landed.orchestrator.publish.route import Route
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.rewrites import is_kept
from landed.orchestrator.state.stored import Close
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import short
from landed.verify.remedies import checkouts
from landed.verify.slot.pins import Record
from landed.verify.support.remedy import discards, local
from landed.verify.support.text import listing

_AUTHOR = re.compile(rb"(?m)^author .*$")


class Rebuilt(NamedTuple):
    work: Oid
    onto: Oid
    left_behind: list[Oid]
    made: Oid


def reflog_entry(work: Oid, branch: str, onto: Oid, is_merge: bool) -> str:
    """In git's own words, so that whoever reads reflogs knows what happened."""
    if is_merge:
        return f"landed: {work} with {onto}: Merge made by the 'ort' strategy."
    return f"landed: {work} (finish): {HEADS}{branch} onto {onto}"


def last(record: Record, way: Route) -> Rebuilt | None:
    """Our latest rebase of the branch, unless a person took part in it."""
    if way.has_landed or not (replay := record.replays.get(way.name)):
        return None
    work, onto, *left_behind = replay
    ours = [reflog_entry(work, way.tip.name, onto, each) for each in (False, True)]
    log = way.repo_state.repo.reflog(HEADS + way.tip.name)
    made = next((move.commit for move in reversed(log) if move.why in ours), None)
    if not made or not way.repo_state.store.reaches(way.tip.commit, made):
        return None
    return Rebuilt(work, onto, left_behind, made)


def identity(store: Store, commit: Oid) -> tuple[bytes, ...]:
    """What a replay of it has too: the author, that date and the message."""
    head, _, message = store.read(commit).partition(b"\n\n")
    author = b"".join(_AUTHOR.findall(head))
    return author.rpartition(b"<")[2], message.strip()


def _strangers(store: Store, rebuilt: Rebuilt) -> list[Oid]:
    work, onto, left_behind, made = rebuilt
    own = store.commits(work, [onto, *left_behind])
    if store.commit(made).parents == (work, onto):
        return []
    unused = [identity(store, commit) for commit in own]
    strangers = []
    for commit in store.commits(made, [onto]):
        if identity(store, commit) in unused:
            unused.remove(identity(store, commit))
        else:
            strangers.append(commit)
    return strangers


def _surplus(way: Route, rebuilt: Rebuilt) -> list[str]:
    """The paths that are neither as `onto` has them nor as the work makes them."""
    store = way.repo_state.store
    work, onto, left_behind, made = rebuilt
    ours = store.write_commit(store.commit(onto).tree, onto, *left_behind)
    expected = merge_commits(store, ours, work)
    differing = store.changes(expected.commit, made)
    return [
        path
        for path, _, new in differing
        if path not in expected.conflicts and new != store.entry(onto, path)
    ]


def refuse_strangers(close: Close, way: Route, rebuilt: Rebuilt) -> None:
    repo = way.repo_state.repo
    if strangers := _strangers(way.repo_state.store, rebuilt):
        place = checkouts.in_place(repo, way.tip.name, way.tip.commit)
        raise Stuck(
            "NOT_THE_WORK",
            f"the rebase gave {way.tip.name} commits that replay none of its own: "
            + listing(map(short, strangers), 5),
            f"a person has to look at them; before, it was at {rebuilt.work}",
            discards(
                "give up this close, and set the branch back",
                close.argv("abandon=the rebase went wrong"),
                *place.setup,
                repo.argv("reset", "-q", "--keep", rebuilt.work),
            ),
        )


def ask_about_surplus(close: Close, way: Route, rebuilt: Rebuilt) -> None:
    """A merge driver can do this, and so can a commit that a later one takes back."""
    store, tip = way.repo_state.store, way.tip
    work, onto, left_behind, made = rebuilt
    paths = tuple(
        path
        for path in _surplus(way, rebuilt)
        if store.entry(tip.commit, path) == store.entry(made, path)
    )
    losses = undoing.unconfirmed(close.record, way.name, onto, paths)
    if not losses:
        return
    place = checkouts.in_place(way.repo_state.repo, tip.name, tip.commit)
    start = next(iter(store.merge_bases(work, onto, *left_behind)), None)
    own = tuple(p for p in paths if store.entry(start, p) != store.entry(work, p))
    restore = local(
        "give those files the base's text, with only the work's changes",
        *place.setup,
        place.apply(made, onto, paths, "-m", "Take back what the rebase added"),
        *([place.apply(start, work, own, "-m", "Apply the work")] if own else []),
    )
    prompt = (
        f"The rebase of {tip.name} in {way.name} changed more than the work does: "
        f"{listing(paths)}."
    )
    raise undoing.question(close, way.name, prompt, losses, restore)


def check_stacked(close: Close, way: Route, below: Oid, top: Oid) -> None:
    """For commits that are on no branch of the work's, such as its part of a batch."""
    store = way.repo_state.store
    rebuilt = Rebuilt(way.tip.commit, below, way.left_behind, top)
    if way.has_landed and top == way.onto:  # `route` has seen that it is only the work
        return
    if not store.reaches(top, below) or _strangers(store, rebuilt):
        why = "has commits that are not its own"
    elif not is_kept(way.repo_state, way.tip.commit, top):
        why = "lacks some of it"
    elif surplus := _surplus(way, rebuilt):
        why = f"also changes {listing(surplus)}"
    else:
        return
    cause = f"{short(top)}, which was built from {way.tip.name}, {why}"
    raise Stuck("NOT_THE_WORK", cause, close.call_again())
