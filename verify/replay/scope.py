r"""Where some work begins, and the stretch of the target in which it can have landed.

          A---B---C      a branch
         /     \
    E---F---G---M---T    the target
       -3  -2  -1   0    its positions

    asked about    ancestry          the work    can have landed from
    B              MERGED            F..B        -2, just after the fork
    C              NOT_MERGED        B..C        -1, where B came in; F..B is a part
    G              FAST_FORWARDED    F..G        -2, as itself

A witness for C needs a step for the merged part, F..B at M, and one for B..C. If T is a
cherry-pick of C, that is B..C at T, and the two are accepted. The second alone is
refused, as M may have left A and B out.

After a fast-forward the graph does not show where the work begins. The caller is asked,
and if it does not know, the work is the last commit.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from landed.verify.checker.witness import Work
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.graph import Divergence
from landed.verify.git.net_change import IsExempt
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.replay.branch import Branch
from landed.verify.replay.floor_paths import files_since_forks
from landed.verify.replay.parts import (
    MergedPart,
    find_part_ends,
    inherited_folder,
    make_parts,
)
from landed.verify.replay.replay import Replay
from landed.verify.replay.target import TargetFiles

# Returns the commit at which the work begins, or None if that is not known.
FindFork = Callable[[], Oid | None]


class Ancestry(Enum):
    """How the work's tip stands to the target in the commit graph."""

    FAST_FORWARDED = auto()  # it is one of the target's first parents
    MERGED = auto()  # it is an ancestor of the target, through a merge
    NOT_MERGED = auto()  # the target lacks it
    NOTHING_TO_LAND = auto()  # a range that only undoes what the target never had


class Scope(NamedTuple):
    """The work's commits and changes, and where in the target to look for them."""

    ancestry: Ancestry
    branch: Branch
    target: TargetFiles
    start: Position  # the first that can have brought any of the work
    parts: Sequence[
        MergedPart
    ] = ()  # oldest first; the last is the tip's, if it is merged
    inherited: Sequence[Oid] = ()  # merged commits under the work that are not its own

    @property
    def history(self) -> FirstParentHistory:
        """Return the target's history."""
        return self.target.history

    @property
    def replay(self) -> Replay:
        """Return a new replay of the branch's net change on the target."""
        return Replay(self.target, self.branch.net)

    def move_into_folder(self, folder: str) -> "Scope":
        """Return the same scope, for work that a subtree merge put in this folder.

        The folder ends with a slash, or is "" for no change.
        """
        if not folder:
            return self
        floor = self.target.floor
        target = TargetFiles(self.history, floor, lambda path: folder + path)
        return self._replace(target=target)


def find_scope(history: FirstParentHistory, work: Work, fork: FindFork) -> Scope:
    """Return what the work consists of, and where in the target it can have landed.

    If the tip is only empty commits on top of merged work, the scope is that work's.
    `fork` is asked only after a fast-forward, when the graph no longer shows it.
    """
    divergence = history.divergence(work.tip)
    if work.starts and not divergence.own:
        return _merged_range_scope(history, work)
    if not all(map(history.has, work.starts)):
        return _backport_scope(history, work, divergence.bases)
    if not divergence.own:
        return _ancestor_scope(history, work, work.tip, fork)
    branch = _make_branch(history, divergence, work.is_exempt)
    if stamped := _stamped_commit(branch, fork):
        return _ancestor_scope(history, work, stamped, fork)
    parts, inherited = _merged_parts(history, work, branch.bases)
    target = files_since_forks(history, branch.bases, work.tip)
    start = _first_possible_landing(history, branch.bases)
    scope = Scope(Ancestry.NOT_MERGED, branch, target, start, parts, inherited)
    return scope.move_into_folder(inherited_folder(branch.bases, parts))


def _first_possible_landing(
    history: FirstParentHistory, bases: Sequence[Oid]
) -> Position:
    """Return the first position that can have brought work with these merge bases.

    That is the one after their floor. It is the floor itself if a base is not a first
    parent, as that may have come in together with the work.
    """
    floor = history.floor(bases)
    return floor + 1 if all(base in history for base in bases) else floor


def _make_branch(
    history: FirstParentHistory, divergence: Divergence, is_exempt: IsExempt | None
) -> Branch:
    """Return the branch, or raise `TooShallow` if its history may be cut off."""
    boundary = history.store.shallow_boundary
    if boundary and (not divergence.bases or boundary.intersection(divergence.own)):
        raise history.store.too_shallow_error()
    return Branch(history, divergence, is_exempt)


