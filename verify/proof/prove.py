"""The one definition of "landed". Every command, hook and step comes here.

The search offers witnesses, the checker accepts or refuses each, and the vetoes are
asked of one that it accepts.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from landed.verify.checker.witness import WitnessRefused, WitnessStep, Work
from landed.verify.checker.yes import Checker, Yes
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.git.scratch import TooShallow
from landed.verify.proof import search
from landed.verify.proof.explain import Attempts, lacking_these, wanted_in
from landed.verify.proof.finding import Finding, Proof, Verdict, short
from landed.verify.proof.inherited import left_out_of_earlier_merges
from landed.verify.replay.branch import Branch
from landed.verify.replay.scope import Ancestry, Fork, Scope, scope_of
from landed.verify.replay.target import TargetFiles
from landed.verify.support.budget import OutOfBudget
from landed.verify.support.errors import as_landed_error
from landed.verify.support.text import listing
from landed.verify.vetoes.ask import Objections, objections
from landed.verify.vetoes.losses import Gone, lost_in_own_merges

_checkers: WeakKeyDictionary[FirstParentHistory, Checker] = WeakKeyDictionary()


def prove(
    line: FirstParentHistory,
    tip: Oid,
    fork: Fork = lambda: None,
    is_exempt: IsExempt | None = None,
    *,
    since: Oid | None = None,
    just_made: bool = False,
    is_inherited: Callable[[Oid], bool] = lambda _: False,
    made_here: Callable[[], Collection[Oid]] = tuple,
    given_up: Collection[Oid] = (),
    is_in_review: bool = False,
    explain: bool = True,
) -> Finding:
    """Did tip land in the line's target? Any error gives `unknown`.

    `fork` tells where the work begins. It is asked only after a fast-forward, when the
    graph no longer shows that. Without it, the work is taken to be the last commit.
    `is_exempt` picks changes that need not land.
    `since` makes the work the change from that commit, which the target need not have.
    `just_made` says that the branch has not moved since it was made from the base.
    `is_inherited` picks merged commits under the tip that are not its own work.
    `made_here` gives the commits that the branch's reflog shows were made on it.
    `given_up` are earlier tips whose loss in the branch's own merges was confirmed.
    `is_in_review` says that the target is a pull request's head, which may drop a part.
    Without `explain`, there is no note or nearest landing, and `missing` is rough.
    """

    def attempt() -> Finding:
        starts = starts_of(line, since, tip)
        work = Work(
            tip, starts, is_exempt, is_inherited, (), made_here, given_up, is_in_review
        )
        if just_made and line.has(tip) and tip in line:
            yes = checked(line, work, [WitnessStep(tip, tip, tip)])
            return Finding(Verdict.NO_WORK, tip, line.tip, base=tip, witness=yes)
        if tip == line.tip and not since and not _may_have_lost_work(line, work):
            yes = checked(line, work, [WitnessStep(tip, tip, tip)])
            return Finding(Verdict.LANDED, tip, tip, Proof.ANCESTRY, tip, witness=yes)
        begins = (lambda: work.starts[0]) if since else fork
        inherited = () if since else _start_on_a_side(line, work, fork)
        work = work._replace(starts=starts or inherited)
        scope = scope_of(line, work, begins)
        if inherited:
            scope = scope._replace(inherited=inherited)
        finding = _conclude(scope, work, explain)
        if finding.verdict is Verdict.NOT_LANDED and line.meets_shallow_boundary():
            raise line.store.too_shallow()
        return finding

    try:
        while True:
            try:
                return attempt()
            except TooShallow:
                if not line.store.deepen():
                    raise
    except Exception as error:
        return Finding.unknown(as_landed_error(error), tip, line.tip)


def starts_of(line: FirstParentHistory, since: Oid | None, tip: Oid) -> tuple[Oid, ...]:
    """Where the range from `since` to the tip begins."""
    if not since:
        return ()
    starts = line.store.merge_bases(since, tip)
    if not starts and line.store.shallow_boundary:
        raise line.store.too_shallow()
    return starts or (since,)


def unless_lost_in_own_merges(
    line: FirstParentHistory,
    found: Finding,
    is_exempt: IsExempt | None,
    given_up: Collection[Oid],
) -> Finding:
    """Turn a yes through a review into a no, if the branch's merges lost most of it."""
    assert found.commit
    divergence = line.divergence(found.commit)
    if not divergence.own:
        return found
    branch = Branch(line, divergence, is_exempt)
    if not (gone := lost_in_own_merges(branch, given_up)):
        return found
    no = Finding(Verdict.NOT_LANDED, found.commit, line.tip, landing=gone.by)
    no = no._replace(
        base=line.store.lasting(gone.work.base), last_had=gone.work.tip, discarded=True
    )
    target = TargetFiles(line, line.floor(divergence.bases))
    return lacking_these(no, wanted_in(target, gone.changes))


def _may_have_lost_work(line: FirstParentHistory, work: Work) -> bool:
    """Return whether a tip that is the target has a merge or a rebase in its past."""
    store, made = line.store, work.made_here()
    commit: Oid | None = work.tip
    count = 0
    while commit and commit in made and len(store.commit(commit).parents) == 1:
        commit, count = store.first_parent(commit), count + 1
    return count < len(made)


