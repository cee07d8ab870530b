"""Did a rebase whose conflicts were settled by hand keep the rest of the work?"""

from landed.verify.git.mainline import Mainline
from landed.verify.git.merge import merge_commits
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.replay.replay import Replay
from landed.verify.replay.target import Target


def is_resolution(
    line: Mainline,
    old: Oid,
    onto: Oid,
    landed_up_to: Oid | None = None,
    is_exempt: IsExempt | None = None,
) -> bool:
    """The line's tip is `old` rebased onto `onto`, with all that merged cleanly.

    `landed_up_to` is an earlier tip of `old` that had landed in `onto` already.
    """
    store = line.store
    if not store.reaches(line.tip, onto):
        return False
    bases = store.merge_bases(old, onto)
    work = NetChange(store, [landed_up_to] if landed_up_to else bases, old, is_exempt)
    target = Target(line, line.floor(bases))
    replay = Replay(target, work)
    conflicts = merge_commits(store, onto, old).conflicts
    start = line.arrival(onto)

    def is_kept(change: Change, at: int) -> bool:
        if replay.holds(change, at):
            return True
        _, applied_cleanly = line.merger.apply(change, target.entry(change.path, start))
        names = (change.path, target.where(change.path, at))
        if applied_cleanly and conflicts.isdisjoint(names):
            return False
        return not line.merger.loses_clean_part(change, target.entry(change.path, at))

    # Not only at the tip: more commits may have followed the resolution.
    return any(
        all(is_kept(change, at) for change in work.changes)
        for at in range(start + 1, 1)
    )
