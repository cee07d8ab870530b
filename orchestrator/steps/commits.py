"""Writing trees and commits in a user's repository, with git's plumbing commands.

No ref, index or file of theirs changes.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.git.store import Entry, Store
from landed.verify.remote.remote import Remote


def set_index_entries(
    git: Git, entries: Mapping[str, Entry | None], id_length: int
) -> None:
    """Set these paths in git's index, and remove those that are given None.

    `id_length` is the number of hex digits in an object id of this repository.
    """
    # Removals go first, as a file may take a folder's place.
    rows = [
        b"0 %s\t%s\0" % (b"0" * id_length, os.fsencode(path))
        for path, entry in entries.items()
        if not entry
    ]
    rows += [
        b"%s %s\t%s\0" % (entry.mode, entry.id.encode(), os.fsencode(path))
        for path, entry in entries.items()
        if entry
    ]
    git("update-index", "-z", "--index-info", stdin=b"".join(rows))


def edited_tree(
    repo: Repo, commit: Oid | None, entries: Mapping[str, Entry | None]
) -> Oid:
    """Write and return the commit's tree with these paths set, or removed if None.

    With no commit, it begins from the empty tree.
    """
    turned_off = ("splitIndex", "sparseCheckout", "ignoreStat", "fsmonitor")
    git = repo.git.with_config(*(f"core.{setting}=false" for setting in turned_off))
    with TemporaryDirectory(prefix="landed-") as folder:
        git = git.with_env(GIT_INDEX_FILE=str(Path(folder, "index")))
        git("read-tree", commit or "--empty")
        set_index_entries(git, entries, len(commit or ""))
        return git("write-tree")


def commit_tree(git: Git, tree: str, parents: Sequence[Oid], message: str) -> Oid:
    """Write and return a commit, which is signed if the user's commits are."""
    signs = git("config", "--type=bool", "commit.gpgSign", ok=(0, 1)) == "true"
    options = ["-S"] if signs else []
    for parent in parents:
        options += ["-p", parent]
    return git("commit-tree", *options, tree, stdin=os.fsencode(message))


def copy_commit(repo: Repo, commit: Oid, tree: Oid, parents: Sequence[Oid]) -> Oid:
    """Write and return a commit with the author, date and message of `commit`."""
    flags = ("-1", "--no-show-signature", "--encoding=UTF-8", "--date=raw")
    shown = repo.git("log", *flags, "--format=%an%n%ae%n%ad%n%B", commit, "--")
    name, email, date, message = shown.split("\n", 3)
    git = repo.git.with_config("i18n.commitEncoding=UTF-8").with_env(
        GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=f"@{date}"
    )
    return commit_tree(git, tree, parents, message)


def fetch_from_scratch(repo: Repo, store: Store, commit: Oid) -> None:
    """Fetch into the repo a commit that only the store's scratch repository has."""
    Remote(repo, str(store.git.path)).fetch(commit)


def commit_scratch_tree(
    repo: Repo, store: Store, scratch: Oid, parents: Sequence[Oid], message: str
) -> Oid:
    """Write and return a commit of the user's own, with a scratch commit's tree."""
    tree = store.commit(scratch).tree
    fetch_from_scratch(repo, store, store.write_commit(tree, *parents))
    return commit_tree(repo.git, tree, parents, f"{message}\n")
