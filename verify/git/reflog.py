"""What a reflog says was made here. It tells where work begins, and proves nothing."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from landed.verify.git.run import Oid

_CREATED = "branch: Created from "
_COMMITTED = re.compile(r"commit|cherry-pick|revert|am\b|.*: Merge made by")
_REPLAYED = re.compile(r"[^:]*\((pick|reword|edit|squash|fixup|continue)\): ")
_REBASED = re.compile(r".*\(finish\): .* onto ([0-9a-f]{40,64})$")
_LEFT_DETACHED = re.compile(r"checkout: moving from [0-9a-f]{40,64} to ")


class ReflogEntry(NamedTuple):
    commit: Oid
    why: str

    @property
    def made_the_commit(self) -> bool:
        return bool(_COMMITTED.match(self.why) or _REPLAYED.match(self.why))


def fork_point(log: Sequence[ReflogEntry]) -> Oid | None:
    """Where the commits made on a branch begin. A fast-forward hides that."""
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


def overtaken(log: Sequence[ReflogEntry]) -> Oid | None:
    """The last commit made on a branch that has only caught up since."""
    since = list(takewhile(_only_caught_up, reversed(log)))
    earlier = log[: len(log) - len(since)]
    is_made = since and earlier and earlier[-1].made_the_commit
    return earlier[-1].commit if is_made else None


def _only_caught_up(move: ReflogEntry) -> bool:
    return is_rebase_of_nothing(move) or move.why.endswith(": Fast-forward")


def is_rebase_of_nothing(move: ReflogEntry) -> bool:
    """Return whether the move is a rebase that had no commit left to replay."""
    rebased = _REBASED.match(move.why)
    return bool(rebased and rebased[1] == move.commit)


def is_plain_pull(move: ReflogEntry) -> bool:
    """Return whether the move is a fast-forward by a pull that named no branch."""
    return bool(re.fullmatch(r"pull( -\S+)*: Fast-forward", move.why))


def is_merge_of_a_branch(move: ReflogEntry, remotes: Collection[str]) -> bool:
    """Return whether the move is a fast-forward to a local branch, and so no pull."""
    merged = re.fullmatch(r"merge (\S+): Fast-forward", move.why)
    if not merged or re.fullmatch(r"[0-9a-f]{40,64}|FETCH_HEAD|.*@\{.*", merged[1]):
        return False
    return merged[1].removeprefix("refs/remotes/").partition("/")[0] not in remotes


def only_created(log: Sequence[ReflogEntry], sources: Collection[str]) -> bool:
    """Its one entry is the branch's creation from one of these names."""
    creations = {_CREATED + name for name in sources}
    return len(log) == 1 and log[0].why in creations


def names(move: ReflogEntry, branch: str) -> bool:
    """The command that made this move was given that branch, or a remote's."""
    return bool(re.search(rf"[ /]{re.escape(branch)}(:|$)", move.why))


def created_from(
    branch: str, log: Sequence[ReflogEntry], head_log: Sequence[ReflogEntry]
) -> str | None:
    """The name that a branch was made from, as typed, with HEAD looked up."""
    if not log or not log[0].why.startswith(_CREATED):
        return None
    source = log[0].why.removeprefix(_CREATED)
    if source != "HEAD":
        return source
    arrival = re.compile(rf"checkout: moving from (\S+) to {re.escape(branch)}")
    moves = (move for move in head_log if move.commit == log[0].commit)
    arrivals = (arrival.fullmatch(move.why) for move in moves)
    return next((found[1] for found in arrivals if found), None)


def left_at(head_log: Sequence[ReflogEntry], branch: str) -> Oid | None:
    """Where a branch stood when HEAD last moved away from it."""
    leaving = f"checkout: moving from {branch} to "
    for index in range(len(head_log) - 1, 0, -1):
        if head_log[index].why.startswith(leaving):
            return head_log[index - 1].commit
    return None


def left_detached(head_log: Sequence[ReflogEntry]) -> list[Oid]:
    """Commits that were made here, and that a detached HEAD then moved away from."""
    made = {move.commit for move in head_log if move.made_the_commit}
    left = (
        before.commit
        for before, move in pairwise(head_log)
        if _LEFT_DETACHED.match(move.why)
    )
    return [commit for commit in dict.fromkeys(left) if commit in made]
