"""Reading from a reflog which commits were made here, and where a branch began.

That tells where work begins, and proves nothing. Every log is given oldest first.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from landed.verify.git.run import Oid

_CREATED = "branch: Created from "
_COMMITTED = re.compile(r"commit|cherry-pick|revert|am\b|.*: Merge made by")
_REPLAYED = re.compile(r"[^:]*\((pick|reword|edit|squash|fixup|continue)\): ")
_REBASED = re.compile(r".*\(finish\): .* onto ([0-9a-f]{40,64})$")
_LEFT_DETACHED = re.compile(r"checkout: moving from [0-9a-f]{40,64} to ")


class ReflogEntry(NamedTuple):
    """One move of a ref: the commit that it moved to, and git's message about why."""

    commit: Oid
    why: str  # the reflog's message, such as "commit: Add fees"

    @property
    def made_the_commit(self) -> bool:
        """Return whether this move created its commit, as a commit or a pick does."""
        return bool(_COMMITTED.match(self.why) or _REPLAYED.match(self.why))


def fork_point(log: Sequence[ReflogEntry]) -> Oid | None:
    """Return the commit on which a branch's own commits were made, by its reflog.

    That is where it was last created, reset or rebased onto. A fast-forward counts too,
    and so hides any earlier commits. An empty log gives None.
    """
    fork = None
    for move in log:
        is_own = move.made_the_commit or move.why.startswith(
            ("Branch: renamed", "landed: ")
        )
        if rebased := _REBASED.match(move.why):
            fork = rebased[1]
        elif fork is None or not is_own:
            fork = move.commit
    return fork


def overtaken_commit(log: Sequence[ReflogEntry]) -> Oid | None:
    """Return the last commit made on a branch that has only caught up since.

    To catch up is to fast-forward, or to rebase with nothing to replay. None means that
    the branch has not just done so, or that the move before that made no commit.
    """
    if not log or not _only_caught_up(log[-1]):
        return None
    for move in reversed(log):
        if not _only_caught_up(move):
            return move.commit if move.made_the_commit else None
    return None


def _only_caught_up(move: ReflogEntry) -> bool:
    """Return whether the move is a fast-forward, or a rebase that replayed nothing."""
    return is_rebase_of_nothing(move) or move.why.endswith(": Fast-forward")


def is_rebase_of_nothing(move: ReflogEntry) -> bool:
    """Return whether the move is a rebase that had no commit left to replay."""
    rebased = _REBASED.match(move.why)
    return bool(rebased and rebased[1] == move.commit)


def is_plain_pull(move: ReflogEntry) -> bool:
    """Return whether the move is a fast-forward by a pull that named no branch."""
    return bool(re.fullmatch(r"pull( -\S+)*: Fast-forward", move.why))


def is_merge_of_a_branch(move: ReflogEntry, remotes: Collection[str]) -> bool:
    """Return whether the move is a fast-forward by `git merge` of a local name.

    It is False for a full commit id, FETCH_HEAD, `@{...}` or a branch of one of the
    `remotes`, as those may stand for a pull.
    """
    merged = re.fullmatch(r"merge (\S+): Fast-forward", move.why)
    if not merged or re.fullmatch(r"[0-9a-f]{40,64}|FETCH_HEAD|.*@\{.*", merged[1]):
        return False
    return merged[1].removeprefix("refs/remotes/").partition("/")[0] not in remotes


def is_only_creation(log: Sequence[ReflogEntry], sources: Collection[str]) -> bool:
    """Return whether the log's one entry is a creation from one of these names."""
    creations = {_CREATED + name for name in sources}
    return len(log) == 1 and log[0].why in creations


def mentions_branch(move: ReflogEntry, branch: str, remotes: Collection[str]) -> bool:
    """Return whether the move's command named this branch, or a remote's copy of it.

    A commit's subject does not count, and nor does a branch such as `feature/<branch>`.
    """
    command, _, detail = move.why.partition(": ")
    named = command.split()[1:][-1:]  # as in "merge main" or "pull origin main"
    if not move.made_the_commit:
        named += detail.split()[-1:]  # as in "reset: moving to main"
    spellings = {branch}
    for ref in (f"heads/{branch}", *(f"remotes/{each}/{branch}" for each in remotes)):
        spellings |= {f"refs/{ref}", ref, ref.partition("/")[2]}
    return not spellings.isdisjoint(named)


def creation_source(
    branch: str, log: Sequence[ReflogEntry], head_log: Sequence[ReflogEntry]
) -> str | None:
    """Return the name that a branch was created from, as typed, or None if unknown.

    If that was HEAD, HEAD's log tells which branch was checked out then.
    """
    if not log or not log[0].why.startswith(_CREATED):
        return None
    source = log[0].why.removeprefix(_CREATED)
    if source != "HEAD":
        return source
    arrival = re.compile(rf"checkout: moving from (\S+) to {re.escape(branch)}")
    moves = (move for move in head_log if move.commit == log[0].commit)
    arrivals = (arrival.fullmatch(move.why) for move in moves)
    return next((found[1] for found in arrivals if found), None)


def tip_when_left(head_log: Sequence[ReflogEntry], branch: str) -> Oid | None:
    """Return a branch's commit when HEAD last switched away from it, or None."""
    leaving = f"checkout: moving from {branch} to "
    for index in range(len(head_log) - 1, 0, -1):
        if head_log[index].why.startswith(leaving):
            return head_log[index - 1].commit
    return None


def abandoned_detached_commits(head_log: Sequence[ReflogEntry]) -> list[Oid]:
    """List the commits that were made here, and that a detached HEAD then left."""
    made = {move.commit for move in head_log if move.made_the_commit}
    left = (
        before.commit
        for before, move in pairwise(head_log)
        if _LEFT_DETACHED.match(move.why)
    )
    return [commit for commit in dict.fromkeys(left) if commit in made]
