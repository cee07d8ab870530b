"""What a pruning keeps, so that it can be undone. It is written before any removal.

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

from landed.orchestrator.prune.items import Item, ItemKind
from landed.orchestrator.prune.layout import Layout
from landed.orchestrator.slots.manage import PRUNED
from landed.orchestrator.state import files
from landed.verify.git.reflog import ReflogEntry
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid, as_input
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, discards, local

VERSION = 2  # which adds each item's reflog and layout
_MARK_VERSION = 1
ROOT = "refs/landed/pruned/"
KEPT_FOR = timedelta(days=90)
_STORED = ("kind", "name", "commit", "branch", "remote")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def run_name(when: datetime) -> str:
    return when.astimezone(UTC).strftime("%Y%m%d-%H%M%S-%f")


class Journal(NamedTuple):
    run: str
    items: list[Item]
    settings: dict[str, list[list[str]]]  # branch -> its config, as keys and values
    finished: bool = False  # until then, each item may or may not be gone

    @property
    def ref(self) -> str:
        return f"{ROOT}{self.run}/journal"

    def keeper(self, item: Item) -> str:
        """The ref that keeps an item's tip."""
        names = {
            ItemKind.BRANCH: item.name,
            ItemKind.REMOTE_BRANCH: item.branch or item.commit,
            ItemKind.WORKTREE: item.commit,
        }
        return f"{ROOT}{self.run}/{item.kind}/{names[item.kind]}"


def write(repo: Repo, journal: Journal) -> None:
    """Make the run's refs those of this journal, in one transaction."""
    wanted = {journal.keeper(item): item.commit for item in journal.items}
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
    lines = [f"update {ref} {oid}" for ref, oid in wanted.items()]
    lines += [f"delete {ref}" for ref in _refs(repo, journal.run) if ref not in wanted]
    _transact(repo, lines)


def _only_in_reflogs(repo: Repo, items: list[Item]) -> set[Oid]:
    logged = {move.commit for item in items for move in item.reflog}
    if not logged:
        return set()
    asked = as_input([*logged, *(f"^{item.commit}" for item in items)])
    return logged.intersection(repo.git("rev-list", "--stdin", stdin=asked).split())


def _as_stored(item: Item) -> dict[str, object]:
    fields = {key: getattr(item, key) for key in _STORED}
    layout = item.layout._asdict() if item.layout else None
    return {**fields, "reflog": item.reflog, "layout": layout}


def read(repo: Repo, run: str) -> Journal:
    ref = f"{ROOT}{run}/journal"
    try:
        stored = _decode(repo.git("cat-file", "blob", ref), repo.path)
        urls = stored.get("urls", {})
        items = [_item(repo, fields, urls) for fields in stored["items"]]
        settings = {
            branch: [[str(key), str(value)] for key, value in pairs]
            for branch, pairs in stored["settings"].items()
        }
        return Journal(run, items, settings, stored["finished"])
    except (GitFailed, *_DAMAGE):
        raise LandedError(
            f"the journal {ref} is damaged, though the tips are kept beside it",
            local("list them", repo.argv("for-each-ref", f"{ROOT}{run}")),
            discards("give up that journal", repo.argv("update-ref", "-d", ref)),
        ) from None


def _item(repo: Repo, fields: dict[str, Any], urls: dict[str, str]) -> Item:
    kind, name, commit, branch, remote = (fields[key] for key in _STORED)
    if not (re.fullmatch("[0-9a-f]+", commit) and isinstance(name, str)):
        raise ValueError(name)
    item = Item(ItemKind(kind), repo.path, name, commit, branch, remote)
    layout = fields.get("layout")
    return item._replace(
        url=urls.get(remote),
        reflog=tuple(ReflogEntry(*move) for move in fields.get("reflog", ())),
        layout=Layout(**layout) if layout else None,
    )


def _decode(text: str, where: Path) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(text)
    if stored["version"] > VERSION:
        raise LandedError(f"a newer landed pruned {where}", "upgrade landed")
    return stored


def runs(repo: Repo) -> list[str]:
    """Those that can be undone."""
    parts = (name.partition("/") for name in repo.under(ROOT))
    return [run for run, _, rest in parts if rest == "journal"]


def clear(repo: Repo, journal: Journal) -> None:
    """Forget a run that was undone.

    A commit that only a remote or a reflog had stays until it expires.
    """
    back = {item.commit for item in journal.items if not item.remote}
    spent = [journal.keeper(item) for item in journal.items if item.commit in back]
    _delete(repo, [journal.ref])  # first, so that no journal outlives its tips
    _delete(repo, spent)


def _delete(repo: Repo, refs: Iterable[str]) -> None:
    _transact(repo, [f"delete {ref}" for ref in dict.fromkeys(refs)])


def expire(repo: Repo, now: datetime) -> None:
    oldest = run_name(now - KEPT_FOR)
    _delete(repo, (ROOT + name for name in repo.under(ROOT) if name < oldest))


def _refs(repo: Repo, run: str) -> list[str]:
    listed = repo.git("for-each-ref", "--format=%(refname)", ROOT + run)
    return list(filter(None, listed.split("\n")))


def _transact(repo: Repo, lines: list[str]) -> None:
    if lines:
        script = "\n".join(["start", *lines, "commit", ""])
        repo.git("update-ref", "--stdin", stdin=os.fsencode(script))


def note_slot(slot: Path, run: str) -> None:
    note = json.dumps({"version": _MARK_VERSION, "run": run})
    files.replace(slot / PRUNED, note.encode())


def run_of_slot(slot: Path) -> str | None:
    note = files.text_of(slot / PRUNED)
    try:
        return str(_decode(note, slot)["run"]) if note else None
    except _DAMAGE:
        restore = local("restore the slot", argv("landed", "slot", "restore", slot))
        raise LandedError(f"{slot / PRUNED} is damaged", restore) from None
