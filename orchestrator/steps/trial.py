"""Testing commits that are on none of the slot's branches, on a detached HEAD."""

from collections.abc import Mapping, Sequence

from landed.orchestrator.state import required
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close, update_refs
from landed.orchestrator.steps import checkout, commands, workbench
from landed.orchestrator.steps.move import Goal
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short
from landed.verify.slot import pins
from landed.verify.support.remedy import local


def run(
    close: Close, repos: Snapshot, commits: Mapping[str, Oid], steps: Sequence[Step]
) -> list[Pass]:
    """Each step's command and `check` get one attempt. The first failure is raised."""
    workbench.make_ready_for_test(repos, list(commits))
    heads = {name: commits.get(name, each.repo.head) for name, each in repos.items()}
    trees = {n: repos[n].store.commit(head).tree for n, head in heads.items() if head}
    try:
        for name, commit in commits.items():
            begin(close, repos[name], commit)
        for step in steps:
            assert step.config
            base = repos[step.repo].destination.hops[-1].tip if step.repo else ""
            span = f"{base}..{heads[step.repo]}" if step.repo else ""
            for argv in filter(None, (step.config.run, step.config.check)):
                commands.run(close, step, argv, span)
    finally:
        for name in commits:
            end(repos[name])
    passes = [required.Pass(step, trees, 1) for step in steps]
    for each in passes:
        commands.note_pass(close, each)
    return passes


def begin(close: Close, repo_state: RepoState, commit: Oid) -> None:
    repo = Repo(repo_state.repo.path)
    assert repo.branch
    close.begin_trial(repo, commit, repo.branch)
    checkout.move_clone(
        repo_state, repo, Goal(commit, None, checkout.leaving(repo, commit))
    )


def end(repo_state: RepoState) -> None:
    """Go back to the branch, also after a kill."""
    repo = Repo(repo_state.repo.path)
    trial = pins.trial(repo)
    if not trial:
        return
    if pins.is_on_trial(repo) and trial.branch in repo.branches:
        checkout.switch(repo_state, repo, trial.branch)
    elif (
        not repo.branch
        and repo.head
        and repo_state.store.reaches(repo.head, trial.commit)
    ):
        own = f"{trial.commit}..{repo.head}"
        back = repo.argv("switch", "-q", "--no-overwrite-ignore", trial.branch)
        if repo.head != repo.branches.get(trial.branch):
            raise Stuck(
                "DETACHED",
                f"{repo.path} has commits on top of {short(trial.commit)}, "
                "which was only checked out to be tested",
                local(
                    f"bring just those to {trial.branch}",
                    back,
                    repo.argv("cherry-pick", own),
                ),
            )
    update_refs(repo, {}, [trial.ref])
