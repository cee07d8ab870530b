"""The one definition of "landed". Every command, hook and step comes here.

A proof has three stages: `work` says what the branch asks for, `trace` writes into a
ledger what became of that, and `decide` adds the ledger up. This module finds where the
work begins, and runs them.
"""

from collections.abc import Callable

from landed.verify.git.graph import Divergence
from landed.verify.git.mainline import Mainline
from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.git.scratch import TooShallow
from landed.verify.proof.decide import decide
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.proof.landings import Search
from landed.verify.proof.ledger import Arrival, Event, Ledger
from landed.verify.proof.merges import merge_of, merges_under, prefix_of
from landed.verify.proof.trace import trace_merged, trace_unmerged
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay, Target
from landed.verify.support.problem import as_problem

Fork = Callable[[], Oid | None]


def prove(
    line: Mainline,
    tip: Oid,
    fork: Fork = lambda: None,
    is_exempt: IsExempt | None = None,
    *,
    since: Oid | None = None,
    just_made: bool = False,
    is_inherited: Callable[[Oid], bool] = lambda _: False,
) -> Finding:
    """Did tip land in the line's target? Any error gives `unknown`.

    `fork` tells where the work begins. It is asked only after a fast-forward, when the
    graph no longer shows that. Without it, the work is taken to be the last commit.
    `is_exempt` picks changes that need not land.
    `since` makes the work the change from that commit, which the target need not have.
    `just_made` says that the branch has not moved since it was made from the base.
    """

    def attempt() -> Finding:
        if just_made and not line.divergence(tip).own and tip in line:
            ledger = Ledger(tip, line.tip, base=tip, entries=())
        elif since:
            ledger = _of_range(line, since, tip, is_exempt)
        else:
            ledger = _of_tip(line, tip, fork, is_exempt)
        finding = decide(ledger)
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
        return Finding.unknown(as_problem(error), tip, line.tip)


def _of_tip(line: Mainline, tip: Oid, fork: Fork, is_exempt: IsExempt | None) -> Ledger:
    if tip == line.tip:
        return Ledger(tip, tip, None, (), Arrival(Event(0, tip), Proof.ANCESTRY))
    divergence = line.divergence(tip)
    if tip in divergence.bases:
        return _of_ancestor(line, tip, fork, is_exempt)
    branch = _branch(line, divergence, is_exempt)
    merges = merges_under(line, branch.bases, is_exempt)
    search = Search.since_the_fork(branch, prefix_of(branch.bases, merges))
    ledger = trace_unmerged(search, merges)
    if not decide(ledger).ok or not (below := _work_under_stamps(branch, fork)):
        return ledger
    return _of_ancestor(line, below, fork, is_exempt)._replace(tip=tip)


def _branch(
    line: Mainline, divergence: Divergence, is_exempt: IsExempt | None
) -> Branch:
    boundary = line.store.shallow_boundary
    if boundary and (not divergence.bases or boundary.intersection(divergence.own)):
        raise line.store.too_shallow()
    return Branch(line, divergence, is_exempt)


def _work_under_stamps(branch: Branch, fork: Fork) -> Oid | None:
    """Merged work with only empty commits on top. That work still has to stand."""
    store, line = branch.store, branch.line
    if len(branch.bases) != 1 or branch.net:
        return None
    (below,) = branch.bases
    if store.past_empty(branch.tip) != store.past_empty(below):
        return None
    if below not in line:
        return below
    start = fork()
    return below if start and start != below and store.reaches(below, start) else None


def _of_ancestor(
    line: Mainline, tip: Oid, fork: Fork, is_exempt: IsExempt | None
) -> Ledger:
    store = line.store
    if tip in line:
        return _of_fast_forward(line, _start_of(line, tip, fork), tip, is_exempt)
    branch = _branch(line, Divergence.at(store, tip, line.bases_before(tip)), is_exempt)
    merges = merges_under(line, [tip], is_exempt)
    target = merges[tip].replay.target
    start = max(Search.since_the_fork(branch).start, target.floor)
    return trace_merged(Search(branch, target, start), merges)


def _start_of(line: Mainline, tip: Oid, fork: Fork) -> Oid:
    store, start = line.store, fork()
    if start and store.reaches(tip, start):
        return start
    last = store.past_empty(tip)
    if last in store.shallow_boundary:
        raise store.too_shallow()
    return store.first_parent(last) or last


def _of_fast_forward(
    line: Mainline, start: Oid, tip: Oid, is_exempt: IsExempt | None
) -> Ledger:
    branch = Branch(line, Divergence(tip, (start,), own=[]), is_exempt)
    at = line.arrival(tip)
    return trace_merged(Search(branch, Target(line, at), at), merges={})


def _of_range(
    line: Mainline, since: Oid, tip: Oid, is_exempt: IsExempt | None
) -> Ledger:
    store = line.store
    starts = store.merge_bases(since, tip)
    if not starts and store.shallow_boundary:
        raise store.too_shallow()
    starts = starts or (since,)
    forks = line.divergence(tip).bases
    if tip in forks and tip in line:
        return _of_fast_forward(line, starts[0], tip, is_exempt)
    if tip in forks:
        branch = _branch(line, Divergence.at(store, tip, starts), is_exempt)
        merge = merge_of(line, branch.net, line.bases_before(tip), prefix="")
        target = merge.replay.target
        return trace_merged(Search(branch, target, target.floor + 1), {tip: merge})
    if not any(line.divergence(start).own for start in starts):
        return _of_tip(line, tip, lambda: starts[0], is_exempt)
    divergence = Divergence.at(store, tip, starts)
    branch = Branch(line, divergence, is_exempt, is_from_another_line=True)
    return _of_backport(branch, forks)


def _of_backport(branch: Branch, forks: tuple[Oid, ...]) -> Ledger:
    """`forks` are where the range's own line parted from the target."""
    store, line = branch.store, branch.line
    if not forks and store.shallow_boundary:
        raise store.too_shallow()
    target = Target(line, line.floor(forks), _older_names(branch, forks))
    start = _first_lacking(Replay(target, branch.net))
    if start is None:
        return Ledger(branch.tip, line.tip, store.lasting(branch.net.base), entries=())
    return trace_unmerged(Search(branch, target, start), merges={})


def _older_names(branch: Branch, forks: tuple[Oid, ...]) -> Callable[[str], str]:
    """The range's own line may have renamed files since it parted from the target."""
    store, base = branch.store, branch.net.base
    edited = [change.path for change in branch.net.changes if change.old]
    if not (forks and base) or all(store.entry(forks[0], path) for path in edited):
        return str
    older = {new: old for old, new in store.renames(forks[0], base).items()}
    return lambda path: older.get(path, path)


def _first_lacking(replay: Replay) -> int | None:
    """A range may undo what the target never had. Then it has nothing to land there."""
    target, firsts = replay.target, []
    for change in replay.work.changes:
        turns = target.turns(change.path, target.floor)
        first = next((at for at in turns if not replay.holds(change, at)), None)
        if first == target.floor:
            return first + 1
        if first is not None:
            firsts.append(first)
    return min(firsts, default=None)
