"""The merges that carried a commit to the target, and what they left out.

A merge can make commits ancestors of the target without their content.
"""

from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import NamedTuple

from landed.verify.git.mainline import Mainline
from landed.verify.git.merge import Merged, merge_commits, merge_trees
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.git.trees import TREE
from landed.verify.proof.ledger import Event
from landed.verify.replay.neighbours import makes_exactly
from landed.verify.replay.replay import Replay, Target
from landed.verify.replay.subtree import subtree_prefix


class Crossing(NamedTuple):
    """A merge on a commit's way to the target."""

    merge: Oid
    carrier: Oid  # the parent that has the commit
    other: Oid  # a parent that does not
    inside: str = ""  # the folder that an earlier subtree merge put the work in
    into: str = ""  # the folder that this merge puts the carrier's files in


class Merge(NamedTuple):
    """How the work of a commit off the first-parent line came in."""

    replay: Replay
    at: int
    prefix: str  # of the folder that a subtree merge put it in
    absent: list[Change]  # at that position, for whatever reason
    left_out: dict[Change, Event]  # those of them that a merge dropped


def route(line: Mainline, commit: Oid) -> list[Oid]:
    """The commits that lead from this one to the first-parent line, parents first."""
    end = line[line.arrival(commit)]
    assert end
    if line.store.commit(end).parents[1:] == (commit,):
        return [end]
    return line.store.commits(end, [commit], "--ancestry-path")


def crossings(line: Mainline, commit: Oid) -> Iterator[Crossing]:
    commits = route(line, commit)
    carriers = {commit, *commits}
    for merge in commits:
        parents = line.store.commit(merge).parents
        carrier = next(parent for parent in parents if parent in carriers)
        others = (parent for parent in parents if parent not in carriers)
        yield from (Crossing(merge, carrier, other) for other in others)


def merges_under(
    line: Mainline, commits: Sequence[Oid], is_exempt: IsExempt | None
) -> dict[Oid, Merge]:
    """For these ancestors, and the earlier merged commits that they rest on."""
    found = [commit for commit in commits if commit not in line]
    for commit in found:
        below = (base for base in line.bases_before(commit) if base not in line)
        found += [base for base in below if base not in found]
    merges: dict[Oid, Merge] = {}
    for commit in sorted(found, key=line.arrival):
        bases = line.bases_before(commit)
        work = NetChange(line.store, bases, commit, is_exempt)
        merges[commit] = merge_of(line, work, bases, prefix_of(bases, merges))
    return merges


def prefix_of(commits: Sequence[Oid], merges: dict[Oid, Merge]) -> str:
    """Later work on a history that was merged as a subtree goes to the same folder."""
    return next((merges[oid].prefix for oid in commits if oid in merges), "")


def merge_of(
    line: Mainline, work: NetChange, bases: Sequence[Oid], prefix: str
) -> Merge:
    """`bases` are those of the work's tip with the line, just before it arrived."""
    store, at = line.store, line.arrival(work.tip)

    def replay_under(folder: str) -> Replay:
        floor = line.floor(bases) if bases else at - 1
        return Replay(Target(line, floor, lambda path: folder + path), work)

    replay = replay_under(prefix)
    absent = replay.missing(at)
    left_out: dict[Change, Event] = {}
    for crossing in crossings(line, work.tip) if absent else ():
        merge, carrier, other, _, _ = crossing
        if not prefix and (prefix := subtree_prefix(store, merge, other, carrier)):
            replay = replay_under(prefix)
            absent = replay.missing(at)
        if _has_folder(line, carrier, prefix):
            crossing = crossing._replace(inside=prefix)
        elif _has_folder(line, merge, prefix):
            crossing = crossing._replace(into=prefix)
        for change in _dropped(replay, absent, crossing):
            left_out.setdefault(change, Event(at, merge))
    return Merge(replay, at, prefix, absent, left_out)


def _has_folder(line: Mainline, commit: Oid, prefix: str) -> bool:
    return bool(prefix and line.store.folder(commit, prefix.removesuffix("/")))


def _dropped(replay: Replay, absent: list[Change], crossing: Crossing) -> list[Change]:
    """Those of the changes on whose files the merge omits what git merges cleanly."""
    target, line = replay.target, replay.target.line
    doubtful = [change for change in absent if not _is_plain(line, crossing, change)]
    paths = set(_omitted(line, crossing)) if doubtful else set()
    if not paths:
        return []
    basenames = set(map(basename, paths))
    at = line.arrival(crossing.merge)

    def is_omitted(change: Change) -> bool:
        """Git may have merged it under a name that the target gave it or its folder."""
        path = change.path
        if not change.old and basename(path) in basenames:
            return True
        renamed = (target.where(path, at - 1), target.where(path, at))
        return not paths.isdisjoint((path, target.translate(path), *renamed))

    return list(filter(is_omitted, doubtful))


def _is_plain(line: Mainline, crossing: Crossing, change: Change) -> bool:
    """The merge took the file as it came, or had no choice but to pick a side."""
    store, name = line.store, crossing.inside + change.path
    carried = store.entry(crossing.carrier, name)
    if not carried:
        return False
    if carried == store.entry(crossing.merge, crossing.into + name):
        return True
    theirs = store.entry(crossing.other, crossing.into + name)
    return carried == change.new and line.merger.cannot_combine(change, theirs)


def _omitted(line: Mainline, crossing: Crossing) -> Iterator[str]:
    store, other = line.store, crossing.other
    automatic, conflicts = _merge_again(line, crossing)
    for change in store.diff(other, automatic):
        entry = store.entry(crossing.merge, change.path)
        if change.path in conflicts or entry == change.new:
            continue
        if entry and not change.old:  # renamed by the work, it has a base to merge from
            renames = store.renames(other, automatic).items()
            sources = (old for old, new in renames if new == change.path)
            change = change._replace(old=store.entry(other, next(sources, change.path)))
        if not line.merger.holds(change, entry):
            yield change.path


def _merge_again(line: Mainline, crossing: Crossing) -> Merged:
    store = line.store
    _, carrier, other, _, prefix = crossing
    if not prefix:
        return merge_commits(store, other, carrier)

    def with_folder(commit: Oid | None) -> Oid:
        folder = Entry(TREE, store.commit(commit).tree) if commit else None
        return store.trees.edited(store.root(other), {prefix.removesuffix("/"): folder})

    base = next(iter(store.merge_bases(other, carrier)), None)
    if not _has_folder(line, other, prefix):
        base = None
    ours = store.commit(other).tree
    return merge_trees(store, with_folder(base), ours, with_folder(carrier))


def is_carried_whole(line: Mainline, commit: Oid, paths: Sequence[str]) -> bool:
    """Every merge on the commit's way took these files as they were on its side.

    Nobody merged the work itself, so a conflict is no decision about it.
    """
    store, merger = line.store, line.merger
    for merge, carrier, other, _, _ in crossings(line, commit):
        base = next(iter(store.merge_bases(other, carrier)), None)
        for path in paths:
            change = Change(path, store.entry(base, path), store.entry(carrier, path))
            edit = Change(path, store.entry(other, path), store.entry(merge, path))
            is_held = merger.holds(change, edit.new)
            if not is_held and not makes_exactly(merger, edit, change):
                return False
    return True
