"""The parts of a branch that merges have already made ancestors of the target."""

from collections.abc import Callable, Iterable, Sequence

from landed.verify.checker.carrying import left_out
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.replay import Replay
from landed.verify.replay.subtree import folder_of
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property


class Part:
    """The commits up to `end`, which came in together at one position.

    `folder` is that of the part under it, as later work on a subtree goes there too.
    """

    def __init__(
        self,
        line: FirstParentHistory,
        net: NetChange,
        start: Oid | None,
        folder: str = "",
        is_range: bool = False,
    ) -> None:
        self.is_range = is_range
        self.history, self.net, self.start, self.end = line, net, start, net.tip
        self.at = line.arrival(self.end)
        self._look_in(folder)
        if self.absent and not folder and (folder := folder_of(line, self.end)):
            self._look_in(folder)

    def _look_in(self, folder: str) -> None:
        forks = self.history.bases_before(self.end)
        floor = self.history.floor(forks) if forks else self.at - 1
        self.folder = folder
        self.target = TargetFiles(self.history, floor, lambda path: folder + path)
        self.replay = Replay(self.target, self.net)
        self.absent = self.replay.missing(self.at)  # for whatever reason

    @cached_property
    def dropped(self) -> dict[Change, Oid]:
        """Those of the absent changes that a merge left out, with that merge."""
        line = self.history
        whole = {self.net.with_source(change): change for change in self.absent}
        starts = [self.start] if self.start and self.is_range else []
        dropped = left_out(line, line.merger, self.end, list(whole), True, starts)
        return {whole[change]: merge for change, merge in dropped.items()}

    def as_it_stands(self, changes: Iterable[Change], tip: Oid) -> dict[Change, bool]:
        """Each change, and whether the target got it later.

        The branch may have gone on to edit the file. Then either version will do.
        """
        fates = {}
        for change in changes:
            latest = change._replace(new=self.history.store.entry(tip, change.path))
            if latest.new != latest.old:
                held = next(filter(self._is_held_later, (change, latest)), None)
                fates[held or latest] = bool(held)
        return fates

    def _is_held_later(self, change: Change) -> bool:
        return self.replay.next_holding(change, self.at) is not None


def merged_ends(
    line: FirstParentHistory, commits: Sequence[Oid], is_wanted: Callable[[Oid], bool]
) -> tuple[list[Oid], list[Oid]]:
    """These ancestors and the merged commits that they rest on, if off the line.

    First come the wanted ones, oldest first, and then those at which they stop.
    """
    wanted: list[Oid] = []
    others: list[Oid] = []
    waiting = list(commits)
    for commit in waiting:
        if commit in line or commit in wanted or commit in others:
            continue
        if is_wanted(commit):
            wanted.append(commit)
            waiting += line.bases_before(commit)
        else:
            others.append(commit)
    return sorted(wanted, key=line.arrival), others


def parts_of(
    line: FirstParentHistory, ends: Sequence[Oid], is_exempt: IsExempt | None
) -> list[Part]:
    parts: list[Part] = []
    for end in ends:
        bases = line.bases_before(end)
        net = NetChange(line.store, bases, end, is_exempt)
        start = next(iter(bases), None)
        parts.append(Part(line, net, start, folder_under(bases, parts)))
    return parts


def folder_under(commits: Sequence[Oid], parts: Sequence[Part]) -> str:
    return next((part.folder for part in parts if part.end in commits), "")
