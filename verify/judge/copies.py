"""What else has work that has not landed: a remote, or a pin that gave it up.

An error here only ever makes work look more at risk than it is.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from landed.verify.destination.destination import Destination
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, as_input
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
    def __init__(
        self,
        store: Store,
        repo: Repo,
        destination: Destination,
        reviews: "Callable[[], PullRequestSearch]",
    ) -> None:
        self._store = store
        self._repo = repo
        self._destination = destination
        self._remote = None if destination.offline else destination.source
        self._reviews = reviews
        self._pushed: dict[Tip, bool] = {}
        self._listed: dict[Remote, Mapping[str, Oid]] = {}

    def dropped(self, tips: Collection[Tip]) -> set[Tip]:
        given_up = pins.of_repository(self._repo, "abandoned") if tips else []
        return self._held(tips, (pin.commit for pin in given_up))

    def pushed(self, tips: Collection[Tip]) -> set[Tip]:
        """Those that some place has now. Each search costs more than the one before."""
        lacking = [tip for tip in tips if tip not in self._pushed]
        for search in (
            self._branches_of_the_remote,
            self._branches_elsewhere,
            self._likely_review_heads,
            self._all_review_heads,
        ):
            with contextlib.suppress(LandedError):
                found = self._held(lacking, search(lacking)) if lacking else set()
                self._pushed |= dict.fromkeys(found, True)
                lacking = [tip for tip in lacking if tip not in found]
        self._pushed |= dict.fromkeys(lacking, False)
        return {tip for tip in tips if self._pushed[tip]}

    def is_pushed_as_it_is(self, tip: Tip) -> bool:
        """Return whether a review ref, or the tip's branch on the remote, is at it."""
        if self._destination.branches.get(tip.name) == tip.commit:
            return True
        with contextlib.suppress(LandedError):
            return tip.commit in self._all_review_heads([tip])
        return False

    def is_under_a_pull_request_ref(self, tip: Tip) -> bool:
        """Return whether the ref of some pull request keeps all of the tip."""
        with contextlib.suppress(LandedError):
            return bool(self._held([tip], self._all_review_heads([tip])))
        return False

    def is_long_lived(self, tip: Tip) -> bool:
        """A line other than the base, all of it on the remote's branch of that name."""
        bound = self._destination
        name = tip.name.removeprefix(f"{bound.remote}/")
        if name == bound.base or name not in bound.long_lived_branches:
            return False
        if bound.offline and bound.source:
            return False  # a local branch shows nothing of the remote's
        if bound.long_lived_branches[name] == tip.commit:
            return True
        with contextlib.suppress(LandedError):
            theirs = bound.long_lived_tips(self._store, [name]).values()
            return bool(self._held([tip], theirs))
        return False

    def _held(self, tips: Collection[Tip], holders: Iterable[Oid]) -> set[Tip]:
        """The tips that some holder has, a stamp on top aside."""
        with contextlib.suppress(LandedError):
            if excluded := [f"^{holder}" for holder in holders]:
                work = {tip: self._store.past_empty(tip.commit) for tip in tips}
                asked = as_input([*work.values(), *excluded])
                walk = ("rev-list", "--ignore-missing", "--stdin")
                lacking = set(self._store.git(*walk, stdin=asked).split())
                return {tip for tip in tips if work[tip] not in lacking}
        return set()

    def _branches_of_the_remote(self, tips: Sequence[Tip]) -> list[Oid]:
        theirs = self._destination.branches
        return self._obtained(self._remote, theirs, tips) if self._remote else []

    def _branches_elsewhere(self, tips: Sequence[Tip]) -> list[Oid]:
        by_place, found = defaultdict(list), []
        for tip in () if self._destination.offline else tips:
            for place in self._destination.other_places(self._repo, tip.name):
                by_place[place].append(tip)
        for place, its_tips in by_place.items():
            if place not in self._listed:
                self._listed[place] = {}
                with contextlib.suppress(LandedError):
                    self._listed[place] = place.branches()
            found += self._obtained(place, self._listed[place], its_tips)
        return found

    def _obtained(
        self, remote: Remote, theirs: Mapping[str, Oid], tips: Sequence[Tip]
    ) -> list[Oid]:
        """Its branches' tips. The work's namesakes may have moved on, so get those."""
        names = {tip.name for tip in tips}
        names |= {choice.upstream_name(self._repo, name) for name in names}
        with contextlib.suppress(LandedError):
            wanted = {name: theirs[name] for name in sorted(names & theirs.keys())}
            remote.obtain_branches(self._store, wanted)
        return list(theirs.values())

    def _likely_review_heads(self, tips: Sequence[Tip]) -> list[Oid]:
        numbers = {tip.commit: self._fetched_from(tip) for tip in tips}
        return self._reviews().heads_that_may_hold(numbers)

    def _fetched_from(self, tip: Tip) -> list[int]:
        """The requests that a branch's config or reflog says that it came from."""
        if not tip.is_branch_of(self._repo):
            return []
        said = [move.why for move in self._repo.reflog(HEADS + tip.name)]
        said.append(choice.upstream_name(self._repo, tip.name))
        words = re.split(r"[\s:+]+", " ".join(said))
        refs = (f"refs/{word.removeprefix('refs/')}" for word in words)
        return list(filter(None, map(forges.pull_request_number, refs)))

    def _all_review_heads(self, tips: Sequence[Tip]) -> Collection[Oid]:
        """A push for review, as to Gerrit, leaves no trace here of where it went."""
        commits = {self._store.past_empty(tip.commit) for tip in tips}
        is_there = self._remote and self._destination.branches
        if not (
            self._remote and is_there and self._remote.may_have(self._store, commits)
        ):
            return []
        return self._listed_review_heads

    @cached_property
    def _listed_review_heads(self) -> set[Oid]:
        assert self._remote
        return self._remote.all_pull_request_heads()
