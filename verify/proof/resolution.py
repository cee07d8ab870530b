"""Did a rebase whose conflicts were settled by hand keep the rest of the work?

It did if its result would pass as a merge of the work, so that is what is proved.
"""

from landed.verify.git.mainline import Mainline
from landed.verify.git.net_change import IsExempt, NetChange
from landed.verify.git.run import Oid
from landed.verify.proof.prove import prove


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

    def copy(commit: Oid, *parents: Oid) -> Oid:
        return store.write_commit(store.commit(commit).tree, *parents)

    bases = [landed_up_to] if landed_up_to else store.merge_bases(old, onto)
    base = NetChange(store, bases, old, is_exempt).base
    fork = [copy(base)] if base else []
    ours, work = copy(onto, *fork), copy(old, *fork)
    # Not only the tip: more commits may have followed the resolution.
    results = reversed(store.commits(line.tip, [onto], "--first-parent"))
    merges = (line.of(copy(result, ours, work)) for result in results)
    return any(
        prove(merge, work, is_exempt=is_exempt, explain=False) for merge in merges
    )
