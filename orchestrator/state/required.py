"""Whether the required steps have passed. Each vouches only for the work that it saw.

A judgment saw the branches as they stood when it was answered. A command, or a
judgment's `check`, saw the trees of all the repos together.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from landed.orchestrator.state import pushed, snapshot
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State, StepState
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.errors import LandedError


class RelatedBase(NamedTuple):
    """The tip of the base in a repo that is staged only because of `[depends]`."""

    commit: Oid
    tree: Oid


class Candidate(NamedTuple):
    """What is tested and pushed: a commit for each covered repo, by the repo's name."""

    commits: Mapping[str, Oid]
    trees: Mapping[str, Oid]
    deciding: Collection[str]  # the repos in which another tree needs another run
    related: Mapping[str, RelatedBase] = {}  # tested beside those, and never pushed

    @property
    def staged_commits(self) -> dict[str, Oid]:
        """Return the commits of the covered repos and the related ones, by name."""
        related = {name: base.commit for name, base in self.related.items()}
        return {**related, **self.commits}

    @property
    def staged_trees(self) -> dict[str, Oid]:
        """Return the trees of the covered repos and the related ones, by name."""
        related = {name: base.tree for name, base in self.related.items()}
        return {**related, **self.trees}

    def as_stored(self) -> dict[str, Oid]:
        """Return the commits by the keys `repo:HEAD`, as a step's `tips` has them."""
        return {f"{name}:HEAD": commit for name, commit in self.staged_commits.items()}


class Pass(NamedTuple):
    """A required step that has passed, and the trees that it passed on."""

    step: Step
    trees: Mapping[str, Oid]  # what each repo had checked out
    attempts: int  # the runs that it took, with the one that passed


def record_answer(
    close: Close, repos: Snapshot, step: Step, state: State, produced: int = 0
) -> None:
    """Store how a step has ended on the caller's word, and which work it saw."""
    seen = {}
    if step.required:
        seen = snapshot.tips(repos.values())
        for name, repo in repos.items():
            base_tips = repo.destination.known_tips
            if name in close.record.worked and repo.tip_to_land:
                seen[f"{name}:HEAD"] = repo.tip_to_land.commit
            elif base_tips:
                seen[f"{name}:HEAD"] = base_tips[-1]
    close.save_step(step.key, StepState(state, produced=produced, tips=seen))


def has_seen(repos: Snapshot, state: StepState, candidate: Candidate) -> bool:
    """Return whether a step's command last ran on the candidate's trees.

    Only the repos in `candidate.deciding` are compared, and the related ones by their
    commits. It is False for a step that has not run.
    """
    for name, base in candidate.related.items():
        if state.tips.get(f"{name}:HEAD") != base.commit:
            return False
    return bool(state.tips) and all(
        _tree_seen(repos[name], state) == candidate.trees[name]
        for name in candidate.deciding
    )


def _tree_seen(repo: RepoState, state: StepState) -> Oid | None:
    """Return a repo's tree as a step saw it, or None if that is not known.

    A progress file of the first release has only the branches, and no `repo:HEAD`.
    """
    name, tip = repo.member.name, repo.tip_to_land
    commit = state.tips.get(f"{name}:HEAD")
    if not commit and tip:
        commit = state.tips.get(f"{name}:{tip.name}")
    store = repo.store
    return store.commit(commit).tree if commit and store.find_commit(commit) else None


def has_moved(close: Close, repos: Snapshot, step: Step) -> bool:
    """Return whether the work has got commits since a judgment was answered."""
    judged = (repos[name] for name in close.repo_names_for_step(step))
    return snapshot.has_moved(judged, close.progress.step_state(step.key).tips)


def _has_passed(
    close: Close, repos: Snapshot, step: Step, candidate: Candidate
) -> bool:
    """Return whether a required step is done, for the candidate as it is now."""
    state = close.progress.step_state(step.key)
    if state.state is not State.DONE or state.recheck:
        return False
    if step.is_judgment:
        return not has_moved(close, repos, step)
    return has_seen(repos, state, candidate)


def passes(close: Close, repos: Snapshot, candidate: Candidate) -> list[Pass]:
    """List the required steps that are done for this candidate, with the trees of each.

    A step that passed on other work, or whose `check` has to run again, is left out.
    """
    found = []
    for step in close.plan.required:
        state = close.progress.step_state(step.key)
        if _has_passed(close, repos, step, candidate):
            trees = dict(candidate.trees)
            if step.has_a_command:
                seen = {name: _tree_seen(repo, state) for name, repo in repos.items()}
                trees = {name: tree for name, tree in seen.items() if tree}
                for name, base in candidate.related.items():
                    if state.tips.get(f"{name}:HEAD") == base.commit:
                        trees[name] = base.tree
            found.append(Pass(step, trees, max(state.attempts, 1)))
    return found


def unmet_steps(
    close: Close, repos: Snapshot, candidate: Candidate
) -> dict[str, LandedError]:
    """Return, by their keys, the required steps that have not passed, and why not."""
    errors = {}
    for step in close.plan.required:
        if not _has_passed(close, repos, step, candidate):
            state = close.progress.step_state(step.key)
            why = state.error or "it has not run on the work as it is now"
            cause = f"the required step {step.key} has not passed: {why}"
            errors[step.key] = LandedError(cause, *state.remedies)
    return errors


def carry_judgments_over(close: Close, repo: RepoState) -> None:
    """Let answered judgments stand for a branch that has moved to our own rebase of it.

    This changes the tips that the progress says they saw.
    """
    tip, store = repo.tip_to_land, repo.store
    for rebased in pushed.recorded_rebases(repo):
        if not tip or tip.commit != rebased.commit:
            continue
        key = f"{repo.member.name}:{tip.name}"
        for state in close.progress.steps.values():
            if state.tips.get(key) == store.skip_empty_commits(rebased.tip):
                state.tips[key] = store.skip_empty_commits(rebased.commit)
