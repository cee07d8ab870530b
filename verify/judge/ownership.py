"""Telling whose a commit is: the branch's own, the base's, another's, or private.

The judge and the close ask `Owners.find_owner`. The pre-push hook has only a push's old
commits to ask about, and for those `tips_held_here` is enough.

Much of the answer is the word of reflogs. It says which commits the question is about,
and never that they have landed.
"""

import contextlib
import re
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git import reflog
from landed.verify.git.graph import Graph
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.judge.tips import Tip
from landed.verify.records import pins
from landed.verify.records.private_branches import is_private
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:
    from landed.verify.destination.destination import Destination

_REWRITE = re.compile(r".*\(finish\): |landed: ")
_FOLLOWS_THE_REMOTE = re.compile(r"clone: from .*|pull\b.*: Fast-forward")
_LATEST_REWRITES = 20  # each costs a process, and older ones have been rewritten since


class Owner(Enum):
    """The kinds of owner that a commit under a branch can have."""

    OWN = auto()
    BASE = auto()  # the remote's base had it first, even if it has lost it since
    ANOTHER_BRANCH = auto()
    PRIVATE = auto()  # an unpushed commit of the original that is not the work


class CommitOwner(NamedTuple):
    """The owner of one commit, with the names of the other branches that have it."""

    owner: Owner
    branches: tuple[str, ...] = ()  # the others that have it, where that is known
    is_given_up: bool = False  # those were dropped or abandoned


def commits_made_on_branch(branch: str, repo: Repo, store: Store) -> set[Oid]:
    """Return the commits that were made on a branch in this repository, by its reflog.

    Those that the branch no longer has are included.
    """
    log = repo.reflog(HEADS + branch)
    made = {entry.commit for entry in log if entry.made_the_commit}
    # A rebase or a rewrite of ours makes many commits, and logs only the last.
    rewrites = [index for index, entry in enumerate(log) if _REWRITE.match(entry.why)]
    for index in rewrites[-_LATEST_REWRITES:]:
        if fork := reflog.fork_point(log[: index + 1]):
            made.update(store.commits(log[index].commit, [fork], "--first-parent"))
    return made


def commits_made_here(tip: Tip, repo: Repo, store: Store) -> set[Oid]:
    """Return the commits made on the tip's branch, or none if it is no branch here."""
    return (
        commits_made_on_branch(tip.name, repo, store)
        if tip.is_branch_of(repo)
        else set()
    )


def tips_held_here(
    repo: Repo, branch_ref: str, namesake_ref: str, tracking_ref: str
) -> set[Oid]:
    """Return each commit at which this checkout has had a branch, or has pushed it.

    The branch is pushed to a remote's, for which there may be a local namesake and a
    tracking ref. Worktrees share the logs of those, so what another one made is left
    out. Any of the three refs may be absent.
    """
    repo.read_reflogs(ref for ref in (branch_ref, namesake_ref) if ref in repo.refs)
    own = _past_and_present_tips(repo, branch_ref)
    log = repo.reflog(tracking_ref)
    pushed = {entry.commit for entry in log if entry.why == "update by push"}
    if shared := (pushed | _past_and_present_tips(repo, namesake_ref)) - own:
        own |= shared - _commits_made_in_other_checkouts(repo)
    return own


def _past_and_present_tips(repo: Repo, ref: str) -> set[Oid]:
    """Return each commit that a ref has been at, or none if it is no local branch."""
    if not (ref.startswith(HEADS) and ref in repo.refs):
        return set()
    return {repo.refs[ref].id, *(entry.commit for entry in repo.reflog(ref))}


def _tracked_tips(remote: Remote, branch: str) -> set[Oid]:
    """Return each commit at which the tracking ref of a remote's branch has been."""
    repo, tracking = remote.repo, f"refs/remotes/{remote.name}/{branch}"
    if tracking not in repo.refs:
        return set()
    log = repo.reflog(tracking)
    tips = {repo.refs[tracking].id, *(entry.commit for entry in log)}
    if log:
        # A clone writes no entry, so its commit is just the first one's old value.
        asked = ("rev-parse", "-q", "--verify", f"{tracking}@{{{len(log)}}}")
        tips.update(repo.quiet(*asked, ok=(0, 1, 128)).split())
    return tips


