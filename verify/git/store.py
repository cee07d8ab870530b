"""Commits, trees and the graph between them, as small typed values."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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

_WALKS = 8  # answers of git that are kept, as the checker asks what the search did
_LINKS = re.compile(rb"tree (\w+)\n((?:parent \w+\n)*)")


class Commit(NamedTuple):
    tree: Oid
    parents: tuple[Oid, ...]
    subject: str


class Store(Scratch):
    """The objects of some repositories. None for a commit means the empty tree."""

    def __init__(self, *repos: Repo, quarantine: str | None = None) -> None:
        super().__init__(*repos, quarantine=quarantine)
        self.trees = Trees(self)
        self._lookup = lru_cache(16384)(self.trees.find)
        self._commits: dict[Oid, Commit] = {}
        self._bases: dict[tuple[Oid, ...], tuple[Oid, ...]] = {}
        self._renames: dict[tuple[Oid, Oid], dict[str, str]] = {}
        self.walk = lru_cache(_WALKS)(self._walk)
        self.when_deepened(self.walk.cache_clear)
        self.when_deepened(self._commits.clear)
        self.when_deepened(self._bases.clear)

    def commit(self, oid: Oid) -> Commit:
        if oid not in self._commits:
            head, _, message = self.read(oid).partition(b"\n\n")
            links = _LINKS.match(head)
            if not links:
                raise LandedError(f"{oid} is not a commit", self._cure)
            is_cut_off = oid in self.shallow_boundary
            parents = () if is_cut_off else tuple(links[2].decode().split()[1::2])
            subject = message.partition(b"\n")[0].decode(errors="replace")
            self._commits[oid] = Commit(links[1].decode(), parents, subject)
        return self._commits[oid]

    def first_parent(self, oid: Oid) -> Oid | None:
        return next(iter(self.commit(oid).parents), None)

    def is_empty(self, oid: Oid) -> bool:
        """An ordinary commit that changes nothing."""
        tree, parents, _ = self.commit(oid)
        return len(parents) == 1 and self.commit(parents[0]).tree == tree

    def past_empty(self, oid: Oid) -> Oid:
        while self.is_empty(oid):
            oid = self.commit(oid).parents[0]
        return oid

    def root(self, commit: Oid | None) -> Oid | None:
        return commit and self.commit(commit).tree

    def entry(self, commit: Oid | None, path: str) -> Entry | None:
        """The file, link or gitlink at path."""
        found = self._lookup(self.root(commit), path)
        return found if found and found.mode != TREE else None

    def folder(self, commit: Oid | None, path: str) -> Oid | None:
        found = self._lookup(self.root(commit), path)
        return found.id if found and found.mode == TREE else None

    def diff(self, old: Oid | None, new: Oid | None) -> list[Change]:
        return list(self.changes(old, new))

    def changes(self, old: Oid | None, new: Oid | None) -> Iterator[Change]:
        return self.trees.diff(self.root(old), self.root(new))

    def changes_by(self, commit: Oid) -> Iterator[Change]:
        return self.changes(self.first_parent(commit), commit)

    def commit_on(self, parent: Oid, entries: Mapping[str, Entry | None]) -> Oid:
        """A scratch commit that sets these paths, or removes those given None."""
        tree = self.trees.edited(self.root(parent), entries)
        return self.write_commit(tree, parent)

    def need_versions(self, changes: Iterable[Change]) -> None:
        """Before git itself reads these files, which a partial clone may lack."""
        if self.is_partial:
            entries = (entry for _, *both in changes for entry in both if entry)
            self.need([entry.id for entry in entries if not entry.is_gitlink])

    def need_trees(self, commits: Iterable[Oid]) -> None:
        if self.is_partial:
            self.need([self.commit(commit).tree for commit in commits])

    def renames(self, old: Oid, new: Oid) -> dict[str, str]:
        """The new path of each file that was renamed, by its old one."""
        if (old, new) not in self._renames:
            changes = [c for c in self.changes(old, new) if not (c.old and c.new)]
            self.need_versions(changes)
            self._renames[old, new] = find_renames(self, old, new, changes)
        return self._renames[old, new]

    def _walk(self, *args: str, ok: tuple[int, ...] = (0,)) -> str:
        """Run a command that searches for merge bases."""
        done = self.git.call(*args, ok=ok)
        # Before 2.45 git takes a missing commit for "no common ancestor".
        if b"error:" in done.stderr:
            said = os.fsdecode(done.stderr).strip()
            raise LandedError(f"history is damaged: {said}", self._cure)
        return done.stdout.decode()

    def merge_bases(self, one: Oid, *others: Oid) -> tuple[Oid, ...]:
        """The best common ancestors of one commit and all the others together."""
        if one in others:
            return (one,)
        key = (one, *others)
        if others and key not in self._bases:
            listed = self.walk("merge-base", "--all", *key, ok=(0, 1))
            self._bases[key] = tuple(sorted(listed.split()))
        return self._bases.get(key, ())

    def reaches(self, tip: Oid, ancestor: Oid) -> bool:
        return ancestor in self.merge_bases(ancestor, tip)

    def commits(self, tip: Oid, exclude: Sequence[Oid], *flags: str) -> list[Oid]:
        """Commits of tip that the others lack, parents first."""
        order = ("--topo-order", "--reverse")
        return self.git("rev-list", *order, *flags, tip, "--not", *exclude).split()

    def latest_first_parent_in(self, commit: Oid, tip: Oid) -> Oid | None:
        """Return the latest of a commit and its first parents that the tip has."""
        above = self.commits(commit, [tip], "--first-parent")
        return self.first_parent(above[0]) if above else commit

    def edits_of(
        self, paths: Sequence[str], tip: Oid, exclude: Sequence[Oid]
    ) -> Iterator[Oid]:
        """The tip's first parents that changed any of these paths, latest first."""

        def edits(commit: Oid) -> bool:
            parent = self.first_parent(commit)
            return any(self.entry(commit, p) != self.entry(parent, p) for p in paths)

        # The tip is usually all that is wanted, and takes no process.
        if tip not in exclude and edits(tip):
            yield tip
        if paths:
            older = self.commits(tip, exclude, "--first-parent")[:-1]
            yield from filter(edits, reversed(older))
