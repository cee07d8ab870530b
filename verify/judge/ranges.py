"""The ways to name work: a commit, `A..B`, `C^!` and a request."""

import contextlib
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.revisions import Revisions, is_ref_name
from landed.verify.judge.tips import Role, Tip
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:
    from landed.verify.judge.pull_request_names import NamedPullRequests

_A_NUMBER = re.compile("[0-9]{1,6}")  # as `gh pr list` prints a request
_MAY_BE_A_REQUEST = re.compile(r"(?i)^[#!]|^https?:|/(head|from)$")


class WorkNames:
    """In a list, a bare number is never taken for the beginning of a commit's id."""

    def __init__(self, revisions: Revisions, in_a_list: bool = False) -> None:
        self._revisions = revisions
        self._in_a_list = in_a_list

    def expect(self, names: Collection[str]) -> None:
        """Fetch together what each name would otherwise fetch for itself."""
        numbers, others = set(), []
        for name in names:
            with contextlib.suppress(LandedError):  # that name will say so again
                number = self._request_number(name)
                if number is None:
                    others.append(name)
                elif not self._copy_of_a_request(name):
                    numbers.add(number)
        if numbers:
            self._requests.fetch(numbers)
        self._revisions.expect(others)

    def work(self, name: str, target: Oid | None = None) -> Tip:
        """Where a request's own change begins depends on the target."""
        revisions = self._revisions
        if (number := self._request_number(name)) is not None:
            target = target or revisions.target.commit
            return self._requests.work(number, target, self._copy_of_a_request(name))
        commit, since = ends_of(revisions, name)
        branch = _branch_named(revisions, name, commit)
        is_base = branch and not since and branch == revisions.target_name
        return Tip(Role.BASE if is_base else Role.BRANCH, branch, commit, since)

    @cached_property
    def _requests(self) -> "NamedPullRequests":
        from landed.verify.judge.pull_request_names import NamedPullRequests

        return NamedPullRequests(self._revisions)

    def _request_number(self, name: str) -> int | None:
        repo = self._revisions.repo
        if _A_NUMBER.fullmatch(name) and name not in repo.branches:
            is_here = repo.resolve(f"refs/tags/{name}" if self._in_a_list else name)
            return None if is_here else int(name)
        return self._requests.number(name) if _MAY_BE_A_REQUEST.search(name) else None

    def _copy_of_a_request(self, name: str) -> Oid | None:
        """A review ref that is in this repository means what it means to git."""
        is_a_ref = "/" in name and is_ref_name(name)
        return self._revisions.repo.resolve(name) if is_a_ref else None


def _branch_named(revisions: Revisions, rev: str, commit: Oid) -> str:
    """What the work's branch is called, if the work was named by one."""
    end = rev.rpartition("..")[2] or "HEAD"
    if end in ("HEAD", "@"):
        return revisions.repo.branch or ""
    is_an_id = len(end) >= 7 and commit.startswith(end)
    return end.removeprefix(HEADS) if is_ref_name(end) and not is_an_id else ""


def ends_of(revisions: Revisions, rev: str) -> tuple[Oid, Oid | None]:
    """Its tip and, for a range, its start."""
    if rev.endswith("^!"):
        commit = revisions.commit(rev.removesuffix("^!"))
        return commit, parent_of(revisions, commit)
    if ".." not in rev or rev.startswith(":/"):
        return revisions.commit(rev), None
    start, _, end = rev.partition("..")
    if end.startswith("."):
        raise LandedError(f"{rev} is not one change", "write a range with two dots")
    since, tip = revisions.commit(start or "HEAD"), revisions.commit(end or "HEAD")
    while not (bases := revisions.store.merge_bases(since, tip)):
        if not revisions.deepen():
            cause = f"the ends of {rev} are unrelated: they share no history"
            raise LandedError(cause, "begin the range at an ancestor of its end")
    if since != tip and tip in bases:
        cause = f"{rev} is empty, as its start already has its end"
        raise LandedError(cause, "put the older commit first, or name the end alone")
    return tip, since


def parent_of(revisions: Revisions, commit: Oid) -> Oid | None:
    while commit in revisions.store.shallow_boundary:
        revisions.deepen()
    return revisions.store.first_parent(commit)
