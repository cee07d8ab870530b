"""Reading what git tells a hook: the refs that are about to change."""

import os
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError

if TYPE_CHECKING:
    from landed.verify.remote.remote import Remote

INPUT_LIMIT = 16 << 20  # bytes: about 100,000 refs in one push


class Update(NamedTuple):
    """One ref that a push creates, moves or deletes."""

    ref: str  # its full name in the receiving repository
    old: Oid | None  # None if it is created
    new: Oid | None  # None if it is deleted
    source: str = ""  # for pre-push: the local ref, or the revision as it was typed

    @property
    def branch(self) -> str | None:
        """Return the branch's short name, or None if the ref is not a branch."""
        return self.ref.removeprefix(HEADS) if self.ref.startswith(HEADS) else None


class Push(NamedTuple):
    """One push as pre-push sees it: the pushing repository, the remote and the refs."""

    repo: Repo
    remote: str  # its name, or else its URL
    url: str
    updates: list[Update]

    def receiver(self) -> "Remote":
        """Return the repository that is pushed to, as a `Remote`.

        A remote's name would mean its fetch URL, so it is used only if that is the
        same.
        """
        from landed.verify.remote.remote import Remote

        named = Remote(self.repo, self.remote)
        is_same = named.is_named and self.url in (self.remote, named.url)
        return named if is_same else Remote(self.repo, self.url)

    def tracking_ref(self, update: Update) -> str:
        """Return the full name of the remote-tracking ref for the updated branch."""
        return f"refs/remotes/{self.remote}/{update.branch}"

    def source_ref(self, update: Update) -> str:
        """Return the local ref or revision that is pushed, with HEAD as its branch."""
        if update.source == "HEAD" and self.repo.branch:
            return HEADS + self.repo.branch
        return update.source

    def local_refs(self, update: Update) -> list[str]:
        """List the full names of the local branches that stand for the pushed one.

        Those are the push's source and the branch of the same name, where they exist.
        """
        refs = dict.fromkeys([self.source_ref(update), update.ref])
        return [ref for ref in refs if ref.startswith(HEADS) and ref in self.repo.refs]

    def commits_made_here(self, update: Update) -> set[Oid]:
        """Return the commits that reflogs show were made locally on this branch."""
        logs = map(self.repo.reflog, self.local_refs(update))
        return {entry.commit for log in logs for entry in log if entry.made_the_commit}


def parse(hook: str, data: bytes) -> list[Update]:
    """Return the ref updates in a pre-push or pre-receive hook's standard input.

    Raise if it is too large, or is not what git would give.
    """
    if len(data) > INPUT_LIMIT:
        cause = "the hook's input is larger than the limit of 16 MiB"
        raise LandedError(cause, "push fewer refs at a time")
    lines = (line.rstrip("\r") for line in os.fsdecode(data).split("\n"))
    return [
        _parse_line(hook, number, line) for number, line in enumerate(lines, 1) if line
    ]


def _parse_line(hook: str, number: int, line: str) -> Update:
    """Return the update on one line of a hook's input. Raise if it is malformed."""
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
    """Return whether the text is a full SHA-1 or SHA-256 object id."""
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def _unless_zero(oid: Oid) -> Oid | None:
    """Return the id, or None if it is all zeros, which is git's "no such ref"."""
    return oid if oid.strip("0") else None
