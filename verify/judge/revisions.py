"""Resolving the revisions that somebody typed: commits, and the target.

What is not in the repository is asked of its remote, and fetched into the scratch
repository. With a local target, nothing of slots is even imported.
"""

import contextlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from landed.verify.git.repo import HEADS, enclosing_repo
from landed.verify.git.run import Oid
from landed.verify.judge.prover import Prover
from landed.verify.judge.tips import Tip
from landed.verify.remote.store import FetchingStore
from landed.verify.slot.location import existing_path
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:
    from landed.verify.destination.destination import Destination
    from landed.verify.judge.repo_state import RepoState
    from landed.verify.remote.remote import Remote

_TRACKING = "refs/remotes/"
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ABBREVIATED_ID = re.compile("[0-9a-f]{7,}")
_NAME_AND_STEPS = re.compile(r"(?s)(.*?)((?:[~^]\d*)*)")
_NOT_IN_REFS = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|(^|/)([./]|$)|\.$")


class NamedTarget(NamedTuple):
    """The commit that work is proved against, with what is known from its name."""

    commit: Oid
    name: str | None = None  # a branch's, without its remote; None for the base
    stale_because: str = ""  # offline, why a tracking ref stands for its remote
    remote: "Remote | None" = None  # whose branch it is, if it was named with one


