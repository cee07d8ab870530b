"""Finding out whether a fresh clone would get all of the work.

Git holds only pointers to submodule commits and LFS objects. For work that adds none of
those, nothing here starts a process.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Entry, Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import lfs, submodules
from landed.verify.remote.lfs import Pointer
from landed.verify.remote.store import FetchingStore
from landed.verify.support.errors import LandedError

# Of the commits that a reflog shows were made here. Each costs a diff, and older ones
# have been verified before.
_LATEST_COMMITS = 500


class Gap(NamedTuple):
    """Something that a fresh clone would not get, or might not."""

    error: LandedError
    is_certain: bool  # False if its server could not be asked


class Additions(NamedTuple):
    """The submodule commits and LFS pointers that some work adds."""

    repo: Repo
    store: Store
    tip: Oid
    url: str  # what a fresh clone would be made from
    gitlinks: dict[str, Oid]  # each submodule's commit, by its path
    pointers: list[Pointer]
    before: Mapping[str, Entry | None]  # what each changed path held before the work

    def gaps(self) -> list[Gap]:
        """List the submodule commits and LFS objects that a clone might not get."""
        return [*self.submodule_gaps(), *self.lfs_gaps()]

    def lfs_gaps(self) -> Iterator[Gap]:
        """Yield one gap if the server lacks any of the LFS objects, or will not say."""
        if not self.pointers:
            return
        try:
            absent = lfs.find_missing_objects(
                self.repo, self.store, self.tip, self.url, self.pointers
            )
        except LandedError as error:
            yield Gap(error, is_certain=False)
            return
        if absent:
            yield Gap(
                lfs.not_uploaded_error(self.repo, self.url, absent), is_certain=True
            )

    def submodule_gaps(self) -> Iterator[Gap]:
        """Yield a gap for each submodule commit that a fresh clone could not fetch.

        A submodule that is checked out is searched for gaps of its own too.
        """
        if not self.gitlinks:
            return
        urls = submodules.declared_urls(self.store, self.tip, self.url)
        for path, commit in self.gitlinks.items():
            url = urls.get(path)
            try:
                if not url:
                    yield Gap(submodules.not_declared_error(path), is_certain=True)
                elif submodules.is_out_of_reach(url, self.url):
                    yield Gap(submodules.local_url_error(path, url), is_certain=True)
                elif not submodules.can_fetch(self.repo, url, commit):
                    unpushed = submodules.not_pushed_error(self.repo, path, url, commit)
                    yield Gap(unpushed, is_certain=True)
                else:
                    yield from self._nested_gaps(path, url, commit)
            except LandedError as error:
                yield Gap(error, is_certain=False)

    def _nested_gaps(self, path: str, url: str, commit: Oid) -> list[Gap]:
        """List the gaps within a submodule's new commit, if its checkout has that."""
        inner = submodules.find_checkout(self.repo, path, commit)
        if not inner:
            return []
        before = self.before[path]
        with FetchingStore(inner) as store:
            start = (
                store.find_commit(before.id) if before and before.is_gitlink else None
            )
            changed = _changed_paths(store, start, commit)
            return _pick_additions(inner, store, commit, url, changed).gaps()


def find_additions(repo_state: RepoState, tip: Tip) -> Additions:
    """Return the submodule commits and LFS pointers that the tip's work adds.

    Only what is still in the tip's tree counts.
    """
    repo, store = repo_state.repo, repo_state.store
    start = repo_state.judge.work_start(tip)
    is_base = tip.role is Role.BASE
    changed = _paths_committed_here(repo, store, tip) if is_base else {}
    # Unlanded work that has no start begins with a root commit.
    if start or not (is_base or repo_state.judge.has_landed(tip)):
        changed |= _changed_paths(store, start, tip.commit)
    remote = repo_state.destination.source
    url = remote.clone_url if remote else str(repo_state.original.path)
    return _pick_additions(repo, store, tip.commit, url, changed)


def _changed_paths(
    store: Store, start: Oid | None, tip: Oid
) -> dict[str, Entry | None]:
    """Map each path that differs between two commits to its old entry, or None."""
    return {change.path: change.old for change in store.changes(start, tip)}


def _paths_committed_here(
    repo: Repo, store: Store, tip: Tip
) -> dict[str, Entry | None]:
    """Map each path whose content at the tip was committed here to its earlier entry.

    On the base itself, only the reflog can tell the work from everyone else's. Without
    a reflog, the last commit is taken for the work.
    """
    if log := repo.reflog(HEADS + tip.name):
        latest_first = [*reversed(log), *reversed(repo.reflog("HEAD"))]
        made = (entry.commit for entry in latest_first if entry.made_the_commit)
        commits = list(dict.fromkeys(made))[:_LATEST_COMMITS]
    else:
        commits = [tip.commit]
    changed: dict[str, Entry | None] = {}
    for commit in commits:
        merged = store.commit(commit).parents[1:]
        for path, old, new in store.commit_changes(commit):
            is_theirs = any(store.entry(other, path) == new for other in merged)
            if new and not is_theirs and store.entry(tip.commit, path) == new:
                changed[path] = old
    return changed


def _pick_additions(
    repo: Repo, store: Store, tip: Oid, url: str, changed: Mapping[str, Entry | None]
) -> Additions:
    """Return the submodule commits and LFS pointers that the tip has at these paths."""
    entries = {path: entry for path in changed if (entry := store.entry(tip, path))}
    gitlinks = {path: entry.id for path, entry in entries.items() if entry.is_gitlink}
    files = {path: entry.id for path, entry in entries.items() if entry.is_file}
    pointers = lfs.find_pointers(store, tip, files)
    return Additions(repo, store, tip, url, gitlinks, pointers, changed)
