"""Finding the files of the user's that moving a checkout would overwrite.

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
from landed.verify.remedies.uncommitted import unfinished_command_remedies
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.text import listing

_NAMED_PATHS = 100  # in one command; the next call names any others


def refuse_if_unfinished(repo: Repo) -> None:
    """Raise if a rebase, a merge or the like has stopped half-way in this checkout."""
    if verb := repo.unfinished_command():
        cause = f"a {verb} is unfinished in {repo.path}"
        raise Stuck("DIRTY", cause, *unfinished_command_remedies(repo, verb))


def refuse_if_in_the_way(
    repo: Repo,
    store: Store,
    changes: Collection[Change],
    is_shared: bool = False,
    written_by_git: Collection[str] = (),
) -> None:
    """Raise if making these changes would overwrite a file of the user's.

    That is an edited, untracked or ignored one. It also raises if a rebase or the like
    is unfinished. The files in `written_by_git` do not count, being left by a move that
    was cut short. `is_shared` only changes the advice: the files may be anybody's.
    """
    refuse_if_unfinished(repo)
    edited, hidden = _edited_paths(repo, changes)
    in_the_way = (edited | _untracked_in_the_way(repo, store, changes)).difference(
        written_by_git
    )
    if paths := sorted(in_the_way or hidden):
        raise _files_in_the_way_error(repo, paths, hidden, is_shared)


def has_untracked_in_the_way(
    repo: Repo, store: Store, changes: Collection[Change]
) -> bool:
    """Return whether an untracked file, even an ignored one, is in the changes' way."""
    return bool(_untracked_in_the_way(repo, store, changes))


def refuse_to_overwrite_untracked(
    repo: Repo,
    store: Store,
    changes: Collection[Change],
    other_paths: Iterable[str] = (),
) -> None:
    """Raise if an untracked file, even an ignored one, is where a rebase will write.

    `other_paths` are paths that are in no change, as when git follows a renamed folder.
    """
    in_the_way = _untracked_in_the_way(repo, store, changes)
    for path in set(other_paths).difference(change.path for change in changes):
        on_disk = _files_blocking(repo.path, path, is_gitlink=False)
        in_the_way.update(each for each in on_disk if not store.entry(repo.head, each))
    if in_the_way:
        raise _files_in_the_way_error(repo, sorted(in_the_way), set(), is_shared=False)


def _files_in_the_way_error(
    repo: Repo, paths: list[str], hidden: set[str], is_shared: bool
) -> Stuck:
    """Return the error that names files in the way, with a remedy that puts them aside.

    `hidden` are the paths whose edits git has been told not to see.
    """
    cause = f"files are in the way in {repo.path}: {listing(paths)}"
    aside = _remedy_by_putting_aside(repo, paths)
    if hidden.issuperset(paths):  # which a stash would pass over
        flags = ("--no-assume-unchanged", "--no-skip-worktree")
        show = (repo.argv("update-index", flag, "--", *paths) for flag in flags)
        aside = local("let git see those edits", *show).then(aside)
    if is_shared:
        advice = "whoever works there has to commit those files, or move them"
        return Stuck("DIRTY", cause, advice, aside)
    return Stuck("DIRTY", cause, aside, "or commit them")


def _edited_paths(repo: Repo, changes: Collection[Change]) -> tuple[set[str], set[str]]:
    """Return the changed paths that the user has edited: visibly, and hidden from git.

    The second set is of those that are marked assume-unchanged or skip-worktree.
    """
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


def _untracked_in_the_way(
    repo: Repo, store: Store, changes: Collection[Change]
) -> set[str]:
    """Return the untracked files, ignored ones too, that the changes would replace."""
    on_disk = {
        path
        for change in changes
        if change.new
        for path in _files_blocking(repo.path, change.path, change.new.is_gitlink)
    }
    # Where letter case does not count, a file is found under its new name too.
    removed = (
        change.path
        for change in changes
        if not change.new and store.entry(repo.head, change.path)
    )
    removed_files = {path.casefold(): repo.path / path for path in removed}

    def is_removed_under_another_case(path: str) -> bool:
        """Return whether this is a removed file, named in another letter case."""
        removed_file = removed_files.get(path.casefold())
        if not removed_file or not os.path.lexists(removed_file):
            return False
        return os.path.samestat(removed_file.lstat(), (repo.path / path).lstat())

    return {
        path
        for path in on_disk
        if not store.entry(repo.head, path) and not is_removed_under_another_case(path)
    }


def _files_blocking(root: Path, path: str, is_gitlink: bool) -> Iterator[str]:
    """Yield the files on disk that are where this path, or a folder of it, has to go.

    If a folder is at the path, those are all the files in it.
    """
    for place in (*_parent_folders(path), Path(path)):
        if (root / place).is_symlink() or (root / place).is_file():
            yield str(place)
            return
    if not is_gitlink:  # which takes a folder as it is
        for top, folders, names in os.walk(root / path):
            links = [name for name in folders if Path(top, name).is_symlink()]
            for name in names + links:
                yield os.path.relpath(Path(top, name), root)


def _parent_folders(path: str) -> list[Path]:
    """List a relative path's folders, outermost first: `a` and `a/b` for `a/b/c`."""
    return [folder for folder in reversed(Path(path).parents) if folder != Path(".")]


def _remedy_by_putting_aside(repo: Repo, paths: list[str]) -> Remedy:
    """Return the remedy that stashes these files, or moves a repository they are in."""
    for folder in _parent_folders(paths[0]):
        if is_repo(repo.path / folder):  # a stash does not reach into it
            kept = repo.git_dir / f"landed-aside-{time.strftime('%Y%m%d-%H%M%S')}"
            move = argv("mv", repo.path / folder, kept)
            empty = argv("mkdir", repo.path / folder)
            return local(f"move the repository {folder} to {kept}", move, empty)
    named = paths[:_NAMED_PATHS]
    stash = repo.argv("--literal-pathspecs", "stash", "push", "--all", "--", *named)
    return local(f"move them to the stash of {repo.path}", stash)
