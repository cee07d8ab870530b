"""Where the target may hold the work, if it does not have the tip: cheapest first."""

from collections.abc import Iterator
from typing import NamedTuple

from landed.verify.git.graph import Divergence
from landed.verify.git.mainline import Mainline
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof.finding import Proof
from landed.verify.proof.merges import is_carried_whole, merges_under
from landed.verify.proof.shortfall import spread
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay, Target
from landed.verify.vetoes.reverts import undoing
from landed.verify.vetoes.takebacks import take_backs

_WATCHED = 40  # files; the sides of a merge that changed none of them are not read


class Search(NamedTuple):
    """A branch, and the part of the target in which to look for it."""

    branch: Branch
    target: Target
    start: int

    @classmethod
    def since_the_fork(cls, branch: Branch, prefix: str = "") -> "Search":
        """A merge base that is off the line may have come in together with the work."""
        line, bases = branch.line, branch.bases
        floor = line.floor(bases)
        start = floor + 1 if all(base in line for base in bases) else floor
        return cls(branch, Target(line, floor, lambda path: prefix + path), start)

    @property
    def replay(self) -> Replay:
        return Replay(self.target, self.branch.net)


class Landing(NamedTuple):
    """A position that holds the branch's net change."""

    search: Search
    at: int
    evidence: Proof
    carrier: Oid | None = None  # the commit that has it, on a side of that position
    up_to: Oid | None = None  # only this earlier tip's change, that is
    # What one stage of the landing had brought, and a later one took away.
    lost: tuple[tuple[Change, int], ...] = ()


def landings(search: Search) -> Iterator[Landing]:
    if search.branch.net:
        yield from _with_the_same_tree(search)
        yield from _at_once(search)
    yield from _in_stages(search)
    if search.branch.net:
        yield from _before_its_base(search)
        yield from _on_a_side(search)


def _with_the_same_tree(search: Search) -> Iterator[Landing]:
    branch, line = search.branch, search.target.line
    for twin in line.with_tree(line.store.commit(branch.tip).tree):
        at = line.arrival(twin)
        if twin in line:
            if at >= search.start:
                yield Landing(search, at, Proof.TREE)
        elif _follows_the_fork(search, twin):
            merges = merges_under(line, [twin], branch.is_exempt)
            if not any(merge.left_out for merge in merges.values()):
                under = search
                if merges[twin].prefix:
                    under = search._replace(target=merges[twin].replay.target, start=at)
                yield Landing(under, at, Proof.TREE, carrier=twin)


def _follows_the_fork(search: Search, commit: Oid) -> bool:
    """This keeps out the branch's own history, and commits that only predate it."""
    line, tip = search.target.line, search.branch.tip
    if line.arrival(commit) < search.start:
        return False
    return line.store.merge_bases(tip, commit) == line.divergence(tip).bases


def _at_once(search: Search) -> Iterator[Landing]:
    at = search.replay.absorbed(search.start)
    if at is not None:
        yield Landing(search, at, Proof.REPLAY)


def _in_stages(search: Search) -> Iterator[Landing]:
    """An earlier tip landed, and the rest later, perhaps after others had edited it.

    A commit that lands one part and takes away another makes no such edit.
    """
    branch = search.branch
    tips = [tip for tip in branch.own[:-1] if branch.bases_of[tip] == branch.bases]
    stage = None
    while stage := _next_stage(search, tips, stage):
        assert stage.up_to
        yield stage
        rest = Replay(search.target, branch.work([stage.up_to], branch.tip))
        at = rest.absorbed(stage.at)
        if at is not None:
            lost = stage.lost + _lost_at(search, at)
            yield Landing(search, at, Proof.REPLAY, lost=lost)
        later = branch.descendants(stage.up_to)
        tips = [tip for tip in tips if tip in later]


def _next_stage(
    search: Search, tips: list[Oid], previous: Landing | None
) -> Landing | None:
    """The latest of these tips whose change since the previous stage has landed."""
    branch, target, start = search
    bases = [previous.up_to] if previous and previous.up_to else branch.bases
    after = previous.at if previous else start
    for tip in reversed(tips):
        part = Replay(target, branch.work(bases, tip))
        if not part.work or not part.may_be_absorbed(after):
            continue
        at = part.absorbed(after)
        if at is None:
            continue
        earlier = branch.up_to(tip)
        undone = [each.undone_at for each in take_backs(earlier, target, start, at)]
        if None in undone:
            continue
        at = max([at, *(each for each in undone if each is not None)])
        if undoing(Replay(target, earlier.net), at) is None:
            lost = previous.lost + _lost_at(search, at) if previous else ()
            return Landing(search, at, Proof.REPLAY, up_to=tip, lost=lost)
    return None


def _lost_at(search: Search, at: int) -> tuple[tuple[Change, int], ...]:
    replay = search.replay
    absent = replay.missing(at)
    return tuple((change, at) for change in absent if replay.holds(change, at - 1))


def _before_its_base(search: Search) -> Iterator[Landing]:
    """The work may have been squashed in first, and its merge base merged after."""
    branch, line = search.branch, search.target.line
    if branch.is_from_another_line or all(base in line for base in branch.bases):
        return
    before = line[search.start - 1]
    if not before:
        return
    bases = line.store.merge_bases(branch.tip, before)
    older = Branch(line, Divergence.at(line.store, branch.tip, bases), branch.is_exempt)
    if older.net:
        yield from _at_once(Search.since_the_fork(older))


def _on_a_side(search: Search) -> Iterator[Landing]:
    """A stack was rebased and merged whole, and its upper part edited the lower."""
    branch, target, start = search
    line = target.line
    merges = line.merges_from(start)
    if not merges:
        return
    changes = spread(branch.net.changes, _WATCHED)
    turns = {at for change in changes for at in target.turns(change.path, start)}
    tried = set()
    for commit in line.merged_at(sorted(turns & merges)):
        versions = _versions_if_likely(search, commit)
        if not versions or versions in tried or not _follows_the_fork(search, commit):
            continue
        tried.add(versions)
        side = Mainline(line.store, commit, line.merger)
        floor = side.floor(side.divergence(branch.tip).bases)
        on_the_side = Target(side, floor, target.translate)
        held = Replay(on_the_side, branch.net).absorbed(floor + 1)
        if held is None:
            continue
        carrier, at = on_the_side.event(held).commit, line.arrival(commit)
        absent = search.replay.missing(at)
        paths = [on_the_side.where(c.path, held) or c.path for c in absent]
        if carrier not in line and is_carried_whole(line, carrier, paths):
            yield Landing(search, line.arrival(carrier), Proof.REPLAY, carrier=carrier)


def _versions_if_likely(search: Search, commit: Oid) -> tuple[object, ...]:
    """The work's files in a commit of a side, if they have all of the work's lines."""
    target, line = search.target, search.target.line
    net, facts = search.branch.net, line.merger.facts
    versions = []
    for change in net.changes:
        entry = line.store.entry(commit, target.translate(change.path))
        if not entry and change.old and change.new:
            name = target.where(change.path, line.arrival(commit) - 1)
            entry = line.store.entry(commit, name) if name else None
        if entry != change.new:
            if not entry or not change.new or entry == change.old:
                return ()
            if not facts.may_bear(facts.marks(net.with_source(change)), entry):
                return ()
        versions.append(entry)
    return tuple(versions)
