"""Rebasing and merging away from the checkout. It writes objects, and nothing else.

It runs in the user's repository, so that their merge drivers and settings apply.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.steps import plumbing
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid, last_words
from landed.verify.git.store import Store

_MERGE = (
    "merge-tree",
    "--write-tree",
    "-z",
    "--no-messages",
    "--allow-unrelated-histories",
)


class Conflict(NamedTuple):
    commit: Oid  # a throw-away one, whose files have the conflict markers
    stages: plumbing.Stages


class Replayed(NamedTuple):
    head: Oid  # as far as it went
    conflict: Conflict | None = None
    left: Sequence[Oid] = ()  # the commit that conflicts, and those after it


def replay(repo: Repo, store: Store, commits: Sequence[Oid], onto: Oid) -> Replayed:
    """Merges are left out, and so are stamps and whatever else changes nothing."""
    picks = [
        commit
        for commit in commits
        if len(store.commit(commit).parents) < 2 and not store.is_empty(commit)
    ]
    head, signs = onto, plumbing.signs(repo.git)
    for index, commit in enumerate(picks):
        parents, before = store.commit(commit).parents, store.commit(head).tree
        if parents == (head,):
            head = commit
            continue
        # On the commit's own parent, so that git merges the change of that one commit.
        tree = _merged(repo, _throwaway(repo, before, *parents), commit)
        if isinstance(tree, Conflict):
            return Replayed(head, tree, picks[index:])
        if tree != before:
            original = plumbing.authorship(store, commit)
            head = plumbing.commit_like(repo.git, original, tree, [head], signs)
    return Replayed(head)


def merge(repo: Repo, ours: Oid, theirs: Oid, message: str) -> Replayed:
    tree = _merged(repo, ours, theirs)
    if isinstance(tree, Conflict):
        return Replayed(ours, tree)
    return Replayed(plumbing.commit_tree(repo.git, tree, [ours, theirs], message))


def _merged(repo: Repo, ours: Oid, theirs: Oid) -> Oid | Conflict:
    done = repo.git.call(*_MERGE, ours, theirs, ok=(0, 1))
    tree, *rows = done.stdout.split(b"\0")
    # A blob that git could not write would otherwise pass for a conflict.
    if not tree or b"error:" in done.stderr:
        raise GitFailed(f"git merge-tree failed: {last_words(done.stderr)}")
    if not done.returncode:
        return tree.decode()
    return Conflict(_throwaway(repo, tree.decode()), plumbing.stages_in(rows))


def _throwaway(repo: Repo, tree: Oid, *parents: Oid) -> Oid:
    links = [word for parent in parents for word in ("-p", parent)]
    return repo.git("commit-tree", *links, "-m", "landed: one side of a merge", tree)
