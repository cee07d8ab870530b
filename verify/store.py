"""Git objects, read through a scratch repository that borrows them from the user's.

Whatever a merge or a fetch writes goes to the scratch repository and is thrown away with it.
Attributes, merge drivers, grafts and replace refs stay behind, so they have no say in a proof.
"""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from .git import Git, Oid, environment, network_limit
from .problem import Problem
from .repo import Repo
from .threads import cached_property

TREE = b"40000"
MARKER_SIZE = 97  # of conflict markers: no real file has such a line, so they can be parsed
_CACHED_ENTRIES = 150_000  # of parsed trees: about 40 MB; more only saves re-reading
_CONFIG = """\
[core]
repositoryformatversion = 1
bare = true
attributesFile = /dev/null
[merge]
directoryRenames = true
[extensions]
objectFormat = {}
"""


class Entry(NamedTuple):
    mode: bytes
    id: Oid

    @property
    def is_file(self) -> bool:
        return self.mode.startswith(b"100")


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Commit(NamedTuple):
    tree: Oid
    parents: tuple[Oid, ...]
    subject: str


class Store:
    """The objects of some repositories. `None` in place of a commit means the empty tree."""

    def __init__(self, *repos: Repo, offline: bool = False, quarantine: str | None = None) -> None:
        self.repos = list({repo.common_dir: repo for repo in repos}.values())
        self._offline = offline
        self._quarantine = quarantine
        self._cleanup = contextlib.ExitStack()
        self._pipes: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._commits: dict[Oid, Commit] = {}
        self._trees: dict[Oid, dict[bytes, tuple[bytes, bytes]]] = {}
        self._cached = 0
        self._bases: dict[tuple[Oid, ...], tuple[Oid, ...]] = {}
        self._renames: dict[tuple[Oid, Oid], dict[str, str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def hash_name(self) -> str:
        return self.repos[0].config.get("extensions.objectformat", "sha1")

    @cached_property
    def git(self) -> Git:
        path = Path(tempfile.mkdtemp(prefix="landed-"))
        self._cleanup.callback(shutil.rmtree, path, ignore_errors=True)
        for folder in ("refs", "info", "objects", "objects/info"):
            (path / folder).mkdir()
        borrowed = [os.fsencode(repo.common_dir / "objects") for repo in self.repos]
        if self._quarantine:
            borrowed.append(os.fsencode(self._quarantine))
        (path / "objects/info/alternates").write_bytes(b"\n".join(borrowed) + b"\n")
        (path / "HEAD").write_text("ref: refs/heads/unborn\n")
        (path / "config").write_text(_CONFIG.format(self.hash_name))
        (path / "info/attributes").write_text(f"* merge conflict-marker-size={MARKER_SIZE}\n")
        alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}
        git = Git(path, environment({"GIT_DIR": str(path), **alone}), self._cure)
        if cuts := self._find_cuts(git):
            (path / "shallow").write_text("".join(f"{cut}\n" for cut in cuts))
        return git

    def _find_cuts(self, git: Git) -> list[Oid]:
        """The shallow boundaries that none of our repositories has the history behind."""
        files = (repo.common_dir / "shallow" for repo in self.repos)
        listed = {cut for file in files if file.exists() for cut in file.read_text().split()}
        return [cut for cut in listed if git.call("rev-list", "--no-walk", cut, f"{cut}^@", ok=(0, 128)).returncode]

    @cached_property
    def cuts(self) -> frozenset[Oid]:
        file = self.git.path / "shallow"
        return frozenset(file.read_text().split() if file.exists() else ())

    def too_shallow(self) -> Problem:
        shallow = (repo for repo in self.repos if (repo.common_dir / "shallow").exists())
        cure = " && ".join(repo.command("fetch", "--unshallow") for repo in shallow)
        return Problem("the history is shallow, and the answer depends on what was cut off", cure)

    @property
    def _cure(self) -> str:
        repo = self.repos[0]
        return f"find the damage with {repo.command('fsck')}; {repo.command('fetch', '--refetch')} restores objects"

    def pipe(self, *args: str, afresh: bool = False) -> "subprocess.Popen[bytes]":
        if afresh and args in self._pipes:
            self._pipes.pop(args).communicate()
        if args not in self._pipes:
            child = self._pipes[args] = self.git.pipe(*args)
            self._cleanup.enter_context(contextlib.suppress(BrokenPipeError))
            self._cleanup.enter_context(child)
        return self._pipes[args]

    def _ask(self, request: str) -> tuple[list[bytes], bytes]:
        child = self.pipe("cat-file", "--batch-command")
        assert child.stdin and child.stdout
        child.stdin.write(f"{request}\n".encode())
        child.stdin.flush()
        header = child.stdout.readline().split()
        if len(header) == 2:  # missing or ambiguous
            return [], b""
        size = int(header[2]) + 1 if header and request.startswith("contents") else 0
        body = child.stdout.read(size)
        if not header or len(body) != size:
            raise Problem(f"object {request.split()[1]} is corrupt", self._cure)
        return header, body[:-1]

    def find(self, hex_digits: str) -> Oid | None:
        """The commit with this id or unambiguous abbreviation, if it is here."""
        header, _ = self._ask(f"info {hex_digits}^{{commit}}")
        return header[0].decode() if header else None

    def read(self, oid: Oid) -> bytes:
        header, body = self._ask(f"contents {oid}")
        if not header:
            self.need([oid])
            header, body = self._ask(f"contents {oid}")
        if not header:
            raise Problem(f"object {oid} is missing", self._cure)
        return body

    def write(self, kind: str, body: bytes) -> Oid:
        raw = b"%s %d\0%s" % (kind.encode(), len(body), body)
        oid = hashlib.new(self.hash_name, raw).hexdigest()
        folder = f"{self.git.path}/objects/{oid[:2]}"
        os.makedirs(folder, exist_ok=True)
        with open(f"{folder}/{oid[2:]}", "wb") as file:
            file.write(zlib.compress(raw, 1))
        return oid

    def write_commit(self, tree: Oid, *parents: Oid) -> Oid:
        links = "".join(f"parent {parent}\n" for parent in parents)
        return self.write("commit", f"tree {tree}\n{links}author - <> 1 +0000\ncommitter - <> 1 +0000\n\n".encode())

    def fetch(self, repo: Repo, remote: str, wanted: Iterable[str], *flags: str) -> None:
        """Fetch with repo's own config and credentials, but into the scratch repository."""
        settings = ["fetch.writeCommitGraph=false", "core.hooksPath=/dev/null", "fetch.bundleURI="]
        if flags:  # objects of a partial clone: their commits are here, so do not offer them
            settings.append("fetch.negotiationAlgorithm=noop")
        git = repo.git.with_env(
            GIT_OBJECT_DIRECTORY=str(self.git.path / "objects"),
            GIT_CONFIG_PARAMETERS=" ".join(f"'{setting}'" for setting in settings),
        )
        quiet = "--no-tags --no-prune --no-write-fetch-head --no-auto-gc --no-recurse-submodules --refmap="
        asked = os.fsencode("".join(f"{name}\n" for name in wanted))
        git(
            "fetch",
            "-q",
            *quiet.split(),
            *flags,
            "--stdin",
            "--",
            remote,
            stdin=asked,
            timeout=network_limit(True),
        )

    @cached_property
    def _promisors(self) -> list[tuple[Repo, str]]:
        return [
            (repo, name)
            for repo in ([] if self._offline else self.repos)
            for name in repo.remotes
            if f"remote.{name}.partialclonefilter" in repo.config
        ]

    def need(self, oids: Iterable[Oid]) -> None:
        """Get those of these objects that a partial clone left on its remote."""
        for repo, remote in self._promisors:
            oids = [oid for oid in oids if not self._ask(f"info {oid}")[0]]
            if oids:
                self.fetch(repo, remote, oids, "--filter=blob:none")

    def commit(self, oid: Oid) -> Commit:
        if oid not in self._commits:
            head, _, message = self.read(oid).partition(b"\n\n")
            links = re.match(rb"tree (\w+)\n((?:parent \w+\n)*)", head)
            if not links:
                raise Problem(f"{oid} is not a commit", self._cure)
            parents = () if oid in self.cuts else tuple(links[2].decode().split()[1::2])
            subject = message.partition(b"\n")[0].decode(errors="replace")
            self._commits[oid] = Commit(links[1].decode(), parents, subject)
        return self._commits[oid]

    def is_empty(self, oid: Oid) -> bool:
        """An ordinary commit that changes nothing."""
        commit = self.commit(oid)
        return len(commit.parents) == 1 and self.commit(commit.parents[0]).tree == commit.tree

    def past_empty(self, oid: Oid) -> Oid:
        while self.is_empty(oid):
            oid = self.commit(oid).parents[0]
        return oid

    def _tree(self, oid: Oid | None) -> dict[bytes, tuple[bytes, bytes]]:
        if oid is None:
            return {}
        if oid not in self._trees:
            if self._cached > _CACHED_ENTRIES:
                self._trees, self._cached = {}, 0
            rows = re.findall(rb"(?s)0*(\d+) ([^\0]+)\0(.{%d})" % (len(oid) // 2), self.read(oid))
            self._trees[oid] = {name: (mode, raw) for mode, name, raw in rows}
            self._cached += len(rows)
        return self._trees[oid]

    def _root(self, commit: Oid | None) -> Oid | None:
        return commit and self.commit(commit).tree

    def _lookup(self, commit: Oid | None, path: str) -> Entry | None:
        mode, oid = TREE, self._root(commit)
        for name in os.fsencode(path).split(b"/"):
            found = self._tree(oid).get(name) if mode == TREE else None
            if not found:
                return None
            mode, oid = found[0], found[1].hex()
        assert oid
        return Entry(mode, oid)

    def entry(self, commit: Oid | None, path: str) -> Entry | None:
        """The file, link or gitlink at path."""
        found = self._lookup(commit, path)
        return found if found and found.mode != TREE else None

    def folder(self, commit: Oid | None, path: str) -> Oid | None:
        found = self._lookup(commit, path)
        return found.id if found and found.mode == TREE else None

    def diff(self, old: Oid | None, new: Oid | None) -> list[Change]:
        return list(self.changes(old, new))

    def changes(self, old: Oid | None, new: Oid | None) -> Iterator[Change]:
        return self.diff_trees(self._root(old), self._root(new))

    def diff_trees(self, old: Oid | None, new: Oid | None, prefix: str = "") -> Iterator[Change]:
        if old == new:
            return
        before, after = self._tree(old), self._tree(new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            path = prefix + os.fsdecode(name)
            (old_tree, old_file), (new_tree, new_file) = _split(before.get(name)), _split(after.get(name))
            if old_file != new_file:
                yield Change(path, old_file, new_file)
            yield from self.diff_trees(old_tree, new_tree, path + "/")

    def need_contents(self, old: Oid | None, new: Oid | None, moved_only: bool = False) -> None:
        """Before git itself reads what differs between two commits."""
        if self._promisors:
            changes = (c for c in self.diff(old, new) if not (moved_only and c.old and c.new))
            self.need([e.id for c in changes for e in (c.old, c.new) if e and e.mode != b"160000"])

    def need_trees(self, commits: Iterable[Oid]) -> None:
        if self._promisors:
            self.need([self.commit(commit).tree for commit in commits])

    def renames(self, old: Oid, new: Oid) -> dict[str, str]:
        if (old, new) not in self._renames:
            self.need_contents(old, new, moved_only=True)
            fields = self.git("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", old, new).split("\0")
            self._renames[old, new] = dict(zip(fields[1::3], fields[2::3], strict=True))
        return self._renames[old, new]

    def merge_bases(self, one: Oid, *others: Oid) -> tuple[Oid, ...]:
        """The best common ancestors of one commit and the union of the others' histories."""
        if one in others:
            return (one,)
        key = (one, *others)
        if others and key not in self._bases:
            done = self.git.call("merge-base", "--all", *key, ok=(0, 1))
            if b"error:" in done.stderr:  # before 2.45 git takes a missing commit for "no common ancestor"
                raise Problem(f"history is damaged: {os.fsdecode(done.stderr).strip()}", self._cure)
            self._bases[key] = tuple(sorted(done.stdout.decode().split()))
        return self._bases.get(key, ())

    def reaches(self, tip: Oid, ancestor: Oid) -> bool:
        return ancestor in self.merge_bases(ancestor, tip)

    def commits(self, tip: Oid, exclude: Sequence[Oid], *flags: str) -> list[Oid]:
        """Commits of tip that the others lack, parents first."""
        return self.git("rev-list", "--topo-order", "--reverse", *flags, tip, "--not", *exclude).split()


def _split(found: tuple[bytes, bytes] | None) -> tuple[Oid | None, Entry | None]:
    if not found:
        return None, None
    return (found[1].hex(), None) if found[0] == TREE else (None, Entry(found[0], found[1].hex()))
