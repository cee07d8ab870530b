"""What a commit says of itself. It may order a search, and proves nothing."""

import re
from typing import NamedTuple, Self

from landed.verify.git.run import Oid
from landed.verify.git.store import Store

_PERSON = re.compile(r"(?m)^(?:author|committer) (.*?) ?<(.*)> (\d+)")
_NOBODY = ("", "", "0")

_AUTHOR = re.compile(rb"(?m)^author .*$")


class Message(NamedTuple):
    author: str  # an address
    written: int
    committed: int
    subject: str
    body: str
    author_name: str

    @classmethod
    def of(cls, store: Store, commit: Oid) -> Self:
        headers, _, text = store.read(commit).decode(errors="replace").partition("\n\n")
        people = [*_PERSON.findall(headers), _NOBODY, _NOBODY]
        (name, author, written), (*_, committed) = people[:2]
        subject, _, body = text.partition("\n")
        return cls(author.lower(), int(written), int(committed), subject, body, name)


def identity(store: Store, commit: Oid) -> tuple[bytes, ...]:
    """Return what a rebase keeps of a commit: its author, that date and its message."""
    head, _, message = store.read(commit).partition(b"\n\n")
    author = b"".join(_AUTHOR.findall(head))
    if b"\nencoding " in head:  # a rebase writes the message anew, in UTF-8
        message = store.git.call("log", "-1", "--format=%B", commit).stdout
    return author.rpartition(b"<")[2], message.strip()
