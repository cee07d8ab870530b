"""A scratch repository that borrows the objects of the user's.

Whatever a merge or a fetch writes goes there, and is thrown away with it. Attributes,
merge drivers, grafts and replace refs stay behind, so they have no say in a proof.
"""

import contextlib
import hashlib
import os
import subprocess
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_native_id
from typing import IO, Literal, NamedTuple, Self

from landed.verify.git.repo import Repo
from landed.verify.git.run import (
    Git,
    Oid,
    encode_lines,
    environment,
    require_recent_git,
)
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local
from landed.verify.support.threads import cached_property

# Of conflict markers. No real file has such a line, so they can be parsed.
MARKER_SIZE = 97
# Git walks newest first, so an old date would send it through all of history.
_NOBODY = "- <> 9999999999 +0000"
_ASKED_AT_ONCE = 100  # objects; their ids must fit a pipe, or both ends would wait
_CONFIG = """\
[core]
repositoryformatversion = 1
bare = true
looseCompression = 0
attributesFile = /dev/null
[merge]
directoryRenames = true
[extensions]
objectFormat = {}
"""
_NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}


# What `git cat-file` is asked for: an object's id and size, or its content too.
_Verb = Literal["info", "contents"]


class _GitObject(NamedTuple):
    """An object as `git cat-file` gives it. `content` is empty unless asked for."""

    id: Oid
    size: int
    content: bytes


class TooShallow(LandedError):
    """Raised when an answer depends on history that a shallow clone has cut off.

    `Scratch.deepen` may fetch enough of it.
    """


def find_shallow_boundary(git: Git, lenders: Iterable[Repo]) -> list[Oid]:
    """Return the commits whose parents are in none of the lending repositories.

    `git` runs in a repository that borrows their objects, and is not shallow itself.
    """

    def lacks_parents(commit: Oid) -> bool:
        """Return whether a parent of this commit is missing."""
        done = git.call("rev-list", "--no-walk", commit, f"{commit}^@", ok=(0, 128))
        return done.returncode != 0

    files = filter(Path.exists, (repo.common_dir / "shallow" for repo in lenders))
    listed = {commit for file in files for commit in file.read_text().split()}
    return list(filter(lacks_parents, listed))


