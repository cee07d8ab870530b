"""What is taken out of the work's commits before they land: state files and stamps.

This writes new commits, and moves no branch.
"""

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.steps import commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.records.claims import is_stamp


def committed_state_files(route: PushPlan) -> list[str]:
    """List the state files that landing the tip as it is would write on the base."""
    if route.has_landed:
        return []
    return [change.path for change in _state_files_in(route, route.tip.commit)]


def tip_without_them(route: PushPlan) -> Oid:
    """Return the tip, rewritten if need be to have no state files and no stamps.

    A commit that had nothing but state files is left out. Where the base is merged in
    and no commit is replayed, an old stamp stays.
    """
    repo, store = route.repo_state.repo, route.repo_state.store
    has_state_files = bool(committed_state_files(route))
    drops_stamps = not route.merges_the_base
    rewritten: dict[Oid, Oid] = {}
    for commit in route.commits:
        tree, old_parents, _ = store.commit(commit)
        parents = [rewritten.get(parent, parent) for parent in old_parents]
        if drops_stamps and is_stamp(store, commit):
            rewritten[commit] = parents[0]
            continue
        unwanted = _state_files_in(route, commit) if has_state_files else []
        if unwanted:
            tree = commits.edited_tree(repo, commit, {c.path: c.old for c in unwanted})
        is_emptied = len(parents) == 1 and tree == store.commit(parents[0]).tree
        if is_emptied and not store.is_empty(commit):
            rewritten[commit] = parents[0]
        elif unwanted or parents != list(old_parents):
            rewritten[commit] = commits.copy_commit(repo, commit, tree, parents)
    return rewritten.get(route.tip.commit, route.tip.commit)


def _state_files_in(route: PushPlan, commit: Oid) -> list[Change]:
    """List the state files that the work has written, up to this commit."""
    state = route.repo_state
    if not state.files.is_state_file(".plan"):  # work-end keeps none here
        return []
    starts = state.store.merge_bases(commit, route.onto, *route.left_behind)
    changes = state.store.changes(next(iter(starts), None), commit)
    return [change for change in changes if change.new and state.files.is_state(change)]
