"""Telling one task's part of a commit that has the work of several.

If a task is stacked on another and lands first, one squash has them both. The commits
that went into it are then known only to the reflogs of their branches.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.state.landed_work import commits_made_on, copy_identity
from landed.verify.git.merge import merge_trees
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Verdict
from landed.verify.releases.landed_commits import has_edits_of_its_own


class TaskPart(NamedTuple):
    """What a task has contributed to a commit of the base."""

    commits: list[Oid]  # as they were on its branch, oldest first
    is_whole: bool  # the commit of the base has nothing else


def find_part(state: RepoState, branch: str, landing: Oid) -> TaskPart | None:
    """Return a branch's own commits that went into `landing`.

    Return None if its reflog does not tell whose each change is.
    """
    store = state.store
    tip = _tip_that_landed(state, branch, landing)
    if not tip:
        return None
    merges = store.commits(tip, [landing], "--merges")
    if any(has_edits_of_its_own(store, merge) for merge in merges):
        return None
    made = {copy_identity(store, each) for each in commits_made_on(state.repo, branch)}
    created_at = state.repo.reflog(HEADS + branch)[0].commit
    inherited = {
        copy_identity(store, each) for each in store.commits(created_at, [landing])
    }
    own = []
    for commit in store.commits(tip, [landing], "--no-merges"):
        if store.is_empty(commit):
            continue
        identity = copy_identity(store, commit)
        is_own, is_inherited = identity in made, identity in inherited
        if is_own == is_inherited:  # it looks like both, or like neither
            return None
        if is_own:
            own.append(commit)
    if not own:
        return None
    return TaskPart(own, _is_whole_change(store, own, landing))


def branches_that_began(repo: Repo, store: Store, landing: Oid) -> list[str]:
    """List the branches on which the first commit of a squash was made."""
    wanted = copy_identity(store, landing)
    repo.read_reflogs(HEADS + branch for branch in repo.branches)
    return [
        branch
        for branch in repo.branches
        if any(
            copy_identity(store, each) == wanted
            for each in commits_made_on(repo, branch)
        )
    ]


def _tip_that_landed(state: RepoState, branch: str, landing: Oid) -> Oid | None:
    """Return the branch's latest tip whose work came to the base as `landing`."""
    for move in reversed(state.repo.reflog(HEADS + branch)):
        if state.store.reaches(move.commit, landing):
            continue
        finding = state.judge.prove_content(move.commit, landing)
        if finding.verdict is Verdict.LANDED and finding.landing == landing:
            return move.commit
    return None


def _is_whole_change(store: Store, commits: Sequence[Oid], landing: Oid) -> bool:
    """Return whether reverting these commits would leave nothing of `landing`."""
    empty_tree = store.write("tree", b"")
    tree = store.commit(landing).tree
    for commit in reversed(commits):
        before = store.root_tree(store.first_parent(commit)) or empty_tree
        merged = merge_trees(store, store.commit(commit).tree, tree, before)
        if merged.conflicts:
            return False
        tree = store.commit(merged.commit).tree
    return tree == (store.root_tree(store.first_parent(landing)) or empty_tree)