class Scratch:
    """A temporary bare repository that reads and writes objects, and has no remote.

    It is made when first used, and deleted at the end of its `with` block. It borrows
    the objects of `repos`, and those in the `quarantine` folder of a push being
    received.
    """

    def __init__(self, *repos: Repo, quarantine: str | None = None) -> None:
        """Note whose objects to borrow. Nothing is created until it is used."""
        self.repos = list({repo.common_dir: repo for repo in repos}.values())
        self._quarantine = quarantine
        self._cleanup = contextlib.ExitStack()
        self._first_parents: dict[Oid, Oid | None] = {}  # of the commits written here
        self._pipes: dict[tuple[object, ...], subprocess.Popen[bytes]] = {}
        self._why_not_deeper = ""
        self._deepening_callbacks: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        """Return this repository, which is deleted when the block ends."""
        return self

    def __exit__(self, *_: object) -> None:
        """End the git processes that were kept running, and delete the repository."""
        self._cleanup.close()

    @cached_property
    def hash_name(self) -> str:
        """Return the hash of the repositories' object ids: "sha1" or "sha256"."""
        return self.repos[0].config.get("extensions.objectformat", "sha1")

    @cached_property
    def git(self) -> Git:
        """Return a Git that runs in the scratch repository, which is created now."""
        require_recent_git()
        folder = TemporaryDirectory(prefix="landed-", ignore_cleanup_errors=True)
        path = Path(self._cleanup.enter_context(folder))
        for name in ("refs", "info", "objects", "objects/info"):
            (path / name).mkdir()
        borrowed = [os.fsencode(repo.common_dir / "objects") for repo in self.repos]
        if self._quarantine:
            borrowed.append(os.fsencode(self._quarantine))
        (path / "objects/info/alternates").write_bytes(b"\n".join(borrowed) + b"\n")
        (path / "HEAD").write_text("ref: refs/heads/unborn\n")
        (path / "config").write_text(_CONFIG.format(self.hash_name))
        attributes = f"* merge conflict-marker-size={MARKER_SIZE}\n"
        (path / "info/attributes").write_text(attributes)
        env = environment({"GIT_DIR": str(path), **_NO_USER_CONFIG})
        git = Git(path, env, self._damage_remedy)
        if boundary := find_shallow_boundary(git, self.repos):
            (path / "shallow").write_text("".join(f"{oid}\n" for oid in boundary))
        return git

    @property
    def _damage_remedy(self) -> str:
        """Return advice on how to find and restore missing or corrupt objects."""
        repo = self.repos[0]
        return (
            f"find the damage with {repo.command('fsck')}, "
            f"and restore objects with {repo.command('fetch', '--refetch')}"
        )

    def pipe(self, *args: str, restart: bool = False) -> "subprocess.Popen[bytes]":
        """Return the running git that has these arguments, and start it if need be.

        It stays up until the scratch repository is closed, or until a `restart`.
        """
        key = (os.getpid(), *args)  # a fork must not talk to its parent's
        if restart and key in self._pipes:
            old = self._pipes.pop(key)
            old.kill()  # a fork may be holding its input open
            old.communicate()
        if key not in self._pipes:
            child = self._pipes[key] = self.git.pipe(*args)
            self._cleanup.enter_context(contextlib.suppress(BrokenPipeError))
            self._cleanup.enter_context(child)
        return self._pipes[key]

    def _send(self, verb: _Verb, names: Iterable[str]) -> IO[bytes]:
        """Ask `git cat-file` about these objects, and return the stream of replies."""
        child = self.pipe("cat-file", "--batch-command")
        assert child.stdin and child.stdout
        child.stdin.write(encode_lines(f"{verb} {name}" for name in names))
        child.stdin.flush()
        return child.stdout

    def _receive(self, verb: _Verb, name: str, replies: IO[bytes]) -> _GitObject | None:
        """Read one reply of `git cat-file`. None means a missing or ambiguous name."""
        header = replies.readline().split()
        if len(header) == 2:
            return None
        if not header:
            raise LandedError(f"object {name} is corrupt", self._damage_remedy)
        oid, size = header[0].decode(), int(header[2])
        if verb == "info":
            return _GitObject(oid, size, b"")
        content = replies.read(size)
        if len(content) != size or not replies.read(1):  # a line feed follows it
            raise LandedError(f"object {name} is corrupt", self._damage_remedy)
        return _GitObject(oid, size, content)

    def _ask(self, verb: _Verb, name: str) -> _GitObject | None:
        """Return what `git cat-file` says of one object, or None if it is not here."""
        return self._receive(verb, name, self._send(verb, [name]))

    def _ask_or_fetch(self, verb: _Verb, oid: Oid) -> _GitObject:
        """Return what `git cat-file` says of an object, fetching it if need be.

        Raise if it is still missing.
        """
        found = self._ask(verb, oid)
        if not found:
            self.fetch_missing([oid])
            found = self._ask(verb, oid)
        if not found:
            raise LandedError(f"object {oid} is missing", self._damage_remedy)
        return found

    def _ask_all(
        self, verb: _Verb, oids: Iterable[Oid]
    ) -> Iterator[tuple[Oid, _GitObject | None]]:
        """Yield each id with what `git cat-file` says of it, or None if it is not here.

        They are asked about in batches, so the iterator has to be read to its end.
        """
        waiting = iter(oids)
        while batch := dict.fromkeys(islice(waiting, _ASKED_AT_ONCE)):
            replies = self._send(verb, batch)
            for oid in batch:
                yield oid, self._receive(verb, oid, replies)

    def _absent(self, oids: Iterable[Oid]) -> list[Oid]:
        """List those of the objects that are not here."""
        return [oid for oid, found in self._ask_all("info", oids) if not found]

    def read_small(self, oids: Iterable[Oid], limit: int) -> dict[Oid, bytes]:
        """Return the content of each object that is here and at most `limit` bytes."""
        sizes = self._ask_all("info", oids)
        small = [oid for oid, found in sizes if found and found.size <= limit]
        contents = self._ask_all("contents", small)
        return {oid: found.content for oid, found in contents if found}

    def total_size(self, oids: Iterable[Oid]) -> int:
        """Return the size in bytes of those of the objects that are here."""
        return sum(found.size for _, found in self._ask_all("info", oids) if found)

    def find_commit(self, hex_digits: str) -> Oid | None:
        """Return the commit with this id or unambiguous abbreviation, or None."""
        found = self._ask("info", f"{hex_digits}^{{commit}}")
        return found.id if found else None

    def read(self, oid: Oid) -> bytes:
        """Return an object's content. Raise if it is missing and cannot be fetched."""
        return self._ask_or_fetch("contents", oid).content

    def size(self, oid: Oid) -> int:
        """Return an object's size in bytes. Raise if it cannot be had."""
        return self._ask_or_fetch("info", oid).size

    def write(self, kind: str, body: bytes) -> Oid:
        """Write a blob, tree or commit to the scratch repository. Return its id."""
        raw = b"%s %d\0%s" % (kind.encode(), len(body), body)
        oid = hashlib.new(self.hash_name, raw).hexdigest()
        folder = f"{self.git.path}/objects/{oid[:2]}"
        os.makedirs(folder, exist_ok=True)
        if not os.path.exists(path := f"{folder}/{oid[2:]}"):
            # A fork may be about to read the same object.
            draft = f"{folder}/tmp_obj_{get_native_id()}"
            Path(draft).write_bytes(zlib.compress(raw, 1))
            os.replace(draft, path)
        return oid

    def write_commit(self, tree: Oid, *parents: Oid) -> Oid:
        """Write a scratch commit with this tree and these parents. Return its id."""
        links = "".join(f"parent {parent}\n" for parent in parents)
        text = f"tree {tree}\n{links}author {_NOBODY}\ncommitter {_NOBODY}\n\n"
        commit = self.write("commit", text.encode())
        self._first_parents[commit] = parents[0] if parents else None
        return commit

    def lasting_commit(self, commit: Oid | None) -> Oid | None:
        """Return this commit or, for a scratch commit, its nearest real first parent.

        None means that there is no such commit.
        """
        while commit and commit in self._first_parents:
            commit = self._first_parents[commit]
        return commit

    def fetch_missing(self, oids: Iterable[Oid]) -> None:
        """Fetch those of the objects that a partial clone lacks, if this store can.

        This class reaches no remote, and so does nothing. FetchingStore overrides it.
        """

    @cached_property
    def is_partial(self) -> bool:
        """Return whether any of the repositories is a partial clone."""
        keys = (key for repo in self.repos for key in repo.config)
        return any("partialclonefilter" in key for key in keys)

    def require(self, oids: Iterable[Oid]) -> None:
        """Raise if any of these objects is missing, unless this is a partial clone."""
        if self.is_partial:
            return
        if absent := self._absent(oids):
            raise LandedError(f"object {absent[0]} is missing", self._damage_remedy)

    @property
    def _shallow_repos(self) -> list[Repo]:
        """List those of the repositories that are shallow clones."""
        return [repo for repo in self.repos if (repo.common_dir / "shallow").exists()]

    @cached_property
    def shallow_boundary(self) -> frozenset[Oid]:
        """Return the commits whose parents were cut off. A full history has none."""
        file = self.git.path / "shallow"
        if not file.exists():
            return frozenset()
        return frozenset(file.read_text().split())

    @property
    def is_full_clone(self) -> bool:
        """Return whether the repositories are neither partial nor shallow.

        No proof will then fetch or deepen, which a fork could not tell its parent of.
        """
        return not (self.is_partial or self.shallow_boundary)

    def too_shallow_error(self) -> TooShallow:
        """Return, without raising it, the error that the history is too shallow."""
        cause = "the history is shallow, and the answer depends on what was cut off"
        fetches = (repo.argv("fetch", "--unshallow") for repo in self._shallow_repos)
        return TooShallow(
            cause + self._why_not_deeper,
            local("fetch the rest of the history", *fetches),
        )

    def call_when_deepened(self, forget: Callable[[], object]) -> None:
        """Register a function to be called whenever a shallow history is deepened.

        This is for whoever caches parents: deepening gives the boundary new ones.
        """
        self._deepening_callbacks.append(forget)

    def deepen(self) -> bool:
        """Fetch more of a shallow history if this store can.

        Return whether it did. This class never does, and FetchingStore overrides it.
        """
        return False
