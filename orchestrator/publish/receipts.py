"""The close's receipts: writing them, going by them, and publishing them."""

from collections.abc import Iterable, Sequence

from landed.orchestrator.publish.outgoing import Outgoing
from landed.orchestrator.state import offers, required
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.snapshot import Snapshot, is_published
from landed.orchestrator.state.stored import Close
from landed.verify.git.repo import Repo
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Finding, Proof, Verdict, short
from landed.verify.receipts import keeping
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt, StepRun
from landed.verify.support.problem import Problem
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


def record(outgoing: Outgoing) -> None:
    if not outgoing.passes:
        return
    close, way, _ = outgoing.works[0]
    repos = way.repo_state.original, way.repo_state.repo
    commit, tree, covers = outgoing.commit, outgoing.tree, tuple(outgoing.covers)
    receipt = Receipt(commit, tree, covers, (), {}, offered=outgoing.is_request)
    _write(close, way.name, repos, receipt, outgoing.passes)


def landing_of(repo_state: RepoState) -> Finding | None:
    """The finding for the repo's work at the last hop, if that passes."""
    tips = [tip for tip in repo_state.tips if repo_state.judge.start_of(tip)]
    for tip in tips or repo_state.tips:
        finding = repo_state.judge.prove(tip, repo_state.destination.hops[-1].tip)
        return finding if repo_state.judge.accepts(finding) else None
    return None


def _covering(repo_state: RepoState, finding: Finding) -> list[Receipt]:
    """Those of the commit that landed the work, or of the batch that it was in."""
    landing, target = finding.landing or finding.target, finding.target
    assert landing
    assert target
    known = Receipts(repo_state.store)
    if own := known.on(landing):
        return own
    return [receipt for receipt, _ in known.from_later([landing], [target])]


def show_a_pass(close: Close, repos: Snapshot, step: Step) -> bool:
    """The work has landed, as in another close's batch, in a tree that passed this."""
    names = [name for name in close.names_for(step) if name in close.record.worked]
    wanted = _run_of(close, step, 1)

    def shows(repo_state: RepoState) -> bool:
        finding = landing_of(repo_state) if is_published(repo_state) else None
        if finding is None or finding.verdict is not Verdict.LANDED:
            return False
        runs = (run for each in _covering(repo_state, finding) for run in each.steps)
        same = (wanted.digests, wanted.in_repo)
        return any((run.digests, run.in_repo) == same for run in runs)

    return bool(names) and all(shows(repos[name]) for name in names)


def settle(close: Close, repos: Snapshot, candidate: Candidate) -> None:
    """Where someone else landed the work, see whether it was the tree that passed."""
    for name in close.record.worked:
        repo_state, steps = repos[name], close.plan.required_of(name)
        finding = landing_of(repo_state) if steps else None
        if finding is None or finding.verdict is not Verdict.LANDED:
            continue
        if _covering(repo_state, finding):
            continue
        passes = required.passes(close, repos, candidate)
        if _carry_over(close, repo_state, finding, passes):
            continue
        if commands := [step.key for step in steps if step.has_a_command]:
            close.warn(
                f"{name}: {listing(commands)} passed on the branch, and never ran on "
                f"the tree that {short(finding.landing or finding.target)} made of it"
            )


def _carry_over(
    close: Close, repo_state: RepoState, finding: Finding, passes: Sequence[Pass]
) -> bool:
    """Return whether the landing has the tree that passed. If so it gets a receipt."""
    name, landing = repo_state.member.name, finding.landing or finding.target
    store, tip = repo_state.store, repo_state.tip_to_land
    assert landing
    both = repo_state.original, repo_state.repo
    offer = offers.read(repo_state.repo, tip.name) if tip else None
    if offer and keeping.carry_over(both, store, offer.commit, landing):
        return True
    tree, steps = store.commit(landing).tree, close.plan.required_of(name)
    passes = [each for each in passes if each.step in steps]
    if [each.trees.get(name) for each in passes] != [tree] * len(steps):
        return False
    is_alone = finding.base and finding.proof in (Proof.ANCESTRY, Proof.TREE)
    covers = store.commits(landing, [finding.base or ""]) if is_alone else [landing]
    _write(close, name, both, Receipt(landing, tree, tuple(covers), (), {}), passes)
    return True


def publish(close: Close, repos: Snapshot) -> None:
    """Those of all that has been pushed. A later close sends what this one cannot."""
    for name in close.record.worked:
        repo_state = repos[name]
        remote, tip = repo_state.destination.remote, repo_state.tip_to_land
        target = repo_state.destination.hops[-1].tip
        if not (close.config_of(name).publish_receipts and remote):
            continue
        offer = offers.read(repo_state.repo, tip.name) if tip else None
        try:
            if isinstance(target, Problem):
                raise target
            base = repo_state.original.branches.get(repo_state.base)
            is_public = base and repo_state.store.reaches(target, base)
            heads = [base if is_public else target, offer and offer.commit]
            for head in filter(None, heads):
                if repo_state.original.resolve(head):
                    keeping.publish(repo_state.original, remote, head)
        except Problem as problem:
            close.warn(f"the receipts of {name} were not published: {problem.cause}")