def _commits_made_in_other_checkouts(repo: Repo) -> set[Oid]:
    """Return the commits that other worktrees made, even those that are now removed."""
    linked = (repo.common_dir / "worktrees").glob("*")
    refs = ["main-worktree/HEAD", *(f"worktrees/{each.name}/HEAD" for each in linked)]
    refs += (HEADS + branch for branch in repo.branches)
    repo.read_reflogs(["HEAD", *refs])
    entries = (entry for ref in refs for entry in repo.reflog(ref))
    anywhere = {entry.commit for entry in entries if entry.made_the_commit}
    here = {entry.commit for entry in repo.reflog("HEAD") if entry.made_the_commit}
    return anywhere - here


class Owners:
    """Tells whose each commit under one tip is. The tip is meant for one target.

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
        self._unlanded_by_pushed_tip: dict[Oid, set[Oid]] = {}

    def find_owner(self, commit: Oid) -> CommitOwner:
        """Return whose a commit is. It is the branch's own unless shown otherwise.

        All commits of a range are its own, and so is one that was made on the branch,
        unless that is the base and a forced push removed it. Any other may be, in this
        order, the base's, private, a long-lived branch's, an abandoned branch's, or
        that of a pushed branch from which this one was created.
        """
        if self._tip.since:
            return CommitOwner(Owner.OWN)
        if commit in self.made_here and not self._was_purged_from_this_branch(commit):
            return CommitOwner(Owner.OWN)
        if commit not in self._unlanded_commits and self._target.has(commit):
            return CommitOwner(self._owner_of_an_ancestor(commit))
        if commit in self.commits_removed_from_the_base:
            return CommitOwner(Owner.BASE)
        if commit in self._private_commits or commit in self._known_private():
            return CommitOwner(Owner.PRIVATE)
        if names := _branches_having(commit, self._commits_by_long_lived_branch):
            return CommitOwner(Owner.ANOTHER_BRANCH, names)
        if names := _branches_having(commit, self._commits_by_given_up_branch):
            return CommitOwner(Owner.ANOTHER_BRANCH, names, is_given_up=True)
        if commit in self.starting_commits and (
            names := self._pushed_branches_with(commit)
        ):
            return CommitOwner(Owner.ANOTHER_BRANCH, names)
        return CommitOwner(Owner.OWN)

    def is_inherited(self, commit: Oid) -> bool:
        """Return whether the commit lies under the tip without being its own work."""
        return self.find_owner(commit).owner is not Owner.OWN

    def is_stale_copy_of_the_base(self) -> bool:
        """Return whether the tip is a clone's base that a forced push has left behind.

        It has only ever been cloned and pulled, so none of its commits is work. The
        target has to be the remote's base.
        """
        destination, log = self._destination, self._reflog
        is_a_clone = self._repo.common_dir != destination.original.common_dir
        if not (is_a_clone and self._tip.name == destination.base and log):
            return False
        if not all(_FOLLOWS_THE_REMOTE.fullmatch(entry.why) for entry in log):
            return False
        return self._tip.commit in self.commits_removed_from_the_base

    @cached_property
    def made_here(self) -> set[Oid]:
        """Return the commits that were made on this branch, past and present."""
        return commits_made_here(self._tip, self._repo, self._store)

    @cached_property
    def starting_commits(self) -> list[Oid]:
        """List the commits that the branch was made from, and that the target lacks."""
        log = self._reflog
        began = log[0].commit if log else self._tip.commit
        if began == self._target.tip:
            return []
        commits = self._store.commits(began, [self._target.tip])
        is_first_entry_own = bool(log) and log[0].made_the_commit
        return commits[:-1] if is_first_entry_own else commits

    @property
    def _reflog(self) -> list[reflog.ReflogEntry]:
        """Return the branch's reflog, oldest first; empty if the tip is no branch."""
        is_a_branch = self._tip.is_branch_of(self._repo)
        return self._repo.reflog(HEADS + self._tip.name) if is_a_branch else []

    @cached_property
    def _destination(self) -> "Destination":
        """Return where the work has to arrive. The first use may ask a remote."""
        return self._find_destination()

    @cached_property
    def _unlanded_commits(self) -> set[Oid]:
        """Return the commits of the tip that the target lacks."""
        return set(self._target.divergence(self._tip.commit).own)

    def _commits_the_target_lacks(self, tips: Iterable[Oid], *flags: str) -> set[Oid]:
        """Return the commits of these tips that the target lacks, by `git rev-list`."""
        tips = list(tips)
        if not tips:
            return set()
        asked = encode_lines([*tips, f"^{self._target.tip}"])
        walk = ("rev-list", *flags, "--ignore-missing", "--stdin")
        return set(self._store.git(*walk, stdin=asked).split())

    # Commits that the target has.

    def _owner_of_an_ancestor(self, commit: Oid) -> Owner:
        """Return whose a commit is that the target already has.

        One of the target's first parents is the base's. So is one that the tip got from
        an earlier tip of the base, while one from `_other_branch_tips` is another
        branch's. Those two are still its own if they rest on a commit that was made on
        the branch, and so are all the rest.
        """
        if commit in self._target:
            return Owner.BASE
        if self._was_inherited_from_any(commit, self._former_base_tips):
            owner = Owner.BASE  # before a pull swapped the parents of its history
        elif self._was_inherited_from_any(commit, self._other_branch_tips):
            owner = Owner.ANOTHER_BRANCH
        else:
            return Owner.OWN
        made = filter(self._store.find_commit, self.made_here)
        rests_on_own_work = any(self._store.reaches(commit, each) for each in made)
        return Owner.OWN if rests_on_own_work else owner

    def _was_inherited_from_any(self, commit: Oid, other_tips: set[Oid]) -> bool:
        """Return whether the tip got the commit from one of these other tips.

        It has if the commit is at or under a first parent of theirs that the tip has.
        """
        store, shared = self._store, []
        for other in other_tips - {self._target.tip}:
            if not (found := store.find_commit(other)):
                continue
            if latest := store.latest_shared_first_parent(found, self._tip.commit):
                shared.append(latest)
        return commit in store.merge_bases(commit, *shared)

    @cached_property
    def _other_branch_tips(self) -> set[Oid]:
        """Return the tips of the branches on whose first parents the tip may rest.

        Those are the long-lived branches, the branch that first merged the tip, and the
        tip itself if it is a release.
        """
        tips = set()
        if merging_branch := self._target.side_that_merged(self._tip.commit):
            tips.add(merging_branch)
        with contextlib.suppress(LandedError):  # with fewer of them, less is excused
            names = self._destination.long_lived_branches
            tips.update(self._destination.long_lived_tips(self._store, names).values())
            if self._is_a_release():
                tips.add(self._tip.commit)
        return tips

    def _is_a_release(self) -> bool:
        """Return whether the tip was named by a tag, which this clone need not have."""
        name = self._tip.name.removeprefix("refs/").removeprefix("tags/")
        if not name or self._tip.is_branch_of(self._repo):
            return False
        if commit := self._repo.resolve(f"refs/tags/{name}"):
            return commit == self._tip.commit
        remote = self._destination.source
        if not remote or self._destination.offline:
            return False
        return remote.tags().get(name) == self._tip.commit

    @cached_property
    def _former_base_tips(self) -> set[Oid]:
        """Return each commit at which a tracking ref of the remote's base has been.

        A slot's clone fetches for itself, so its tracking refs count beside the
        original's. A commit that was only ever on a local base is not among them. There
        are none if the tip has no reflog.
        """
        if not self._reflog:
            return set()
        try:
            source, base = self._destination.source, self._destination.base
        except LandedError:
            return set()
        if not source:
            return set()
        remotes = [source]
        if self._repo.common_dir != source.repo.common_dir:
            of_the_clone = (Remote(self._repo, name) for name in self._repo.remotes)
            remotes += filter(source.is_same_as, of_the_clone)
        return {tip for remote in remotes for tip in _tracked_tips(remote, base)}

    # Commits that the target lacks.

    def _was_purged_from_this_branch(self, commit: Oid) -> bool:
        """Return whether the tip is the base, and a forced push took the commit off."""
        if commit not in self._unlanded_commits:
            return False
        try:
            is_the_base = self._tip.name == self._destination.base
        except LandedError:
            return False
        return is_the_base and commit in self.commits_removed_from_the_base

    @cached_property
    def commits_removed_from_the_base(self) -> set[Oid]:
        """Return the commits that a forced push has taken off the remote's base.

        There are none unless the target is that base as it is now.
        """
        if not self._former_base_tips or self._target.tip != self._remote_base_tip:
            return set()
        return self._commits_the_target_lacks(self._former_base_tips)

    @property
    def _remote_base_tip(self) -> Oid | None:
        """Return the tip of the remote's base, if the remote was asked and answered."""
        place = self._destination.places[-1]
        return place.commit if place.kind == "remote" else None

    @cached_property
    def _private_commits(self) -> set[Oid]:
        """Return the unpushed commits of the original's base and private branches."""
        original, base = self._destination.original, self._destination.base
        is_shared = original.common_dir == self._repo.common_dir
        if not self._remote_base_tip or (is_shared and self._tip.name == base):
            return set()
        return self._commits_the_target_lacks(
            commit
            for name, commit in original.branches.items()
            if name == base or (is_private(name) and name != self._tip.name)
            if commit != self._target.tip
        )

    @cached_property
    def _commits_by_long_lived_branch(self) -> dict[str, set[Oid]]:
        """Map each other long-lived branch to its first parents not in the target."""
        destination = self._destination
        excluded = {destination.base, self._tip.name}
        others = sorted(destination.long_lived_branches.keys() - excluded)
        if not others:
            return {}
        return {
            name: self._commits_the_target_lacks([tip], "--first-parent")
            for name, tip in destination.long_lived_tips(self._store, others).items()
        }

    @cached_property
    def _commits_by_given_up_branch(self) -> dict[str, set[Oid]]:
        """Map each other abandoned branch to its commits that the target lacks."""
        original, base = self._destination.original, self._destination.base
        repos = {repo.common_dir: repo for repo in (original, self._repo)}
        tips: dict[str, list[Oid]] = {}
        for repo in repos.values():
            for pin in pins.list_repository_pins(repo, "abandoned"):
                if pin.branch not in (self._tip.name, base, "HEAD"):
                    tips.setdefault(pin.branch, []).append(pin.commit)
        return {name: self._commits_the_target_lacks(tips[name]) for name in tips}

    @cached_property
    def _pushed_branches(self) -> dict[str, Oid]:
        """Fetch and return the remote's branches, but for the base and this work's."""
        destination = self._destination
        own_name = re.compile(rf"{re.escape(self._tip.name)}(-\d+)?")
        branches = {
            name: tip
            for name, tip in destination.branches.items()
            if name != destination.base and not own_name.fullmatch(name)
        }
        if destination.source and branches:
            destination.source.fetch_missing_branches(self._store, branches)
        return branches

    @cached_property
    def _pushed_commits(self) -> set[Oid]:
        """Return the commits of the remote's other branches that the target lacks."""
        return self._commits_the_target_lacks(self._pushed_branches.values())

    def _pushed_branches_with(self, commit: Oid) -> tuple[str, ...]:
        """Return the names of the remote's other branches that have this commit."""
        if commit not in self._pushed_commits:
            return ()
        return tuple(
            name
            for name, tip in self._pushed_branches.items()
            if tip in self._pushed_commits and commit in self._pushed_tips_commits(tip)
        )

    def _pushed_tips_commits(self, tip: Oid) -> set[Oid]:
        """Return the commits of one pushed branch's tip that the target lacks."""
        if tip not in self._unlanded_by_pushed_tip:
            self._unlanded_by_pushed_tip[tip] = self._commits_the_target_lacks([tip])
        return self._unlanded_by_pushed_tip[tip]


def _branches_having(commit: Oid, by_branch: dict[str, set[Oid]]) -> tuple[str, ...]:
    """Return the names of the branches whose sets of commits include this one."""
    return tuple(name for name, commits in by_branch.items() if commit in commits)
