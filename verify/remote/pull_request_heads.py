"""The heads of pull requests, under their refs on a remote and in local copies."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.proof.pull_requests import PullRequestHead
from landed.verify.remote import forges
from landed.verify.remote.remote import Remote
from landed.verify.remote.transfer import network_timeout
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

_CLOCK_SKEW = 86_400  # seconds by which a commit may seem older than its parent


class RemoteRefs:
    """What one remote has under the refs that were asked of it.

    `has_answered` says that the remote is known to be reachable.
    """

    def __init__(self, store: Store, remote: Remote, has_answered: bool) -> None:
        self._store = store
        self.remote = remote
        self._has_answered = has_answered
        self._asked: set[str] = set()
        self.refs: dict[str, Oid] = {}
        self.error: LandedError | None = None

    def fetch(self, refs: Iterable[str]) -> None:
        """Fetch those of these refs that the remote has, unless they were asked before.

        An error is kept and not raised, and nothing more is asked after one.
        """
        wanted = set(refs) - self._asked
        if not wanted or self.error:
            return
        try:
            # A no should not wait long for a remote that may not be there at all.
            limit = network_timeout(transfer=self._has_answered)
            self.refs |= self.remote.fetch_existing(self._store, wanted, limit)
            self._asked |= wanted
        except LandedError as error:
            self.error = error

    def heads(self, refs: Iterable[str]) -> list[PullRequestHead]:
        """List the head under each of these refs that has been fetched."""
        return [
            PullRequestHead(ref, self.refs[ref]) for ref in refs if ref in self.refs
        ]


class LocalPullRequestRefs:
    """The pull request refs that some local repositories have, or copies of them.

    A forge's own repository, or a mirror of it, may have tens of thousands.
    """

    def __init__(self, store: Store, repos: Sequence[Repo]) -> None:
        self._store = store
        self._repos = repos
        self._children: dict[Oid, list[Oid]] = {}
        self._walked_to: int | None = None  # the time since which those are known

    @cached_property
    def heads_by_number(self) -> dict[int, list[PullRequestHead]]:
        """Map each pull request's number to the heads that local refs have for it."""
        heads = defaultdict(list)
        folders = [
            f"refs/{folder}" for folder in (*forges.PULL_REQUEST_FOLDERS, "remotes")
        ]
        for repo in self._repos:
            form = "--format=%(refname) %(objectname)"
            for row in repo.quiet("for-each-ref", form, *folders).splitlines():
                ref, _, commit = row.partition(" ")
                if number := forges.pull_request_number(ref):
                    heads[number].append(PullRequestHead(ref, commit))
        return dict(heads)

    def list_heads(self, numbers: Iterable[int]) -> list[PullRequestHead]:
        """List the local heads of the pull requests with these numbers."""
        return [
            head for number in numbers for head in self.heads_by_number.get(number, ())
        ]

    def find_containing_heads(
        self, commit: Oid, committed: int
    ) -> list[PullRequestHead]:
        """List the local heads that have this commit, the nearest first.

        `committed` is the commit's time, which limits how much history is read.
        """
        if not self.heads_by_number:
            return []
        if self._walked_to is None or committed < self._walked_to:
            self._index_children(committed)
        descendants, seen = [commit], {commit}
        for each in descendants:
            children = [c for c in self._children.get(each, ()) if c not in seen]
            seen.update(children)
            descendants += children
        return [
            head for each in descendants for head in self._heads_by_commit.get(each, ())
        ]

    @cached_property
    def _heads_by_commit(self) -> dict[Oid, list[PullRequestHead]]:
        """Map each commit to the local heads that point at it."""
        heads = defaultdict(list)
        for head in self.list_heads(self.heads_by_number):
            heads[head.commit].append(head)
        return dict(heads)

    def _index_children(self, date: int) -> None:
        """Record each commit's children in the heads' history back to this time.

        One walk serves all heads, where `for-each-ref --contains` makes one each.
        """
        day_before = max(date - _CLOCK_SKEW, 1)
        asked = encode_lines(self._heads_by_commit)
        flags = ("--parents", f"--max-age={day_before}", "--ignore-missing", "--stdin")
        self._children = defaultdict(list)
        for row in self._store.git("rev-list", *flags, stdin=asked).splitlines():
            child, *parents = row.split()
            for parent in parents:
                self._children[parent].append(child)
        self._walked_to = date
