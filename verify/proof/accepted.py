"""The finding for a witness that the checker accepted, and of which nothing is owed.

It is a yes, unless the vetoes found that the work has been lost or reverted since.
"""

from itertools import count

from landed.verify.checker.witness import WitnessStep
from landed.verify.checker.yes import Yes
from landed.verify.git.position import Position
from landed.verify.proof.explain import (
    find_surviving_lines,
    list_paths,
    locate_changes,
    set_missing,
)
from landed.verify.proof.finding import Finding, Proof, Verdict, short_id
from landed.verify.replay.parts import find_part_ends, make_parts
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.support.text import listing
from landed.verify.vetoes.ask import Objections
from landed.verify.vetoes.losses import GoneWork

_INHERITED_MERGES = 20  # that are looked at, latest first; each costs a proof


def accepted_finding(yes: Yes, vetoes: Objections, explain: bool) -> Finding:
    """Return the finding for an accepted witness: `landed`, or `no_work` if empty.

    It is `reverted` or `not_landed` instead if the vetoes found the work gone. Only
    with `explain` are there notes on the merges that the work inherited.
    """
    if gone := vetoes.losses.gone:
        return _gone_finding(yes, vetoes, gone)
    scope, history = vetoes.scope, vetoes.scope.history
    base = history.store.lasting_commit(scope.branch.net.base)
    is_empty = scope.ancestry is Ancestry.NOT_MERGED and not scope.branch.net
    if is_empty or scope.ancestry is Ancestry.NOTHING_TO_LAND:
        return Finding(Verdict.NO_WORK, yes.tip, yes.target, base=base, witness=yes)

    lost = vetoes.losses.whole_files
    notes = [
        f"the merge {short_id(loss.merge)} settled a conflict "
        f"so that nothing is left of the changes to {loss.change.path}"
        for loss in lost
    ]
    if removed := vetoes.losses.removed_by_pull_request:
        notes.append(f"its pull request removed most of this work: {listing(removed)}")
    if explain:
        notes += _inherited_loss_notes(scope)
    return Finding(
        Verdict.LANDED,
        yes.tip,
        yes.target,
        proof=_kind_of_proof(scope, yes.steps[-1], vetoes.position),
        landing=history.commit(vetoes.position),
        base=base,
        notes=tuple(notes),
        lost_files=tuple(loss.change.path for loss in lost),
        removed_by_pull_request=tuple(removed),
        witness=yes,
    )


def _gone_finding(yes: Yes, vetoes: Objections, gone: GoneWork) -> Finding:
    """Return the no for work that a merge lost, or that was reverted."""
    scope, history = vetoes.scope, vetoes.scope.history
    is_earlier_work = gone.work is not scope.branch.net
    sides = [history.tip, *history.store.commit(gone.by).parents[1:]]
    moved = find_surviving_lines(scope, gone.work, gone.changes, sides)
    no = Finding(
        Verdict.NOT_LANDED,
        yes.tip,
        yes.target,
        base=history.store.lasting_commit(gone.work.base),
        last_had=gone.work.tip if is_earlier_work else None,
        moved_to=list_paths(moved),
    )
    if gone.is_reverted:
        landing = history.commit(gone.landing if is_earlier_work else vetoes.position)
        no = no._replace(verdict=Verdict.REVERTED, landing=landing, reverted_by=gone.by)
    else:
        no = no._replace(landing=gone.by, discarded=True)
    return set_missing(no, locate_changes(scope.target, gone.changes))


def _kind_of_proof(scope: Scope, last_step: WitnessStep, landing: Position) -> Proof:
    """Return the kind of evidence for the last of the work, which came at `landing`.

    It is `ancestry` if the tip itself arrived there, `tree` if a commit with the tip's
    tree did, and otherwise `replay`.
    """
    history, store, tip = scope.history, scope.history.store, scope.branch.tip
    if scope.ancestry is not Ancestry.NOT_MERGED:
        return Proof.ANCESTRY if landing == history.arrival(tip) else Proof.REPLAY
    folder = scope.target.path_at_floor("").removesuffix("/")  # that of a subtree
    tree = (
        store.folder(last_step.at, folder) if folder else store.root_tree(last_step.at)
    )
    if tree == store.root_tree(tip) and landing == history.arrival(last_step.at):
        return Proof.TREE
    return Proof.REPLAY


def _inherited_loss_notes(scope: Scope) -> list[str]:
    """List a note for each older merge that left out changes which the work rests on.

    Those are changes of the branch from which it was forked, and not its own.
    """
    history, branch = scope.history, scope.branch
    asked = count()
    ends = find_part_ends(
        history, scope.inherited, is_wanted=lambda _: next(asked) < _INHERITED_MERGES
    )
    notes = []
    for part in make_parts(history, ends.wanted, branch.is_exempt):
        dropped = part.later_arrivals(part.dropped, branch.tip)
        if paths := sorted(c.path for c, has_come in dropped.items() if not has_come):
            merge = short_id(next(iter(part.dropped.values())))
            notes.append(
                f"the merge {merge} left out earlier changes to {listing(paths)}, "
                "which this work only inherited"
            )
    return notes
