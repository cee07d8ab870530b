"""Files of the user's that moving a checkout would overwrite.

Git protects edited and untracked files only at the last moment, and ignored ones not
at all.
"""

import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import plumbing
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.store import Change, Store
from landed.verify.support.remedy import Remedy, argv, discards, local
from landed.verify.support.text import listing

_NAMED_PATHS = 100  # in one command; the next call names any others


def refuse_if_unfinished(repo: Repo) -> None:
    if verb := repo.unfinished():
        raise Stuck(
            "DIRTY",
            f"a {verb} is unfinished in {repo.path}",
            f"a person has to finish the {verb}, or give it up",
            local(
                f"go on with the {verb}", repo.argv_without_editor(verb, "--continue")
            ),
            discards(f"give up the {verb}", repo.argv(verb, "--abort")),
        )


def refuse_if_in_the_way(
    repo: Repo, store: Store, changes: Collection[Change], is_shared: bool = False
) -> None:
    refuse_if_unfinished(repo)
    refuse_to_overwrite(repo, store, changes, is_shared)


def refuse_to_overwrite(
    repo: Repo, store: Store, changes: Collection[Change], is_shared: bool
) -> None:
    """In a shared checkout, such as an original's, the files may be anybody's."""
    edited, hidden = _edited(repo, changes)
    paths = sorted(edited | _untracked(repo, store, changes)) or sorted(hidden)
    if not paths:
        return
    cause = f"files are in the way in {repo.path}: {listing(paths)}"
    aside = _put_aside(repo, paths)
    if hidden.issuperset(paths):  # which a stash would pass over
        flags = ("--no-assume-unchanged", "--no-skip-worktree")
        show = (repo.argv("update-index", flag, "--", *paths) for flag in flags)
        aside = local("let git see those edits", *show).then(aside)
    if is_shared:
        advice = "whoever works there has to commit those files, or move them"
        raise Stuck("DIRTY", cause, advice, aside)
    raise Stuck("DIRTY", cause, aside, "or commit them")


def _edited(repo: Repo, changes: Collection[Change]) -> tuple[set[str], set[str]]:
    """Those that git shows as edited, and those whose edits it was told to hide."""
    if _are_as_committed(repo, changes):
        return set(), set()
    changed = {change.path for change in changes}
    # Git leaves a submodule's own files alone, so one that lags is not in the way.
    edited = {
        file.path
        for file in repo.status()
        if file.path in changed and (file.is_staged or not file.is_submodule)
    }
    return edited, changed.intersection(repo.hidden_edits())


def _are_as_committed(repo: Repo, changes: Collection[Change]) -> bool:
    """An index of just these files spares git a look at all of a large checkout."""
    flags = ("--cached", "--quiet", "--ignore-submodules=none")
    staged = ("diff-index", *flags, "HEAD", "--")
    if not repo.head or repo.git.call(*staged, ok=(0, 1)).returncode:
        return False
    entries = {c.path: c.old for c in changes if c.old and not c.old.is_gitlink}
    with TemporaryDirectory(prefix="landed-") as folder:
        git = plumbing.with_index(repo.git, Path(folder, "index"))
        plumbing.set_entries(git, entries, {}, len(repo.head))
        return not git.call("update-index", "--refresh", ok=(0, 1)).returncode


def _untracked(repo: Repo, store: Store, changes: Collection[Change]) -> set[str]:
    """Ignored files included."""
    found = {
        path
        for change in changes
        if change.new
        for path in _files_at(repo.path, change.path, change.new.is_gitlink)
    }
    # Where letter case does not count, a file is found under its new name too.
    leaving = {c.path.casefold(): repo.path / c.path for c in changes if not c.new}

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
