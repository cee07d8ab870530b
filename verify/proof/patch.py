"""A finding as patches: what is missing, and how a pull request changed the work."""

import re
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import Finding, Proof
from landed.verify.proof.missing import MissingChanges, missing_changes
from landed.verify.proof.prove import prove

_CONFLICT = re.compile(rb"(?ms)^<{7} target\r?\n.*?^={7}\r?\n(.*?)^>{7} work\r?\n")


class Patch(NamedTuple):
    """The patches that `check --diff` prints. Each is empty if it does not apply."""

    missing: bytes = b""  # it applies to the target
    replaced: tuple[str, ...] = ()  # paths where that replaces the target's own lines
    edits: bytes = b""  # from the work as it was written to the work as it landed


def make_patch(
    history: FirstParentHistory, finding: Finding, since: Oid | None
) -> Patch:
    """Return what a no lacks, or what a pull request changed in work that it landed.

    Any other yes has no patch. `since` is the start of the range, if the work is one.
    """
    store = history.store
    if not finding.ok:
        missing = missing_changes(history, finding)
        completed = _settle_for_the_work(store, missing)
        return Patch(_diff(store, history.tip, completed), missing.conflicts)
    if finding.proof is not Proof.REVIEW:
        return Patch()
    assert finding.commit and finding.landing
    before = FirstParentHistory(store, store.commit(finding.landing).parents[0])
    unlanded = prove(before, finding.commit, since=since)
    as_written = _settle_for_the_work(store, missing_changes(before, unlanded))
    return Patch(edits=_diff(store, as_written, finding.landing))


def _settle_for_the_work(store: Store, missing: MissingChanges) -> Oid:
    """Return a commit like `missing.commit`, with the work's side of each conflict."""
    settled = {}
    for path in missing.conflicts:
        entry = store.entry(missing.commit, path)
        if entry and entry.is_file:
            text = _CONFLICT.sub(rb"\1", store.read(entry.id))
            settled[path] = entry._replace(id=store.write("blob", text))
    return store.write_child_commit(missing.commit, settled)


def _diff(store: Store, old: Oid, new: Oid) -> bytes:
    """Return the patch from one commit to another, with binary files included."""
    store.fetch_missing_versions(store.changes(old, new))
    return store.git.call("diff-tree", "-p", "--binary", old, new).stdout
