"""The `rebase` step: put what has not landed on top of the base, in staging."""

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.staging import rebase as staging_rebase
from landed.orchestrator.staging.area import StagingArea
from landed.orchestrator.staging.rebase import Conflict, RebaseJob
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import left_out, original, staged
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.remote.remote import Remote
from landed.verify.support.shell import command


def rebase(route: PushPlan) -> Oid | Conflict:
    """Rebase in staging, and return the new tip or the conflict that stopped git."""
    state = route.repo_state
    original.obtain_base(state, route.onto)
    folder = staged.folder_of(state.slot, route.name)
    return staged.for_slot(
        state.slot, lambda area: rebase_in(area, folder, route, route.onto)
    )


def rebase_in(
    area: StagingArea, folder: str, route: PushPlan, onto: Oid
) -> Oid | Conflict:
    """Put the route's commits on `onto`. The original has the new tip afterwards."""
    state = route.repo_state
    try:
        tip = left_out.tip_without_them(route)
        if state.store.reaches(tip, onto) and not route.private:
            original.bring(tip, state.repo, state.original)
            return tip
        if not route.merges_the_base:
            hook = ("hook", "run", "--ignore-missing", "pre-rebase", "--")
            state.repo.git(*hook, onto, route.tip.name)
        checkout = area.checkout(folder, state.repo)
        return staging_rebase.replay(checkout, replay_of(route, tip, onto))
    except GitFailed as failed:
        raise rebase_failed(state.repo, failed) from None


def replay_of(route: PushPlan, tip: Oid, onto: Oid) -> RebaseJob:
    """Return what git has to do. A rebase would lose the edits made in a merge."""
    if route.merges_the_base:
        message = f"Merge {route.repo_state.base} into {route.tip.name}"
        return RebaseJob(tip, onto, merge_message=message)
    return RebaseJob(tip, onto, route.left_behind)


def by_hand(route: PushPlan) -> str:
    """Return the commands with which a user gets the rebased work in their checkout."""
    state, onto = route.repo_state, route.onto
    if route.merges_the_base:
        rebasing = state.repo.command("merge", onto)
    elif route.left_behind:
        rebasing = state.repo.command("rebase", "--onto", onto, route.left_behind[-1])
    else:
        rebasing = state.repo.command("rebase", onto)
    if state.repo.resolve(onto):
        return rebasing
    fetching = command(*Remote(state.repo, str(state.original.path)).fetch_argv(onto))
    return f"{fetching}, then {rebasing}"


def rebase_failed(repo: Repo, failed: GitFailed) -> Stuck:
    cause = f"the work of {repo.path} has no conflict, but {failed.cause}"
    return Stuck("REBASE_FAILED", cause, "mend what git reports, and call again")