def _start_on_a_side(
    line: FirstParentHistory, work: Work, fork: Fork
) -> tuple[Oid, ...]:
    """Return where merged work left the branch that carried it to the target.

    That is a release branch, say, or the target itself before a pull swapped the
    parents of its history. What lies under that commit is not the work.
    """
    store, tip = line.store, work.tip
    if not line.has(tip) or tip in line:
        return ()
    candidates: list[Oid | None] = []
    if side := line.side_that_merged(tip):
        candidates += store.merge_bases(tip, side)[:1]
        candidates.append(store.latest_first_parent_in(side, tip))
    candidates.append(fork())
    forks = line.bases_before(tip)
    for start in filter(None, candidates):
        is_on_the_side = start != tip and start not in store.merge_bases(start, *forks)
        if is_on_the_side and store.reaches(tip, start) and work.is_inherited(start):
            has_the_forks = all(store.reaches(start, each) for each in forks)
            return (start,) if has_the_forks else ()
    return ()


def checked(line: FirstParentHistory, work: Work, steps: Sequence[WitnessStep]) -> Yes:
    if line not in _checkers:
        _checkers[line] = Checker(line.store, line.tip)
    checker = _checkers[line]
    if not checker.history.knows(work.tip):  # in the walk that the search made
        checker.history.expect(
            line.expected if work.tip in line.expected else [work.tip]
        )
    return Yes(checker, work, steps)


def _conclude(scope: Scope, work: Work, explain: bool) -> Finding:
    attempts = Attempts(scope, work)
    found = None
    try:
        with scope.history.budget.of(search.budget_for(scope)):
            found = _search(attempts, work)
    except OutOfBudget:
        attempts.gave_up = True
    if found:
        return _landed(*found, explain)
    return _explained(attempts, work.tip, explain)


def _search(attempts: Attempts, work: Work) -> tuple[Yes, Objections] | None:
    """The first witness that the checker accepts, and of which nothing is owed."""
    scope = attempts.scope
    for steps, is_whole, is_a_guess in search.candidate_witnesses(scope):
        if not is_whole:
            attempts.stage = steps[-1]
            continue
        if scope.branch.tip != work.tip:  # stamps, which change nothing
            steps = [*steps, WitnessStep(scope.branch.tip, work.tip, steps[-1].at)]
        try:
            yes = checked(scope.history, work, steps)
        except WitnessRefused as refusal:
            if not is_a_guess:
                attempts.refused = steps, refusal
            continue
        vetoes = objections(scope, work, yes.steps)
        if not vetoes.owed:
            return yes, vetoes
        attempts.vetoed = vetoes
    return None


def _explained(attempts: Attempts, tip: Oid, explain: bool) -> Finding:
    scope = attempts.scope
    if explain:
        with suppress(OutOfBudget), scope.history.budget.of(search.budget_for(scope)):
            return attempts.finding(tip, in_full=True)
    return attempts.finding(tip, in_full=False)


def _landed(yes: Yes, vetoes: Objections, explain: bool) -> Finding:
    scope, line = vetoes.scope, vetoes.scope.history
    net = scope.branch.net
    base, landing = line.store.lasting(net.base), line.commit(vetoes.at)
    if gone := vetoes.losses.gone:
        return _gone(yes, vetoes, gone)
    found = Finding(Verdict.NO_WORK, yes.tip, yes.target, base=base, witness=yes)
    if scope.kind is Ancestry.NOTHING_TO_LAND or (
        scope.kind is Ancestry.NOT_MERGED and not net
    ):
        return found
    lost = vetoes.losses.whole_files
    notes = tuple(
        f"the merge {short(loss.merge)} settled a conflict so that nothing is left of "
        f"the changes to {loss.change.path}"
        for loss in lost
    )
    if removed := vetoes.losses.removed_by_pull_request:
        notes += (f"its review removed most of this work: {listing(removed)}",)
    return found._replace(
        verdict=Verdict.LANDED,
        proof=_evidence(scope, yes.steps[-1], vetoes.at),
        landing=landing,
        notes=notes + (left_out_of_earlier_merges(scope) if explain else ()),
        lost_files=tuple(loss.change.path for loss in lost),
        removed_by_pull_request=tuple(removed),
    )


def _gone(yes: Yes, vetoes: Objections, gone: Gone) -> Finding:
    """Return the no for work that a merge lost, or that was reverted."""
    scope, line = vetoes.scope, vetoes.scope.history
    is_earlier = gone.work is not scope.branch.net
    no = Finding(Verdict.NOT_LANDED, yes.tip, yes.target)
    no = no._replace(
        base=line.store.lasting(gone.work.base),
        last_had=gone.work.tip if is_earlier else None,
    )
    if gone.is_reverted:
        landing = line.commit(gone.landing if is_earlier else vetoes.at)
        no = no._replace(verdict=Verdict.REVERTED, landing=landing, reverted_by=gone.by)
    else:
        no = no._replace(landing=gone.by, discarded=True)
    return lacking_these(no, wanted_in(scope.target, gone.changes))


def _evidence(scope: Scope, last: WitnessStep, at: int) -> Proof:
    """For the last of the work to arrive."""
    line, store, tip = scope.history, scope.history.store, scope.branch.tip
    if scope.kind is not Ancestry.NOT_MERGED:
        return Proof.ANCESTRY if at == line.arrival(tip) else Proof.REPLAY
    folder = scope.target.translate("").removesuffix("/")
    tree = store.folder(last.at, folder) if folder else store.root(last.at)
    is_a_twin = tree == store.root(tip) and at == line.arrival(last.at)
    return Proof.TREE if is_a_twin else Proof.REPLAY
