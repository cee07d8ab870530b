"""Finding what else has work that has not landed: a remote, or a pin that gave it up.

An error here only ever makes work look more at risk than it is.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from landed.verify.destination.destination import Destination
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.judge.tips import Tip
from landed.verify.records import pins
from landed.verify.remote import choice, forges
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:
    from landed.verify.judge.pull_request_search import PullRequestSearch


class Copies:
    """Tells which tips of a repository are also kept by a remote or by a pin."""

    def __init__(
        self,
        store: Store,
        repo: Repo,
        destination: Destination,
        pull_requests: "Callable[[], PullRequestSearch]",
    ) -> None:
        self._store = store
        self._repo = repo
        self._destination = destination
        self._remote = None if destination.offline else destination.source
        self._pull_requests = pull_requests
        self._is_pushed: dict[Tip, bool] = {}
        self._branches_by_remote: dict[Remote, Mapping[str, Oid]] = {}

    def dropped_tips(self, tips: Collection[Tip]) -> set[Tip]:
        """Return those of these tips that were given up, and that a pin keeps."""
        if not tips:
            return set()
        abandoned = pins.list_repository_pins(self._repo, "abandoned")
        return self._reachable_tips(tips, (pin.commit for pin in abandoned))

    def pushed_tips(self, tips: Collection[Tip]) -> set[Tip]:
        """Return those of these tips that a remote's branch or pull request has now."""
        lacking = [tip for tip in tips if tip not in self._is_pushed]
        cheapest_first = (
            self._remote_branch_tips,
            self._other_remotes_branch_tips,
            self._likely_pull_request_heads,
            self._all_pull_request_heads,
        )
        for search in cheapest_first:
            if not lacking:
                break
            with contextlib.suppress(LandedError):
                found = self._reachable_tips(lacking, search(lacking))
                self._is_pushed |= dict.fromkeys(found, True)
                lacking = [tip for tip in lacking if tip not in found]
        self._is_pushed |= dict.fromkeys(lacking, False)
        return {tip for tip in tips if self._is_pushed[tip]}

    def is_pushed_as_it_is(self, tip: Tip) -> bool:
        """Return whether its remote branch or a pull request is at this very commit.

        If the remote cannot be asked, the answer is False.
        """
        if self._destination.branches.get(tip.name) == tip.commit:
            return True
        with contextlib.suppress(LandedError):
            return tip.commit in self._all_pull_request_heads([tip])
        return False

    def is_under_a_pull_request_ref(self, tip: Tip) -> bool:
        """Return whether the ref of some pull request keeps all of the tip."""
        with contextlib.suppress(LandedError):
            heads = self._all_pull_request_heads([tip])
            return tip in self._reachable_tips([tip], heads)
        return False

    def is_long_lived(self, tip: Tip) -> bool:
        """Return whether the tip is a long-lived branch with nothing left to push.

        The remote's branch of that name has to have all of it. The base never counts.
        """
        destination = self._destination
        name = tip.name.removeprefix(f"{destination.remote}/")
        if name == destination.base or name not in destination.long_lived_branches:
            return False
        if destination.offline and destination.source:
            return False  # a local branch shows nothing of the remote's
        if destination.long_lived_branches[name] == tip.commit:
            return True
        with contextlib.suppress(LandedError):
            theirs = destination.long_lived_tips(self._store, [name]).values()
            return tip in self._reachable_tips([tip], theirs)
        return False

    def _reachable_tips(
        self, tips: Collection[Tip], holders: Iterable[Oid]
    ) -> set[Tip]:
        """Return the tips that are in the history of any of the `holders` commits.

        Empty commits on top of a tip, such as a stamp, need not be. After an error the
        set is empty.
        """
        excluded = [f"^{holder}" for holder in holders]
        if not excluded:
            return set()
        try:
            work = {tip: self._store.skip_empty_commits(tip.commit) for tip in tips}
            asked = encode_lines([*work.values(), *excluded])
            walk = ("rev-list", "--ignore-missing", "--stdin")
            unreached = set(self._store.git(*walk, stdin=asked).split())
        except LandedError:
            return set()
        return {tip for tip in tips if work[tip] not in unreached}

    # Branches of remotes.

    def _remote_branch_tips(self, tips: Sequence[Tip]) -> list[Oid]:
        """List the tip of every branch on the destination's remote; offline, none.

        The branches that are named like these tips are fetched.
        """
        if not self._remote:
            return []
        branches = self._destination.branches
        self._fetch_namesakes(self._remote, branches, tips)
        return list(branches.values())

    def _other_remotes_branch_tips(self, tips: Sequence[Tip]) -> list[Oid]:
        """List the tip of every branch on the other remotes that these are pushed to.

        The branches that are named like these tips are fetched. Offline there are none.
        """
        if self._destination.offline:
            return []
        tips_by_remote = defaultdict(list)
        for tip in tips:
            for remote in self._destination.other_push_remotes(self._repo, tip.name):
                tips_by_remote[remote].append(tip)
        found: list[Oid] = []
        for remote, its_tips in tips_by_remote.items():
            branches = self._list_branches(remote)
            self._fetch_namesakes(remote, branches, its_tips)
            found += branches.values()
        return found

    def _list_branches(self, remote: Remote) -> Mapping[str, Oid]:
        """Return a remote's branches, or none if it is silent. It is asked once."""
        if remote not in self._branches_by_remote:
            try:
                self._branches_by_remote[remote] = remote.branches()
            except LandedError:
                self._branches_by_remote[remote] = {}
        return self._branches_by_remote[remote]

    def _fetch_namesakes(
        self, remote: Remote, branches: Mapping[str, Oid], tips: Sequence[Tip]
    ) -> None:
        """Fetch the remote's branches that these tips are named like, or track.

        They may have moved on from the work. A failure is ignored.
        """
        names = {tip.name for tip in tips}
        names |= {choice.upstream_name(self._repo, name) for name in names}
        wanted = {name: branches[name] for name in sorted(names & branches.keys())}
        with contextlib.suppress(LandedError):
            remote.fetch_missing_branches(self._store, wanted)

    # Pull requests.

    def _likely_pull_request_heads(self, tips: Sequence[Tip]) -> list[Oid]:
        """Fetch and list the heads of the pull requests that these tips may be from."""
        numbers = {tip.commit: self._source_pull_requests(tip) for tip in tips}
        return self._pull_requests().heads_that_may_hold(numbers)

    def _source_pull_requests(self, tip: Tip) -> list[int]:
        """List the pull requests that a branch's config or reflog says it came from."""
        if not tip.is_branch_of(self._repo):
            return []
        texts = [entry.why for entry in self._repo.reflog(HEADS + tip.name)]
        texts.append(choice.upstream_name(self._repo, tip.name))
        words = re.split(r"[\s:+]+", " ".join(texts))
        refs = (f"refs/{word.removeprefix('refs/')}" for word in words)
        return [number for ref in refs if (number := forges.pull_request_number(ref))]

    def _all_pull_request_heads(self, tips: Sequence[Tip]) -> Collection[Oid]:
        """Return every pull request's head, if the remote may have one of the tips.

        Otherwise, or offline, return none. A push for review, as to Gerrit, leaves no
        trace here of where it went.
        """
        commits = {self._store.skip_empty_commits(tip.commit) for tip in tips}
        has_answered = bool(self._destination.branches)
        if not (self._remote and has_answered):
            return []
        if not self._remote.may_have(self._store, commits):
            return []
        return self._listed_pull_request_heads

    @cached_property
    def _listed_pull_request_heads(self) -> set[Oid]:
        """Return the head of every pull request, as the remote lists them."""
        assert self._remote
        return self._remote.all_pull_request_heads()
