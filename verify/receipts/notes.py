"""The notes under `refs/notes/landed`, whoever wrote them and whatever they say."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid, as_input
from landed.verify.git.store import Store
from landed.verify.git.trees import Entry
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import meanwhile

REF = "refs/notes/landed"
NOTE_LIMIT = 1 << 20  # bytes


def tip_in(repo: Repo) -> Oid | None:
    return repo.quiet("rev-parse", "-q", "--verify", REF, ok=(0, 1)) or None


class Notes:
    """Those of one commit of the ref."""

    def __init__(self, store: Store, tip: Oid | None) -> None:
        self.store = store
        self.tip = tip
        self.blobs: dict[Oid, Oid] = {}  # by the commit that each is about
        self._paths: dict[Oid, str] = {}
        for row in _rows(store, tip) if tip else ():
            entry, _, path = row.partition("\t")
            _, kind, blob = entry.split(" ")
            if kind == "blob":
                commit = path.replace("/", "")  # git fans them out into folders
                self.blobs[commit], self._paths[commit] = blob, path

    def texts(self, commits: Iterable[Oid]) -> dict[Oid, bytes]:
        return {commit: self.store.read(self.blobs[commit]) for commit in commits}

    def lacked_by(self, other: "Notes") -> dict[Oid, bytes]:
        """The notes that the other has not got, or has otherwise."""
        differing = self.blobs.items() - other.blobs.items()
        return self.texts(commit for commit, _ in differing)

    def adding(self, texts: Mapping[Oid, bytes], author: str) -> Oid | None:
        """The tip with these added to what is there, written in the store."""
        present = self.texts(self.blobs.keys() & texts)
        entries = {}
        for commit, text in texts.items():
            note = _joined(present.get(commit, b""), text)
            if note != present.get(commit):
                path = self._paths.get(commit) or f"{commit[:2]}/{commit[2:]}"
                entries[path] = Entry(b"100644", self.store.write("blob", note))
        if not entries:
            return self.tip
        lines = [
            f"tree {self.store.trees.edited(self.store.root(self.tip), entries)}",
            *([f"parent {self.tip}"] if self.tip else []),
            f"author {author}",
            f"committer {author}",
            "\nAdd receipts\n",
        ]
        return self.store.write("commit", os.fsencode("\n".join(lines)))


def _rows(store: Store, tip: Oid) -> list[str]:
    try:
        return store.git("ls-tree", "-r", "-z", tip).split("\0")[:-1]
    except GitFailed as failed:
        cause = f"{REF} at {tip} cannot be read: {failed.cause}"
        raise LandedError(
            cause, "delete that ref, or set it to an earlier tip"
        ) from None


def _joined(note: bytes, more: bytes) -> bytes:
    """As `git notes append` would, with each paragraph that the note lacks."""
    if not note:
        return more
    for paragraph in (each.strip(b"\n") for each in more.split(b"\n\n")):
        if paragraph and b"\n%s\n" % paragraph not in b"\n%s\n" % note:
            note = b"%s\n\n%s\n" % (note.removesuffix(b"\n"), paragraph)
    return note


def read_in_turn(store: Store, blobs: Sequence[Oid]) -> Iterator[bytes | None]:
    """Each in turn, while git unpacks the next. None if it is absent or too large."""
    store.need(blobs)
    waiting = deque(blobs)
    while waiting:
        for text in _until_a_large_one(store, [*waiting]):
            waiting.popleft()
            yield text


def _until_a_large_one(store: Store, blobs: list[Oid]) -> Iterator[bytes | None]:
    """That one is never read, which takes ending git."""
    git = store.git.pipe("cat-file", "--buffer", "--batch=%(objectsize)")
    assert git.stdin and git.stdout
    questions, answers = git.stdin, git.stdout

    def ask() -> None:
        with suppress(BrokenPipeError), questions:
            questions.write(as_input(blobs))

    with git, meanwhile(ask), answers:
        for _ in blobs:
            size = answers.readline().rstrip()
            if not size.isdigit() or int(size) > NOTE_LIMIT:
                yield None
                return
            yield answers.read(int(size) + 1)[:-1]
