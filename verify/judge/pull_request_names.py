"""Requests as people name them, and the change that is a request's own."""

import contextlib
import re
from collections.abc import Collection, Mapping
from functools import cache
from itertools import chain

from landed.verify.config.long_lived import is_long_lived, likely_defaults
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid, as_input
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import forges, urls
from landed.verify.remote.pull_request_heads import LocalPullRequestRefs
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

_MARKED = re.compile(r"[#!]([0-9]{1,9})")


class NamedPullRequests:
    def __init__(self, revisions: Revisions) -> None:
        self._revisions = revisions
        self._store = revisions.store
        self._heads: dict[int, Oid | LandedError] = {}
        self._first_parents = cache(self._read_first_parents)

    def number(self, name: str) -> int | None:
        """None unless a request is named so. A branch of that name comes first."""
        if name in self._revisions.repo.branches:
            return None
        if marked := _MARKED.fullmatch(name):
            return int(marked[1])
        if page := urls.pull_request_named(name):
            repository, number = page
            if not self._source.is_at(repository):
                cause = f"{urls.shown(name)} is not a request of {self._source.address}"
                raise LandedError(cause, "ask in a clone of that repository")
            return number
        ref = "refs/" + name.lower().removeprefix("refs/")
        return (
            forges.pull_request_number(ref) if forges.is_pull_request_ref(ref) else None
        )

    def fetch(self, numbers: Collection[int]) -> None:
        """Their heads, and the lines that they may have been made from, at once."""
        wanted = {
            n: forges.pull_request_refs(n) for n in numbers if n not in self._heads
        }
        if not wanted:
            return
        try:
            found = self._review_refs(list(chain(*wanted.values())))
        except LandedError as problem:
            self._heads |= dict.fromkeys(wanted, problem)
            return
        for number, refs in wanted.items():
            heads = (found[ref] for ref in refs if ref in found)
            self._heads[number] = next(heads, None) or self._absent(number)

    def work(self, number: int, target: Oid, head: Oid | None) -> Tip:
        """`head` is that of a review ref which is in this repository."""
        if not head:
            self.fetch([number])
            if isinstance(found := self._heads[number], LandedError):
                raise found
            head = found
        return Tip(Role.BRANCH, "", head, self._since(head, target))

    @cached_property
    def _source(self) -> Remote:
        if source := self._revisions.source:
            return source
        raise LandedError(
            "there is no remote to have requests", "name a branch instead"
        )

    @property
    def _may_ask(self) -> bool:
        return not self._revisions.offline and bool(self._revisions.source)

    def _review_refs(self, refs: list[str]) -> dict[str, Oid]:
        if self._may_ask:
            lines = (n for n, tip in self._lines.items() if not self._store.find(tip))
            wanted = [*refs, *(HEADS + name for name in lines)]
            return self._source.fetch_existing(self._store, wanted)
        copies = LocalPullRequestRefs(self._store, [self._revisions.repo]).by_number
        return {
            ref: heads[0].commit
            for number, heads in copies.items()
            for ref in forges.pull_request_refs(number)
        }

    def _absent(self, number: int) -> LandedError:
        if not self._may_ask:
            cause = f"request {number} has not been fetched, and no remote is asked"
            return LandedError(cause, "go online, or name its branch")
        cause = f"{self._source.label} has no request {number}, or keeps no ref for it"
        return LandedError(cause, "see whether that is an issue's number")

    # Its own change.

    @cached_property
    def _lines(self) -> Mapping[str, Oid]:
        revisions = self._revisions
        repo, config, source = revisions.repo, revisions.state.config, revisions.source
        branches: Mapping[str, Oid] = repo.branches
        if source:
            branches = source.repo.under(f"refs/remotes/{source.name}/")
            with contextlib.suppress(LandedError):
                branches = revisions.branches_of(source)
        defaults = likely_defaults(repo)
        return {
            name: tip
            for name, tip in branches.items()
            if name in defaults or is_long_lived(name, config.base or "", config.lines)
        }

    def _read_first_parents(self, *tips: Oid) -> set[Oid]:
        while self._store.deepen():
            pass
        asked = as_input(tips)
        walk = ("rev-list", "--first-parent", "--ignore-missing", "--stdin")
        return set(self._store.git(*walk, stdin=asked).split())

    def _since(self, head: Oid, target: Oid) -> Oid | None:
        """Where it left another line than the target, with which that line's work ends.

        In doubt there is no such commit, and all that the target lacks is the work.
        """
        store, lines = self._store, self._lines.values()
        if set(lines) <= {target}:
            return None
        on_the_target = self._first_parents(target)
        on_a_line = self._first_parents(target, *lines)
        met: list[Oid] = []  # the commits of lines that it was forked from, or merged
        commit: Oid | None = head
        while commit and commit not in on_a_line:
            met += on_a_line.intersection(store.commit(commit).parents)
            commit = store.first_parent(commit)
        if on_the_target.issuperset(met):
            return None
        latest = store.merge_bases(head, *met)
        is_another_lines = len(latest) == 1 and latest[0] not in on_the_target
        return latest[0] if is_another_lines else None