class Revisions:
    """Resolves typed names in the repository at `path`, asking its remote if need be.

    `into` names the target, and None means the base. The repo's `RepoState` is opened
    only when it is needed, because it reads the slot and the config. Leaving the `with`
    block removes the scratch repository.
    """

    def __init__(self, path: Path, into: str | None, offline: bool = False) -> None:
        self.repo = enclosing_repo(existing_path(path))
        self.into = into
        self.offline = offline
        self._branches_by_remote: dict[tuple[Path, str], Mapping[str, Oid]] = {}
        self._fetched: dict[str, Oid | None] = {}  # by the remote's name for the ref
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Remove the scratch repository, with all that was fetched into it."""
        self._cleanup.close()

    @cached_property
    def state(self) -> "RepoState":
        """Return the repo's `RepoState`. With a local target, it asks no remote.

        Raise if the repository lies in a slot without being one of its repos.
        """
        from landed.verify.judge.repo_state import RepoState
        from landed.verify.slot.slot import Slot

        slot = Slot(self.repo.path)
        member = slot.find_member(self.repo.path)
        if not member:
            cause = f"{self.repo.path} is not one of its slot's repos"
            raise LandedError(cause, "name a local target with --into")
        if self._local_target:
            state = RepoState(slot, member, offline=True, store=self.store)
        else:
            state = RepoState(slot, member, self.offline)
        return self._cleanup.enter_context(state)

    @cached_property
    def store(self) -> FetchingStore:
        """Return the store that has the repository's objects, and all that is fetched.

        With a local target it is opened first, and the `RepoState` takes it over.
        """
        if self.into is None:
            return self.state.store
        if not self._local_target:
            # A tracking ref can be asked about whatever is wrong with the slot.
            with contextlib.suppress(LandedError):
                return self.state.store
        store = FetchingStore(self.repo, offline=self.offline)
        return self._cleanup.enter_context(store)

    @cached_property
    def remote(self) -> "Remote | None":
        """Return the remote that the target names, or else the destination's."""
        from landed.verify.destination.base import choose_remote

        into = None if self._local_target else self.into
        if into and (tracked := self._split_tracking_ref(into)):
            remote, _branch = tracked
            return remote
        return choose_remote(self.state.original, self.state.config)

    @cached_property
    def prover(self) -> Prover:
        """Return the repo's judge, or a prover for the target if one was named."""
        if self.into is None:
            return self.state.judge
        return Prover(self.store, self.repo, self.target_name, self._named_destination)

    def prover_for(self, tip: Tip) -> Prover:
        """Return `prover`, or the judge of the base that the tip's branch was made for.

        A target that was named goes before that base.
        """
        if self.into is None:
            return self.state.judge.for_tip(tip)
        return self.prover

    def target_for(self, tip: Tip) -> NamedTarget:
        """Return the target that goes with `prover_for`."""
        usual, prover = self.target, self.prover_for(tip)
        if prover is self.prover:
            return usual
        destination = prover.destination
        return NamedTarget(destination.target, destination.base)

    def _named_destination(self) -> "Destination":
        """Return a destination whose base is the target that was named."""
        from landed.verify.destination import destination

        remote, state = self.remote, self.state
        branches = (
            self._branches_by_remote.get(_remote_key(remote), {}) if remote else {}
        )
        target = (self.target_name, self.target.commit)
        return destination.destination_for_target(
            state.original, state.config, remote, target, branches, self.offline
        )

    # The target.

    @property
    def target_name(self) -> str:
        """Return the name of the target's branch, without that of any remote."""
        if self.into is None:
            return self.state.base
        return self.target.name or ""

    @cached_property
    def target(self) -> NamedTarget:
        """Return what `into` names, or else the base. A remote's branch is fetched."""
        if self.into is None:
            return self._base_target()
        if self._local_target:
            return self._local_target
        if tracked := self._split_tracking_ref(self.into):
            return self._fetch_remote_branch(*tracked)
        return NamedTarget(self.commit(self.into), self.into.removeprefix(HEADS))

    @cached_property
    def _local_target(self) -> NamedTarget | None:
        """Return the target if `into` names a local commit, and no tracking ref."""
        if not self.into:
            return None
        name = self.into.removeprefix(HEADS)
        commit = None
        if is_ref_name(name):
            id_or_branch = name if _FULL_ID.fullmatch(name) else HEADS + name
            commit = self._resolve_locally(id_or_branch)
        if not commit and not self._split_tracking_ref(self.into):
            commit = self._resolve_locally(self.into)
        return NamedTarget(commit, name) if commit else None

    def _base_target(self) -> NamedTarget:
        """Return the base as the target. Offline, raise if it is on a remote."""
        destination = self.state.destination
        if self.offline and (remote := destination.remote):
            cause = f"the target is on {remote}, and no remote is asked offline"
            raise LandedError(cause, "name a local target with --into, or go online")
        return NamedTarget(destination.target)

    # Branches of remotes.

    def _split_tracking_ref(self, name: str) -> "tuple[Remote, str] | None":
        """Return the remote and the branch in a name like `origin/main`, or else None.

        This clone need not have the tracking ref.
        """
        flags = ("--symbolic-full-name", "--verify", "-q", "--end-of-options")
        full = self.repo.quiet("rev-parse", *flags, name, ok=(0, 1, 128))
        if full and not full.startswith(_TRACKING):
            return None
        short = (full or name).removeprefix("refs/").removeprefix("remotes/")
        for remote in sorted(self.repo.remotes, key=len, reverse=True):
            branch = short.removeprefix(f"{remote}/")
            if branch != short and is_ref_name(branch):
                from landed.verify.remote.remote import Remote

                return Remote(self.repo, remote), branch
        return None

    def _fetch_remote_branch(self, remote: "Remote", branch: str) -> NamedTarget:
        """Return a remote's branch as it is now, having fetched its tip.

        Offline, the tracking ref stands in for it, and the answer is marked as stale.
        """
        last_fetched = self.repo.resolve(f"{_TRACKING}{remote.name}/{branch}")
        try:
            branches = self.list_branches(remote)
            if branch == "HEAD":
                branch = remote.listing().default or branch
        except LandedError as error:
            if not last_fetched:
                raise
            if not self.offline:
                advice = "to go by what was last fetched, add --offline"
                raise LandedError(error.cause, *error.remedies, advice) from None
            return NamedTarget(last_fetched, branch, error.cause, remote)
        if branch not in branches:
            cause = f"{remote.name} has no branch {branch}"
            raise LandedError(
                cause + did_you_mean(branch, branches), "correct the name"
            )
        remote.fetch_missing_branches(self.store, {branch: branches[branch]})
        return NamedTarget(branches[branch], branch, remote=remote)

    def list_branches(self, remote: "Remote") -> Mapping[str, Oid]:
        """Return a remote's branches, asking it at most once. Raise if offline."""
        if self.offline:
            cause = f"{remote.name} would have to be asked, and none is asked offline"
            raise LandedError(cause, "name something local, or go online")
        key = _remote_key(remote)
        if key not in self._branches_by_remote:
            has_the_base = self.into is None and remote == self.remote
            known = self.state.destination.branches if has_the_base else None
            self._branches_by_remote[key] = known or remote.branches()
        return self._branches_by_remote[key]

    # Commits.

    def commit(self, rev: str) -> Oid:
        """Return the commit that a revision names, here or else on the remote.

        Raise if it names none.
        """
        if commit := self._resolve_locally(rev):
            return commit
        parts = _NAME_AND_STEPS.fullmatch(rev)
        assert parts
        name, steps = parts.groups()
        # In a shallow clone the name may be here, and its ancestor not.
        start = self._resolve_locally(name) if steps else None
        if not start:
            start = self._resolve_remotely(name)
        if start and (commit := self._find_ancestor(start, steps)):
            return commit
        known = [*self.repo.branches, *self.repo.refs_with_prefix(_TRACKING)]
        for branches in self._branches_by_remote.values():
            known += branches
        suggestion = "" if start else did_you_mean(name, known)
        unasked = ", and no remote is asked offline" if self.offline else ""
        cause = f"{rev} names no commit in {self.repo.path}{suggestion}{unasked}"
        raise LandedError(cause, "correct the name")

    def current_commit(self, rev: str) -> Oid:
        """Return the commit that a revision names, as `commit` does.

        But a name like `origin/main` means that branch as it is now, as for a target.
        """
        is_local = rev in self.repo.branches or not is_ref_name(rev)
        if not is_local and (tracked := self._split_tracking_ref(rev)):
            return self._fetch_remote_branch(*tracked).commit
        return self.commit(rev)

    def is_branch(self, name: str) -> bool:
        """Return whether a name is that of a branch, here or on the remote."""
        if not is_ref_name(name):
            return False
        branch = name.removeprefix(HEADS)
        if branch in self.repo.branches or self._split_tracking_ref(name):
            return True
        if self.offline or self._resolve_locally(name) or not self.remote:
            return False
        return branch in self.list_branches(self.remote)

    def first_parent(self, commit: Oid) -> Oid | None:
        """Return the first parent, or None for a root, deepening a shallow clone."""
        while commit in self.store.shallow_boundary:
            self.deepen()
        return self.store.first_parent(commit)

    def deepen(self) -> bool:
        """Fetch more of a shallow history and return True, or False if it is whole.

        Raise if no more can be had.
        """
        if not self.store.shallow_boundary:
            return False
        if not self.store.deepen():
            raise self.store.too_shallow_error()
        return True

    def prefetch(self, revs: Collection[str]) -> None:
        """Fetch together those of these revisions and ranges that only the remote has.

        Errors are left to `commit`.
        """
        ends = {re.split("[~^]", end)[0] for rev in revs for end in rev.split("..")}
        absent = [
            end for end in ends if is_ref_name(end) and not self._resolve_locally(end)
        ]
        if not absent or self.offline:
            return
        with contextlib.suppress(LandedError):
            if not (remote := self.remote):
                return
            branches, refs = self.list_branches(remote), []
            for name in absent:
                branch = name.removeprefix(f"{remote.name}/")
                refs.append(HEADS + branch if branch in branches else _full_ref(name))
            self._fetch_once(remote, refs)
            ids = filter(_FULL_ID.fullmatch, absent)
            remote.fetch_missing(self.store, {commit: commit for commit in ids})

    def _resolve_locally(self, rev: str) -> Oid | None:
        """Return the commit that a revision names in this repository, or else None."""
        if "@{" not in rev:
            return self.repo.resolve(rev)
        # Git stops at an upstream or a reflog entry that does not exist.
        words = ("rev-parse", "-q", "--verify", "--end-of-options", f"{rev}^{{commit}}")
        return self.repo.quiet(*words, ok=(0, 1, 128)) or None

    def _resolve_remotely(self, name: str) -> Oid | None:
        """Fetch and return a branch, tag or commit that only a remote has, or None."""
        if not is_ref_name(name):
            return None
        if _ABBREVIATED_ID.fullmatch(name) and (
            fetched := self.store.find_commit(name)
        ):
            return fetched
        if tracked := self._split_tracking_ref(name):
            return self._fetch_remote_branch(*tracked).commit
        if self.offline or not (self.repo.remotes and self.remote):
            return None
        branches, branch = self.list_branches(self.remote), name.removeprefix(HEADS)
        if branch in branches:
            self.remote.fetch_missing_branches(self.store, {branch: branches[branch]})
            return branches[branch]
        if _FULL_ID.fullmatch(name):
            with contextlib.suppress(LandedError):
                self.remote.fetch_missing(self.store, {name: name})
                return name
        ref = _full_ref(name)
        self._fetch_once(self.remote, [ref])
        return self._fetched[ref]

    def _find_ancestor(self, start: Oid, steps: str) -> Oid | None:
        """Return the commit that steps such as `~2^` lead to, or None if there is none.

        A shallow history is deepened as far as that takes.
        """
        words = ("rev-parse", "-q", "--verify", f"{start}{steps}^{{commit}}")
        while not (found := self.store.git(*words, ok=(0, 1))):
            if not self.deepen():
                return None
        return found

    def _fetch_once(self, remote: "Remote", refs: Collection[str]) -> None:
        """Fetch those of these refs not asked for before, and note their commits."""
        if wanted := [ref for ref in refs if ref not in self._fetched]:
            found = remote.fetch_existing(self.store, wanted)
            self._fetched |= {ref: found.get(ref) for ref in wanted}


def is_ref_name(name: str) -> bool:
    """Return whether this could be a ref's name, and is no expression like `a~1`."""
    return not _NOT_IN_REFS.search(name)


def _full_ref(name: str) -> str:
    """Return a name that begins with `refs/` as it is, and any other as a tag's ref."""
    return name if name.startswith("refs/") else f"refs/tags/{name}"


def _remote_key(remote: "Remote") -> tuple[Path, str]:
    """Return what identifies a remote in all worktrees: its git folder and name."""
    return remote.repo.common_dir, remote.name
