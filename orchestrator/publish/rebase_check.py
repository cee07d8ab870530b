"""Comparing a rebase that we made with the work that it was made from."""

from landed.orchestrator.publish import undoing
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.rewrites import missing_after_rebase
from landed.orchestrator.state.stored import Close
from landed.verify.git.merge import merge_commits
from landed.verify.git.message import rebase_identity
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short_id
from landed.verify.remedies import checkouts
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.text import listing

_SEARCHED_COMMITS = 20  # for one that was reverted; each costs a proof


def reflog_entry(work: Oid, branch: str, onto: Oid, is_merge: bool) -> str:
    """Return the reflog message for a branch that we have rebased, in git's own words.

    `work` is its old tip. With `is_merge`, `onto` was merged into it instead.
    """
    if is_merge:
        return f"landed: {work} with {onto}: Merge made by the 'ort' strategy."
    return f"landed: {work} (finish): {HEADS}{branch} onto {onto}"


def require_only_the_work(close: Close, plan: PushPlan, rebased: Rebased) -> None:
    """Raise unless the rebased commits are the work, all of it and nothing else."""
    branch = plan.tip.name
    is_on_top = plan.store.reaches(rebased.commit, rebased.onto)
    if not is_on_top or _foreign_commits(plan, rebased):
        cause = f"the rebase of {branch} has commits that replay none of its own"
        advice = f"rebase {branch} onto {short_id(plan.onto)} yourself, and call again"
        raise Stuck("NOT_THE_WORK", cause, advice)

    subject = f"The rebase of {branch} in {plan.name}"
    if missing := missing_after_rebase(plan.repo_state, rebased, plan.left_behind):
        why = _likely_cause_of_loss(plan)
        prompt = f"{subject} would lose work, {why}: {listing(missing)}."
        keys = {"PATHS": listing(missing), "RESTORE": str(_remedy_by_merging(plan))}
        raise Ask(f"work_dropped:{plan.name}", prompt, keys, "work_dropped")

    # A merge driver can do this, and so can a commit that a later one takes back.
    paths = _unexpectedly_changed_paths(plan, rebased)
    confirmed = close.record.may_undo.get(plan.name, [])
    if losses := undoing.losses_to_confirm(rebased.onto, paths, confirmed):
        prompt = f"{subject} would change more than the work does: {listing(paths)}."
        restore = _remedy_by_merging(plan)
        raise undoing.question_about_losses(close, plan.name, prompt, losses, restore)


def _likely_cause_of_loss(plan: PushPlan) -> str:
    """Return a clause that says why a rebase without a conflict has lost work.

    It names the first of the work's oldest 20 commits that the base has reverted. With
    none, it names the files to which the base has moved lines that the work removes, or
    else blames a merge driver.
    """
    judge = plan.repo_state.judge
    for commit in plan.commits[:_SEARCHED_COMMITS]:
        parent = plan.store.first_parent(commit)
        if revert := judge.prove_content(commit, plan.onto, parent).reverted_by:
            return (
                f"as {short_id(commit)} had landed, and {short_id(revert)} reverted it"
            )
    if moved_to := judge.prove_content(plan.tip.commit, plan.onto).moved_to:
        return (
            f"as lines that it removes are now in {listing(moved_to)}, "
            f"where they have to be removed by hand once {plan.base} is merged in"
        )
    return "as a merge driver can"


def _remedy_by_merging(plan: PushPlan) -> Remedy:
    """Return the remedy that merges the base into the branch, in place of a rebase."""
    checkout = checkouts.find_or_switch_checkout(
        plan.repo_state.repo, plan.tip.name, plan.tip.commit
    )
    says = f"merge {plan.base} into {plan.tip.name}, in place of a rebase"
    return local(says, *checkout.setup, checkout.merge_command(plan.onto))


def _foreign_commits(plan: PushPlan, rebased: Rebased) -> list[Oid]:
    """List the commits of the rebase that are no copy of one of the work's."""
    store = plan.store
    # A merge of the base keeps the commits that had landed already, too.
    left_behind = [] if plan.merges_the_base else plan.left_behind
    own = store.commits(rebased.tip, [rebased.onto, *left_behind])
    unmatched = [rebase_identity(store, commit) for commit in own]
    new = store.commits(rebased.commit, [rebased.onto])
    if plan.squashes and new:
        if not _is_squash_of(plan, rebased, own):
            return new
        new.remove(rebased.commit)
    elif plan.merges_the_base:
        merged_in = store.commit(rebased.commit).parents[1:]
        if merged_in == (rebased.onto,):  # so this is the merge that we made
            new.remove(rebased.commit)
    foreign = []
    for commit in new:
        its_identity = rebase_identity(store, commit)
        if its_identity in unmatched:
            unmatched.remove(its_identity)
        else:
            foreign.append(commit)
    return foreign


def _is_squash_of(plan: PushPlan, rebased: Rebased, own: list[Oid]) -> bool:
    """Return whether the rebase ends in one commit that stands for these of the work.

    It has to sit right on the base, or on the close before it in a batch, and to have
    the author, date and subject of one of them. What it changes is checked apart.
    """
    store = plan.store
    if store.commit(rebased.commit).parents not in ((rebased.onto,), (plan.onto,)):
        return False

    def author_and_subject(commit: Oid) -> tuple[bytes, bytes]:
        """Return a commit's author with the date, and the first line of its message."""
        author, message = rebase_identity(store, commit)
        return author, message.partition(b"\n")[0].strip()

    return author_and_subject(rebased.commit) in map(author_and_subject, own)


def _unexpectedly_changed_paths(plan: PushPlan, rebased: Rebased) -> list[str]:
    """List the rebase's paths that are neither as in the base nor as the work has them.

    What the work should make of the base is found by merging the two.
    """
    store, onto = plan.store, rebased.onto
    base = store.write_commit(store.commit(onto).tree, onto, *plan.left_behind)
    expected = merge_commits(store, base, rebased.tip)
    return [
        change.path
        for change in store.changes(expected.commit, rebased.commit)
        if change.path not in expected.conflicts
        and change.new != store.entry(onto, change.path)
    ]
