"""The branch's own commits that reached the target before its latest ones did."""

from collections.abc import Collection, Iterator
from itertools import groupby

from landed.verify.git.run import Oid
from landed.verify.replay.scope import Kind, Scope
from landed.verify.replay.target import Target
from landed.verify.vetoes.course import Course

_LATEST = 20  # stages; a branch that is used for ever has been judged many times


def earlier_stages(scope: Scope, made_here: Collection[Oid]) -> list[Course]:
    """Return their courses, oldest first. `made_here` is what the reflog shows."""
    parts = scope.parts[:-1] if scope.kind is Kind.MERGED else scope.parts
    stages = [
        Course(part.target, part.net, part.at, part.end)
        for part in parts
        if part.end in made_here or not made_here
    ]
    stages += _fast_forwarded(scope, made_here)
    return sorted(stages, key=lambda stage: stage.landing)[-_LATEST:]


def _fast_forwarded(scope: Scope, made_here: Collection[Oid]) -> Iterator[Course]:
    """Yield each run of the branch's commits among the target's first parents."""
    branch, line, store = scope.branch, scope.line, scope.line.store
    others = set(made_here).difference(branch.own, [branch.tip])
    if not others or not branch.bases:
        return
    not_under = store.git("rev-list", *sorted(others), "--not", *branch.bases).split()
    under = others.difference(not_under)
    positions = sorted(line.arrival(commit) for commit in under if commit in line)
    for _, run in groupby(enumerate(positions), key=lambda pair: pair[1] - pair[0]):
        commits = [line.commit(at) for _, at in run]
        start, end = store.first_parent(commits[0]), commits[-1]
        if start and all(len(store.commit(each).parents) == 1 for each in commits):
            at = line.arrival(end)
            yield Course(Target(line, at), branch.work([start], end), at)
