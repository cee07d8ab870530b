"""The close's receipts: writing them, going by them, and publishing them."""

from collections.abc import Iterable, Sequence

from landed.orchestrator.publish.outgoing import OutgoingPush
from landed.orchestrator.state import last_pushes, required
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.snapshot import Snapshot, is_published
from landed.orchestrator.state.stored import Close
from landed.orchestrator.state.untested import (
    landing_commit,
    landing_of,
    landing_without_receipt,
)
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Proof, short
from landed.verify.receipts import keeping
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt, StepRun
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing


def _run_of(close: Close, step: Step, attempts: int) -> StepRun:
    assert step.config
    return StepRun.of(step.config, bool(step.repo) or not close.slot.file, attempts)


def _write(
    close: Close,
    name: str,
    repos: Iterable[Repo],
    receipt: Receipt,
    passes: Sequence[Pass],
) -> None:
    """The other repos are given as the last step saw them."""
    steps = tuple(_run_of(close, each.step, each.attempts) for each in passes)
    others = {repo: tree for repo, tree in passes[-1].trees.items() if repo != name}
    keeping.record(repos, receipt._replace(steps=steps, trees=others))


def record(outgoing: OutgoingPush) -> None:
    if not outgoing.passes:
        return
    close, way, _ = outgoing.works[0]
    repos = way.repo_state.original, way.repo_state.repo
    commit, tree, covers = outgoing.commit, outgoing.tree, tuple(outgoing.covers)
    receipt = Receipt(
        commit, tree, covers, (), {}, is_for_pull_request=outgoing.is_pull_request
    )
    _write(close, way.name, repos, receipt, outgoing.passes)


def _covering(repo_state: RepoState, landing: Oid) -> list[Receipt]:
    """Return the receipts of a landing, and of the later commits that cover it."""
    known, target = Receipts(repo_state.store), repo_state.destination.target
    later = known.from_later([landing], [target])
    return [*known.on(landing), *(receipt for receipt, _ in later)]


def show_a_pass(close: Close, repos: Snapshot, step: Step) -> bool:
    """Return whether the work has landed, as in a batch, in a tree that passed this."""
    names = [name for name in close.names_for(step) if name in close.record.worked]
    wanted = _run_of(close, step, 1)

    def shows(repo_state: RepoState) -> bool:
        landing = landing_commit(repo_state) if is_published(repo_state) else None
        if not landing:
            return False
        runs = (run for each in _covering(repo_state, landing) for run in each.steps)
        same = (wanted.digests, wanted.in_repo)
        return any((run.digests, run.in_repo) == same for run in runs)

    return bool(names) and all(shows(repos[name]) for name in names)


def settle(close: Close, repos: Snapshot, candidate: Candidate) -> None:
    """Give a receipt to work that somebody else landed, or warn that it has none."""
    for name in close.record.worked:
        repo_state, steps = repos[name], close.plan.required_of(name)
        landing = landing_commit(repo_state) if steps else None
        if not landing:
            continue
        is_covered = bool(_covering(repo_state, landing))
        if is_covered and not landing_without_receipt(repo_state):
            continue
        if _carry_over(repo_state, landing):
            continue
        if _record_on_the_base(close, repos, candidate, name, landing):
            continue
        if commands := [step.key for step in steps if step.has_a_command]:
            close.warn(
                f"{name}: {listing(commands)} passed on the branch, and never ran on "
                f"the tree that {short(landing)} made of it"
            )


def _carry_over(repo_state: RepoState, landing: Oid) -> bool:
    """Copy the receipt of a pull request to its merge, if that has the same tree."""
    tip, both = repo_state.tip_to_land, (repo_state.original, repo_state.repo)
    offer = last_pushes.read(repo_state.repo, tip.name) if tip else None
    if not offer:
        return False
    return keeping.carry_over(both, repo_state.store, offer.commit, landing)


def _record_on_the_base(
    close: Close, repos: Snapshot, candidate: Candidate, name: str, landing: Oid
) -> bool:
    """Write a receipt if the steps have passed on the landing, or on a later commit."""
    state, steps = repos[name], close.plan.required_of(name)
    store, tested = state.store, candidate.commits[name]
    tree = store.commit(tested).tree
    if tree == store.commit(landing).tree:
        tested = landing
    is_on_the_base = store.reaches(state.destination.target, tested)
    passes = [p for p in required.passes(close, repos, candidate) if p.step in steps]
    has_passed = [each.trees.get(name) for each in passes] == [tree] * len(steps)
    if not (has_passed and is_on_the_base and store.reaches(tested, landing)):
        return False

    covers, finding = [landing], landing_of(state)
    is_alone = finding and finding.proof in (Proof.ANCESTRY, Proof.TREE)
    if finding and finding.base and is_alone and finding.landing == landing:
        covers = store.commits(landing, [finding.base])
    receipt = Receipt(tested, tree, tuple(dict.fromkeys([*covers, tested])), (), {})
    _write(close, name, (state.original, state.repo), receipt, passes)
    return True


def publish(close: Close, repos: Snapshot) -> None:
    """Those of all that has been pushed. A later close sends what this one cannot."""
    for name in close.record.worked:
        repo_state = repos[name]
        remote, tip = repo_state.destination.remote, repo_state.tip_to_land
        target = repo_state.destination.places[-1].tip
        if not (close.config_of(name).publish_receipts and remote):
            continue
        offer = last_pushes.read(repo_state.repo, tip.name) if tip else None
        try:
            if isinstance(target, LandedError):
                raise target
            base = repo_state.original.branches.get(repo_state.base)
            is_public = base and repo_state.store.reaches(target, base)
            heads = [base if is_public else target, offer and offer.commit]
            for head in filter(None, heads):
                if repo_state.original.resolve(head):
                    keeping.publish(repo_state.original, remote, head)
        except LandedError as problem:
            close.warn(f"the receipts of {name} were not published: {problem.cause}")
