"""Commits, trees and the graph between them, as small typed values."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from landed.verify.git.renames import find_renames
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.scratch import Scratch
from landed.verify.git.trees import TREE, Trees
from landed.verify.git.trees import Change as Change
from landed.verify.git.trees import Entry as Entry
from landed.verify.support.errors import LandedError

_WALKS = 8  # how many of git's walks of history are kept, to be asked again
_LINKS = re.compile(rb"tree (\w+)\n((?:parent \w+\n)*)")


class Commit(NamedTuple):
    """A commit's tree, its parents and the first line of its message."""

    tree: Oid
    parents: tuple[Oid, ...]
    subject: str


class Store(Scratch):
    """Reads the commits, trees and history of some repositories.

    Wherever a commit may be None, that stands for the empty tree.
    """

    def __init__(self, *repos: Repo, quarantine: str | None = None) -> None:
        """Set up a scratch repository on these repos' objects, with empty caches."""
        super().__init__(*repos, quarantine=quarantine)
        self.trees = Trees(self)
        self._lookup = lru_cache(16384)(self.trees.find)
        self._commits: dict[Oid, Commit] = {}
        self._bases: dict[tuple[Oid, ...], tuple[Oid, ...]] = {}
        self._renames: dict[tuple[Oid, Oid], dict[str, str]] = {}
        self.walk = lru_cache(_WALKS)(self._walk)
        self.call_when_deepened(self.walk.cache_clear)
        self.call_when_deepened(self._commits.clear)
        self.call_when_deepened(self._bases.clear)

    def commit(self, oid: Oid) -> Commit:
        """Return a commit's tree, parents and subject. Raise if it is no commit.

        A commit at which a shallow history ends has no parents.
        """
        if oid not in self._commits:
            head, _, message = self.read(oid).partition(b"\n\n")
            links = _LINKS.match(head)
            if not links:
                raise LandedError(f"{oid} is not a commit", self._damage_remedy)
            if oid in self.shallow_boundary:
                parents: tuple[Oid, ...] = ()
            else:
                parents = tuple(links[2].decode().split()[1::2])
            subject = message.partition(b"\n")[0].decode(errors="replace")
            self._commits[oid] = Commit(links[1].decode(), parents, subject)
        return self._commits[oid]

    def first_parent(self, oid: Oid) -> Oid | None:
        """Return a commit's first parent, or None if it has no parent."""
        return next(iter(self.commit(oid).parents), None)

    def is_empty(self, oid: Oid) -> bool:
        """Return whether a commit has exactly one parent, and changes nothing."""
        tree, parents, _ = self.commit(oid)
        return len(parents) == 1 and self.commit(parents[0]).tree == tree

    def skip_empty_commits(self, oid: Oid) -> Oid:
        """Return this commit or, if it is empty, its nearest ancestor that is not."""
        while self.is_empty(oid):
            oid = self.commit(oid).parents[0]
        return oid

    def root_tree(self, commit: Oid | None) -> Oid | None:
        """Return the id of a commit's top tree, or None for None."""
        return self.commit(commit).tree if commit else None

    def entry(self, commit: Oid | None, path: str) -> Entry | None:
        """Return the file, link or gitlink at a path, or None, as for a folder."""
        found = self._lookup(self.root_tree(commit), path)
        return found if found and found.mode != TREE else None

    def folder(self, commit: Oid | None, path: str) -> Oid | None:
        """Return the id of the tree at a path, or None if no folder is there."""
        found = self._lookup(self.root_tree(commit), path)
        return found.id if found and found.mode == TREE else None

    def diff(self, old: Oid | None, new: Oid | None) -> list[Change]:
        """List the files, links and gitlinks that differ between two commits."""
        return list(self.changes(old, new))

    def changes(self, old: Oid | None, new: Oid | None) -> Iterator[Change]:
        """Yield the files, links and gitlinks that differ between two commits."""
        return self.trees.diff(self.root_tree(old), self.root_tree(new))

    def commit_changes(self, commit: Oid) -> Iterator[Change]:
        """Yield the changes to files that a commit makes to its first parent."""
        return self.changes(self.first_parent(commit), commit)

    def write_child_commit(
        self, parent: Oid, entries: Mapping[str, Entry | None]
    ) -> Oid:
        """Write and return a scratch commit that sets these paths on top of a parent.

        A path that is given None is removed.
        """
        tree = self.trees.write_edited(self.root_tree(parent), entries)
        return self.write_commit(tree, parent)

    def fetch_missing_versions(self, changes: Iterable[Change]) -> None:
        """In a partial clone, fetch the old and new blobs of these changes if missing.

        This has to come before git itself reads those files.
        """
        if self.is_partial:
            entries = (each for change in changes for each in (change.old, change.new))
            self.fetch_missing(
                [entry.id for entry in entries if entry and not entry.is_gitlink]
            )

    def fetch_missing_trees(self, commits: Iterable[Oid]) -> None:
        """In a partial clone, fetch the trees of these commits if they are missing."""
        if self.is_partial:
            self.fetch_missing([self.commit(commit).tree for commit in commits])

    def renames(self, old: Oid, new: Oid) -> dict[str, str]:
        """Return the new path of each file renamed between two commits, by its old."""
        if (old, new) not in self._renames:
            changes = [
                change
                for change in self.changes(old, new)
                if not (change.old and change.new)
            ]
            self.fetch_missing_versions(changes)
            self._renames[old, new] = find_renames(self, old, new, changes)
        return self._renames[old, new]

    def find_texts(self, tree: Oid, texts: Collection[bytes]) -> dict[str, set[bytes]]:
        """Map each text file of a tree or commit that has any of these texts to those.

        There has to be one at least, and none may be empty or span lines.
        """
        flags = ("-z", "-I", "--only-matching", "--fixed-strings", "-f", "-")
        output = self._call_without_damage(
            "grep", *flags, tree, stdin=b"\n".join(texts), ok=(0, 1)
        )
        found: dict[str, set[bytes]] = {}
        for path, text in re.findall(rb"(?s)[0-9a-f]+:(.*?)\0(.*?)\n", output):
            found.setdefault(os.fsdecode(path), set()).add(text)
        return found

    def _walk(self, *args: str, ok: tuple[int, ...] = (0,)) -> str:
        """Run a git command that walks history, and return its output."""
        return self._call_without_damage(*args, ok=ok).decode()

    def _call_without_damage(
        self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
    ) -> bytes:
        """Run a git command, and return its output.

        Raise if git complains of damage, even though it exits as if all were well.
        """
        done = self.git.call(*args, stdin=stdin, ok=ok)
        # Before 2.45 git takes a missing commit for "no common ancestor".
        if b"error:" in done.stderr:
            said = os.fsdecode(done.stderr).strip()
            raise LandedError(f"history is damaged: {said}", self._damage_remedy)
        return done.stdout

    def merge_bases(self, one: Oid, *others: Oid) -> tuple[Oid, ...]:
        """Return the best common ancestors of one commit and all the others together.

        The tuple is empty if they are unrelated, or if there are no others.
        """
        if one in others:
            return (one,)
        # Most questions are about a commit and its parent, and take no walk.
        if len(others) == 1:
            (other,) = others
            if one in self.commit(other).parents:
                return (one,)
            if other in self.commit(one).parents:
                return (other,)
        key = (one, *others)
        if others and key not in self._bases:
            listed = self.walk("merge-base", "--all", *key, ok=(0, 1))
            self._bases[key] = tuple(sorted(listed.split()))
        return self._bases.get(key, ())

    def reaches(self, tip: Oid, ancestor: Oid) -> bool:
        """Return whether `ancestor` is the tip, or in the tip's history."""
        return ancestor in self.merge_bases(ancestor, tip)

    def commits(self, tip: Oid, exclude: Sequence[Oid], *flags: str) -> list[Oid]:
        """List the tip's commits that the excluded lack, parents first.

        The flags go to `git rev-list`.
        """
        if exclude and not flags and self.commit(tip).parents == tuple(exclude):
            return [tip]
        order = ("--topo-order", "--reverse")
        return self.walk("rev-list", *order, *flags, tip, "--not", *exclude).split()

    def latest_shared_first_parent(self, commit: Oid, tip: Oid) -> Oid | None:
        """Return the latest of a commit and its first parents that the tip has."""
        above = self.commits(commit, [tip], "--first-parent")
        return self.first_parent(above[0]) if above else commit

    def find_editing_commits(
        self, paths: Sequence[str], tip: Oid, exclude: Sequence[Oid]
    ) -> Iterator[Oid]:
        """Yield the tip and its first parents that changed any of these paths.

        The latest comes first, and they end where the history of `exclude` begins.
        """

        def edits(commit: Oid) -> bool:
            """Return whether this commit changed any of the paths."""
            parent = self.first_parent(commit)
            return any(self.entry(commit, p) != self.entry(parent, p) for p in paths)

        # The tip is usually all that is wanted, and takes no process.
        if tip not in exclude and edits(tip):
            yield tip
        if paths:
            older = self.commits(tip, exclude, "--first-parent")[:-1]
            yield from filter(edits, reversed(older))
