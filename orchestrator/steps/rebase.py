"""The `rebase` step: put what has not landed on top of the base, in staging."""

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.staging import rebase as staging_rebase
from landed.orchestrator.staging.area import StagingArea
from landed.orchestrator.staging.rebase import Conflict, RebaseJob
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import left_out, original, squash, staged_repos
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid


def rebase(plan: PushPlan) -> Oid | Conflict:
    """Rebase in staging, and return the new tip or the conflict that stopped git."""
    slot = plan.repo_state.slot
    original.obtain_base(plan.repo_state, plan.onto)
    folder = staged_repos.folder_name(slot, plan.name)
    return staged_repos.run_in_area(
        slot, lambda area: rebase_in_area(area, folder, plan, plan.onto)
    )


def rebase_in_area(
    area: StagingArea, folder: str, plan: PushPlan, onto: Oid
) -> Oid | Conflict:
    """Put the plan's commits on `onto`, and return the new tip or the conflict.

    They are then squashed, if the plan says so. `folder` is the repo's in the area. The
    original gets the new commits as objects, and none of its branches moves.
    """
    repo = plan.repo_state.repo
    try:
        result = _replay_if_needed(area, folder, plan, onto)
        if isinstance(result, Conflict) or not plan.squashes:
            return result
        if result == onto or plan.store.commit(result).parents == (onto,):
            return result
        return squash.squash(area.checkout(folder, repo), plan, result, onto)
    except GitFailed as failed:
        raise as_rebase_error(repo, failed) from None


def _replay_if_needed(
    area: StagingArea, folder: str, plan: PushPlan, onto: Oid
) -> Oid | Conflict:
    """Return a tip that has the plan's commits on top of `onto`, or the conflict."""
    repo = plan.repo_state.repo
    tip = left_out.rewrite_without_state_files(plan)
    if plan.store.reaches(tip, onto) and not plan.private_tips:
        original.fetch_commit(tip, repo, plan.repo_state.original)
        return tip
    if not plan.merges_the_base:
        hook = ("hook", "run", "--ignore-missing", "pre-rebase", "--")
        repo.git(*hook, onto, plan.tip.name)
    checkout = area.checkout(folder, repo)
    return staging_rebase.replay(checkout, plan_job(plan, tip, onto))


def plan_job(plan: PushPlan, tip: Oid, onto: Oid) -> RebaseJob:
    """Return the job that rebases `tip` onto `onto`, or else merges that into it.

    It is a merge where a rebase would lose the edits made in one of the work's merges.
    """
    if plan.merges_the_base:
        message = f"Merge {plan.base} into {plan.tip.name}"
        return RebaseJob(tip, onto, merge_message=message)
    return RebaseJob(tip, onto, plan.left_behind)


def as_rebase_error(repo: Repo, failed: GitFailed) -> Stuck:
    """Return the error REBASE_FAILED, for a failure of git that is no conflict."""
    cause = f"the work of {repo.path} has no conflict, but {failed.cause}"
    return Stuck("REBASE_FAILED", cause, "mend what git reports, and call again")
