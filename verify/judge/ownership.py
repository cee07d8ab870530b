"""Whose a commit is: the branch's own, the base's, another branch's, or private.

The judge and the close ask `Owners.whose`. The pre-push hook has only a push's old
commits to ask about, and for those `tips_held_here` is enough.

Much of the answer is the word of reflogs. It says which commits the question is about,
and never that they have landed.
"""

import contextlib
import re
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git import reflog
from landed.verify.git.graph import Graph
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, as_input
from landed.verify.git.store import Store
from landed.verify.judge.tips import Tip
from landed.verify.records import pins
from landed.verify.records.private_branches import is_private
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:
    from landed.verify.destination.destination import Destination

_REWRITE = re.compile(r".*\(finish\): |landed: ")
_LATEST_REWRITES = 20  # each costs a process, and older ones have been rewritten since


class Owner(Enum):
    OWN = auto()
    BASE = auto()  # the remote's base had it first, even if it has lost it since
    ANOTHER_BRANCH = auto()
    PRIVATE = auto()  # an unpushed commit of the original that is not the work


class Whose(NamedTuple):
    owner: Owner
    branches: tuple[str, ...] = ()  # the others that have it, where that is known
    is_given_up: bool = False  # those were dropped or abandoned


def made_on(branch: str, repo: Repo, store: Store) -> set[Oid]:
    """Return the commits that were made on a branch in this repository."""
    log = repo.reflog(HEADS + branch)
    made = {move.commit for move in log if move.made_the_commit}
    # A rebase or a rewrite of ours makes many commits, and logs only the last.
    ends = [end for end, move in enumerate(log, 1) if _REWRITE.match(move.why)]
    for end in ends[-_LATEST_REWRITES:]:
        if fork := reflog.fork_point(log[:end]):
            made.update(store.commits(log[end - 1].commit, [fork], "--first-parent"))
    return made


def tips_held_here(
    repo: Repo, branch_ref: str, namesake_ref: str, tracking_ref: str
) -> set[Oid]:
    """Return wherever this checkout has had a branch, and whatever it has pushed of it.

    The branch is pushed to a remote's, for which there may be a local namesake and a
    tracking ref. Worktrees share the logs of those, so what another one made is left
    out. Any of the three refs may be absent.
    """
    repo.read_reflogs(filter(repo.refs.__contains__, (branch_ref, namesake_ref)))

    def tips_of(ref: str) -> set[Oid]:
        if not (ref.startswith(HEADS) and ref in repo.refs):
            return set()
        return {repo.refs[ref].id, *(move.commit for move in repo.reflog(ref))}

    own, log = tips_of(branch_ref), repo.reflog(tracking_ref)
    pushed = {move.commit for move in log if move.why == "update by push"}
    if shared := (pushed | tips_of(namesake_ref)) - own:
        own |= shared - _made_in_other_checkouts(repo)
    return own


def _made_in_other_checkouts(repo: Repo) -> set[Oid]:
    """Return the commits that other worktrees made, even those that are now removed."""
    linked = (repo.common_dir / "worktrees").glob("*")
    logs = ["main-worktree/HEAD", *(f"worktrees/{each.name}/HEAD" for each in linked)]
    logs += (HEADS + branch for branch in repo.branches)
    repo.read_reflogs(["HEAD", *logs])
    moves = (move for log in logs for move in repo.reflog(log))
    made = {move.commit for move in moves if move.made_the_commit}
    return made - {move.commit for move in repo.reflog("HEAD") if move.made_the_commit}


