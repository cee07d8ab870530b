"""The one check of what is about to be pushed. The code in front of it may be wrong.

It checks, in this order, that the push goes to the right branch, has no private commit
and none of another branch, has all of the work and nothing else, adds no hazard, and
has been tested. Only an `OutgoingPush` can be pushed, and making one runs every check.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.publish import (
    amended_stamps,
    carrying,
    hazards,
    rebase_check,
    undoing,
    unfiltered,
)
from landed.orchestrator.publish.pull_request import PullRequestBranch
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.required import Pass
from landed.orchestrator.state.rewrites import DroppedPin
from landed.orchestrator.state.stored import Close
from landed.verify.config import CONFIG, own_config
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short_id
from landed.verify.records.claims import skip_stamps
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import format_first_remedy, publishes
from landed.verify.support.text import listing


class OutgoingWork(NamedTuple):
    """One close's commits in a push. In a batch, they lie on the previous close's."""

    close: Close
    plan: PushPlan
    top: Oid  # the last of those commits

    @property
    def is_rebased(self) -> bool:
        """Whether these are commits that the close made by rebasing the branch.

        If not, they are the branch's own, or somebody's merge of it into the original.
        """
        plan = self.plan
        is_merged_by_hand = plan.has_landed and self.top == plan.onto
        own_tips = (plan.tip.commit, skip_stamps(plan.store, plan.tip.commit))
        return not is_merged_by_hand and self.top not in own_tips


class OutgoingPush:
    """A push of one repo that has passed every check, and has not been made yet."""

    def __init__(
        self,
        works: Sequence[OutgoingWork],
        passes: Sequence[Pass],
        pr_branch: PullRequestBranch | None = None,
        lease: Oid | None = None,
    ) -> None:
        """Check a push of these works, and raise an error or a question if it fails.

        It goes to `pr_branch` if that is given, and otherwise to the base. `lease` is a
        tip of `pr_branch` that the push may overwrite.
        """
        close, plan = works[0].close, works[0].plan
        store = plan.store
        self.works = works
        self.commit = works[-1].top
        self.is_pull_request = pr_branch is not None
        _require_one_base(works)
        # With no remote, the work goes only to the original's base.
        self.remote: Remote | None
        # The push goes through only while the branch is still at `expected_tip`, where
        # this check saw it. That is empty for a branch which does not exist yet.
        if pr_branch:
            self.remote = _remote_for_pull_request(plan, pr_branch)
            self.branch = pr_branch.branch
            self.expected_tip = pr_branch.remote_tip or ""
        else:
            self.remote = _remote_for_base(plan, works[0].top)
            self.branch = plan.base
            self.expected_tip = plan.target
        may_overwrite = self.expected_tip in ("", lease)
        if not (may_overwrite or store.reaches(self.commit, self.expected_tip)):
            cause = f"{short_id(self.commit)} is not on top of {self.branch}"
            raise LandedError(cause, close.call_again_remedy())

        self.rebases: dict[str, Rebased] = {}  # by the id of the close that each is for
        below = plan.target
        for work in works:
            check_work(work, below)
            if work.is_rebased:
                rebased = Rebased(work.plan.tip.commit, below, work.top)
                self.rebases[work.close.record.close] = rebased
            below = work.top
        _refuse_unreadable_config(plan, self.commit)
        self.new_commits = store.commits(self.commit, [plan.target])
        self.tree = store.commit(self.commit).tree
        self.passes = _require_passes(close, plan.name, self.tree, passes)


def _require_one_base(works: Sequence[OutgoingWork]) -> None:
    """Raise unless each work's close was begun for the first one's base and remote."""
    first = works[0].plan
    for work in works:
        recorded_base = work.close.record.bases.get(work.plan.name)
        if recorded_base != first.base or not _have_one_destination(work.plan, first):
            root = work.close.slot.root
            cause = f"the close of {root} was not begun for this {first.base}"
            raise Stuck("WRONG_BASE", cause, "abandon that close, and begin again")


def _have_one_destination(one: PushPlan, other: PushPlan) -> bool:
    """Return whether two plans are for the same original and the same remote of it."""
    first, second = one.repo_state, other.repo_state
    return (
        first.original.common_dir.samefile(second.original.common_dir)
        and first.destination.remote == second.destination.remote
    )


def _remote_for_pull_request(plan: PushPlan, pr_branch: PullRequestBranch) -> Remote:
    """Return the remote to push the branch to. Raise if that branch is the base."""
    if pr_branch.branch == plan.base and not pr_branch.is_fork:
        cause = f"a pull request cannot be made from {plan.base} itself"
        raise Stuck("WRONG_BASE", cause, "give the slot a branch of its own")
    return _as_remote_of_worktree(pr_branch.remote, plan.repo_state.repo)


def _remote_for_base(plan: PushPlan, top: Oid) -> Remote | None:
    """Return the remote to push the base to, or None if the original has none.

    Raise if its push URL names another repository than the one that is read. `top` is
    the commit that the remedy for that would push.
    """
    remote, repo = plan.repo_state.destination.source, plan.repo_state.repo
    if not remote:
        return None
    receiver = remote.receiver()
    if receiver != remote:
        fetch = Remote(remote.repo, str(repo.path)).fetch_argv(top)
        by_address = Remote(remote.repo, remote.address)
        push = pushing.push_argv(by_address, top, HEADS + plan.base)
        raise Stuck(
            "PUSH_URL",
            f"{remote.name} is read from {remote.address}, and its push URL, "
            f"{receiver.address}, names another repository",
            f"give {remote.name} one URL, that of the repository which others read",
            'where the push URL is a fork, set land = "pr" in landed.toml',
            publishes(f"push the work to {plan.base} of {remote.address}", fetch, push),
        )
    return _as_remote_of_worktree(remote, repo)


def _as_remote_of_worktree(remote: Remote, repo: Repo) -> Remote:
    """Return the same remote, set to run git in `repo` if that is a worktree of its.

    Run in the main checkout, the push's hooks would go by that checkout's own close. A
    remote with a relative URL is returned as it is.
    """
    is_worktree = repo.common_dir == remote.repo.common_dir
    is_relative = remote.configured_url.startswith(".")
    if is_worktree and not is_relative:
        return Remote(repo, remote.name)
    return remote


def check_work(work: OutgoingWork, below: Oid) -> None:
    """Raise an error or a question unless one close's commits are fit to be pushed.

    They are those after `below`, up to the work's top.
    """
    close, plan, top = work.close, work.plan, work.top
    new_commits = plan.store.commits(top, [below])
    if private := set(new_commits).intersection(plan.private_tips):
        cause = (
            f"{plan.tip.name} still has the private {listing(map(short_id, private))}"
        )
        raise LandedError(cause, close.call_again_remedy())
    amended_stamps.refuse_any(plan)
    ask_about_branch(close, plan)
    unfiltered.refuse_unfiltered_files(plan)
    if work.is_rebased:
        rebase_check.require_only_the_work(
            close, plan, Rebased(plan.tip.commit, below, top)
        )
    elif plan.needs_replay and not close.lands_by_pull_request(plan.name):
        cause = f"{plan.tip.name} is not ready to land on {plan.base}"
        raise LandedError(cause, close.call_again_remedy())


def ask_about_branch(close: Close, plan: PushPlan) -> None:
    """Raise the first question that a person has to answer, if the branch poses one.

    It may carry another branch, have dropped work, undo others' work, or add a hazard.
    None of that depends on a rebase, so it can be asked at any time.
    """
    carrying.ask_if_it_carries_a_branch(close, plan)
    ask_if_work_is_dropped(close, plan.repo_state)
    undoing.ask_if_it_undoes_work(close, plan)
    hazards.ask_about_hazards(close, plan)


def may_confirm_dropped_work(close: Close, state: RepoState) -> bool:
    """Return whether a person may still confirm that the branch has dropped work.

    That is so until the close starts its built-in steps, for as long as a pull request
    can be amended, and for what is left after a conflict in our own rebase.
    """
    name, record = state.member.name, close.record
    if not record.tail_started or close.lands_by_pull_request(name):
        return True
    expected_rebase = record.replays.get(name)
    if not expected_rebase:
        return False
    rebased_tip, *_ = expected_rebase
    rewrites = pinning.dropped_pins(record, state)
    if not rewrites:
        return False
    return all(
        each.pin.commit == rebased_tip and not each.is_emptied for each in rewrites
    )


def fingerprint_rewrites(rewrites: Sequence[DroppedPin]) -> str:
    """Return the old and new commit of each rewrite, as one string.

    A confirmation holds only while this is the same as when the question was asked.
    """
    return " ".join(f"{each.pin.commit}>{each.new_tip}" for each in rewrites)


def ask_if_work_is_dropped(close: Close, repo_state: RepoState) -> None:
    """Raise a question if a branch has lost work that the close had pinned."""
    rewrites = pinning.dropped_pins(close.record, repo_state)
    if not rewrites:
        return
    name, pin = repo_state.member.name, rewrites[0].pin
    key = f"work_dropped:{name}"
    paths = listing(sorted({path for each in rewrites for path in each.paths}))
    prompt = (
        f"The branch {pin.branch} of {name} has lost changes to {paths}, "
        f"which it had at {short_id(pin.commit)}."
    )
    keys = {"PATHS": paths, "RESTORE": format_first_remedy(rewrites[0].remedies)}
    is_emptied = any(each.is_emptied for each in rewrites)
    if may_confirm_dropped_work(close, repo_state) and not is_emptied:
        prompt += " A person has to say whether that was meant."
        keys["CONFIRM"] = close.next_command(f"step_done={key}")
    else:
        prompt += (
            " If a person threw it away on purpose, they can end this close with "
            "abandon=REASON, and begin another."
        )
    raise Ask(key, prompt, keys, "work_dropped", fingerprint_rewrites(rewrites))


def _refuse_unreadable_config(plan: PushPlan, commit: Oid) -> None:
    """Raise if this commit would give the base a landed.toml that cannot be read.

    Every later close reads the base's landed.toml, and would stop at it.
    """
    store = plan.store
    if store.entry(commit, CONFIG) == store.entry(plan.target, CONFIG):
        return
    try:
        own_config.read_from_base(store, plan.tip.name, [commit])
    except LandedError as error:
        advice = f"correct {CONFIG} on {plan.tip.name}, and commit that"
        raise Stuck("BAD_CONFIG", error.cause, advice) from None


def _require_passes(
    close: Close, repo_name: str, tree: Oid, passes: Sequence[Pass]
) -> list[Pass]:
    """Return a pass on this tree for each required step. Raise if a step has none.

    `repo_name` chooses the steps: the repo's own, the slot's, and its dependents'.
    """
    passes_on_tree = {
        each.step.key: each for each in passes if each.trees.get(repo_name) == tree
    }
    steps = close.plan.required_for_repo(repo_name)
    if lacking := [step.key for step in steps if step.key not in passes_on_tree]:
        cause = f"{listing(lacking)} has not passed on the tree that would land"
        raise LandedError(cause, close.call_again_remedy())
    return [passes_on_tree[step.key] for step in steps]
