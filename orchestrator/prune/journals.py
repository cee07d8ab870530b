"""The journal that lets a pruning be undone. It is written before any removal.

    refs/landed/pruned/<run>/journal          what was removed (a blob of JSON)
    refs/landed/pruned/<run>/branch/<name>    each tip, and likewise under
                                              remote_branch/ and worktree/
    refs/landed/pruned/<run>/reflog/<id>      the commits that only their reflogs had
    <slot>/.pruned                            the run that archived a slot (JSON)

A run is named by its time in UTC, so the names sort by age.
"""

import json
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from landed.orchestrator.prune.items import ItemKind, PruneItem
from landed.orchestrator.prune.layout import Layout
from landed.orchestrator.slots.manage import PRUNED
from landed.orchestrator.state import files
from landed.verify.git.reflog import ReflogEntry
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid, encode_lines
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, discards, local

VERSION = 2  # which adds each item's reflog and layout
_SLOT_NOTE_VERSION = 1
ROOT = "refs/landed/pruned/"
KEPT_FOR = timedelta(days=90)
_STORED_FIELDS = ("kind", "name", "commit", "branch", "remote")
_SIGNS_OF_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def run_name(when: datetime) -> str:
    """Return the name of a pruning that starts at this time: a UTC timestamp."""
    return when.astimezone(UTC).strftime("%Y%m%d-%H%M%S-%f")


class Journal(NamedTuple):
    """What one pruning removes from one repository, with all that an undo needs."""

    run: str
    items: list[PruneItem]
    settings: dict[str, list[list[str]]]  # branch -> its config, as keys and values
    finished: bool = False  # until then, each item may or may not be gone

    @property
    def ref(self) -> str:
        """Return the full name of the ref at which the journal is stored."""
        return f"{ROOT}{self.run}/journal"

    def ref_that_keeps(self, item: PruneItem) -> str:
        """Return the full name of the ref that keeps a pruned item's tip."""
        names = {
            ItemKind.BRANCH: item.name,
            ItemKind.REMOTE_BRANCH: item.branch or item.commit,
            ItemKind.WORKTREE: item.commit,
        }
        return f"{ROOT}{self.run}/{item.kind}/{names[item.kind]}"


def write(repo: Repo, journal: Journal) -> None:
    """Store the journal, and refs that keep its commits, in one transaction.

    Any other ref of the same run is deleted.
    """
    wanted = {journal.ref_that_keeps(item): item.commit for item in journal.items}
    wanted |= {
        f"{ROOT}{journal.run}/reflog/{commit}": commit
        for commit in _only_in_reflogs(repo, journal.items)
    }
    if journal.items:
        stored = {
            "version": VERSION,
            "finished": journal.finished,
            "items": [_as_stored(item) for item in journal.items],
            "settings": journal.settings,
            "urls": {item.remote: item.url for item in journal.items if item.url},
        }
        blob = json.dumps(stored).encode()
        wanted[journal.ref] = repo.git("hash-object", "-w", "--stdin", stdin=blob)
    commands = [f"update {ref} {oid}" for ref, oid in wanted.items()]
    commands += [
        f"delete {ref}" for ref in _refs_of_run(repo, journal.run) if ref not in wanted
    ]
    _update_refs(repo, commands)


def _only_in_reflogs(repo: Repo, items: list[PruneItem]) -> set[Oid]:
    """Return the commits in the items' reflogs that no item's tip reaches."""
    logged = {entry.commit for item in items for entry in item.reflog}
    if not logged:
        return set()
    revisions = encode_lines([*logged, *(f"^{item.commit}" for item in items)])
    return logged.intersection(repo.git("rev-list", "--stdin", stdin=revisions).split())


def _as_stored(item: PruneItem) -> dict[str, object]:
    """Return the JSON object that stands for an item in the journal."""
    fields = {key: getattr(item, key) for key in _STORED_FIELDS}
    layout = item.layout._asdict() if item.layout else None
    return {**fields, "reflog": item.reflog, "layout": layout}