class Owners:
    """The owners of the commits under one tip, which is meant for one target.

    `known_private` are commits that a close has seen on the original's unpushed base.
    """

    def __init__(
        self,
        repo: Repo,
        tip: Tip,
        target: Graph,
        find_destination: "Callable[[], Destination]",
        known_private: Callable[[], Collection[Oid]],
    ) -> None:
        self._repo = repo
        self._tip = tip
        self._target = target
        self._store = target.store
        self._find_destination = find_destination
        self._known_private = known_private

    def whose(self, commit: Oid) -> Whose:
        """Return whose a commit is. It is the branch's own unless shown otherwise."""
        if self._tip.since:
            return Whose(Owner.OWN)
        if commit in self.made_here and not self._was_purged_from_this_branch(commit):
            return Whose(Owner.OWN)
        if commit not in self._unlanded and self._target.has(commit):
            return Whose(self._owner_of_an_ancestor(commit))
        if commit in self._removed_from_the_base:
            return Whose(Owner.BASE)
        if commit in self._private or commit in self._known_private():
            return Whose(Owner.PRIVATE)
        if names := _having(commit, self._of_long_lived_branches):
            return Whose(Owner.ANOTHER_BRANCH, names)
        if names := _having(commit, self._of_given_up_branches):
            return Whose(Owner.ANOTHER_BRANCH, names, is_given_up=True)
        if commit in self.began_with and (names := self._pushed_branches_with(commit)):
            return Whose(Owner.ANOTHER_BRANCH, names)
        return Whose(Owner.OWN)

    def is_inherited(self, commit: Oid) -> bool:
        return self.whose(commit).owner is not Owner.OWN

    @cached_property
    def made_here(self) -> set[Oid]:
        """Return the commits that were made on this branch, past and present."""
        if self._tip.since or not self._tip.is_branch_of(self._repo):
            return set()
        return made_on(self._tip.name, self._repo, self._store)

    @cached_property
    def began_with(self) -> list[Oid]:
        """List the commits that the branch was made from, and that the target lacks."""
        log = self._reflog
        began = log[0].commit if log else self._tip.commit
        if began == self._target.tip:
            return []
        commits = self._store.commits(began, [self._target.tip])
        return commits[:-1] if log and log[0].made_the_commit else commits

    @property
    def _reflog(self) -> list[reflog.ReflogEntry]:
        is_a_branch = self._tip.is_branch_of(self._repo)
        return self._repo.reflog(HEADS + self._tip.name) if is_a_branch else []

    @cached_property
    def _destination(self) -> "Destination":
        return self._find_destination()

    @cached_property
    def _unlanded(self) -> set[Oid]:
        return set(self._target.divergence(self._tip.commit).own)

    def _lacking_in_the_target(self, tips: Iterable[Oid], *flags: str) -> set[Oid]:
        revisions = [*tips, f"^{self._target.tip}"]
        if len(revisions) == 1:
            return set()
        walk = ("rev-list", *flags, "--ignore-missing", "--stdin")
        return set(self._store.git(*walk, stdin=as_input(revisions)).split())

    # Commits that the target has.

    def _owner_of_an_ancestor(self, commit: Oid) -> Owner:
        """Own commits stay the work after they have become ancestors of the target."""
        store = self._store
        if commit in self._target:
            return Owner.BASE
        owner = Owner.OWN
        if commit in store.merge_bases(commit, *self._meetings(self._former_bases)):
            owner = Owner.BASE  # before a pull swapped the parents of its history
        elif commit in store.merge_bases(commit, *self._meetings(self._other_lines)):
            owner = Owner.ANOTHER_BRANCH
        if owner is Owner.OWN:
            return owner
        made = filter(store.find, self.made_here)
        return Owner.OWN if any(store.reaches(commit, each) for each in made) else owner

    def _meetings(self, others: Iterable[Oid]) -> list[Oid]:
        """List the latest of each one's first parents that the tip has."""
        here = filter(None, map(self._store.find, {*others} - {self._target.tip}))
        met = (self._store.latest_first_parent_in(c, self._tip.commit) for c in here)
        return [commit for commit in met if commit]

    @cached_property
    def _other_lines(self) -> set[Oid]:
        """Return the tips of the branches on whose first parents the tip may rest."""
        tips = {self._target.side_that_merged(self._tip.commit)} - {None}
        with contextlib.suppress(LandedError):  # with fewer of them, less is excused
            destination = self._destination
            tips |= {
                *destination.long_lived_tips(
                    self._store, destination.long_lived_branches
                ).values()
            }
            if self._is_a_release():
                tips.add(self._tip.commit)
        return {tip for tip in tips if tip}

    def _is_a_release(self) -> bool:
        """Return whether the tip was named by a tag, which this clone need not have."""
        name = self._tip.name.removeprefix("refs/").removeprefix("tags/")
        if not name or self._tip.is_branch_of(self._repo):
            return False
        if commit := self._repo.resolve(f"refs/tags/{name}"):
            return commit == self._tip.commit
        source = None if self._destination.offline else self._destination.source
        return bool(source and source.tags().get(name) == self._tip.commit)

    @cached_property
    def _former_bases(self) -> set[Oid]:
        """Return where the remote's base has been, of the commits that the branch got.

        A commit that was only ever on a local base is not among them.
        """
        if not self._reflog:
            return set()
        try:
            original, remote = self._destination.original, self._destination.remote
        except LandedError:
            return set()
        tracking = f"refs/remotes/{remote}/{self._destination.base}"
        if not remote or tracking not in original.refs:
            return set()
        log = original.reflog(tracking)
        tips = {original.refs[tracking].id, *(move.commit for move in log)}
        # A clone writes no entry, so its commit is only the first entry's old value.
        oldest = f"{tracking}@{{{len(log)}}}"
        if log:
            asked = ("rev-parse", "-q", "--verify", oldest)
            tips.update(original.quiet(*asked, ok=(0, 1, 128)).split())
        return tips

    # Commits that the target lacks.

    def _was_purged_from_this_branch(self, commit: Oid) -> bool:
        """Return whether this is the base, and a forced push took the commit off it."""
        if commit not in self._unlanded:
            return False
        try:
            is_the_base = self._tip.name == self._destination.base
        except LandedError:
            return False
        return is_the_base and commit in self._removed_from_the_base

    @cached_property
    def _removed_from_the_base(self) -> set[Oid]:
        """Return the commits that a forced push has taken off the remote's base."""
        if not self._former_bases or self._target.tip not in self._last_hop:
            return set()
        return self._lacking_in_the_target(self._former_bases)

    @property
    def _last_hop(self) -> list[Oid]:
        """Return the remote's base as it is now, if it was asked and has answered."""
        hop = self._destination.places[-1]
        return [hop.tip] if hop.kind == "remote" and isinstance(hop.tip, str) else []

    @cached_property
    def _private(self) -> set[Oid]:
        """Return the commits of the original's base and private branches, unpushed."""
        original, base = self._destination.original, self._destination.base
        is_shared = original.common_dir == self._repo.common_dir
        if not self._last_hop or (is_shared and self._tip.name == base):
            return set()
        return self._lacking_in_the_target(
            commit
            for name, commit in original.branches.items()
            if name == base or (is_private(name) and name != self._tip.name)
            if commit != self._target.tip
        )

    @cached_property
    def _of_long_lived_branches(self) -> dict[str, set[Oid]]:
        destination = self._destination
        others = destination.long_lived_branches.keys() - {
            destination.base,
            self._tip.name,
        }
        tips = (
            destination.long_lived_tips(self._store, sorted(others)) if others else {}
        )
        return {
            name: self._lacking_in_the_target([tip], "--first-parent")
            for name, tip in tips.items()
        }

    @cached_property
    def _of_given_up_branches(self) -> dict[str, set[Oid]]:
        tips: dict[str, list[Oid]] = {}
        repos = {r.common_dir: r for r in (self._destination.original, self._repo)}
        for repo in repos.values():
            for pin in pins.of_repository(repo, "abandoned"):
                if pin.branch not in (self._tip.name, self._destination.base, "HEAD"):
                    tips.setdefault(pin.branch, []).append(pin.commit)
        return {name: self._lacking_in_the_target(tips[name]) for name in tips}

    @cached_property
    def _pushed_branches(self) -> dict[str, Oid]:
        """Return the remote's branches, other than the base and those for this work."""
        destination = self._destination
        own = re.compile(rf"{re.escape(self._tip.name)}(-\d+)?")
        branches = {
            name: tip
            for name, tip in destination.branches.items()
            if name != destination.base and not own.fullmatch(name)
        }
        if destination.source and branches:
            destination.source.obtain_branches(self._store, branches)
        return branches

    @cached_property
    def _pushed(self) -> set[Oid]:
        return self._lacking_in_the_target(self._pushed_branches.values())

    def _pushed_branches_with(self, commit: Oid) -> tuple[str, ...]:
        if commit not in self._pushed:
            return ()
        tips = self._pushed_branches.items()
        return tuple(
            name
            for name, tip in tips
            if tip in self._pushed and commit in self._own_commits_of(tip)
        )

    @cached_property
    def _own_commits_of(self) -> Callable[[Oid], set[Oid]]:
        return cache(lambda tip: self._lacking_in_the_target([tip]))


def _having(commit: Oid, branches: dict[str, set[Oid]]) -> tuple[str, ...]:
    return tuple(name for name, commits in branches.items() if commit in commits)