def _merged_parts(
    history: FirstParentHistory,
    work: Work,
    commits: Sequence[Oid],
    merged_tip: Oid | None = None,
) -> tuple[list[MergedPart], list[Oid]]:
    """Return the work's merged parts at and under the commits, and what it inherited.

    The second list has the ends of other people's merged parts, on which it rests.
    `merged_tip` is the work's own, whatever else is known of it.
    """

    def is_before_the_range(commit: Oid) -> bool:
        """Return whether the commit is a start of the range, or an ancestor of one."""
        return commit in history.store.merge_bases(commit, *work.starts)

    def is_own(commit: Oid) -> bool:
        """Return whether a merged commit is a part of the work."""
        if commit == merged_tip:
            return True
        return not is_before_the_range(commit) and not work.is_inherited(commit)

    ends = find_part_ends(history, commits, is_own)
    inherited = [end for end in ends.unwanted if not is_before_the_range(end)]
    return make_parts(history, ends.wanted, work.is_exempt), inherited


def _stamped_commit(branch: Branch, fork: FindFork) -> Oid | None:
    """Return the landed tip to which the branch has only added empty commits.

    Return None if it has other commits, or has no work under the empty ones.
    """
    store = branch.store
    if len(branch.bases) != 1 or branch.net:
        return None
    (base,) = branch.bases
    if store.skip_empty_commits(branch.tip) != store.skip_empty_commits(base):
        return None
    if base not in branch.history:
        return base
    start = fork()
    return base if start and start != base and store.reaches(base, start) else None


# The target has the commits.


def _ancestor_scope(
    history: FirstParentHistory, work: Work, tip: Oid, fork: FindFork
) -> Scope:
    """Return the scope of a branch whose tip was merged or fast-forwarded."""
    if tip in history:
        first = _fast_forward_start(history, tip, fork)
        return _fast_forward_scope(history, first, tip, work.is_exempt)
    bases = history.bases_before_arrival(tip)
    divergence = Divergence.read(history.store, tip, bases)
    branch = _make_branch(history, divergence, work.is_exempt)
    parts, inherited = _merged_parts(history, work, [tip], merged_tip=tip)
    target = parts[-1].target
    start = max(_first_possible_landing(history, bases), target.floor)
    return Scope(Ancestry.MERGED, branch, target, start, parts, inherited)


def _fast_forward_start(history: FirstParentHistory, tip: Oid, fork: FindFork) -> Oid:
    """Return the commit at which fast-forwarded work begins.

    That is the fork if it is known, or else the parent of the last commit that is not
    empty. A root commit is its own start.
    """
    store, start = history.store, fork()
    if start and store.reaches(tip, start):
        return start
    last = store.skip_empty_commits(tip)
    if last in store.shallow_boundary:
        raise store.too_shallow_error()
    return store.first_parent(last) or last


def _fast_forward_scope(
    history: FirstParentHistory, start: Oid, tip: Oid, is_exempt: IsExempt | None
) -> Scope:
    """Return the scope of work whose tip is one of the target's first parents."""
    branch = Branch(history, Divergence(tip, (start,), own=[]), is_exempt)
    position = history.arrival(tip)
    target = TargetFiles(history, position)
    return Scope(Ancestry.FAST_FORWARDED, branch, target, position)


def _merged_range_scope(history: FirstParentHistory, work: Work) -> Scope:
    """Return the scope of a range whose end was merged or fast-forwarded."""
    if work.tip in history:
        return _fast_forward_scope(history, work.starts[0], work.tip, work.is_exempt)
    divergence = Divergence.read(history.store, work.tip, work.starts)
    branch = _make_branch(history, divergence, work.is_exempt)
    part = MergedPart(history, branch.net, branch.start, is_range=True)
    return Scope(Ancestry.MERGED, branch, part.target, part.target.floor + 1, [part])


# The target lacks even the start of the range.


def _backport_scope(
    history: FirstParentHistory, work: Work, forks: tuple[Oid, ...]
) -> Scope:
    """Return the scope of a range whose start is not an ancestor of the target.

    `forks` are where the range's own branch parted from the target.
    """
    store = history.store
    if not forks and store.shallow_boundary:
        raise store.too_shallow_error()
    divergence = Divergence.read(store, work.tip, work.starts)
    branch = Branch(history, divergence, work.is_exempt, is_backport=True)
    target = files_since_forks(history, forks, work.tip, branch.net.base)
    start = _first_lacking(Replay(target, branch.net))
    if start is None:
        return Scope(Ancestry.NOTHING_TO_LAND, branch, target, TIP)
    return Scope(Ancestry.NOT_MERGED, branch, target, start)


def _first_lacking(replay: Replay) -> Position | None:
    """Return the first position after the floor from which a change has to land.

    That is where the target first lacks one. Return None if it never does.
    """
    target = replay.target
    firsts = []
    for change in replay.net.changes:
        positions = target.version_positions(change.path, target.floor)
        first = next((p for p in positions if not replay.holds(change, p)), None)
        if first == target.floor:
            return first + 1
        if first is not None:
            firsts.append(first)
    return min(firsts, default=None)
