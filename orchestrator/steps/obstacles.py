"""Files of the user's that moving a checkout would overwrite.

Git protects edited and untracked files only at the last moment, and ignored ones not
at all.
"""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from landed.orchestrator.state.outcomes import Stuck
from landed.verify.git import status
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.store import Change, Store
from landed.verify.remedies.uncommitted import for_unfinished
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.text import listing

_NAMED_PATHS = 100  # in one command; the next call names any others


def refuse_if_unfinished(repo: Repo) -> None:
    """Raise if a rebase, a merge or the like has stopped half-way in this checkout."""
    if verb := repo.unfinished():
        cause = f"a {verb} is unfinished in {repo.path}"
        raise Stuck("DIRTY", cause, *for_unfinished(repo, verb))


def refuse_if_in_the_way(
    repo: Repo,
    store: Store,
    changes: Collection[Change],
    is_shared: bool = False,
    written_by_git: Collection[str] = (),
) -> None:
    """Raise if making these changes would overwrite a file of the user's.

    In a shared checkout, such as an original's, the files may be anybody's.
    """
    refuse_if_unfinished(repo)
    edited, hidden = _edited(repo, changes)
    in_the_way = (edited | _untracked(repo, store, changes)).difference(written_by_git)
    if paths := sorted(in_the_way) or sorted(hidden):
        raise _in_the_way(repo, paths, hidden, is_shared)


def has_untracked(repo: Repo, store: Store, changes: Collection[Change]) -> bool:
    """Return whether an untracked file, even an ignored one, is in the changes' way."""
    return bool(_untracked(repo, store, changes))


def refuse_to_overwrite_untracked(
    repo: Repo, store: Store, changes: Collection[Change], more: Iterable[str] = ()
) -> None:
    """Raise if an untracked file, even an ignored one, is where a rebase will write.

    `more` are paths that are in no change, as when git follows a renamed folder.
    """
    found = _untracked(repo, store, changes)
    for path in set(more).difference(change.path for change in changes):
        on_disk = _files_at(repo.path, path, is_gitlink=False)
        found.update(each for each in on_disk if not store.entry(repo.head, each))
    if found:
        raise _in_the_way(repo, sorted(found), set(), is_shared=False)


def _in_the_way(
    repo: Repo, paths: list[str], hidden: set[str], is_shared: bool
) -> Stuck:
    cause = f"files are in the way in {repo.path}: {listing(paths)}"
    aside = _put_aside(repo, paths)
    if hidden.issuperset(paths):  # which a stash would pass over
        flags = ("--no-assume-unchanged", "--no-skip-worktree")
        show = (repo.argv("update-index", flag, "--", *paths) for flag in flags)
        aside = local("let git see those edits", *show).then(aside)
    if is_shared:
        advice = "whoever works there has to commit those files, or move them"
        return Stuck("DIRTY", cause, advice, aside)
    return Stuck("DIRTY", cause, aside, "or commit them")


def _edited(repo: Repo, changes: Collection[Change]) -> tuple[set[str], set[str]]:
    """Return the paths that git shows as edited, and those whose edits it hides."""
    changed = {change.path for change in changes}
    if not changed:
        return set(), set()
    # Naming them spares git a look at all of a large checkout.
    named = sorted(changed) if len(changed) <= _NAMED_PATHS else []
    # Git leaves a submodule's own files alone, so one that lags is not in the way.
    edited = {
        file.path
        for file in status.read(repo.quiet, named)
        if file.path in changed and (file.is_staged or not file.is_submodule)
    }
    return edited, changed.intersection(status.hidden_edits(repo.quiet, named))


def _untracked(repo: Repo, store: Store, changes: Collection[Change]) -> set[str]:
    """Return the untracked files, ignored ones too, that the changes would replace."""
    found = {
        path
        for change in changes
        if change.new
        for path in _files_at(repo.path, change.path, change.new.is_gitlink)
    }
    # Where letter case does not count, a file is found under its new name too.
    removed = (c.path for c in changes if not c.new and store.entry(repo.head, c.path))
    leaving = {path.casefold(): repo.path / path for path in removed}

    def is_leaving(path: str) -> bool:
        twin = leaving.get(path.casefold())
        if not twin or not os.path.lexists(twin):
            return False
        return os.path.samestat(twin.lstat(), (repo.path / path).lstat())

    return {p for p in found if not store.entry(repo.head, p) and not is_leaving(p)}


def _files_at(root: Path, path: str, is_gitlink: bool) -> Iterator[str]:
    """What is on disk where this entry, or one of its folders, has to go."""
    for place in (*reversed(Path(path).parents[:-1]), Path(path)):
        if (root / place).is_symlink() or (root / place).is_file():
            yield str(place)
            return
    if not is_gitlink:  # which takes a folder as it is
        for top, folders, names in os.walk(root / path):
            links = [name for name in folders if Path(top, name).is_symlink()]
            yield from (os.path.relpath(Path(top, n), root) for n in names + links)


def _put_aside(repo: Repo, paths: list[str]) -> Remedy:
    for folder in reversed(Path(paths[0]).parents[:-1]):
        if is_repo(repo.path / folder):  # a stash does not reach into it
            kept = repo.git_dir / f"landed-aside-{time.strftime('%Y%m%d-%H%M%S')}"
            move = argv("mv", repo.path / folder, kept)
            empty = argv("mkdir", repo.path / folder)
            return local(f"move the repository {folder} to {kept}", move, empty)
    named = paths[:_NAMED_PATHS]
    stash = repo.argv("--literal-pathspecs", "stash", "push", "--all", "--", *named)
    return local(f"move them to the stash of {repo.path}", stash)
