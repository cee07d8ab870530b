"""Which earlier commits did a branch only inherit?

A fix that is forked from a release line has that line's commits under it, and an old
merge may have left some of them out of the target on purpose. They are not its work.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache

from landed.verify.git.graph import Graph
from landed.verify.git.run import Oid


def inherited_by(
    target: Graph,
    tip: Oid,
    lines: Callable[[], Iterable[Oid]] = tuple,
    made_here: Callable[[], Collection[Oid]] = tuple,
) -> Callable[[Oid], bool]:
    """A test for commits under the tip that a merge had already brought to the target.

    `lines` gives the tips of the other lines, and the tip itself if it is a release.
    `made_here` gives the commits that the branch's reflog shows were made on it.
    Neither is asked unless the work rests on such a commit, which is rare.
    """
    store = target.store

    @cache
    def meetings() -> list[Oid]:
        others = {*lines(), *_side_that_merged(target, tip)} - {target.tip}
        here = filter(None, map(store.find, others))
        met = (_where_it_meets(target, line, tip) for line in here)
        return [commit for commit in met if commit]

    def is_inherited(commit: Oid) -> bool:
        if commit not in store.merge_bases(commit, *meetings()):
            return False
        made = filter(store.find, made_here())
        return not any(store.reaches(commit, each) for each in made)

    return is_inherited


def _side_that_merged(target: Graph, tip: Oid) -> Iterator[Oid]:
    """The branch that first merged the tip, as it was then, unless it is the target."""
    if target.divergence(tip).own or tip in target:
        return
    route = target.route(tip)
    has_the_tip = {tip, *route}
    for commit in route:
        first = target.store.first_parent(commit)
        if first and first not in has_the_tip:
            if commit not in target:
                yield first
            return


def _where_it_meets(target: Graph, line: Oid, tip: Oid) -> Oid | None:
    """The latest commit of the line's first parents that the tip has."""
    store = target.store
    above = store.commits(line, [tip], "--first-parent")
    return store.first_parent(above[0]) if above else line
