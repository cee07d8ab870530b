"""The receipts which say that a close's required steps passed on a commit.

This writes them, looks them up, and pushes them to the remote.
"""

from collections.abc import Sequence

from landed.orchestrator.publish.outgoing import OutgoingPush
from landed.orchestrator.state import last_pushes, required
from landed.orchestrator.state.last_pushes import LastPush
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.snapshot import Snapshot, is_published
from landed.orchestrator.state.stored import Close
from landed.orchestrator.state.untested import (
    landed_finding,
    landing_commit,
    landing_without_receipt,
)
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Finding, Proof, short_id
from landed.verify.receipts import writing
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt, StepRun
from landed.verify.slot import depends
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing


def write_for_push(outgoing: OutgoingPush) -> None:
    """Write the receipt for a commit that is about to be pushed, if any step passed."""
    if not outgoing.passes:
        return
    _write_receipt(
        outgoing.works[0].plan.repo_state,
        outgoing.commit,
        outgoing.new_commits,
        outgoing.passes,
        is_for_pull_request=outgoing.is_pull_request,
    )


def has_landed_with_a_pass(close: Close, repos: Snapshot, step: Step) -> bool:
    """Return whether the work has landed, and receipts show that this step passed.

    That is so when another close has tested and pushed the work in its batch.
    """
    names = [
        name for name in close.repo_names_for_step(step) if name in close.record.worked
    ]
    names += step.also_for
    if not names:
        return False
    return all(
        _has_receipt_with_run(repos[name], _as_step_run(repos[name], step, attempts=1))
        for name in names
    )


def write_missing_receipts(close: Close, repos: Snapshot, candidate: Candidate) -> None:
    """Give a receipt to work that somebody else landed, or warn that it has none.

    It gets its pull request's receipt if the trees are the same, or else a new one if
    the required steps have passed on the base.
    """
    for name in close.record.worked:
        repo_state, steps = repos[name], close.plan.required_for_repo(name)
        if not steps:
            continue
        landing = landing_commit(repo_state)
        if not landing:
            continue
        target = repo_state.destination.target
        is_covered = bool(_covering_receipts(repo_state.store, landing, target))
        if is_covered and not landing_without_receipt(repo_state):
            continue
        if _copy_receipt_of_pull_request(repo_state, landing):
            continue
        if _write_if_tested_on_the_base(close, repos, candidate, name, landing):
            continue
        if commands := [step.key for step in steps if step.has_a_command]:
            close.warn(
                f"{name}: {listing(commands)} passed on the branch, and never ran on "
                f"the tree that {short_id(landing)} made of it"
            )


def publish(close: Close, repos: Snapshot) -> None:
    """Push the receipts of all pushed commits, where the config asks for that.

    A failure is only a warning, since a later close sends what this one cannot.
    """
    for name in close.record.worked:
        repo_state = repos[name]
        remote = repo_state.destination.remote
        if not (close.repo_config(name).publish_receipts and remote):
            continue
        last_push = _last_push_for_pull_request(repo_state)
        try:
            heads = [_pushed_tip_of_base(repo_state)]
            if last_push:
                heads.append(last_push.commit)
            for head in heads:
                if repo_state.original.resolve(head):
                    writing.publish(repo_state.original, remote, head)
        except LandedError as error:
            close.warn(f"the receipts of {name} were not published: {error.cause}")


def _pushed_tip_of_base(repo_state: RepoState) -> Oid:
    """Return the original's base if all of it is pushed, and else the remote's."""
    target = repo_state.destination.target
    original_base = repo_state.original.branches.get(repo_state.base)
    if original_base and repo_state.store.reaches(target, original_base):
        return original_base
    return target


def _last_push_for_pull_request(repo_state: RepoState) -> LastPush | None:
    """Return what was last pushed for a pull request from the branch to land."""
    tip = repo_state.tip_to_land
    return last_pushes.read(repo_state.repo, tip.name) if tip else None


