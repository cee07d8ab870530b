"""A required step vouches for the work that it saw, and for no other."""

from collections.abc import Mapping
from typing import NamedTuple

from landed.orchestrator.state import snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State, StepState
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.problem import Problem


class Pass(NamedTuple):
    step: Step
    trees: Mapping[str, Oid]  # what each repo had checked out
    attempts: int


def seen_by(close: Close, repos: Snapshot, step: Step) -> dict[str, Oid]:
    """Every tip and, under `REPO:HEAD`, the commit that the step gets to see."""
    if not step.required:
        return {}
    seen = snapshot.tips(repos.values())
    for name, repo_state in repos.items():
        tip = repo_state.tip_to_land
        is_switched_to = name in close.record.worked and name in close.names_for(step)
        if head := tip.commit if tip and is_switched_to else repo_state.repo.head:
            seen[f"{name}:HEAD"] = repo_state.store.past_empty(head)
    return seen


def finish(
    close: Close, repos: Snapshot, step: Step, state: State, produced: int = 0
) -> None:
    """For a step that ends without a run of its command."""
    tips = seen_by(close, repos, step)
    close.set(step.key, StepState(state, produced=produced, tips=tips))


def _tree_seen(repo_state: RepoState, state: StepState) -> Oid | None:
    """An earlier release noted only the tips."""
    name, tip = repo_state.member.name, repo_state.tip_to_land
    commit = state.tips.get(f"{name}:HEAD") or state.tips.get(
        f"{name}:{tip and tip.name}"
    )
    store = repo_state.store
    return store.commit(commit).tree if commit and store.find(commit) else None


def trees_seen(repos: Snapshot, state: StepState) -> dict[str, Oid]:
    seen = {name: _tree_seen(each, state) for name, each in repos.items()}
    return {name: tree for name, tree in seen.items() if tree}


def has_moved(close: Close, repos: Snapshot, step: Step) -> bool:
    """Since the step passed or failed."""
    state, names = close.progress.of(step.key), close.names_for(step)
    if snapshot.has_moved((repos[name] for name in names), state.tips):
        return True
    for repo_state in (repos[name] for name in names if name in close.record.worked):
        tip = repo_state.tip_to_land
        tree = tip and repo_state.store.commit(tip.commit).tree
        is_another = tip and tree != _tree_seen(repo_state, state)
        if is_another and not snapshot.is_published(repo_state):
            return True
    return False


def has_passed(close: Close, repos: Snapshot, step: Step) -> bool:
    state = close.progress.of(step.key)
    is_done = state.state is State.DONE and not state.recheck
    return is_done and not has_moved(close, repos, step)


def passes(close: Close, repos: Snapshot) -> list[Pass]:
    found = []
    for step in close.plan.configured:
        if step.required and has_passed(close, repos, step):
            state = close.progress.of(step.key)
            found.append(Pass(step, trees_seen(repos, state), max(state.attempts, 1)))
    return found


def unmet(close: Close, repos: Snapshot) -> dict[str, Problem]:
    """The required steps that have not passed on the work as it is now."""
    problems = {}
    for step in close.plan.configured:
        if step.required and not has_passed(close, repos, step):
            state = close.progress.of(step.key)
            why = state.error or "it has not run on the work as it is now"
            cause = f"the required step {step.key} has not passed: {why}"
            problems[step.key] = Problem(cause, *state.remedies)
    return problems


def carry_over(close: Close, repo_state: RepoState, old: Oid, new: Oid) -> None:
    """After our own clean move of a tip.

    A judgment stands, but its `check` has to pass again. A command stands only if the
    tree is the same.
    """
    store, prefix = repo_state.store, f"{repo_state.member.name}:"
    old, new = store.past_empty(old), store.past_empty(new)
    is_same_tree = store.commit(old).tree == store.commit(new).tree
    tip = repo_state.tip_to_land
    keys = [f"{prefix}HEAD", *([prefix + tip.name] if tip else [])]
    for step in close.plan.configured:
        state = close.progress.of(step.key)
        moved = [key for key in keys if state.tips.get(key) == old]
        if moved and (is_same_tree or step.is_judgment):
            state.tips |= dict.fromkeys(moved, new)
            is_its_repo = repo_state.member.name in close.names_for(step)
            if step.config and step.config.check and is_its_repo and not is_same_tree:
                state.recheck = True
    close.save()
