"""The second stage of a proof: what became of each change on the target?"""

from collections.abc import Iterable, Iterator, Mapping

from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof import shortfall
from landed.verify.proof.finding import Proof
from landed.verify.proof.landings import Landing, Search, landings
from landed.verify.proof.ledger import Arrival, Event, Kind, Ledger, LedgerEntry
from landed.verify.proof.merges import Merge
from landed.verify.replay.replay import Replay, Target
from landed.verify.vetoes.reverts import undoing
from landed.verify.vetoes.takebacks import TakeBack, take_backs


def trace_merged(search: Search, merges: Mapping[Oid, Merge]) -> Ledger:
    """The target has the tip. `merges` carried it in, unless it is on the line."""
    branch, target, start = search
    line, tip = target.line, branch.tip
    at = line.arrival(tip)
    landing = Landing(search, at, Proof.ANCESTRY, tip if tip in merges else None)
    entries = [*_net(landing), *_left_out(merges, tip)]
    if landing.carrier:
        # If later commits came in with the tip, what they put back is theirs.
        came_alone = tip in line.store.commit(target.event(at).commit).parents
        found = take_backs(branch, target, start, at, at if came_alone else at - 1)
        # Once the commits are merged, merging them again cannot bring a take-back.
        entries += _taken_back(target, found, left_out_by=target.event(at))
    ledger = _ledger(search, entries, merges)
    ledger = ledger._replace(merged=Arrival(target.event(at), Proof.ANCESTRY))
    return _with_later_undoing(ledger, landing) if _is_whole(entries) else ledger


def trace_unmerged(search: Search, merges: Mapping[Oid, Merge]) -> Ledger:
    """The target lacks the tip. `merges` carried in the commits that it rests on."""
    branch, target, start = search
    earlier = list(_left_out(merges, branch.tip))
    stage: Landing | None = None
    closest: list[LedgerEntry] = []
    nearest: int | None = None

    if not branch.net:
        found = take_backs(branch, target, start, landing=None)
        closest = list(_taken_back(target, found))
        nearest = _last_brought(found)
        if _is_whole(closest):
            return _ledger(search, closest + earlier, merges)

    for landing in landings(search):
        if landing.up_to:
            stage = landing
            continue
        found = take_backs(*landing.search, landing.at)
        closest = [
            *_net(landing),
            *_lost(landing),
            *_taken_back(landing.search.target, found),
        ]
        nearest = _last_brought(found, otherwise=landing.at)
        if _is_whole(closest):
            ledger = _ledger(landing.search, closest + earlier, merges)
            if not _is_whole(earlier):
                return ledger
            return _with_later_undoing(ledger, landing)

    if not closest:
        nearest, closest = _as_far_as_it_got(search, stage)
    ledger = _ledger(search, closest + earlier, merges)
    return _explained(ledger, search, stage, nearest)


def _is_whole(entries: Iterable[LedgerEntry]) -> bool:
    return all(entry.arrived for entry in entries)


def _ledger(
    search: Search, entries: list[LedgerEntry], merges: Mapping[Oid, Merge]
) -> Ledger:
    """The work begins below the earliest merge that left some of it out."""
    branch, line = search.branch, search.target.line
    base = branch.net.base
    if any(entry.kind is Kind.EARLIER and not entry.arrived for entry in entries):
        base = next(m.replay.work.base for m in merges.values() if m.left_out)
    return Ledger(branch.tip, line.tip, line.store.lasting(base), tuple(entries))


def _replayed(target: Target, at: int | None) -> Arrival | None:
    return None if at is None else Arrival(target.event(at), Proof.REPLAY)


def _net(landing: Landing) -> Iterator[LedgerEntry]:
    branch, target, _ = landing.search
    changes = branch.net.changes
    # Equal ids are no evidence of content that a fresh clone could not get.
    branch.store.require(c.new.id for c in changes if c.new and c.new.is_file)
    arrived = Arrival(target.event(landing.at), landing.evidence)
    return (LedgerEntry(target.wanted(c), Kind.NET, arrived) for c in changes)


