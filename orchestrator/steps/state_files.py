"""Taking work-end's state files out of a branch's commits, and off the base.

The files stay on disk as they are, and a ref keeps the commits as they were.
"""

from landed.orchestrator.publish.route import Route
from landed.orchestrator.state import required
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import checkout, plumbing, workbench
from landed.orchestrator.steps.move import Goal
from landed.verify.git.run import Oid
from landed.verify.git.store import Change


def committed(way: Route) -> list[str]:
    """The state files that landing the tip as it is would write on the base."""
    if way.has_landed:
        return []
    tip = way.tip.commit
    return [change.path for change in _written(way, _start(way, tip), tip)]


def _start(way: Route, commit: Oid) -> Oid | None:
    """The newest commit under this one that is not part of the work."""
    bases = way.repo_state.store.merge_bases(commit, way.onto, *way.left_behind)
    return next(iter(bases), None)


def _written(way: Route, start: Oid | None, commit: Oid) -> list[Change]:
    changes = way.repo_state.store.changes(start, commit)
    return [
        each for each in changes if each.new and way.repo_state.files.is_state(each)
    ]


def leave_out(close: Close, way: Route) -> None:
    name, repo_state, tip = way.name, way.repo_state, way.tip
    repo = workbench.switch_to(repo_state, tip)
    paths, rewritten = committed(way), _rewrite(way)
    known = close.record.left_out.get(name, [])
    left_out = {**close.record.left_out, name: sorted({*known, *paths})}
    close.remember(close.record._replace(left_out=left_out))
    close.keep_rewritten(repo, tip.name, tip.commit)
    goal = Goal(rewritten, tip.name, "landed: leave state files out")
    checkout.move_clone(repo_state, repo, goal, spared=paths)
    required.carry_over(close, repo_state, tip.commit, rewritten)
    close.log("state-files-left-out", repo=name, paths=paths, old=tip.commit)


def _rewrite(way: Route) -> Oid:
    """The new tip. A commit that had nothing but state files is left out."""
    repo, store = way.repo_state.repo, way.repo_state.store
    new: dict[Oid, Oid] = {}
    for commit in way.commits:
        old_parents = list(store.commit(commit).parents)
        parents = [new.get(parent, parent) for parent in old_parents]
        unwanted = _written(way, _start(way, commit), commit)
        if not unwanted and parents == old_parents:
            continue
        tree = plumbing.edited_tree(repo, commit, {c.path: c.old for c in unwanted})
        if len(parents) == 1 and tree == store.commit(parents[0]).tree:
            new[commit] = parents[0]
        else:
            original = plumbing.authorship(store, commit)
            new[commit] = plumbing.commit_like(repo.git, original, tree, parents)
    return new[way.tip.commit]
