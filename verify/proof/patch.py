"""A finding as patches: what is missing, and how a review changed the work."""

import re
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import Finding, Proof
from landed.verify.proof.missing import missing_changes
from landed.verify.proof.prove import prove

_CONFLICT = re.compile(rb"(?ms)^<{7} target\r?\n.*?^={7}\r?\n(.*?)^>{7} work\r?\n")


class Patch(NamedTuple):
    missing: bytes = b""  # it applies to the target
    replaced: tuple[str, ...] = ()  # paths where that replaces the target's own lines
    edits: bytes = b""  # from the work as it was written to the work as it landed


def patch_for(line: FirstParentHistory, finding: Finding, since: Oid | None) -> Patch:
    store = line.store
    if not finding.ok:
        commit, replaced = _with_the_work(line, finding)
        return Patch(_diff(store, line.tip, commit), replaced)
    if finding.proof is not Proof.REVIEW:
        return Patch()
    assert finding.commit and finding.landing
    before = FirstParentHistory(store, store.commit(finding.landing).parents[0])
    unlanded = prove(before, finding.commit, since=since)
    as_written, _ = _with_the_work(before, unlanded)
    return Patch(edits=_diff(store, as_written, finding.landing))


def _with_the_work(
    line: FirstParentHistory, finding: Finding
) -> tuple[Oid, tuple[str, ...]]:
    """The target with what is missing, and the paths where the work won a conflict."""
    store = line.store
    commit, conflicts = missing_changes(line, finding)
    settled = {}
    for path in conflicts:
        entry = store.entry(commit, path)
        if entry and entry.is_file:
            text = _CONFLICT.sub(rb"\1", store.read(entry.id))
            settled[path] = entry._replace(id=store.write("blob", text))
    return store.commit_on(commit, settled), conflicts


def _diff(store: Store, old: Oid, new: Oid) -> bytes:
    store.need_versions(store.changes(old, new))
    return store.git.call("diff-tree", "-p", "--binary", old, new).stdout