def read(repo: Repo, run: str) -> Journal:
    """Return the stored journal of a run. Raise if it is damaged or too new."""
    ref = f"{ROOT}{run}/journal"
    try:
        stored = _decode(repo.git("cat-file", "blob", ref), repo.path, VERSION)
        urls = stored.get("urls", {})
        items = [_parse_item(repo, fields, urls) for fields in stored["items"]]
        settings = {
            branch: [[str(key), str(value)] for key, value in pairs]
            for branch, pairs in stored["settings"].items()
        }
        return Journal(run, items, settings, stored["finished"])
    except (GitFailed, *_SIGNS_OF_DAMAGE):
        raise LandedError(
            f"the journal {ref} is damaged, though the tips are kept beside it",
            local("list them", repo.argv("for-each-ref", f"{ROOT}{run}")),
            discards("give up that journal", repo.argv("update-ref", "-d", ref)),
        ) from None


def _parse_item(repo: Repo, fields: dict[str, Any], urls: dict[str, str]) -> PruneItem:
    """Return the item for a stored JSON object. `urls` has each remote's URL."""
    kind, name, commit, branch, remote = (fields[key] for key in _STORED_FIELDS)
    if not (re.fullmatch("[0-9a-f]+", commit) and isinstance(name, str)):
        raise ValueError(name)
    item = PruneItem(ItemKind(kind), repo.path, name, commit, branch, remote)
    layout = fields.get("layout")
    return item._replace(
        url=urls.get(remote),
        reflog=tuple(ReflogEntry(*entry) for entry in fields.get("reflog", ())),
        layout=Layout(**layout) if layout else None,
    )


def _decode(text: str, where: Path, known_version: int) -> dict[str, Any]:
    """Parse a journal or a slot's note. Raise if a newer release wrote it."""
    stored: dict[str, Any] = json.loads(text)
    if stored["version"] > known_version:
        raise LandedError(f"a newer landed pruned {where}", "upgrade landed")
    return stored


def list_runs(repo: Repo) -> list[str]:
    """List the names of the prunings that have a journal, and so can be undone."""
    parts = (name.partition("/") for name in repo.refs_with_prefix(ROOT))
    return [run for run, _, rest in parts if rest == "journal"]


def clear(repo: Repo, journal: Journal) -> None:
    """Delete the journal of a run that was undone, and the refs of restored tips.

    A commit that only a remote or a reflog had stays until it expires.
    """
    restored = {item.commit for item in journal.items if not item.remote}
    unneeded = [
        journal.ref_that_keeps(item)
        for item in journal.items
        if item.commit in restored
    ]
    _delete_refs(repo, [journal.ref])  # first, so that no journal outlives its tips
    _delete_refs(repo, unneeded)


def _delete_refs(repo: Repo, refs: Iterable[str]) -> None:
    """Delete the refs in one transaction."""
    _update_refs(repo, [f"delete {ref}" for ref in dict.fromkeys(refs)])


def expire(repo: Repo, now: datetime) -> None:
    """Delete the journals and kept tips of the runs that are over 90 days old."""
    oldest = run_name(now - KEPT_FOR)
    _delete_refs(
        repo, (ROOT + name for name in repo.refs_with_prefix(ROOT) if name < oldest)
    )


def _refs_of_run(repo: Repo, run: str) -> list[str]:
    """List the full names of the refs that one pruning has now."""
    listed = repo.git("for-each-ref", "--format=%(refname)", ROOT + run)
    return list(filter(None, listed.split("\n")))


def _update_refs(repo: Repo, commands: list[str]) -> None:
    """Run commands of `git update-ref --stdin` as one transaction."""
    if commands:
        script = "\n".join(["start", *commands, "commit", ""])
        repo.git("update-ref", "--stdin", stdin=os.fsencode(script))


def note_run_in_slot(slot: Path, run: str) -> None:
    """Write the name of the pruning that archives a slot to its `.pruned` file."""
    note = json.dumps({"version": _SLOT_NOTE_VERSION, "run": run})
    files.replace(slot / PRUNED, note.encode())


def run_that_archived(slot: Path) -> str | None:
    """Return the name of the pruning that archived the slot, or None if none did.

    Raise if its `.pruned` file is damaged.
    """
    note = files.read_or_empty(slot / PRUNED)
    if not note:
        return None
    try:
        return str(_decode(note, slot, _SLOT_NOTE_VERSION)["run"])
    except _SIGNS_OF_DAMAGE:
        restore = local("restore the slot", argv("landed", "slot", "restore", slot))
        raise LandedError(f"{slot / PRUNED} is damaged", restore) from None
