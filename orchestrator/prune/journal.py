"""What a pruning keeps, so that it can be undone. It is written before any removal.

    refs/landed/pruned/<run>/journal          what was removed (a blob of JSON)
    refs/landed/pruned/<run>/branch/<name>    each tip, and likewise under
                                              remote_branch/ and worktree/
    <slot>/.pruned                            the run that archived a slot (JSON)

A run is named by its time in UTC, so the names sort by age.
"""

import json
import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from landed.orchestrator.prune.items import Item, Kind
from landed.orchestrator.slots.manage import PRUNED
from landed.orchestrator.state import files
from landed.verify.git.repo import Repo
from landed.verify.support.problem import Problem

VERSION = 1
ROOT = "refs/landed/pruned/"
KEPT_FOR = timedelta(days=90)
_STORED = ("kind", "name", "commit", "branch", "remote")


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
            Kind.BRANCH: item.name,
            Kind.REMOTE_BRANCH: item.branch,
            Kind.WORKTREE: item.commit,
        }
        return f"{ROOT}{self.run}/{item.kind}/{names[item.kind]}"


def write(repo: Repo, journal: Journal) -> None:
    """Make the run's refs those of this journal, in one transaction."""
    wanted = {journal.keeper(item): item.commit for item in journal.items}
    if journal.items:
        stored = {
            "version": VERSION,
            "finished": journal.finished,
            "items": [
                {key: getattr(item, key) for key in _STORED} for item in journal.items
            ],
            "settings": journal.settings,
        }
        blob = json.dumps(stored).encode()
        wanted[journal.ref] = repo.git("hash-object", "-w", "--stdin", stdin=blob)
    lines = [f"update {ref} {oid}" for ref, oid in wanted.items()]
    lines += [f"delete {ref}" for ref in _refs(repo, journal.run) if ref not in wanted]
    _transact(repo, lines)


def read(repo: Repo, run: str) -> Journal:
    stored = _decode(repo.git("cat-file", "blob", f"{ROOT}{run}/journal"), repo.path)
    items = [
        Item(repo=repo.path, **{**fields, "kind": Kind(fields["kind"])})
        for fields in stored["items"]
    ]
    return Journal(run, items, stored["settings"], stored["finished"])


def _decode(text: str, where: Path) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(text)
    if stored["version"] != VERSION:
        raise Problem(f"a newer landed pruned {where}", "upgrade landed")
    return stored


def runs(repo: Repo) -> list[str]:
    """Those that can be undone."""
    parts = (name.partition("/") for name in repo.under(ROOT))
    return [run for run, _, rest in parts if rest == "journal"]


def forget(repo: Repo, refs: Iterable[str]) -> None:
    _transact(repo, [f"delete {ref}" for ref in dict.fromkeys(refs)])


def expire(repo: Repo, now: datetime) -> None:
    oldest = run_name(now - KEPT_FOR)
    forget(repo, (ROOT + name for name in repo.under(ROOT) if name < oldest))


def _refs(repo: Repo, run: str) -> list[str]:
    listed = repo.git("for-each-ref", "--format=%(refname)", ROOT + run)
    return list(filter(None, listed.split("\n")))


def _transact(repo: Repo, lines: list[str]) -> None:
    if lines:
        script = "\n".join(["start", *lines, "commit", ""])
        repo.git("update-ref", "--stdin", stdin=os.fsencode(script))


def note_slot(slot: Path, run: str) -> None:
    note = json.dumps({"version": VERSION, "run": run})
    files.replace(slot / PRUNED, note.encode())


def run_of_slot(slot: Path) -> str | None:
    note = files.text_of(slot / PRUNED)
    return str(_decode(note, slot)["run"]) if note else None
