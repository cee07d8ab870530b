"""Reading and adding to the notes under `refs/notes/landed`, whatever they say.

They are ordinary git notes, but `git notes` cannot write them for us. It moves the ref
without checking the old value, so writers at the same time lose each other's notes. It
takes a process and a commit for each note. Its merges either repeat a receipt (`union`)
or reorder a person's text (`cat_sort_uniq`).
"""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.git.trees import Entry
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import run_in_background

REF = "refs/notes/landed"
NOTE_LIMIT = 1 << 20  # bytes


def read_tip(repo: Repo) -> Oid | None:
    """Return what `refs/notes/landed` points to, or None if there is no such ref."""
    return repo.quiet("rev-parse", "-q", "--verify", REF, ok=(0, 1)) or None


class Notes:
    """The notes in one commit of the notes ref. With no commit, there are none."""

    def __init__(self, store: Store, tip: Oid | None) -> None:
        """List the notes' blobs, without reading them. Raise if `tip` has no tree."""
        self.store = store
        self.tip = tip
        self.blobs: dict[Oid, Oid] = {}  # by the commit that each is about
        self._paths: dict[Oid, str] = {}
        if not tip:
            return
        for row in _list_tree(store, tip):
            entry, _, path = row.partition("\t")
            _, kind, blob = entry.split(" ")
            if kind == "blob":
                commit = path.replace("/", "")  # git fans them out into folders
                self.blobs[commit] = blob
                self._paths[commit] = path

    def read(self, commits: Iterable[Oid]) -> dict[Oid, bytes]:
        """Return the note on each of these commits, all of which have to have one."""
        return {commit: self.store.read(self.blobs[commit]) for commit in commits}

    def read_differing(self, other: "Notes") -> dict[Oid, bytes]:
        """Return by commit our notes that the other lacks, or has with another text."""
        differing = self.blobs.items() - other.blobs.items()
        return self.read(commit for commit, _ in differing)

    def append(self, texts: Mapping[Oid, bytes], author: str) -> Oid | None:
        """Return a new notes commit that adds these texts to their commits' notes.

        It is written in the store, and neither a ref nor this object changes. If there
        is nothing new, return the present tip.
        """
        present = self.read(self.blobs.keys() & texts)
        entries = {}
        for commit, text in texts.items():
            note = _append_paragraphs(present.get(commit, b""), text)
            if note != present.get(commit):
                path = self._paths.get(commit) or f"{commit[:2]}/{commit[2:]}"
                entries[path] = Entry(b"100644", self.store.write("blob", note))
        if not entries:
            return self.tip
        tree = self.store.trees.write_edited(self.store.root_tree(self.tip), entries)
        lines = [f"tree {tree}"]
        if self.tip:
            lines.append(f"parent {self.tip}")
        lines += [f"author {author}", f"committer {author}", "", "Add receipts\n"]
        return self.store.write("commit", os.fsencode("\n".join(lines)))


def _list_tree(store: Store, tip: Oid) -> list[str]:
    """Return the rows of `git ls-tree -r` for a commit of the notes ref."""
    try:
        return store.git("ls-tree", "-r", "-z", tip).split("\0")[:-1]
    except GitFailed as failed:
        cause = f"{REF} at {tip} cannot be read: {failed.cause}"
        raise LandedError(
            cause, "delete that ref, or set it to an earlier tip"
        ) from None


def _append_paragraphs(note: bytes, more: bytes) -> bytes:
    """Return a note with each paragraph of `more` that it lacks added at its end."""
    if not note:
        return more
    for paragraph in (each.strip(b"\n") for each in more.split(b"\n\n")):
        if paragraph and b"\n%s\n" % paragraph not in b"\n%s\n" % note:
            note = b"%s\n\n%s\n" % (note.removesuffix(b"\n"), paragraph)
    return note


def read_blobs(store: Store, blobs: Sequence[Oid]) -> Iterator[bytes | None]:
    """Yield each blob's content in order, or None if it is absent or over the limit.

    Git unpacks the next one while the caller works on this one.
    """
    store.fetch_missing(blobs)
    waiting = deque(blobs)
    while waiting:
        for text in _read_until_unreadable(store, [*waiting]):
            waiting.popleft()
            yield text


def _read_until_unreadable(store: Store, blobs: list[Oid]) -> Iterator[bytes | None]:
    """Yield the blobs' contents from one git process. Stop after the first None.

    None is for a blob that is absent or too large. A large one is never read, which
    takes ending git.
    """
    git = store.git.pipe("cat-file", "--buffer", "--batch=%(objectsize)")
    assert git.stdin and git.stdout
    questions, answers = git.stdin, git.stdout

    def send_ids() -> None:
        """Write all the ids to git, and close its input."""
        with suppress(BrokenPipeError), questions:
            questions.write(encode_lines(blobs))

    with git, run_in_background(send_ids), answers:
        for _ in blobs:
            size = answers.readline().rstrip()
            if not size.isdigit() or int(size) > NOTE_LIMIT:
                yield None
                return
            yield answers.read(int(size) + 1)[:-1]
