"""The `push` step, for work that lands through a pull request."""

from collections.abc import Callable, Sequence

from landed.orchestrator.publish import lfs_and_submodules
from landed.orchestrator.publish.outgoing import OutgoingPush, OutgoingWork
from landed.orchestrator.publish.pull_request import PullRequestBranch, is_partly_landed
from landed.orchestrator.publish.push import push
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import last_pushes
from landed.orchestrator.state.last_pushes import LastPush
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.rewrites import keeps_the_work
from landed.orchestrator.steps import left_out, original
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.records import pins
from landed.verify.records.claims import skip_stamps
from landed.verify.remedies import checkouts
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.remedy import Remedy, discards, local


def unstamped_tip(plan: PushPlan) -> Oid:
    """Return the tip without any premature stamp, as a pull request gets it."""
    return skip_stamps(plan.store, plan.tip.commit)


def needs_rebase(plan: PushPlan, pr_branch: PullRequestBranch) -> bool:
    """Return whether the branch has to be rebased before a pull request gets it.

    To be behind the base is no reason. To have private commits, state files or commits
    that have landed already is one.
    """
    if plan.private_tips or left_out.committed_state_files(plan):
        return True
    if pr_branch.merged:  # late commits go on top of the base
        return plan.needs_replay
    store, landed_up_to = plan.store, plan.finding.landed_up_to
    if not landed_up_to or store.reaches(plan.onto, landed_up_to):
        return False
    # The lower part of a stack has landed as other commits.
    remote_tip = pr_branch.remote_tip
    if remote_tip and not store.reaches(plan.tip.commit, remote_tip):
        return False  # reviewers have added commits, which a rebase would lose
    return plan.needs_replay


def is_pushed(plan: PushPlan, pr_branch: PullRequestBranch) -> bool:
    """Return whether the tip has been pushed to the pull request's branch.

    That is so if the remote's branch has it, or if it is what we last pushed. It is not
    if the remote lacks the branch, or the user has cut ours back since the last push.
    """
    remote_tip, last_push = pr_branch.remote_tip, pr_branch.last_push
    if not remote_tip:
        return False
    commit = unstamped_tip(plan)
    if remote_tip == commit:
        return True
    if last_push and last_push.commit == commit:
        return True  # whatever reviewers have done to the branch since
    if last_push and not plan.store.reaches(commit, last_push.commit):
        return False  # the user has cut the branch back, and the remote has not
    return plan.store.reaches(remote_tip, commit)


def record_merged_pull_request(plan: PushPlan, pr_branch: PullRequestBranch) -> None:
    """Record the branch's earlier pull request, if that has been merged.

    A rebase removes every other sign of it. Raise if it was merged only in part.
    """
    if pr_branch.merged:
        _refuse_if_merged_with_edits(plan, pr_branch.merged)
        last_pushes.write(plan.repo_state.repo, plan.tip.name, pr_branch.merged)


def prepare_push(
    work: OutgoingWork, pr_branch: PullRequestBranch, passes: Sequence[Pass]
) -> Callable[[], None]:
    """Check a push to a pull request's branch, and return a function that makes it.

    The work's LFS objects are uploaded at once.
    """
    plan, repo_state = work.plan, work.plan.repo_state
    record_merged_pull_request(plan, pr_branch)
    if not work.is_rebased:
        work = work._replace(top=unstamped_tip(plan))
        original.fetch_commit(plan.tip.commit, repo_state.repo, repo_state.original)
    lease = _tip_to_overwrite(work, pr_branch)
    outgoing = OutgoingPush([work], passes, pr_branch, lease)
    fork = pr_branch.remote.receiver() if pr_branch.is_fork else None
    lfs_and_submodules.upload_and_check(plan, work.top, pr_branch.remote, fork)

    def push_and_record() -> None:
        """Push the branch, and record the commit as the last one pushed."""
        push(outgoing)
        record_push(plan, pr_branch, work.top)

    return push_and_record


def record_push(
    plan: PushPlan, pr_branch: PullRequestBranch, commit: Oid, url: str = ""
) -> None:
    """Record in git's config the commit last pushed for a pull request, and its URL.

    With no URL, one that was recorded before stays.
    """
    if not url and pr_branch.last_push:
        url = pr_branch.last_push.url
    last_push = LastPush(pr_branch.branch, commit, url)
    if last_push != pr_branch.last_push:
        last_pushes.write(plan.repo_state.repo, plan.tip.name, last_push)


