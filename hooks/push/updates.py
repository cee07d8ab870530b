"""What git tells a hook: the refs about to change."""

import os
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError

if TYPE_CHECKING:
    from landed.verify.remote.remote import Remote

INPUT_LIMIT = 16 << 20  # bytes: about 100,000 refs in one push


class Update(NamedTuple):
    ref: str
    old: Oid | None
    new: Oid | None
    source: str = ""  # for pre-push: the local ref, or the revision as it was typed

    @property
    def branch(self) -> str | None:
        return self.ref.removeprefix(HEADS) if self.ref.startswith(HEADS) else None


class Push(NamedTuple):
    """As pre-push sees it."""

    repo: Repo
    remote: str  # its name, or else its URL
    url: str
    updates: list[Update]

    def receiver(self) -> "Remote":
        """The repository pushed to. A remote's name would mean its fetch URL."""
        from landed.verify.remote.remote import Remote

        named = Remote(self.repo, self.remote)
        is_same = named.is_named and self.url in (self.remote, named.url)
        return named if is_same else Remote(self.repo, self.url)

    def tracking_ref(self, update: Update) -> str:
        return f"refs/remotes/{self.remote}/{update.branch}"

    def source_ref(self, update: Update) -> str:
        if update.source == "HEAD" and self.repo.branch:
            return HEADS + self.repo.branch
        return update.source

    def local_refs(self, update: Update) -> list[str]:
        """The local branches that stand for the remote's: its source and namesake."""
        refs = dict.fromkeys([self.source_ref(update), update.ref])
        return [ref for ref in refs if ref.startswith(HEADS) and ref in self.repo.refs]

    def commits_made_here(self, update: Update) -> set[Oid]:
        logs = map(self.repo.reflog, self.local_refs(update))
        return {move.commit for log in logs for move in log if move.made_the_commit}


def parse(hook: str, data: bytes) -> list[Update]:
    if len(data) > INPUT_LIMIT:
        cause = "the hook's input is larger than the limit of 16 MiB"
        raise LandedError(cause, "push fewer refs at a time")
    lines = (line.rstrip("\r") for line in os.fsdecode(data).split("\n"))
    return [_update(hook, number, line) for number, line in enumerate(lines, 1) if line]


def _update(hook: str, number: int, line: str) -> Update:
    # From the right, because the source can have spaces.
    match hook, line.rsplit(" ", 3):
        case "pre-push", [source, new, ref, old]:
            pass
        case "pre-receive", [old, new, ref]:
            source = ""
        case _:
            old = new = ref = source = ""
    if not (_is_id(old) and _is_id(new) and ref):
        cause = f"line {number} of the input is not what git gives a {hook} hook"
        raise LandedError(cause, "pass git's input on unchanged")
    return Update(ref, _unless_zero(old), _unless_zero(new), source)


def _is_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def _unless_zero(oid: Oid) -> Oid | None:
    return oid if oid.strip("0") else None
