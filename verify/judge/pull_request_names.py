"""Pull requests as people name them, and the change that is a pull request's own."""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from landed.verify.config.long_lived import is_long_lived, likely_default_branches
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid, encode_lines
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import forges, urls
from landed.verify.remote.pull_request_heads import LocalPullRequestRefs, RemoteRefs
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

_PREFIXED_NUMBER = re.compile(r"[#!]([0-9]{1,9})")


class NoPullRequestRef(LandedError):
    """The remote has answered, and has no ref for a pull request of that number."""


class NamedPullRequests:
    """Turns the names of pull requests into numbers, and those into tips to prove."""

    def __init__(self, revisions: Revisions) -> None:
        self._revisions = revisions
        self._store = revisions.store
        self._local = LocalPullRequestRefs(self._store, [revisions.repo])
        self._first_parents = cache(self._read_first_parents)

    def parse_number(self, name: str) -> int | None:
        """Return the number in `#5`, `!5`, or a pull request's URL or ref; else None.

        It is None too if a local branch has that name. Raise for the URL of another
        repository.
        """
        if name in self._revisions.repo.branches:
            return None
        if prefixed := _PREFIXED_NUMBER.fullmatch(name):
            return int(prefixed[1])
        if page := urls.parse_pull_request_url(name):
            repository, number = page
            remote = self._require_remote()
            if not remote.has_url(repository):
                url = urls.strip_credentials(name)
                cause = f"{url} is no pull request of {remote.address}"
                raise LandedError(cause, "ask in a clone of that repository")
            return number
        ref = "refs/" + name.lower().removeprefix("refs/")
        if forges.is_pull_request_ref(ref):
            return forges.pull_request_number(ref)
        return None

    def fetch(self, numbers: Collection[int]) -> None:
        """Fetch these pull requests' heads in one question, if a remote may be asked.

        The long-lived branches that they may have been made from come with them.
        """
        if self._remote_refs:
            refs = [ref for each in numbers for ref in forges.pull_request_refs(each)]
            self._remote_refs.fetch([*refs, *self._absent_long_lived_refs])

    def tip(self, number: int, target: Oid, local_head: Oid | None) -> Tip:
        """Return a pull request's own change as a tip, to be proved against the target.

        `local_head` is its head if it was named by a ref of this repository. Otherwise
        the head is fetched.
        """
        head = local_head or self._find_head(number)
        return Tip(Role.BRANCH, "", head, self._start_on_another_branch(head, target))

    # Its head.

    def _require_remote(self) -> Remote:
        """Return the remote that has the pull requests. Raise if there is none."""
        if remote := self._revisions.remote:
            return remote
        raise LandedError(
            "there is no remote to have pull requests", "name a branch instead"
        )

    @cached_property
    def _remote_refs(self) -> RemoteRefs | None:
        """Return the fetcher of the remote's refs, or None if none may be asked."""
        if self._revisions.offline or not self._revisions.remote:
            return None
        return RemoteRefs(self._store, self._revisions.remote, has_answered=True)

    def _find_head(self, number: int) -> Oid:
        """Return a pull request's head: the remote's, or a local copy if none is asked.

        Raise if it cannot be had.
        """
        if not self._remote_refs:
            if copies := self._local.list_heads([number]):
                return copies[0].commit
            cause = (
                f"pull request {number} has not been fetched, and no remote is asked"
            )
            raise LandedError(cause, "go online, or name its branch")
        self.fetch([number])
        if heads := self._remote_refs.heads(forges.pull_request_refs(number)):
            return heads[0].commit
        if self._remote_refs.error:
            raise self._remote_refs.error
        label = self._require_remote().label
        cause = f"{label} has no pull request {number}, or keeps no ref for it"
        raise NoPullRequestRef(cause, "see whether that is an issue's number")

    # Its own change.

    @cached_property
    def _long_lived_branches(self) -> Mapping[str, Oid]:
        """Return the tips of the long-lived and default branches, by name.

        They are the remote's, as last fetched if it is silent, or else the local ones.
        """
        revisions = self._revisions
        repo, config, remote = revisions.repo, revisions.state.config, revisions.remote
        branches: Mapping[str, Oid] = repo.branches
        if remote:
            branches = remote.repo.refs_with_prefix(f"refs/remotes/{remote.name}/")
            with contextlib.suppress(LandedError):
                branches = revisions.list_branches(remote)
        defaults = likely_default_branches(repo)
        return {
            name: tip
            for name, tip in branches.items()
            if name in defaults or is_long_lived(name, config.base or "", config.lines)
        }

    @cached_property
    def _absent_long_lived_refs(self) -> list[str]:
        """List the refs of the long-lived branches whose tips have to be fetched."""
        branches = self._long_lived_branches.items()
        return [
            HEADS + name for name, tip in branches if not self._store.find_commit(tip)
        ]

    def _read_first_parents(self, *tips: Oid) -> dict[Oid, Oid | None]:
        """Map these tips, and all their first parents, to the first parent of each.

        A shallow clone is deepened for that.
        """
        while self._store.deepen():
            pass
        flags = ("--first-parent", "--parents", "--ignore-missing", "--stdin")
        listed = self._store.git("rev-list", *flags, stdin=encode_lines(tips))
        rows = map(str.split, listed.splitlines())
        return {commit: next(iter(parents), None) for commit, *parents in rows}

    def _start_on_another_branch(self, head: Oid, target: Oid) -> Oid | None:
        """Return the commit at which the head left a long-lived branch, not the target.

        That branch's work ends there, and the pull request's own begins. In doubt the
        answer is None, and all that the target lacks is the work.
        """
        store, long_lived = self._store, self._long_lived_branches.values()
        if set(long_lived) <= {target}:
            return None
        on_any_branch = self._first_parents(*sorted({target, *long_lived}))
        on_the_target = set(_follow(on_any_branch, target))
        met: list[Oid] = []  # the commits of those that it was forked from, or merged
        commit: Oid | None = head
        while commit and commit not in on_any_branch:
            met += on_any_branch.keys() & store.commit(commit).parents
            commit = store.first_parent(commit)
        if on_the_target.issuperset(met):
            return None
        latest = store.merge_bases(head, *met)
        if len(latest) == 1 and latest[0] not in on_the_target:
            return latest[0]
        return None


def _follow(first_parents: Mapping[Oid, Oid | None], tip: Oid) -> Iterator[Oid]:
    """Yield the tip and its first parents, latest first."""
    commit: Oid | None = tip
    while commit:
        yield commit
        commit = first_parents.get(commit)
