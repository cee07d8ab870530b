"""The one definition of "landed". Every command, hook and step comes here.

The search proposes witnesses, the checker accepts or refuses each, and the vetoes are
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
from landed.verify.git.store import Store
from landed.verify.proof import search
from landed.verify.proof.accepted import accepted_finding
from landed.verify.proof.explain import (
    RefusedWitness,
    SearchLog,
    explain_no,
    locate_changes,
    set_missing,
)
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.replay.branch import Branch
from landed.verify.replay.floor_paths import files_since_forks
from landed.verify.replay.scope import FindFork, Scope, find_scope
from landed.verify.support.budget import OutOfBudget
from landed.verify.support.errors import as_landed_error
from landed.verify.vetoes.ask import Objections, ask_vetoes
from landed.verify.vetoes.losses import find_loss_in_own_merges

# The checker of each target, kept for as long as the search's history of it is, so that
# an audit does not read the target again for each branch. The history is only the key:
# the checker is not given it.
_checkers: WeakKeyDictionary[FirstParentHistory, Checker] = WeakKeyDictionary()


def prove(
    history: FirstParentHistory,
    tip: Oid,
    fork: FindFork = lambda: None,
    is_exempt: IsExempt | None = None,
    *,
    since: Oid | None = None,
    just_made: bool = False,
    is_inherited: Callable[[Oid], bool] = lambda _: False,
    made_here: Callable[[], Collection[Oid]] = tuple,
    given_up: Collection[Oid] = (),
    is_into_pull_request: bool = False,
    explain: bool = True,
) -> Finding:
    """Return the finding for `tip` in the history's target. Errors give `unknown`.

    `fork` tells where the work begins. It is asked only after a fast-forward, when the
    graph no longer shows that. Without it, the work is taken to be the last commit.
    `is_exempt` picks changes that need not land.
    `since` makes the work the change from that commit, which the target need not have.
    `just_made` says that the branch has not moved since it was made from the base.
    `is_inherited` picks merged commits under the tip that are not its own work.
    `made_here` gives the commits that the branch's reflog shows were made on it.
    `given_up` are earlier tips whose loss in the branch's own merges was confirmed.
    `is_into_pull_request` says that the target is the head of one, and may drop a part.
    Without `explain`, there is no note or closest match, and `missing` is rough.
    """
    try:
        while True:
            try:
                work = Work(
                    tip,
                    starts=_range_starts(history.store, since, tip) if since else (),
                    is_exempt=is_exempt,
                    is_inherited=is_inherited,
                    made_here=made_here,
                    given_up=given_up,
                    is_into_pull_request=is_into_pull_request,
                )
                return _prove_once(history, work, fork, just_made, explain)
            except TooShallow:
                if not history.store.deepen():
                    raise
    except Exception as error:
        return Finding.unknown(as_landed_error(error), tip, history.tip)


def _prove_once(
    history: FirstParentHistory,
    work: Work,
    fork: FindFork,
    just_made: bool,
    explain: bool,
) -> Finding:
    """Return the finding for the work, or raise `TooShallow` if it needs more history.

    Other errors are raised too. The arguments are those of `prove`.
    """
    tip = work.tip
    if just_made and history.has(tip) and tip in history:
        yes = check_witness(history, work, [WitnessStep(tip, tip, tip)])
        return Finding(Verdict.NO_WORK, tip, history.tip, base=tip, witness=yes)
    is_the_target = tip == history.tip and not work.starts
    if is_the_target and not _may_have_lost_work(history.store, tip, work.made_here()):
        yes = check_witness(history, work, [WitnessStep(tip, tip, tip)])
        return Finding(
            Verdict.LANDED, tip, tip, proof=Proof.ANCESTRY, landing=tip, witness=yes
        )

    if work.starts:
        scope = find_scope(history, work, fork=lambda: work.starts[0])
    elif start := _start_on_a_side(history, work, fork):
        work = work._replace(starts=(start,))
        scope = find_scope(history, work, fork)._replace(inherited=(start,))
    else:
        scope = find_scope(history, work, fork)
    finding = _search_and_explain(scope, work, explain)
    if finding.verdict is Verdict.NOT_LANDED and history.meets_shallow_boundary():
        raise history.store.too_shallow_error()
    return finding


def _range_starts(store: Store, since: Oid, tip: Oid) -> tuple[Oid, ...]:
    """Return where `since..tip` begins: at their merge bases, or else at `since`."""
    starts = store.merge_bases(since, tip)
    if not starts and store.shallow_boundary:
        raise store.too_shallow_error()
    return starts or (since,)


def _may_have_lost_work(store: Store, tip: Oid, made_here: Collection[Oid]) -> bool:
    """Return False if `made_here` is one run of non-merge commits up to the tip.

    That includes an empty `made_here`. Otherwise return True, as a merge, a rebase or a
    reset in the branch's past may have lost some of them.
    """
    commit: Oid | None = tip
    count = 0
    while commit and commit in made_here and len(store.commit(commit).parents) == 1:
        commit, count = store.first_parent(commit), count + 1
    return count < len(made_here)


def _start_on_a_side(
    history: FirstParentHistory, work: Work, fork: FindFork
) -> Oid | None:
    """Return where merged work left the branch that carried it to the target.

    That is a release branch, say, or the target itself before a pull swapped the
    parents of its history. What lies under that commit is not the work. Return None if
    the work was not merged, or began on the target's first parents.
    """
    store, tip = history.store, work.tip
    if not history.has(tip) or tip in history:
        return None
    candidates: list[Oid | None] = []
    if side := history.side_that_merged(tip):
        candidates.append(next(iter(store.merge_bases(tip, side)), None))
        candidates.append(store.latest_shared_first_parent(side, tip))
    candidates.append(fork())
    forks = history.bases_before_arrival(tip)
    for start in filter(None, candidates):
        is_on_the_side = start != tip and start not in store.merge_bases(start, *forks)
        if is_on_the_side and store.reaches(tip, start) and work.is_inherited(start):
            has_the_forks = all(store.reaches(start, each) for each in forks)
            return start if has_the_forks else None
    return None


def _search_and_explain(scope: Scope, work: Work, explain: bool) -> Finding:
    """Search for a witness within the budget, and return the finding either way."""
    log, budget = SearchLog(), scope.history.budget
    try:
        with budget.limit(search.search_budget(scope)):
            found = _first_standing_witness(scope, work, log)
    except OutOfBudget:
        found = None
        log.gave_up = True
    if found:
        yes, vetoes = found
        return accepted_finding(yes, vetoes, explain)
    if explain:
        with suppress(OutOfBudget), budget.limit(search.search_budget(scope)):
            return explain_no(scope, work.tip, log, in_full=True)
    return explain_no(scope, work.tip, log, in_full=False)


def _first_standing_witness(
    scope: Scope, work: Work, log: SearchLog
) -> tuple[Yes, Objections] | None:
    """Return the first accepted witness of which nothing is owed, with its vetoes.

    Return None if there is none. What became of the others is noted in the log.
    """
    for candidate in search.candidate_witnesses(scope):
        steps = candidate.steps
        if not candidate.is_whole:
            log.stage = steps[-1]
            continue
        if scope.branch.tip != work.tip:  # stamps, which change nothing
            steps = [*steps, WitnessStep(scope.branch.tip, work.tip, steps[-1].at)]
        try:
            yes = check_witness(scope.history, work, steps)
        except WitnessRefused as refusal:
            log.refused = RefusedWitness(steps, refusal)
            continue
        vetoes = ask_vetoes(scope, work, yes.steps)
        if not vetoes.owed:
            return yes, vetoes
        log.vetoed = vetoes
    return None


def check_witness(
    history: FirstParentHistory, work: Work, steps: Sequence[WitnessStep]
) -> Yes:
    """Return the checker's yes to these steps, or raise `WitnessRefused`."""
    if history not in _checkers:
        _checkers[history] = Checker(history.store, history.tip)
    checker = _checkers[history]
    if not checker.history.has_read(work.tip):
        # If many tips are being asked about, the checker is told their ids and no more,
        # so that one walk of its own serves them all.
        tips = (
            history.tips_read_together
            if work.tip in history.tips_read_together
            else [work.tip]
        )
        checker.history.read_tips(tips)
    return Yes(checker, work, steps)


def veto_losses_in_own_merges(
    history: FirstParentHistory,
    found: Finding,
    is_exempt: IsExempt | None,
    given_up: Collection[Oid],
) -> Finding:
    """Return `found`, or a no if the branch's own merges lost most of its work.

    It is for a yes through a pull request, of which this veto has not been asked.
    """
    assert found.commit
    divergence = history.divergence(found.commit)
    if not divergence.own:
        return found
    gone = find_loss_in_own_merges(Branch(history, divergence, is_exempt), given_up)
    if not gone:
        return found
    no = Finding(
        Verdict.NOT_LANDED,
        found.commit,
        history.tip,
        landing=gone.by,
        base=history.store.lasting_commit(gone.work.base),
        last_had=gone.work.tip,
        discarded=True,
    )
    target = files_since_forks(history, divergence.bases, found.commit)
    return set_missing(no, locate_changes(target, gone.changes))
