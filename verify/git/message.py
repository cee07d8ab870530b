"""Reading a commit's author, dates and message.

They may decide the order of a search, but they prove nothing.
"""

import re
from typing import NamedTuple, Self

from landed.verify.git.run import Oid
from landed.verify.git.store import Store

_SIGNATURE = re.compile(r"(?m)^(?:author|committer) (.*?) ?<(.*)> (\d+)")
_AUTHOR = re.compile(rb"(?m)^author .*$")


class _CommitSignature(NamedTuple):
    """Who wrote or committed a commit, and when. The defaults stand for nobody."""

    name: str = ""
    address: str = ""
    time: int = 0


class Message(NamedTuple):
    """A commit's message, with its author and its two dates."""

    author: str  # an address, in lower case
    written: int  # the author date, in seconds since 1970
    committed: int  # the committer date
    subject: str
    body: str
    author_name: str

    @classmethod
    def read(cls, store: Store, commit: Oid) -> Self:
        """Read the message, the author and the dates of a commit."""
        headers, _, text = store.read(commit).decode(errors="replace").partition("\n\n")
        signatures = (
            _CommitSignature(name, address, int(time))
            for name, address, time in _SIGNATURE.findall(headers)
        )
        author = next(signatures, _CommitSignature())
        committer = next(signatures, _CommitSignature())
        subject, _, body = text.partition("\n")
        return cls(
            author=author.address.lower(),
            written=author.time,
            committed=committer.time,
            subject=subject,
            body=body,
            author_name=author.name,
        )


def rebase_identity(store: Store, commit: Oid) -> tuple[bytes, ...]:
    """Return what a rebase keeps of a commit, by which its copies can be recognised.

    That is a pair: the author's address with the author date, and the message.
    """
    headers, _, message = store.read(commit).partition(b"\n\n")
    author = b"".join(_AUTHOR.findall(headers))
    if b"\nencoding " in headers:  # a rebase writes the message anew, in UTF-8
        message = store.git.call("log", "-1", "--format=%B", commit).stdout
    return author.rpartition(b"<")[2], message.strip()
