"""Counting the unlanded commits of all of a repository's worktrees at once.

Worktrees share their objects and refs. A git process for each would read the same base
again and again, and that base grows with every task that lands.
"""

from collections.abc import Collection, Mapping, Sequence

from landed.orchestrator.tasks import unlanded
from landed.orchestrator.tasks.unlanded import UnlandedWork
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid


def count(
    original: Repo, heads: Sequence[Oid], bases: Collection[str]
) -> dict[Oid, UnlandedWork]:
    """Count for each head the commits that none of these bases has, here or fetched."""
    local_bases = unlanded.local_bases(bases, None)
    times = unlanded.commit_times(original, heads, bases, local_bases)
    parents = {}
    for row in unlanded.rev_list(original, heads, bases, local_bases, ["--parents"]):
        commit, *its_parents = row.split()
        parents[commit] = its_parents

    counts = {}
    for head in heads:
        commits = _ancestors(head, parents)
        its_times = [times[commit] for commit in commits if commit in times]
        counts[head] = UnlandedWork.of_commits(its_times)
    return counts


def _ancestors(head: Oid, parents: Mapping[Oid, Sequence[Oid]]) -> set[Oid]:
    """Return a commit and its ancestors, as far as `parents` has them."""
    found = set()
    to_visit = [head]
    while to_visit:
        commit = to_visit.pop()
        if commit in parents and commit not in found:
            found.add(commit)
            to_visit += parents[commit]
    return found
