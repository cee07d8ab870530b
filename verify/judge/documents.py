"""A workspace's documents also count as landed once their project's base has them."""

import os
from collections.abc import Iterator

from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.slot import workspace
from landed.verify.support.threads import cached_property


def written_files(repo_state: RepoState, tip: Tip) -> list[Change]:
    """List the files that a tip's own commits added or edited, state files aside."""
    start = repo_state.judge.work_start(tip)
    if not start:
        return []
    return [
        change
        for change in repo_state.store.diff(start, tip.commit)
        if change.new and not repo_state.files.is_state_change(change)
    ]


def blob_on_disk(repo_state: RepoState, path: str) -> Oid | None:
    """Return the blob id of a file in the checkout, or None if it is not regular."""
    repo = repo_state.repo
    file = repo.path / path
    if file.is_symlink() or not os.path.isfile(file):
        return None
    return repo.git("hash-object", "--", path)


class Documents:
    """Tells which files of a workspace have been promoted to a project's base."""

    def __init__(self, repo_state: RepoState) -> None:
        self._repo_state = repo_state
        self._subfolders = repo_state.member.serves or {}  # by project

    def is_exempt(self, change: Change) -> bool:
        """Return whether a change need not land.

        That is so for a state file, and for a file whose new content some project's
        base has already, at any path.
        """
        if self._repo_state.files.is_state_change(change):
            return True
        new = change.new
        return bool(new and new.is_file and new.id in self._promoted_blobs)

    def is_promoted(self, path: str) -> bool:
        """Return whether a project's base has the bytes of this uncommitted file."""
        return blob_on_disk(self._repo_state, path) in self._promoted_blobs

    def unpromoted_paths(self, tip: Tip) -> Iterator[str]:
        """Yield the tip's documents that ought to be promoted, and have not been."""
        config = self._repo_state.slot.config
        for change in written_files(self._repo_state, tip):
            is_wanted = any(
                workspace.wants_promotion(change.path, subfolder, config)
                for subfolder in self._subfolders.values()
            )
            if is_wanted and not self.is_exempt(change):
                yield change.path

    @cached_property
    def _promoted_blobs(self) -> set[Oid]:
        """Return the blobs that some project's base has in every place that decides."""
        slot, offline = self._repo_state.slot, self._repo_state.offline
        blobs: set[Oid] = set()
        for name in self._subfolders:
            with RepoState(slot, slot.member(name), offline) as project:
                tips = {place.commit for place in project.destination.deciding_places}
                in_each_place = [_list_blobs(project.store, tip) for tip in tips]
                blobs |= set.intersection(*in_each_place)
        return blobs


def _list_blobs(store: Store, commit: Oid | None) -> set[Oid]:
    """Return the id of every file in the commit's tree, or none without a commit."""
    if not commit:
        return set()
    return set(store.git("ls-tree", "-r", "--object-only", commit).split())
