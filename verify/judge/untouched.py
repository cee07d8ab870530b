"""A quick no for work that is a long stretch of another branch's history.

A commit of main has thousands of commits under it that an old release branch lacks,
and a search would try each as a stage. One file that the release branch has never
touched settles it.
"""

import os
from posixpath import basename

from landed.verify.git.net_change import IsExempt
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import Finding, Verdict

_MOST_SEARCHED = 20  # commits; shorter work gets the search, and its explanation


def quick_no(
    store: Store, tip: Oid, target: Oid, is_exempt: IsExempt
) -> Finding | None:
    """Return a no if long work changes files that the target has left untouched.

    Long means more than `_MOST_SEARCHED` commits that the target lacks. A file is
    untouched if the target has changed none of that name, in any folder, since the
    merge base. The no's `missing` has only those files.

    None means that it takes a proof to tell. That is always so in a shallow or partial
    clone, and unless there is exactly one merge base.
    """
    if not store.is_full_clone:
        return None
    limit = f"--max-count={_MOST_SEARCHED + 1}"
    if (
        int(store.git("rev-list", "--count", limit, tip, f"^{target}"))
        <= _MOST_SEARCHED
    ):
        return None
    bases = store.merge_bases(tip, target)
    if len(bases) != 1:
        return None
    (base,) = bases
    flags = ("-z", "-m", "--format=", "--name-only", "--no-renames")
    log = os.fsdecode(store.git.call("log", *flags, target, f"^{base}").stdout)
    # By the last part of the path, as a folder may have been renamed.
    touched = set(map(basename, log.split("\0")))
    missing = tuple(
        change.path
        for change in store.changes(base, tip)
        if basename(change.path) not in touched and not is_exempt(change)
    )
    if not missing:
        return None
    return Finding(Verdict.NOT_LANDED, tip, target, base=base, missing=missing)
