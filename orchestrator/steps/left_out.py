"""Taking state files and stamps out of the work's commits before they land.

State files are those in which work-end keeps its own notes, such as `.plan`. This
writes new commits, and moves no branch.
"""

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.steps import commits
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.records.claims import is_stamp


def committed_state_files(plan: PushPlan) -> list[str]:
    """List the state files that landing the tip as it is would write on the base.

    Those are work-end's notes, such as `.plan`, that the work has added or edited.
    """
    if plan.has_landed:
        return []
    return [change.path for change in _state_file_changes(plan, plan.tip.commit)]


def rewrite_without_state_files(plan: PushPlan) -> Oid:
    """Return the tip, rewritten if need be to have no state files and no stamps.

    A commit that had nothing but state files is left out. Where the base is merged in
    and no commit is replayed, an old stamp stays.
    """
    repo, store = plan.repo_state.repo, plan.store
    has_state_files = bool(committed_state_files(plan))
    drops_stamps = not plan.merges_the_base
    rewritten: dict[Oid, Oid] = {}
    for commit in plan.commits:
        old = store.commit(commit)
        parents = [rewritten.get(parent, parent) for parent in old.parents]
        if drops_stamps and is_stamp(store, commit):
            rewritten[commit] = parents[0]
            continue
        tree = old.tree
        unwanted = _state_file_changes(plan, commit) if has_state_files else []
        if unwanted:
            as_before = {change.path: change.old for change in unwanted}
            tree = commits.edited_tree(repo, commit, as_before)
        is_empty_now = len(parents) == 1 and tree == store.commit(parents[0]).tree
        if is_empty_now and not store.is_empty(commit):
            rewritten[commit] = parents[0]
        elif unwanted or parents != list(old.parents):
            rewritten[commit] = commits.copy_commit(repo, commit, tree, parents)
    return rewritten.get(plan.tip.commit, plan.tip.commit)


def _state_file_changes(plan: PushPlan, commit: Oid) -> list[Change]:
    """List the state files that the work has added or edited, up to this commit."""
    files = plan.repo_state.files
    if not files.is_state_file(".plan"):  # work-end keeps none here
        return []
    merge_bases = plan.store.merge_bases(commit, plan.onto, *plan.left_behind)
    start = merge_bases[0] if merge_bases else None
    changes = plan.store.changes(start, commit)
    return [
        change for change in changes if change.new and files.is_state_change(change)
    ]
