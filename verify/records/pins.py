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
# The versions of the two blobs. An older one only lacks keys, which have defaults.
VERSION = 2
ADDENDA_VERSION = 2
# Files in a checkout's git folder. Each is there while we have git change the checkout.
# The numbers are versions.
MOVE_FILE = "landed-move-2"
REBASE_FILE = "landed-rebase-1"

PinKind = Literal["open", "abandoned", "rewritten"]
Mode = Literal["close", "sync"]


class Pin(NamedTuple):
    """A ref by which a close keeps hold of the tip of some work."""

    ref: str
    branch: str  # or HEAD
    commit: Oid

    @property
    def worktree(self) -> str | None:
        """Return git's name for the pin's linked worktree, or None for a main one."""
        checkout = self.ref.removeprefix(ROOT).split("/")[1]
        return None if checkout == "main" else checkout.removeprefix("worktree-")

    @property
    def close(self) -> str:
        """Return the id of the close that made the pin."""
        return self.ref.removeprefix(ROOT).split("/")[2]


class Record(NamedTuple):
    """What a close must remember even if its progress file is lost.

    Every covered repo has a copy. The mappings are by the repo's name. The names of the
    fields are the keys of the stored JSON, so they cannot change.
    """

    close: str  # its id
    in_slot: bool
    branch: str | None
    config: str  # the text of the config that it began with
    scope: list[str]  # the covered repos
    worked: list[str]  # the repos that have had work during this close
    # The tip that we set out to rebase, onto what, and any commits to leave behind.
    replays: dict[str, list[Oid]]
    notes: list[str]  # decisions, for the final answer
    tail_started: bool = False  # the configured steps are over, and landing has begun
    serial: int = 0  # copies are written one after another; the highest is current
    # The rest is stored as the addenda.
    bases: Mapping[str, str] = {}  # the branch that the work lands on
    own_configs: Mapping[str, str] = {}  # the text of the repo's own landed.toml
    mode: Mode = "close"
    into: str = ""  # the long-lived branch that `into=` last named as the base
    unpushed: Mapping[str, list[Oid]] = {}  # the original's commits, under the work
    private: Mapping[str, list[Oid]] = {}  # those that were chosen to stay unpushed
    left_out: Mapping[str, list[str]] = {}  # state files taken out of the commits
    may_undo: Mapping[str, list[str]] = {}  # "commit path", confirmed to be undone
    may_carry: Mapping[str, list[Oid]] = {}  # another branch's, confirmed to go along


class EarlierTestCheckout(NamedTuple):
    """A commit that an earlier release checked out in place of a branch, to test it."""

    commit: Oid
    branch: str  # to go back to


def encode_record(record: Record) -> dict[str, bytes]:
    """Return the record as two JSON blobs, by the last part of each one's ref name.

    They are in the order in which to write them.
    """
    import json

    fields = list(record._asdict().items())
    split = Record._fields.index("bases")
    stored = {
        "addenda": {"version": ADDENDA_VERSION, **dict(fields[split:])},
        "record": {"version": VERSION, **dict(fields[:split])},
    }
    return {name: json.dumps(each).encode() for name, each in stored.items()}


def checkout_prefix(repo: Repo, kind: PinKind) -> str:
    """Return the prefix of this checkout's refs of one kind, with its final slash."""
    checkout = f"worktree-{repo.git_dir.name}" if repo.linked else "main"
    return f"{ROOT}{kind}/{checkout}/"


def pin_ref_name(
    repo: Repo, kind: PinKind, close: str, branch: str, commit: Oid
) -> str:
    """Return the full name of the ref that pins a branch's commit for a close."""
    return f"{checkout_prefix(repo, kind)}{close}/tips/{branch}/{commit}"


def find_test_checkout(repo: Repo) -> EarlierTestCheckout | None:
    """Return what an earlier release checked out here only to test it, or None."""
    prefix = checkout_prefix(repo, "open")
    for name, commit in repo.refs_with_prefix(prefix).items():
        if named := re.fullmatch(r"[^/]+/trial/((?:[0-9a-f]{2}/?)+)", name):
            branch = os.fsdecode(bytes.fromhex(named[1].replace("/", "")))
            return EarlierTestCheckout(commit, branch)
    return None


def is_at_test_checkout(repo: Repo) -> bool:
    """Return whether HEAD is detached where an earlier release left it for a test.

    Those commits are nobody's work in this checkout.
    """
    if repo.branch:
        return False
    found = find_test_checkout(repo)
    return found is not None and found.commit == repo.head


def list_checkout_pins(repo: Repo, kind: PinKind) -> list[Pin]:
    """List the pins of one kind that belong to this checkout, and to no other."""
    return _list_pins(repo, checkout_prefix(repo, kind))


def list_repository_pins(repo: Repo, kind: PinKind) -> list[Pin]:
    """List the pins of one kind in all the checkouts of this repository."""
    return _list_pins(repo, f"{ROOT}{kind}/")


def _list_pins(repo: Repo, prefix: str) -> list[Pin]:
    """List the pins whose refs begin with this prefix."""
    found = []
    for name, commit in repo.refs_with_prefix(prefix).items():
        if branch_and_id := name.partition("/tips/")[2]:
            found.append(Pin(prefix + name, branch_and_id.rpartition("/")[0], commit))
    return found


def record_blobs(repo: Repo) -> dict[Oid, str]:
    """Map the blob id of each open close's record in this checkout to its ref."""
    prefix = checkout_prefix(repo, "open")
    return {
        oid: prefix + name
        for name, oid in repo.refs_with_prefix(prefix).items()
        if name.split("/")[1:] == ["record"]
    }


def open_record(repos: Iterable[Repo]) -> Record | None:
    """Return the open close's record, or None if these checkouts have no open close.

    Of the copies that are whole, it is the newest. Raise if all of them are damaged.
    """
    copies = {
        blob: (repo, name)
        for repo in repos
        for blob, name in record_blobs(repo).items()
    }
    records = (_read_record(repo, name) for repo, name in copies.values())
    whole = [record for record in records if record]
    if copies and not whole:
        first = min(name for _, name in copies.values())
        removals = (
            repo.argv("update-ref", "-d", name) for repo, name in copies.values()
        )
        raise LandedError(
            f"the record of the open close, {first}, is damaged",
            discards("forget what that close was told, and keep its pins", *removals),
        )
    return max(whole, key=lambda record: record.serial, default=None)


def _read_record(repo: Repo, ref_name: str) -> Record | None:
    """Return the record at a ref, with its addenda, or None if either is damaged."""
    addenda = repo.refs.get(f"{ref_name.removesuffix('record')}addenda")
    try:
        fields = _read_blob(repo, repo.refs[ref_name].id, VERSION)
        more = _read_blob(repo, addenda.id, ADDENDA_VERSION) if addenda else {}
        return Record(**fields, **more)
    except (ValueError, TypeError, LookupError, AttributeError, GitFailed):
        return None


def _read_blob(repo: Repo, blob: Oid, newest_version: int) -> dict[str, Any]:
    """Return a JSON blob's fields without its version. Raise if that is too new."""
    import json

    fields: dict[str, Any] = json.loads(repo.git("cat-file", "blob", blob))
    if fields.pop("version") > newest_version:
        raise LandedError(
            f"a newer landed began the close that is open in {repo.path}",
            "upgrade landed",
        )
    return fields
