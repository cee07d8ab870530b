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
from typing import IO, Self

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid, as_input, environment, require_recent_git
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local
from landed.verify.support.threads import cached_property

# Of conflict markers. No real file has such a line, so they can be parsed.
MARKER_SIZE = 97
# Git walks newest first, so an old date would send it through all of history.
_NOBODY = "- <> 9999999999 +0000"
_ASKED_AT_ONCE = 100  # objects; the requests must fit a pipe, or both ends would wait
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


class TooShallow(LandedError):
    """`Scratch.deepen` may cure this."""


def find_shallow_boundary(git: Git, lenders: Iterable[Repo]) -> list[Oid]:
    """Return the commits whose parents are in none of the lending repositories.

    `git` runs in a repository that borrows their objects, and is not shallow itself.
    """

    def lacks_parents(commit: Oid) -> bool:
        done = git.call("rev-list", "--no-walk", commit, f"{commit}^@", ok=(0, 128))
        return done.returncode != 0

    files = filter(Path.exists, (repo.common_dir / "shallow" for repo in lenders))
    listed = {commit for file in files for commit in file.read_text().split()}
    return list(filter(lacks_parents, listed))


class Scratch:
    """It is made when first used, and reaches no remote."""

    def __init__(self, *repos: Repo, quarantine: str | None = None) -> None:
        self.repos = list({repo.common_dir: repo for repo in repos}.values())
        self._quarantine = quarantine
        self._cleanup = contextlib.ExitStack()
        self._first_parents: dict[Oid, Oid | None] = {}  # of the commits written here
        self._pipes: dict[tuple[object, ...], subprocess.Popen[bytes]] = {}
        self._why_not_deeper = ""
        self._forgetters: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def hash_name(self) -> str:
        return self.repos[0].config.get("extensions.objectformat", "sha1")

    @cached_property
    def git(self) -> Git:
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
        git = Git(path, env, self._cure)
        if boundary := find_shallow_boundary(git, self.repos):
            (path / "shallow").write_text("".join(f"{oid}\n" for oid in boundary))
        return git

    @property
    def _cure(self) -> str:
        repo = self.repos[0]
        return (
            f"find the damage with {repo.command('fsck')}, "
            f"and restore objects with {repo.command('fetch', '--refetch')}"
        )

    def pipe(self, *args: str, afresh: bool = False) -> "subprocess.Popen[bytes]":
        key = (os.getpid(), *args)  # a fork must not talk to its parent's
        if afresh and key in self._pipes:
            worn = self._pipes.pop(key)
            worn.kill()  # a fork may be holding its input open
            worn.communicate()
        if key not in self._pipes:
            child = self._pipes[key] = self.git.pipe(*args)
            self._cleanup.enter_context(contextlib.suppress(BrokenPipeError))
            self._cleanup.enter_context(child)
        return self._pipes[key]

    def _send(self, *requests: str) -> IO[bytes]:
        """Returns the stream that their answers come on."""
        child = self.pipe("cat-file", "--batch-command")
        assert child.stdin and child.stdout
        child.stdin.write(as_input(requests))
        child.stdin.flush()
        return child.stdout

    def _ask(self, request: str) -> tuple[list[bytes], bytes]:
        return self._answer(request, self._send(request))

    def _answer(self, request: str, answers: IO[bytes]) -> tuple[list[bytes], bytes]:
        header = answers.readline().split()
        if len(header) == 2:  # missing or ambiguous
            return [], b""
        size = int(header[2]) + 1 if header and request.startswith("contents") else 0
        body = answers.read(size)
        if not header or len(body) != size:
            raise LandedError(f"object {request.split()[1]} is corrupt", self._cure)
        return header, body[:-1]

    def _ask_or_fetch(self, verb: str, oid: Oid) -> tuple[list[bytes], bytes]:
        header, body = self._ask(f"{verb} {oid}")
        if not header:
            self.need([oid])
            header, body = self._ask(f"{verb} {oid}")
        if not header:
            raise LandedError(f"object {oid} is missing", self._cure)
        return header, body

    def _ask_all(
        self, verb: str, oids: Iterable[Oid]
    ) -> Iterator[tuple[Oid, list[bytes], bytes]]:
        """In a few trips. It has to be read to its end."""
        waiting = iter(oids)
        while batch := {o: f"{verb} {o}" for o in islice(waiting, _ASKED_AT_ONCE)}:
            answers = self._send(*batch.values())
            for oid, request in batch.items():
                yield oid, *self._answer(request, answers)

    def _absent(self, oids: Iterable[Oid]) -> list[Oid]:
        return [oid for oid, header, _ in self._ask_all("info", oids) if not header]

    def read_small(self, oids: Iterable[Oid], limit: int) -> dict[Oid, bytes]:
        """Those that are here, and within the limit."""
        sizes = self._ask_all("info", oids)
        small = [oid for oid, header, _ in sizes if header and int(header[2]) <= limit]
        read = self._ask_all("contents", small)
        return {oid: body for oid, header, body in read if header}

    def find(self, hex_digits: str) -> Oid | None:
        """The commit with this id or unambiguous abbreviation, if it is here."""
        header, _ = self._ask(f"info {hex_digits}^{{commit}}")
        return header[0].decode() if header else None

    def read(self, oid: Oid) -> bytes:
        _, body = self._ask_or_fetch("contents", oid)
        return body

    def size(self, oid: Oid) -> int:
        header, _ = self._ask_or_fetch("info", oid)
        return int(header[2])

    def write(self, kind: str, body: bytes) -> Oid:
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
        links = "".join(f"parent {parent}\n" for parent in parents)
        text = f"tree {tree}\n{links}author {_NOBODY}\ncommitter {_NOBODY}\n\n"
        commit = self.write("commit", text.encode())
        self._first_parents[commit] = parents[0] if parents else None
        return commit

    def lasting(self, commit: Oid | None) -> Oid | None:
        """This commit or, if it was written here, its nearest real ancestor."""
        while commit and commit in self._first_parents:
            commit = self._first_parents[commit]
        return commit

    def need(self, oids: Iterable[Oid]) -> None:
        """Get those that a partial clone left on its remote, if this store fetches."""

    @cached_property
    def is_partial(self) -> bool:
        return any("partialclonefilter" in key for r in self.repos for key in r.config)

    def require(self, oids: Iterable[Oid]) -> None:
        """Raise unless each is here, or is one that a partial clone may lack."""
        if not self.is_partial and (absent := self._absent(oids)):
            raise LandedError(f"object {absent[0]} is missing", self._cure)

    @property
    def _shallow_repos(self) -> list[Repo]:
        return [repo for repo in self.repos if (repo.common_dir / "shallow").exists()]

    @cached_property
    def shallow_boundary(self) -> frozenset[Oid]:
        file = self.git.path / "shallow"
        return frozenset(file.read_text().split() if file.exists() else ())

    @property
    def is_whole(self) -> bool:
        """No proof will fetch or deepen, which a fork could not tell its parent of."""
        return not (self.is_partial or self.shallow_boundary)

    def too_shallow(self) -> TooShallow:
        cause = "the history is shallow, and the answer depends on what was cut off"
        fetches = (repo.argv("fetch", "--unshallow") for repo in self._shallow_repos)
        return TooShallow(
            cause + self._why_not_deeper,
            local("fetch the rest of the history", *fetches),
        )

    def when_deepened(self, forget: Callable[[], object]) -> None:
        """For whoever remembers parents: deepening gives the boundary new ones."""
        self._forgetters.append(forget)

    def deepen(self) -> bool:
        """Get more of a shallow history. False if no more can be had."""
        return False
