"""Turning a name for work into a tip: a commit, `A..B`, `C^!` or a pull request."""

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

_BARE_NUMBER = re.compile("[0-9]{1,6}")  # as `gh pr list` prints a pull request
_MAY_BE_A_PULL_REQUEST = re.compile(r"(?i)^[#!]|^https?:|/(head|from)$")


class WorkNames:
    """Resolves the names that people give to work.

    `in_a_list` means that a bare number is never the beginning of a commit's id.
    """

    def __init__(self, revisions: Revisions, in_a_list: bool = False) -> None:
        self._revisions = revisions
        self._in_a_list = in_a_list

    def prefetch(self, names: Collection[str]) -> None:
        """Fetch together what each name would otherwise fetch for itself.

        Errors are left to `resolve`, which raises them for the names they concern.
        """
        numbers, others = set(), []
        for name in names:
            with contextlib.suppress(LandedError):
                number = self._pull_request_number(name)
                if number is None:
                    others.append(name)
                elif not self._local_pull_request_head(name):
                    numbers.add(number)
        if numbers:
            with contextlib.suppress(LandedError):
                self._pull_requests.fetch(numbers)
        self._revisions.prefetch(others)

    def resolve(self, name: str, target: Oid | None = None) -> Tip:
        """Return the work that a name stands for. Raise if it stands for none.

        Where a pull request's own change begins depends on the target, which is that of
        the revisions unless another is given.
        """
        revisions = self._revisions
        number = self._pull_request_number(name)
        if number is not None:
            target = target or revisions.target.commit
            local_head = self._local_pull_request_head(name)
            return self._pull_requests.tip(number, target, local_head)
        self._refuse_a_half_rebased_head(name)
        commit, since = resolve_range(revisions, name)
        branch = self._branch_name(name, commit)
        is_base = branch and not since and branch == revisions.target_name
        return Tip(Role.BASE if is_base else Role.BRANCH, branch, commit, since)

    def is_pull_request(self, name: str) -> bool:
        """Return whether a name stands for a pull request."""
        return self._pull_request_number(name) is not None

    def _refuse_a_half_rebased_head(self, name: str) -> None:
        """Raise if the name is HEAD while a rebase is unfinished.

        HEAD then has only the commits that were picked so far. If the first one is in
        conflict it has none, and would pass for landed.
        """
        repo = self._revisions.repo
        if name in ("HEAD", "@") and repo.unfinished_command() == "rebase":
            raise LandedError(
                f"a rebase is unfinished in {repo.path}, so HEAD may lack some work",
                "finish or abort the rebase, or name the branch",
            )

    @cached_property
    def _pull_requests(self) -> "NamedPullRequests":
        """Return the resolver of pull requests' names, which is imported only now."""
        from landed.verify.judge.pull_request_names import NamedPullRequests

        return NamedPullRequests(self._revisions)

    def _pull_request_number(self, name: str) -> int | None:
        """Return the number of the pull request that a name means, or else None.

        A bare number of up to six digits means one, unless it is a branch or a tag or,
        outside a list, any other local revision.
        """
        repo = self._revisions.repo
        if _BARE_NUMBER.fullmatch(name) and name not in repo.branches:
            is_here = repo.resolve(f"refs/tags/{name}" if self._in_a_list else name)
            return None if is_here else int(name)
        if _MAY_BE_A_PULL_REQUEST.search(name):
            return self._pull_requests.parse_number(name)
        return None

    def _local_pull_request_head(self, name: str) -> Oid | None:
        """Return the commit of a pull request ref, if this repository has that ref.

        Such a name means what it means to git, and nothing is fetched for it.
        """
        is_a_ref = "/" in name and is_ref_name(name)
        return self._revisions.repo.resolve(name) if is_a_ref else None

    def _branch_name(self, rev: str, commit: Oid) -> str:
        """Return the branch or tag that a revision or a range ends in, or else "".

        `commit` is what that end resolves to.
        """
        end = rev.rpartition("..")[2] or "HEAD"
        if end in ("HEAD", "@"):
            return self._revisions.repo.branch or ""
        is_an_id = len(end) >= 7 and commit.startswith(end)
        if is_an_id or not is_ref_name(end):
            return ""
        return end.removeprefix(HEADS)


def resolve_current_range(revisions: Revisions, rev: str) -> tuple[Oid, Oid | None]:
    """Return what `resolve_range` does, with each remote's branch as it is now."""
    if rev.endswith("^!") or rev.startswith(":/") or "..." in rev:
        return resolve_range(revisions, rev)
    if ".." not in rev:
        return revisions.current_commit(rev), None
    start, _, end = rev.partition("..")
    since = revisions.current_commit(start or "HEAD")
    tip = revisions.current_commit(end or "HEAD")
    _require_a_range(revisions, rev, since, tip)
    return tip, since


def resolve_range(revisions: Revisions, rev: str) -> tuple[Oid, Oid | None]:
    """Return the tip and the start of `A..B` or `C^!`; for a commit, itself and None.

    Raise if the range is not one change.
    """
    if rev.endswith("^!"):
        commit = revisions.commit(rev.removesuffix("^!"))
        return commit, revisions.first_parent(commit)
    if ".." not in rev or rev.startswith(":/"):
        return revisions.commit(rev), None
    start, _, end = rev.partition("..")
    if end.startswith("."):
        raise LandedError(f"{rev} is not one change", "write a range with two dots")
    since, tip = revisions.commit(start or "HEAD"), revisions.commit(end or "HEAD")
    _require_a_range(revisions, rev, since, tip)
    return tip, since


def _require_a_range(revisions: Revisions, rev: str, since: Oid, tip: Oid) -> None:
    """Raise if the ends of the range `rev` are unrelated, or in the wrong order."""
    while not (bases := revisions.store.merge_bases(since, tip)):
        if not revisions.deepen():
            cause = f"the ends of {rev} are unrelated: they share no history"
            raise LandedError(cause, "begin the range at an ancestor of its end")
    if since != tip and tip in bases:
        cause = f"{rev} is empty, as its start already has its end"
        raise LandedError(cause, "put the older commit first, or name the end alone")
