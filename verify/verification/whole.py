"""Would a fresh clone get all of the work? Git holds only pointers to some of it.

For work that adds no submodule commit and no LFS file, nothing here starts a process.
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
    is_certain: bool  # False if the place could not be asked


class Additions(NamedTuple):
    """What some work adds that lives outside the repository's objects."""

    repo: Repo
    store: Store
    tip: Oid
    url: str  # what a fresh clone would be made from
    gitlinks: dict[str, Oid]
    pointers: list[Pointer]
    before: Mapping[str, Entry | None]

    def gaps(self) -> list[Gap]:
        return [*self.submodule_gaps(), *self.lfs_gaps()]

    def lfs_gaps(self) -> Iterator[Gap]:
        if not self.pointers:
            return
        try:
            absent = lfs.absent(
                self.repo, self.store, self.tip, self.url, self.pointers
            )
        except LandedError as problem:
            yield Gap(problem, is_certain=False)
            return
        if absent:
            yield Gap(lfs.not_uploaded(self.repo, self.url, absent), is_certain=True)

    def submodule_gaps(self) -> Iterator[Gap]:
        """Their own submodules and LFS objects included, if they are checked out."""
        if not self.gitlinks:
            return
        urls = submodules.urls(self.store, self.tip, self.url)
        for path, commit in self.gitlinks.items():
            url = urls.get(path)
            try:
                if not url:
                    yield Gap(submodules.not_declared(path), is_certain=True)
                elif submodules.is_out_of_reach(url, self.url):
                    yield Gap(submodules.on_this_disk(path, url), is_certain=True)
                elif not submodules.can_fetch(self.repo, url, commit):
                    problem = submodules.not_pushed(self.repo, path, url, commit)
                    yield Gap(problem, is_certain=True)
                else:
                    yield from self._inside(path, url, commit)
            except LandedError as problem:
                yield Gap(problem, is_certain=False)

    def _inside(self, path: str, url: str, commit: Oid) -> list[Gap]:
        inner = submodules.checkout_with(self.repo, path, commit)
        if not inner:
            return []
        before = self.before[path]
        with FetchingStore(inner) as store:
            start = store.find(before.id) if before and before.is_gitlink else None
            changed = {c.path: c.old for c in store.changes(start, commit)}
            return _among(inner, store, commit, url, changed).gaps()


def additions(repo_state: RepoState, tip: Tip) -> Additions:
    """Only what is still in the tip's tree counts."""
    repo, store = repo_state.repo, repo_state.store
    start = repo_state.judge.start_of(tip)
    changed = _made_here(repo_state, tip) if tip.role is Role.BASE else {}
    if start or not (tip.role is Role.BASE or repo_state.judge.has_landed(tip)):
        changed |= {c.path: c.old for c in store.changes(start, tip.commit)}
    return _among(repo, store, tip.commit, _cloned_from(repo_state), changed)


def _made_here(repo_state: RepoState, tip: Tip) -> dict[str, Entry | None]:
    """On the base itself, only the reflog can tell the work from everyone else's."""
    repo, store = repo_state.repo, repo_state.store
    log = repo.reflog(HEADS + tip.name)
    moves = [*log[::-1], *repo.reflog("HEAD")[::-1]]
    made = list(dict.fromkeys(move.commit for move in moves if move.made_the_commit))
    changed: dict[str, Entry | None] = {}
    for commit in made[:_LATEST_COMMITS] if log else [tip.commit]:
        first, *merged = store.commit(commit).parents or (None,)
        for path, old, new in store.changes(first, commit):
            is_theirs = any(store.entry(other, path) == new for other in merged)
            if new and not is_theirs and store.entry(tip.commit, path) == new:
                changed[path] = old
    return changed


def _cloned_from(repo_state: RepoState) -> str:
    source = repo_state.destination.source
    return source.clone_url if source else str(repo_state.original.path)


def _among(
    repo: Repo, store: Store, tip: Oid, url: str, changed: Mapping[str, Entry | None]
) -> Additions:
    entries = {path: entry for path in changed if (entry := store.entry(tip, path))}
    gitlinks = {path: entry.id for path, entry in entries.items() if entry.is_gitlink}
    files = {path: entry.id for path, entry in entries.items() if entry.is_file}
    pointers = lfs.pointers(store, tip, files)
    return Additions(repo, store, tip, url, gitlinks, pointers, changed)
