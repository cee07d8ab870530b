"""Landings in the history that two branches share, which only the target has undone.

There are too many shared landings to ask about them all. This module chooses those that
are worth the question, and the judge answers it.
"""

import re

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Store
from landed.verify.releases import landings, lost_parts
from landed.verify.releases.landings import Landing

RECENT_LANDINGS = 300  # whose content is looked at; a revert has to name an older one

_NAMES_A_REVERTED_COMMIT = re.compile(r"This\s+reverts\s+commit\s+([0-9a-f]{7,64})")


def find_suspects(
    source: FirstParentHistory, target: FirstParentHistory
) -> list[Landing]:
    """List the shared landings that the target may have undone, oldest first.

    Shared are those of the target's first parents that the source has too. The recent
    ones are chosen by their lines, and any other if a revert's message names it.
    """
    store = target.store
    of_the_source = set(landings.first_parents(store, source.tip))
    of_the_target = landings.first_parents(store, target.tip)
    own = [each for each in of_the_target if each not in of_the_source]
    newest_shared = store.latest_shared_first_parent(target.tip, source.tip)
    if not (own and newest_shared):
        return []
    shared = of_the_target[of_the_target.index(newest_shared) :]
    recent = shared[:RECENT_LANDINGS]
    if recent:
        target.arrival(recent[-1])  # reads the history that far in one walk
    first_own = target.arrival(own[-1])
    suspects = {
        commit for commit in recent if _may_be_undone(commit, source, target, first_own)
    }
    for commit in _named_as_reverted(store, target.tip, store.first_parent(own[-1])):
        if target.has(commit):
            suspects.add(target.commit(target.arrival(commit)))
    found = [
        landings.read(store, "-1", commit)[0]
        for commit in reversed(shared)
        if commit in suspects and store.first_parent(commit)
    ]
    # What a merge of the source brought is asked about as the source's own landings.
    return landings.without_merges_of(store, found, source.tip)


def _may_be_undone(
    commit: Oid,
    source: FirstParentHistory,
    target: FirstParentHistory,
    first_own: Position,
) -> bool:
    """Return whether the files that may have lost a landing had half of its lines.

    Only the target's edits from the position `first_own` on count. Smaller losses are
    everyday work: a release removes the changelog fragments of a great many landings.
    """
    store = target.store
    since = max(first_own, target.arrival(commit) + 1)
    changes = list(store.commit_changes(commit))
    suspects = [
        change
        for change in changes
        if target.find_change(change.path, since, TIP) is not None
        and lost_parts.may_be_lost(change, source, target)
    ]
    if not suspects:
        return False

    def count_lines(files: list[Change]) -> int:
        """Count the distinct lines that the landing adds to or removes from files."""
        counts = map(target.merger.facts.count_changes, files)
        return sum(len(each.gained) + len(each.lost) for each in counts)

    return 2 * count_lines(suspects) >= count_lines(changes)


def _named_as_reverted(store: Store, tip: Oid, since: Oid | None) -> list[Oid]:
    """List the commits that the messages of `since..tip` say they revert."""
    older = [f"^{since}"] if since else []
    reverts = landings.read(store, "--grep=reverts", tip, *older)
    names = (
        name for each in reverts for name in _NAMES_A_REVERTED_COMMIT.findall(each.body)
    )
    return [commit for name in names if (commit := store.find_commit(name))]