def _as_step_run(repo_state: RepoState, step: Step, attempts: int) -> StepRun:
    """Return the entry in a repo's receipt for a step that passed at this attempt."""
    assert step.config
    slot = repo_state.slot
    runs_in_repo = bool(step.repo) or not slot.file
    dependent = ""
    if repo_state.member.name in step.also_for:
        dependent = depends.family_name(slot, step.repo)
    return StepRun.from_config(step.config, runs_in_repo, attempts, dependent)


def _write_receipt(
    repo_state: RepoState,
    commit: Oid,
    covers: Sequence[Oid],
    passes: Sequence[Pass],
    is_for_pull_request: bool = False,
) -> None:
    """Write a receipt for these passes on a commit, in the repo and its original.

    It also vouches for the commits in `covers`. It gives the trees of the slot's other
    repos as the last step saw them.
    """
    name = repo_state.member.name
    receipt = Receipt(
        commit,
        repo_state.store.commit(commit).tree,
        tuple(covers),
        tuple(_as_step_run(repo_state, each.step, each.attempts) for each in passes),
        {repo: tree for repo, tree in passes[-1].trees.items() if repo != name},
        is_for_pull_request=is_for_pull_request,
    )
    writing.record((repo_state.original, repo_state.repo), receipt)


def _covering_receipts(store: Store, landing: Oid, target: Oid) -> list[Receipt]:
    """List a landing commit's receipts, and those of later commits that cover it."""
    known = Receipts(store)
    later = known.find_in_descendants([landing], [target])
    return [*known.read_own(landing), *(receipt for receipt, _ in later)]


def _has_receipt_with_run(repo_state: RepoState, wanted: StepRun) -> bool:
    """Return whether the work is pushed, with a receipt for the same commands."""
    if not is_published(repo_state):
        return False
    landing = landing_commit(repo_state)
    if not landing:
        return False
    target = repo_state.destination.target
    return any(
        run.digests == wanted.digests and run.in_repo == wanted.in_repo
        for receipt in _covering_receipts(repo_state.store, landing, target)
        for run in receipt.steps
    )


def _copy_receipt_of_pull_request(repo_state: RepoState, landing: Oid) -> bool:
    """Copy a pull request's receipt to its merge, if that has the same tree.

    Return whether it was copied.
    """
    last_push = _last_push_for_pull_request(repo_state)
    if not last_push:
        return False
    repos = (repo_state.original, repo_state.repo)
    return writing.copy_to_landing(repos, repo_state.store, last_push.commit, landing)


def _write_if_tested_on_the_base(
    close: Close, repos: Snapshot, candidate: Candidate, name: str, landing: Oid
) -> bool:
    """Write a receipt if the steps have passed on the landing, or on a later commit.

    Return whether one was written. `name` is the repo's.
    """
    repo_state, steps = repos[name], close.plan.required_for_repo(name)
    store, tested = repo_state.store, candidate.commits[name]
    tree = store.commit(tested).tree
    if tree == store.commit(landing).tree:
        tested = landing
    is_on_the_base = store.reaches(repo_state.destination.target, tested)
    passes = [
        each for each in required.passes(close, repos, candidate) if each.step in steps
    ]
    have_all_passed = len(passes) == len(steps) and all(
        each.trees.get(name) == tree for each in passes
    )
    if not (have_all_passed and is_on_the_base and store.reaches(tested, landing)):
        return False

    landed = _commits_of_the_landing(store, landing, landed_finding(repo_state))
    _write_receipt(repo_state, tested, list(dict.fromkeys([*landed, tested])), passes)
    return True


def _commits_of_the_landing(
    store: Store, landing: Oid, finding: Finding | None
) -> list[Oid]:
    """List the base's commits that are known to be this work, up to `landing`.

    That is `landing` alone, unless the work was found there by ancestry or by its tree.
    """
    if (
        finding
        and finding.base
        and finding.proof in (Proof.ANCESTRY, Proof.TREE)
        and finding.landing == landing
    ):
        return store.commits(landing, [finding.base])
    return [landing]