def _refuse_if_merged_with_edits(plan: PushPlan, merged: LastPush) -> None:
    """Raise if the base has only part of the earlier pull request.

    Rebasing the branch would bring back whatever its reviewers removed.
    """
    repo_state, tip, base = plan.repo_state, plan.tip, plan.base
    judge = repo_state.judge
    if not is_partly_landed(judge, tip.name, merged.commit, plan.onto):
        return
    for merge_base in plan.store.merge_bases(tip.commit, plan.onto):
        if is_partly_landed(judge, tip.name, merged.commit, merge_base):
            return  # someone has merged that in, and so has seen what is left
    checkout = checkouts.find_or_switch_checkout(repo_state.repo, tip.name, tip.commit)
    fetch = checkouts.fetch_commands(repo_state, repo_state.repo, plan.onto, base)
    says = f"merge {base} into {tip.name}, to push what is left anew"
    raise Stuck(
        "MERGED_WITH_EDITS",
        f"{merged.branch} is gone, and {base} has only part of it: "
        + plan.finding.describe(),
        "a person has to say whether what is missing is still wanted",
        local(says, *fetch, *checkout.setup, checkout.merge_command(plan.onto)),
    )


def _tip_to_overwrite(work: OutgoingWork, pr_branch: PullRequestBranch) -> Oid | None:
    """Return the remote tip that a forced push replaces, or None if none is needed.

    Raise unless that is an earlier tip of ours, or the push has all of its work. A
    long-lived branch is never overwritten.
    """
    plan, repo_state = work.plan, work.plan.repo_state
    remote_tip = pr_branch.remote_tip
    if not remote_tip or plan.store.reaches(work.top, remote_tip):
        return None
    rewritten = pins.list_checkout_pins(repo_state.repo, "rewritten")
    own_earlier_tips = {pin.commit for pin in rewritten if pin.branch == plan.tip.name}
    if pr_branch.last_push:
        own_earlier_tips.add(pr_branch.last_push.commit)
    is_long_lived = pr_branch.branch in repo_state.destination.long_lived_branches
    if not is_long_lived and (
        remote_tip in own_earlier_tips
        or keeps_the_work(repo_state, remote_tip, work.top)
    ):
        return remote_tip
    cause = (
        f"{pr_branch.branch} on {pr_branch.remote.label} "
        f"has commits that {plan.tip.name} lacks"
    )
    remedies = _remedies_for_divergence(work, pr_branch, remote_tip)
    raise Stuck("DIVERGED_BRANCH", cause, *remedies)


def _remedies_for_divergence(
    work: OutgoingWork, pr_branch: PullRequestBranch, remote_tip: Oid
) -> list[Remedy]:
    """List the remedies for a remote branch with other commits: merge, or overwrite.

    If that branch may be somebody else's, the first says that a person has to choose.
    """
    plan, tip = work.plan, work.plan.tip
    repo, original_repo = plan.repo_state.repo, plan.repo_state.original
    remote, ref = pr_branch.remote, HEADS + pr_branch.branch
    checkout = checkouts.find_or_switch_checkout(repo, tip.name, tip.commit)
    merge = local(
        f"merge those commits into {tip.name}",
        remote.receiver().fetch_argv(ref),
        Remote(repo, str(original_repo.path)).fetch_argv(remote_tip),
        *checkout.setup,
        checkout.merge_command(remote_tip),
    ).then(work.close.call_again_remedy())
    overwrite = discards(
        f"replace {pr_branch.branch} on {remote.label}, and lose those commits",
        Remote(original_repo, str(repo.path)).fetch_argv(tip.commit),
        pushing.push_argv(remote, unstamped_tip(plan), ref, remote_tip),
    )
    merge_bases = plan.store.merge_bases(tip.commit, remote_tip)
    shares_work = not set(merge_bases).isdisjoint(plan.commits)
    if pr_branch.last_push or shares_work:
        return [merge, overwrite]
    doubt = "that branch may be someone else's, so a person has to choose"
    return [Remedy(doubt), merge, overwrite]
