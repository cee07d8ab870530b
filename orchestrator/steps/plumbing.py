"""Writing trees and commits in a user's repository. No ref, index or file changes."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.git.store import Entry, Store
from landed.verify.remote.remote import Remote
from landed.verify.support.problem import Problem

Stages = Mapping[str, Sequence[bytes]]  # for each path in conflict, its index rows

_AUTHOR = re.compile(rb"(?m)^author (.*?) ?<(.*)> (\d+ [-+]\d+)$")
_ENCODING = re.compile(rb"(?m)^encoding (.+)$")


class Authorship(NamedTuple):
    """What a commit keeps when it is replayed."""

    name: str
    email: str
    date: str
    message: str
    encoding: str


def authorship(store: Store, commit: Oid) -> Authorship:
    head, _, message = store.read(commit).partition(b"\n\n")
    author, encoding = _AUTHOR.search(head), _ENCODING.search(head)
    if not author:
        raise Problem(f"{commit} has no author", "amend it with --reset-author")
    fields = (*author.groups(), message, encoding[1] if encoding else b"UTF-8")
    return Authorship(*map(os.fsdecode, fields))


def stages_in(rows: Iterable[bytes]) -> Stages:
    stages: dict[str, list[bytes]] = {}
    for row in filter(None, rows):
        stages.setdefault(os.fsdecode(row.partition(b"\t")[2]), []).append(row)
    return stages


def with_index(git: Git, file: Path) -> Git:
    """A plain one of our own, whatever the user's settings make of theirs."""
    off = ("splitIndex", "sparseCheckout", "ignoreStat", "fsmonitor")
    plain = git.with_config(*(f"core.{setting}=false" for setting in off))
    return plain.with_env(GIT_INDEX_FILE=str(file))


def set_entries(
    git: Git, entries: Mapping[str, Entry | None], stages: Stages, id_length: int
) -> None:
    """In git's index. Removals go first, as a file may take a folder's place."""
    gone = [*(path for path, entry in entries.items() if not entry), *stages]
    rows = [b"0 %s\t%s" % (b"0" * id_length, os.fsencode(path)) for path in gone]
    rows += [
        b"%s %s\t%s" % (entry.mode, entry.id.encode(), os.fsencode(path))
        for path, entry in entries.items()
        if entry and path not in stages
    ]
    rows += [row for each in stages.values() for row in each]
    git("update-index", "-z", "--index-info", stdin=b"\0".join([*rows, b""]))


def edited_tree(
    repo: Repo, commit: Oid | None, entries: Mapping[str, Entry | None]
) -> Oid:
    """The commit's tree with these paths set, and without those given None."""
    with TemporaryDirectory(prefix="landed-") as folder:
        git = with_index(repo.git, Path(folder, "index"))
        git("read-tree", commit or "--empty")
        set_entries(git, entries, {}, len(commit or ""))
        return git("write-tree")


def signs(git: Git) -> bool:
    """`commit-tree` does not read this setting."""
    return git("config", "--type=bool", "commit.gpgSign", ok=(0, 1)) == "true"


def commit_tree(
    git: Git, tree: str, parents: Sequence[Oid], message: str, sign: bool | None = None
) -> Oid:
    """Unless told, it is signed if the user's commits are."""
    options = ["-S"] if (signs(git) if sign is None else sign) else []
    options += [word for parent in parents for word in ("-p", parent)]
    return git("commit-tree", *options, tree, stdin=os.fsencode(message))


def commit_like(
    git: Git,
    original: Authorship,
    tree: Oid,
    parents: Sequence[Oid],
    sign: bool | None = None,
) -> Oid:
    git = git.with_config(f"i18n.commitEncoding={original.encoding}").with_env(
        GIT_AUTHOR_NAME=original.name,
        GIT_AUTHOR_EMAIL=original.email,
        GIT_AUTHOR_DATE=f"@{original.date}",
    )
    return commit_tree(git, tree, parents, original.message, sign)


def fetch_from_scratch(repo: Repo, store: Store, commit: Oid) -> None:
    Remote(repo, str(store.git.path)).fetch(commit)


def adopt(
    repo: Repo, store: Store, scratch: Oid, parents: Sequence[Oid], message: str
) -> Oid:
    """A commit of the user's own, with the tree of a scratch commit."""
    tree = store.commit(scratch).tree
    fetch_from_scratch(repo, store, store.write_commit(tree, *parents))
    return commit_tree(repo.git, tree, parents, f"{message}\n")
