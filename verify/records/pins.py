"""Reading what a close keeps under `refs/landed/`. Only the orchestrator writes there.

    open/<checkout>/<close>/record              scope, config and decisions (a blob)
    open/<checkout>/<close>/addenda             more of the same (a blob)
    open/<checkout>/<close>/tips/<branch>/<id>  work that has to land
    open/<checkout>/<close>/trial/<branch, hex> only an earlier release wrote this
    abandoned/<checkout>/<close>/tips/...       work given up; it only warns
    rewritten/<checkout>/<close>/tips/...       tips that were rewritten on purpose

Worktrees share refs, so each checkout has a folder of its own, under a name that
survives a move.
"""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import discards

ROOT = "refs/landed/"
# The record's. Its keys are those of version 1, and it is marked 2 only if a reader
# that knows no addenda would go against one of them.
VERSION = 2
ADDENDA_VERSION = 2  # marked 1 unless it has `may_carry`
# Files in a checkout's git folder. Each is there while we have git change the checkout.
# The numbers are versions.
MOVE = "landed-move-2"
REBASE = "landed-rebase-1"

PinKind = Literal["open", "abandoned", "rewritten"]
Mode = Literal["close", "sync"]


class Pin(NamedTuple):
    ref: str
    branch: str  # or HEAD
    commit: Oid


class Record(NamedTuple):
    """What a close must remember even if its progress file is lost.

    Every covered repo has a copy. The mappings are by the repo's name.
    """

    close: str
    in_slot: bool
    branch: str | None
    config: str
    scope: list[str]
    worked: list[str]  # the repos that have had work during this close
    # The tip that we set out to rebase, onto what, and any commits to leave behind.
    replays: dict[str, list[Oid]]
    notes: list[str]  # decisions, for the final answer
    tail_started: bool = False
    serial: int = 0  # copies are written one after another; the highest is current
    # The rest is stored as the addenda.
    bases: Mapping[str, str] = {}  # the branch that the work lands on
    own_configs: Mapping[str, str] = {}  # the text of the repo's own landed.toml
    mode: Mode = "close"
    into: str = ""  # the line that was made the base
    unpushed: Mapping[str, list[Oid]] = {}  # the original's commits, under the work
    private: Mapping[str, list[Oid]] = {}  # those that were chosen to stay unpushed
    left_out: Mapping[str, list[str]] = {}  # state files taken out of the commits
    may_undo: Mapping[str, list[str]] = {}  # "commit path", confirmed to be undone
    may_carry: Mapping[str, list[Oid]] = {}  # another branch's, confirmed to go along


class Trial(NamedTuple):
    ref: str
    commit: Oid
    branch: str  # to go back to


def as_blobs(record: Record) -> dict[str, bytes]:
    """By the names of their refs, in the order in which to write them."""
    import json

    fields = list(record._asdict().items())
    split = Record._fields.index("bases")
    binds = record.mode != "close" or record.into or record.unpushed or record.private
    addenda = {"version": ADDENDA_VERSION, **dict(fields[split:])}
    if not record.may_carry:
        del addenda["may_carry"]
        addenda["version"] = 1
    stored = {
        "addenda": addenda,
        "record": {"version": VERSION if binds else 1, **dict(fields[:split])},
    }
    return {name: json.dumps(each).encode() for name, each in stored.items()}


def folder(repo: Repo, shelf: PinKind) -> str:
    checkout = f"worktree-{repo.git_dir.name}" if repo.linked else "main"
    return f"{ROOT}{shelf}/{checkout}/"


def ref(repo: Repo, shelf: PinKind, close: str, branch: str, commit: Oid) -> str:
    return f"{folder(repo, shelf)}{close}/tips/{branch}/{commit}"


def trial(repo: Repo) -> Trial | None:
    """Return the commit that an earlier release checked out here only to test it."""
    prefix = folder(repo, "open")
    for name, commit in repo.under(prefix).items():
        if named := re.fullmatch(r"[^/]+/trial/((?:[0-9a-f]{2}/?)+)", name):
            branch = os.fsdecode(bytes.fromhex(named[1].replace("/", "")))
            return Trial(prefix + name, commit, branch)
    return None


def is_on_trial(repo: Repo) -> bool:
    """HEAD is at commits that are nobody's work in this checkout."""
    found = None if repo.branch else trial(repo)
    return found is not None and found.commit == repo.head


def of_checkout(repo: Repo, shelf: PinKind) -> list[Pin]:
    return _under(repo, folder(repo, shelf))


def of_repository(repo: Repo, shelf: PinKind) -> list[Pin]:
    """Those of all its checkouts."""
    return _under(repo, f"{ROOT}{shelf}/")


def _under(repo: Repo, prefix: str) -> list[Pin]:
    found = []
    for name, commit in repo.under(prefix).items():
        if branch_and_id := name.partition("/tips/")[2]:
            found.append(Pin(prefix + name, branch_and_id.rpartition("/")[0], commit))
    return found


def record_blobs(repo: Repo) -> dict[Oid, str]:
    """Each with the name of its ref."""
    prefix = folder(repo, "open")
    return {
        oid: prefix + name
        for name, oid in repo.under(prefix).items()
        if name.split("/")[1:] == ["record"]
    }


def open_record(repos: Iterable[Repo]) -> Record | None:
    """The newest copy that is whole."""
    copies = {
        blob: (repo, name)
        for repo in repos
        for blob, name in record_blobs(repo).items()
    }
    whole = list(filter(None, (_record(repo, name) for repo, name in copies.values())))
    if copies and not whole:
        removals = (r.argv("update-ref", "-d", name) for r, name in copies.values())
        raise LandedError(
            f"the record of the open close, {min(c[1] for c in copies.values())}, "
            "is damaged",
            discards("forget what that close was told, and keep its pins", *removals),
        )
    return max(whole, key=lambda record: record.serial, default=None)


def _record(repo: Repo, name: str) -> Record | None:
    addenda = repo.refs.get(f"{name.removesuffix('record')}addenda")
    try:
        fields = _read(repo, repo.refs[name].id, VERSION)
        more = _read(repo, addenda.id, ADDENDA_VERSION) if addenda else {}
        return Record(**fields, **more)
    except (ValueError, TypeError, LookupError, AttributeError, GitFailed):
        return None


def _read(repo: Repo, blob: Oid, newest_version: int) -> dict[str, Any]:
    import json

    fields: dict[str, Any] = json.loads(repo.git("cat-file", "blob", blob))
    if fields.pop("version") > newest_version:
        raise LandedError(
            f"a newer landed began the close that is open in {repo.path}",
            "upgrade landed",
        )
    return fields
