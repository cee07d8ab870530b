r"""The parts of a branch that merges have already made ancestors of the target.

      A---B---C---D      the branch
     /     \   \
    F-------M---N        the target

One part is A and B, which came in with M. Another is C, which came in with N. Each has
to be proved like any other work, as a merge may have left its content out.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from landed.verify.checker.carrying import changes_left_out
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.position import Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.floor_paths import files_since_forks
from landed.verify.replay.replay import Replay
from landed.verify.replay.subtree import subtree_folder
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property


class MergedPart:
    """The commits from `start` to `end`, which one merge brought to the target."""

    def __init__(
        self,
        history: FirstParentHistory,
        net: NetChange,
        start: Oid | None,
        folder: str = "",
        is_range: bool = False,
    ) -> None:
        """Find the merge, the folder that got the files, and the changes absent there.

        `folder` is that of the part under it, where later work on a subtree goes too.
        """
        self.history = history
        self.net = net
        self.start = start
        self.end = net.tip
        self.is_range = is_range
        self.position: Position = history.arrival(self.end)  # of the merge
        self._use_folder(folder)
        if (
            self.absent
            and not folder
            and (subtree := subtree_folder(history, self.end))
        ):
            self._use_folder(subtree)

    def _use_folder(self, folder: str) -> None:
        """Replay the part as if its files lay under this folder of the target.

        `absent` then has those of its changes that the target lacks at the merge.
        """
        forks = self.history.bases_before_arrival(self.end)
        self.folder = folder
        if forks and not folder:
            start = self.start if self.is_range else None
            self.target = files_since_forks(self.history, forks, self.end, start)
        else:
            floor = self.history.floor(forks) if forks else self.position - 1
            self.target = TargetFiles(self.history, floor, lambda path: folder + path)
        self.replay = Replay(self.target, self.net)
        self.absent = self.replay.missing(self.position)  # for whatever reason

    @cached_property
    def dropped(self) -> dict[Change, Oid]:
        """Return those of the absent changes that a merge left out, with that merge."""
        history = self.history
        by_whole = {
            self.net.change_since_source(change): change for change in self.absent
        }
        starts = [self.start] if self.start and self.is_range else []
        dropped = changes_left_out(
            history,
            history.merger,
            self.end,
            list(by_whole),
            is_original=True,
            starts=starts,
        )
        return {by_whole[change]: merge for change, merge in dropped.items()}

    def later_arrivals(self, changes: Iterable[Change], tip: Oid) -> dict[Change, bool]:
        """Map each change to whether the merge or a later target commit has it.

        The branch may have gone on to edit the file, up to `tip`. Then either version
        will do, and the key is the one that came, or else the tip's. A change that the
        branch has undone is left out.
        """
        has_come = {}
        for change in changes:
            latest = change._replace(new=self.history.store.entry(tip, change.path))
            if latest.new == latest.old:
                continue
            if self._is_held_later(change):
                has_come[change] = True
            else:
                has_come[latest] = self._is_held_later(latest)
        return has_come

    def _is_held_later(self, change: Change) -> bool:
        """Return whether the merge or any later commit of the target holds a change."""
        return self.replay.next_holding(change, self.position) is not None


class PartEnds(NamedTuple):
    """The last commits of some merged parts."""

    wanted: list[Oid]  # oldest first
    unwanted: list[Oid]  # nothing under these was looked at


def find_part_ends(
    history: FirstParentHistory,
    commits: Sequence[Oid],
    is_wanted: Callable[[Oid], bool],
) -> PartEnds:
    """Return the commits that merges brought to the target, at and under `commits`.

    Each is the last commit of a merged part. They come in two lists, by `is_wanted`.
    The walk stops at the target's first parents, and at each end that is not wanted.
    """
    wanted: list[Oid] = []
    unwanted: list[Oid] = []
    waiting = list(commits)
    for commit in waiting:
        if commit in history or commit in wanted or commit in unwanted:
            continue
        if is_wanted(commit):
            wanted.append(commit)
            waiting += history.bases_before_arrival(commit)
        else:
            unwanted.append(commit)
    return PartEnds(sorted(wanted, key=history.arrival), unwanted)


def make_parts(
    history: FirstParentHistory, ends: Sequence[Oid], is_exempt: IsExempt | None
) -> list[MergedPart]:
    """List the merged part that ends with each of these commits, given oldest first."""
    parts: list[MergedPart] = []
    for end in ends:
        bases = history.bases_before_arrival(end)
        net = NetChange(history.store, bases, end, is_exempt)
        start = next(iter(bases), None)
        parts.append(MergedPart(history, net, start, inherited_folder(bases, parts)))
    return parts


def inherited_folder(bases: Sequence[Oid], parts: Sequence[MergedPart]) -> str:
    """Return the subtree folder of the part that ends with one of the bases, or ""."""
    return next((part.folder for part in parts if part.end in bases), "")
