"""A workspace's documents also count as landed once their project's base has them."""

import os
from collections.abc import Iterator

from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.slot import workspace
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property


def written(repo_state: RepoState, tip: Tip) -> list[Change]:
    """The files that a tip's own commits added or edited."""
    start = repo_state.judge.start_of(tip)
    changes = repo_state.store.diff(start, tip.commit) if start else []
    return [
        change
        for change in changes
        if change.new and not repo_state.files.is_state(change)
    ]


def blob_on_disk(repo_state: RepoState, path: str) -> Oid | None:
    file = repo_state.repo.path / path
    if file.is_symlink() or not os.path.isfile(file):
        return None
    return repo_state.repo.git("hash-object", "--", path)


class Documents:
    def __init__(self, repo_state: RepoState) -> None:
        self.repo_state = repo_state
        self.serves = repo_state.member.serves or {}

    @cached_property
    def promoted(self) -> frozenset[Oid]:
        """The blobs on some paired project's base, at every hop that decides for it."""
        slot, blobs = self.repo_state.slot, frozenset[Oid]()
        for name in self.serves:
            with RepoState(slot, slot.member(name), self.repo_state.offline) as project:
                tips = {hop.tip for hop in project.destination.deciding_places}
                blobs |= frozenset.intersection(*(_blobs(project, tip) for tip in tips))
        return blobs

    def is_exempt(self, change: Change) -> bool:
        if self.repo_state.files.is_state(change):
            return True
        new = change.new
        return bool(new and new.is_file and new.id in self.promoted)

    def is_saved(self, path: str) -> bool:
        """This uncommitted file's bytes have been promoted."""
        return blob_on_disk(self.repo_state, path) in self.promoted

    def unpromoted(self, tip: Tip) -> Iterator[str]:
        config = self.repo_state.slot.config
        for change in written(self.repo_state, tip):
            wanted = any(
                workspace.wants_promotion(change.path, sub, config)
                for sub in self.serves.values()
            )
            if wanted and not self.is_exempt(change):
                yield change.path


def _blobs(project: RepoState, tip: Oid | LandedError) -> frozenset[Oid]:
    if isinstance(tip, LandedError):
        return frozenset()
    return frozenset(project.store.git("ls-tree", "-r", "--object-only", tip).split())
