"""Which earlier commits did a branch only inherit?

A fix that is forked from a release line has that line's commits under it, and an old
merge may have left some of them out of the target on purpose. They are not its work.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache

from landed.verify.git import reflog
from landed.verify.git.graph import Graph
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store

_REWRITE = re.compile(r".*\(finish\): |landed: ")
_LATEST_REWRITES = 20  # each costs a process, and older ones have been rewritten since


def made_on(branch: str, repo: Repo, store: Store) -> set[Oid]:
    """The commits that were made on a branch in this repository, by its reflog."""
    log = repo.reflog(HEADS + branch)
    made = {move.commit for move in log if move.made_the_commit}
    # A rebase or a rewrite of ours makes many commits, and logs only the last.
    ends = [end for end, move in enumerate(log, 1) if _REWRITE.match(move.why)]
    for end in ends[-_LATEST_REWRITES:]:
        if fork := reflog.fork_point(log[:end]):
            made.update(store.commits(log[end - 1].commit, [fork], "--first-parent"))
    return made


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
