"""Notes on what older merges left out of the line from which some work was forked."""

from itertools import count

from landed.verify.proof.finding import short
from landed.verify.replay.parts import merged_ends, parts_of
from landed.verify.replay.scope import Scope
from landed.verify.support.text import listing

_MERGES = 20  # of that line, latest first; each costs as much as a proof


def left_out_of_earlier_merges(scope: Scope) -> tuple[str, ...]:
    line, taken = scope.history, count()
    ends, _ = merged_ends(line, scope.inherited, lambda _: next(taken) < _MERGES)
    notes = []
    for part in parts_of(line, ends, scope.branch.is_exempt):
        fates = part.as_it_stands(part.dropped, scope.branch.tip)
        if paths := sorted(c.path for c, has_come in fates.items() if not has_come):
            merge = short(next(iter(part.dropped.values())))
            notes.append(
                f"the merge {merge} left out earlier changes to {listing(paths)}, "
                "which this work only inherited"
            )
    return tuple(notes)
