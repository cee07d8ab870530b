"""The landings of a branch: the commits among its first parents, oldest first.

A squash, a rebased commit and a merge are one landing each.
"""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from landed.verify.git.merge import merge_commits
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Change, Store
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import forges
from landed.verify.support.errors import LandedError

MOST_LANDINGS = 5000  # more is a whole history, named by mistake

_FORMAT = "--format=%H%x00%P%x00%an%x00%s%x00%b"
_SAYS_ONLY_THAT_IT_MERGES = re.compile(r"Merge (pull request #\d+|branch '.*' into) ")


class Landing(NamedTuple):
    """One commit among a branch's first parents."""

    commit: Oid
    parents: tuple[Oid, ...]
    author: str  # the name
    subject: str
    body: str

    @property
    def pull_request(self) -> int | None:
        """Return the number that a forge wrote into its message, if any did."""
        return forges.pull_request_of_landing(self.subject, self.body)

    @property
    def title(self) -> str:
        """Return its subject or, for a forge's merge, the pull request's title."""
        if self.body and _SAYS_ONLY_THAT_IT_MERGES.match(self.subject):
            return self.body.partition("\n")[0]
        return self.subject

    @property
    def as_work(self) -> Tip:
        """Return a `Tip` for the range from its first parent to this commit."""
        return Tip(Role.BRANCH, "", self.commit, next(iter(self.parents), None))


def read(store: Store, *revisions: str) -> list[Landing]:
    """List the commits that `git log` shows for these arguments, oldest first."""
    flags = ("-z", "--reverse", "--no-show-signature", _FORMAT)
    fields = store.git("log", *flags, *revisions).split("\0")
    rows = (fields[start : start + 5] for start in range(0, len(fields) - 4, 5))
    return [
        Landing(commit, tuple(parents.split()), author, subject, body.strip())
        for commit, parents, author, subject, body in rows
    ]


class SinceParting(NamedTuple):
    """A source's landings since its first parents left a target's, oldest first."""

    merged: list[Landing]  # those that a merge has made ancestors of the target
    unmerged: list[Landing]


def since_parting(store: Store, source: Oid, target: Oid) -> SinceParting:
    """Return the source's landings since its first parents left the target's.

    A merge may have dropped what it brought, or been reverted, so the merge base is no
    place to stop.
    """
    unmerged = in_range(store, target, source)
    newest = store.first_parent(unmerged[0].commit) if unmerged else source
    if not newest:
        return SinceParting([], unmerged)
    of_the_target = set(first_parents(store, target))
    older = first_parents(store, newest)
    count = len(list(takewhile(lambda each: each not in of_the_target, older)))
    _require_few_enough(count + len(unmerged))
    return SinceParting(read(store, "--first-parent", f"-{count}", newest), unmerged)


def first_parents(store: Store, tip: Oid) -> list[Oid]:
    """List the tip and all of its first parents, newest first."""
    return store.git("rev-list", "--first-parent", tip).split()


def in_range(store: Store, start: Oid, end: Oid) -> list[Landing]:
    """List the landings of `start..end`. Raise if there are too many."""
    found = read(store, "--first-parent", f"-{MOST_LANDINGS + 1}", end, f"^{start}")
    _require_few_enough(len(found))
    return found


def _require_few_enough(count: int) -> None:
    """Raise if this many landings are more than the limit."""
    if count > MOST_LANDINGS:
        raise LandedError(
            f"there are more than {MOST_LANDINGS} landings, which is the limit",
            "name a range of them, as in v1.0..main",
        )


def without_merges_of(
    store: Store, landings: Sequence[Landing], target: Oid
) -> list[Landing]:
    """Leave out the merges that only brought the target's own history along.

    Such a merge may go by way of a pull request, whose branch has nothing but merges.
    """
    if all(len(landing.parents) < 2 for landing in landings):
        return list(landings)
    asked = encode_lines([landings[-1].commit, f"^{target}"])
    listed = store.git("rev-list", "--parents", "--stdin", stdin=asked)
    rows = map(str.split, listed.splitlines())
    unmerged = {commit: parents for commit, *parents in rows}
    plain_commits = {commit for commit, parents in unmerged.items() if len(parents) < 2}
    sides = {side for landing in landings for side in landing.parents[1:]}
    if sides <= plain_commits:  # as in most histories, of which no more need be read
        return list(landings)
    of_the_target = set(first_parents(store, target))
    of_the_source = set(first_parents(store, landings[-1].commit))

    def brings_only_the_target(merge: Landing) -> bool:
        """Return whether its side has only the target's commits, and merges."""
        pending, seen, meets_the_target = list(merge.parents[1:]), set(), False
        while pending:
            commit = pending.pop()
            if commit in seen or commit in of_the_source:
                continue
            seen.add(commit)
            if commit in of_the_target:
                meets_the_target = True
            elif len(unmerged.get(commit, ())) < 2:
                return False
            else:
                pending += unmerged[commit]
        return meets_the_target

    return [each for each in landings if not brings_only_the_target(each)]


def edits_beside_conflicts(store: Store, merge: Landing) -> list[str]:
    """List the files that had no conflict in a merge, and that its author changed.

    A file that was taken whole from one parent is left out, as it has nothing new. The
    list is empty for a merge of more than two parents.
    """
    if len(merge.parents) != 2:
        return []
    ours, theirs = merge.parents
    new_versions = [
        change
        for change in store.changes(ours, merge.commit)
        if change.new != store.entry(theirs, change.path)
    ]
    if not new_versions:
        return []
    by_git = merge_commits(store, ours, theirs)
    return [
        change.path
        for change in new_versions
        if change.path not in by_git.conflicts
        and change.new != store.entry(by_git.commit, change.path)
    ]


def touching(
    store: Store, landings: Sequence[Landing], patterns: Sequence[str]
) -> list[Landing]:
    """Keep the landings that change a path which one of git's pathspecs matches."""
    if not landings:
        return []
    pairs = encode_lines(
        " ".join([each.commit, *each.parents[:1]]) for each in landings
    )
    flags = ("-r", "-s", "--root", "--stdin")
    changed = set(store.git("diff-tree", *flags, "--", *patterns, stdin=pairs).split())
    return [each for each in landings if each.commit in changed]


def touching_differences(
    store: Store, landings: Sequence[Landing], source: Oid, target: Oid
) -> list[Landing]:
    """Keep the landings that change a file of which the two tips may differ.

    Of the others, the target has just as much as the source. A file that neither tip
    has may differ, as either may have it under another name.
    """

    def may_differ(change: Change) -> bool:
        """Return False if both tips have the same version of the changed file."""
        entry = store.entry(source, change.path)
        return not entry or entry != store.entry(target, change.path)

    return [
        each
        for each in landings
        if any(map(may_differ, store.commit_changes(each.commit)))
    ]
