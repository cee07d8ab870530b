"""The branch's own commits that reached the target before its latest ones did."""

from collections.abc import Collection, Iterator
from itertools import groupby

from landed.verify.git.run import Oid, as_input
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.target import TargetFiles
from landed.verify.vetoes.course import Course

_LATEST = 20  # stages; a branch that is used for ever has been judged many times


def earlier_stages(scope: Scope, made_here: Collection[Oid]) -> list[Course]:
    """Return their courses, oldest first. `made_here` is what the reflog shows."""
    parts = scope.parts[:-1] if scope.kind is Ancestry.MERGED else scope.parts
    stages = [
        Course(part.target, part.net, part.at, part.end)
        for part in parts
        if part.end in made_here or not made_here
    ]
    under = _made_under_the_work(scope, made_here)
    stages += _fast_forwarded(scope, under)
    known = {part.at for part in scope.parts}
    stages += (stage for stage in _merged(scope, under) if stage.landing not in known)
    return sorted(stages, key=lambda stage: stage.landing)[-_LATEST:]


def _made_under_the_work(scope: Scope, made_here: Collection[Oid]) -> set[Oid]:
    """Return the branch's commits that its merge bases have, as after a pull."""
    branch, store = scope.branch, scope.history.store
    others = set(made_here).difference(branch.own, [branch.tip])
    if not others or not branch.bases:
        return set()
    asked = as_input([*others, *(f"^{base}" for base in branch.bases)])
    return others.difference(store.git("rev-list", "--stdin", stdin=asked).split())


def _fast_forwarded(scope: Scope, commits: Collection[Oid]) -> Iterator[Course]:
    """Yield each run of these commits among the target's first parents."""
    line, store = scope.history, scope.history.store
    positions = sorted(line.arrival(commit) for commit in commits if commit in line)
    for _, pairs in groupby(enumerate(positions), key=lambda pair: pair[1] - pair[0]):
        run = [line.commit(at) for _, at in pairs]
        start, end = store.first_parent(run[0]), run[-1]
        if start and all(len(store.commit(each).parents) == 1 for each in run):
            at = line.arrival(end)
            yield Course(TargetFiles(line, at), scope.branch.work([start], end), at)


def _merged(scope: Scope, commits: Collection[Oid]) -> Iterator[Course]:
    """Yield the latest groups of these commits that merges brought to the target."""
    line, store = scope.history, scope.history.store
    merged = sorted((each for each in commits if each not in line), key=line.arrival)
    groups = [(at, set(some)) for at, some in groupby(merged, key=line.arrival)]
    for at, group in groups[-_LATEST:]:
        parents = {parent for each in group for parent in store.commit(each).parents}
        end, starts = min(group - parents), parents - group
        bases = store.merge_bases(end, *starts)
        target = TargetFiles(line, min(line.floor(line.bases_before(end)), at - 1))
        yield Course(target, scope.branch.work(bases, end), at, end)