def _lost(landing: Landing) -> Iterator[LedgerEntry]:
    target, replay = landing.search.target, landing.search.replay
    for change, at in landing.lost:
        arrived = _replayed(target, replay.next_holding(change, at))
        yield LedgerEntry(target.wanted(change), Kind.NET, arrived, target.event(at))


def _left_out(merges: Mapping[Oid, Merge], tip: Oid) -> Iterator[LedgerEntry]:
    """What merges dropped, and with it whatever else they did not bring.

    If they dropped nothing, the rest was a conflict, and a person's decision.
    """
    for merge in merges.values():
        entries = {change: _owed(merge, change, tip) for change in merge.left_out}
        owed = [entry for entry in entries.values() if entry]
        if not _is_whole(owed):
            rest = (_owed(merge, c, tip) for c in merge.absent if c not in entries)
            owed += filter(None, rest)
        yield from owed


def _owed(merge: Merge, change: Change, tip: Oid) -> LedgerEntry | None:
    """The branch may have gone on to edit the file. Then either version will do."""
    replay, target = merge.replay, merge.replay.target
    latest = change._replace(new=target.line.store.entry(tip, change.path))
    if latest.new == latest.old:
        return None
    held = (replay.next_holding(each, merge.at) for each in (change, latest))
    arrived = _replayed(target, next((at for at in held if at is not None), None))
    left_out_by = merge.left_out.get(change)
    return LedgerEntry(target.wanted(latest), Kind.EARLIER, arrived, left_out_by)


def _taken_back(
    target: Target, found: Iterable[TakeBack], left_out_by: Event | None = None
) -> Iterator[LedgerEntry]:
    for undo, _, undone_at in found:
        arrived = _replayed(target, undone_at)
        yield LedgerEntry(target.wanted(undo), Kind.TAKE_BACK, arrived, left_out_by)


def _last_brought(found: list[TakeBack], otherwise: int | None = None) -> int | None:
    owed = (each.brought_at for each in found if each.undone_at is None)
    return max(owed, default=otherwise)


def _with_later_undoing(ledger: Ledger, landing: Landing) -> Ledger:
    arrivals = (entry.arrived.event for entry in ledger.entries if entry.arrived)
    complete = max((event.position for event in arrivals), default=landing.at)
    carrier = landing.carrier if complete == landing.at else None
    undone_by = undoing(landing.search.replay, complete, carrier)
    if undone_by is None:
        return ledger
    entries = tuple(entry._replace(undone_by=undone_by) for entry in ledger.entries)
    return ledger._replace(entries=entries)


def _as_far_as_it_got(
    search: Search, stage: Landing | None
) -> tuple[int | None, list[LedgerEntry]]:
    """The nearest position, and what it holds of the work since the last stage."""
    branch, target, start = search
    rest = search.replay
    if stage and stage.up_to:
        rest, start = Replay(target, branch.work([stage.up_to], branch.tip)), stage.at
    at = shortfall.nearest(rest, start)
    absent = set(() if at is None else rest.missing(at)) or set(rest.work.changes)
    arrived = _replayed(target, at)
    entries = [
        LedgerEntry(
            target.wanted(change), Kind.NET, None if change in absent else arrived
        )
        for change in rest.work.changes
    ]
    return at, [*entries, *(_lost(stage) if stage else ())]


def _explained(
    ledger: Ledger, search: Search, stage: Landing | None, nearest: int | None
) -> Ledger:
    branch, target, start = search
    commits = branch.own
    if stage and stage.up_to:
        landed = set(branch.up_to(stage.up_to).own)
        commits, start = [c for c in commits if c not in landed], stage.at
    unaccounted = shortfall.unaccounted(branch, target, commits, start, nearest)
    return ledger._replace(
        nearest=None if nearest is None else target.event(nearest),
        landed_up_to=stage.up_to if stage else None,
        unaccounted=unaccounted,
    )
