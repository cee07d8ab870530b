"""Where some work begins, and the stretch of the target in which it can have landed."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from landed.verify.checker.witness import Work
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.graph import Divergence
from landed.verify.git.run import Oid
from landed.verify.replay.branch import Branch
from landed.verify.replay.parts import (
    Part,
    folder_under,
    merged_ends,
    parts_of,
)
from landed.verify.replay.replay import Replay
from landed.verify.replay.target import TargetFiles

Fork = Callable[[], Oid | None]


class Ancestry(Enum):
    FAST_FORWARDED = auto()  # the tip was fast-forwarded
    MERGED = auto()  # it is an ancestor of the target, through a merge
    NOT_MERGED = auto()  # the target lacks it
    NOTHING_TO_LAND = auto()  # a range that only undoes what the target never had


class Scope(NamedTuple):
    kind: Ancestry
    branch: Branch
    target: TargetFiles
    start: int  # the first position that can have brought any of the work
    parts: Sequence[Part] = ()  # oldest first; the last is the tip's, if it is merged
    inherited: Sequence[Oid] = ()  # merged commits under the work that are not its own

    @property
    def history(self) -> FirstParentHistory:
        return self.target.history

    @property
    def replay(self) -> Replay:
        return Replay(self.target, self.branch.net)

    def under(self, folder: str) -> "Scope":
        """The same, for work that a subtree merge put in a folder."""
        target = TargetFiles(
            self.history, self.target.floor, lambda path: folder + path
        )
        return self._replace(target=target) if folder else self


def scope_of(line: FirstParentHistory, work: Work, fork: Fork) -> Scope:
    """If the tip is only empty commits on top of merged work, the scope is that work's.

    `fork` is asked only after a fast-forward, when the graph no longer shows it.
    """
    tip, divergence = work.tip, line.divergence(work.tip)
    if work.starts and not divergence.own:
        return _of_merged_range(line, work)
    if not all(map(line.has, work.starts)):
        return _of_backport(line, work, divergence.bases)
    if not divergence.own:
        return _of_ancestor(line, work, tip, fork)
    branch = _branch(line, work, divergence)
    if below := _work_under_stamps(branch, fork):
        return _of_ancestor(line, work, below, fork)
    parts, inherited = _parts_under(line, work, branch.bases)
    floor = line.floor(branch.bases)
    start = _first_after(line, branch.bases)
    scope = Scope(
        Ancestry.NOT_MERGED, branch, TargetFiles(line, floor), start, parts, inherited
    )
    return scope.under(folder_under(branch.bases, parts))


def _first_after(line: FirstParentHistory, bases: Sequence[Oid]) -> int:
    """A merge base that is off the line may have come in together with the work."""
    floor = line.floor(bases)
    return floor + 1 if all(base in line for base in bases) else floor


def _branch(line: FirstParentHistory, work: Work, divergence: Divergence) -> Branch:
    boundary = line.store.shallow_boundary
    if boundary and (not divergence.bases or boundary.intersection(divergence.own)):
        raise line.store.too_shallow()
    return Branch(line, divergence, work.is_exempt)


def _parts_under(
    line: FirstParentHistory, work: Work, commits: Sequence[Oid], tip: Oid | None = None
) -> tuple[list[Part], list[Oid]]:
    def is_before_the_range(commit: Oid) -> bool:
        return commit in line.store.merge_bases(commit, *work.starts)

    def is_own(commit: Oid) -> bool:
        if commit == tip:
            return True
        return not is_before_the_range(commit) and not work.is_inherited(commit)

    own, others = merged_ends(line, commits, is_own)
    inherited = [commit for commit in others if not is_before_the_range(commit)]
    return parts_of(line, own, work.is_exempt), inherited


def _work_under_stamps(branch: Branch, fork: Fork) -> Oid | None:
    store, line = branch.store, branch.history
    if len(branch.bases) != 1 or branch.net:
        return None
    (below,) = branch.bases
    if store.past_empty(branch.tip) != store.past_empty(below):
        return None
    if below not in line:
        return below
    start = fork()
    return below if start and start != below and store.reaches(below, start) else None


def _of_ancestor(line: FirstParentHistory, work: Work, tip: Oid, fork: Fork) -> Scope:
    if tip in line:
        return of_fast_forward(line, work, _start_of(line, tip, fork), tip)
    bases = line.bases_before(tip)
    branch = _branch(line, work, Divergence.at(line.store, tip, bases))
    parts, inherited = _parts_under(line, work, [tip], tip)
    target = parts[-1].target
    start = max(_first_after(line, bases), target.floor)
    return Scope(Ancestry.MERGED, branch, target, start, parts, inherited)


def _start_of(line: FirstParentHistory, tip: Oid, fork: Fork) -> Oid:
    store, start = line.store, fork()
    if start and store.reaches(tip, start):
        return start
    last = store.past_empty(tip)
    if last in store.shallow_boundary:
        raise store.too_shallow()
    return store.first_parent(last) or last


def of_fast_forward(
    line: FirstParentHistory, work: Work, start: Oid, tip: Oid
) -> Scope:
    branch = Branch(line, Divergence(tip, (start,), own=[]), work.is_exempt)
    at = line.arrival(tip)
    return Scope(Ancestry.FAST_FORWARDED, branch, TargetFiles(line, at), at)


def _of_merged_range(line: FirstParentHistory, work: Work) -> Scope:
    if work.tip in line:
        return of_fast_forward(line, work, work.starts[0], work.tip)
    branch = _branch(line, work, Divergence.at(line.store, work.tip, work.starts))
    part = Part(line, branch.net, branch.start, is_range=True)
    return Scope(Ancestry.MERGED, branch, part.target, part.target.floor + 1, [part])


def _of_backport(line: FirstParentHistory, work: Work, forks: tuple[Oid, ...]) -> Scope:
    """`forks` are where the range's own line parted from the target."""
    store = line.store
    if not forks and store.shallow_boundary:
        raise store.too_shallow()
    divergence = Divergence.at(store, work.tip, work.starts)
    branch = Branch(line, divergence, work.is_exempt, is_from_another_line=True)
    target = TargetFiles(line, line.floor(forks), _older_names(branch, forks))
    start = _first_lacking(Replay(target, branch.net))
    if start is None:
        return Scope(Ancestry.NOTHING_TO_LAND, branch, target, 0)
    return Scope(Ancestry.NOT_MERGED, branch, target, start)


def _older_names(branch: Branch, forks: tuple[Oid, ...]) -> Callable[[str], str]:
    """The range's own line may have renamed files since it parted from the target."""
    store, base = branch.store, branch.net.base
    edited = [change.path for change in branch.net.changes if change.old]
    if not (forks and base) or all(store.entry(forks[0], path) for path in edited):
        return str
    older = {new: old for old, new in store.renames(forks[0], base).items()}
    return lambda path: older.get(path, path)


def _first_lacking(replay: Replay) -> int | None:
    target, firsts = replay.target, []
    for change in replay.work.changes:
        turns = target.turns(change.path, target.floor)
        first = next((at for at in turns if not replay.holds(change, at)), None)
        if first == target.floor:
            return first + 1
        if first is not None:
            firsts.append(first)
    return min(firsts, default=None)
