"""What the revisions that someone typed stand for: commits, and the target.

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
from landed.verify.git.store import Store
from landed.verify.judge.judge import Judge
from landed.verify.remote.store import FetchingStore
from landed.verify.slot.location import existing
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:
    from landed.verify.destination.destination import Destination
    from landed.verify.judge.repo_state import RepoState
    from landed.verify.remote.remote import Remote

_TRACKING = "refs/remotes/"
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_NAME_AND_STEPS = re.compile(r"(?s)(.*?)((?:[~^]\d*)*)")
_NOT_IN_REFS = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|(^|/)([./]|$)|\.$")


class NamedTarget(NamedTuple):
    commit: Oid
    name: str | None = None  # a branch's, without its remote; None for the base
    stale_because: str = ""  # offline, why a tracking ref stands for its remote
    remote: "Remote | None" = None  # whose branch it is, if it was named with one


class Revisions:
    def __init__(self, path: Path, into: str | None, offline: bool = False) -> None:
        self.repo = enclosing_repo(existing(path))
        self.into = into
        self.offline = offline
        self._listed: dict[tuple[Path, str], Mapping[str, Oid]] = {}
        self._fetched: dict[str, Oid | None] = {}  # by the remote's name for it
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def state(self) -> "RepoState":
        from landed.verify.judge.repo_state import RepoState
        from landed.verify.slot.slot import Slot

        slot = Slot(self.repo.path)
        member = slot.member_at(self.repo.path)
        if not member:
            cause = f"{self.repo.path} is not one of its slot's repos"
            raise LandedError(cause, "name a local target with --into")
        offline = self.offline or self._local_target is not None
        state = RepoState(slot, member, offline)
        return self._cleanup.enter_context(state)

    @cached_property
    def store(self) -> Store:
        if self.into is None:
            return self.state.store
        if not self._local_target:
            # A tracking ref can be asked about whatever is wrong with the slot.
            with contextlib.suppress(LandedError):
                return self.state.store
        return self._cleanup.enter_context(
            FetchingStore(self.repo, offline=self.offline)
        )

    @cached_property
    def source(self) -> "Remote | None":
        """The remote that work is bound for, or the one that the target names."""
        from landed.verify.destination.base import remote_of

        is_elsewhere = self.into and not self._local_target
        if self.into and is_elsewhere and (tracked := self._tracked_branch(self.into)):
            return tracked[0]
        return remote_of(self.state.original, self.state.config)

    @cached_property
    def judge(self) -> Judge:
        if self.into is None:
            return self.state.judge
        base, find = self.target_name, self._named_destination
        return Judge(self.store, self.repo, base, find)

    def _named_destination(self) -> "Destination":
        from landed.verify.destination import destination

        source, state = self.source, self.state
        branches = self._listed.get(_key(source), {}) if source else {}
        target = (self.target_name, self.target.commit)
        return destination.named(
            state.original, state.config, source, target, branches, self.offline
        )

    @property
    def target_name(self) -> str:
        return self.state.base if self.into is None else self.target.name or ""

    @cached_property
    def target(self) -> NamedTarget:
        if self.into is None:
            return self._base()
        if self._local_target:
            return self._local_target
        if tracked := self._tracked_branch(self.into):
            return self._as_it_is_now(*tracked)
        return NamedTarget(self.commit(self.into), self.into.removeprefix(HEADS))

    @cached_property
    def _local_target(self) -> NamedTarget | None:
        if not self.into:
            return None
        name = self.into.removeprefix(HEADS)
        commit = None
        if is_ref_name(name):
            commit = self._here(name if _FULL_ID.fullmatch(name) else HEADS + name)
        if not commit and not self._tracked_branch(self.into):
            commit = self._here(self.into)
        return NamedTarget(commit, name) if commit else None

    def _base(self) -> NamedTarget:
        found = self.state.destination
        if self.offline and found.remote:
            cause = f"the target is on {found.remote}, and no remote is asked offline"
            raise LandedError(cause, "name a local target with --into, or go online")
        return NamedTarget(found.target)

    def _tracked_branch(self, name: str) -> "tuple[Remote, str] | None":
        """The remote and branch behind a tracking ref, which this clone may lack."""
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

    def _as_it_is_now(self, source: "Remote", branch: str) -> NamedTarget:
        remembered = self.repo.resolve(f"{_TRACKING}{source.name}/{branch}")
        try:
            branches = self.branches_of(source)
            if branch == "HEAD":
                branch = source.listing().default or branch
        except LandedError as problem:
            if not remembered:
                raise
            if not self.offline:
                as_fetched = "to go by what was last fetched, add --offline"
                raise LandedError(
                    problem.cause, *problem.remedies, as_fetched
                ) from None
            return NamedTarget(remembered, branch, problem.cause, source)
        if branch not in branches:
            cause = f"{source.name} has no branch {branch}"
            raise LandedError(
                cause + did_you_mean(branch, branches), "correct the name"
            )
        source.obtain_branches(self.store, {branch: branches[branch]})
        return NamedTarget(branches[branch], branch, remote=source)

    def branches_of(self, source: "Remote") -> Mapping[str, Oid]:
        if self.offline:
            cause = f"{source.name} would have to be asked, and none is asked offline"
            raise LandedError(cause, "name something local, or go online")
        if _key(source) not in self._listed:
            is_the_bases = self.into is None and source == self.source
            known = self.state.destination.branches if is_the_bases else None
            self._listed[_key(source)] = known or source.branches()
        return self._listed[_key(source)]

    def commit(self, rev: str) -> Oid:
        if commit := self._here(rev):
            return commit
        parts = _NAME_AND_STEPS.fullmatch(rev)
        assert parts
        name, steps = parts.groups()
        start = (steps and self._here(name)) or self._elsewhere(name)
        if start and (commit := self._step_back(start, steps)):
            return commit
        known = [*self.repo.branches, *self.repo.under(_TRACKING)]
        known += (each for branches in self._listed.values() for each in branches)
        nearest = "" if start else did_you_mean(name, known)
        unasked = ", and no remote is asked offline" if self.offline else ""
        cause = f"{rev} names no commit in {self.repo.path}{nearest}{unasked}"
        raise LandedError(cause, "correct the name")

    def _here(self, rev: str) -> Oid | None:
        if "@{" not in rev:
            return self.repo.resolve(rev)
        # Git stops at an upstream or a reflog entry that does not exist.
        words = ("rev-parse", "-q", "--verify", "--end-of-options", f"{rev}^{{commit}}")
        return self.repo.quiet(*words, ok=(0, 1, 128)) or None

    def _step_back(self, start: Oid, steps: str) -> Oid | None:
        wanted = f"{start}{steps}^{{commit}}"
        words = ("rev-parse", "-q", "--verify", wanted)
        while not (found := self.store.git(*words, ok=(0, 1))):
            if not self.deepen():
                return None
        return found

    def deepen(self) -> bool:
        """False if the history is whole already."""
        if not self.store.shallow_boundary:
            return False
        if not self.store.deepen():
            raise self.store.too_shallow()
        return True

    def _elsewhere(self, name: str) -> Oid | None:
        """A branch, tag or commit that only a remote has."""
        if not is_ref_name(name):
            return None
        if found := re.fullmatch("[0-9a-f]{7,}", name) and self.store.find(name):
            return found
        if tracked := self._tracked_branch(name):
            return self._as_it_is_now(*tracked).commit
        if self.offline or not (self.repo.remotes and self.source):
            return None
        branches, branch = self.branches_of(self.source), name.removeprefix(HEADS)
        if branch in branches:
            self.source.obtain_branches(self.store, {branch: branches[branch]})
            return branches[branch]
        if _FULL_ID.fullmatch(name):
            with contextlib.suppress(LandedError):
                self.source.obtain(self.store, {name: name})
                return name
        self._fetch_once(self.source, [_tag_or_ref(name)])
        return self._fetched[_tag_or_ref(name)]

    def _fetch_once(self, source: "Remote", refs: Collection[str]) -> None:
        if wanted := [ref for ref in refs if ref not in self._fetched]:
            found = source.fetch_existing(self.store, wanted)
            self._fetched |= {ref: found.get(ref) for ref in wanted}

    def expect(self, revs: Collection[str]) -> None:
        """Fetch at once those that only the remote has. Errors are left to `commit`."""
        ends = {re.split("[~^]", end)[0] for rev in revs for end in rev.split("..")}
        names = [end for end in ends if is_ref_name(end) and not self._here(end)]
        with contextlib.suppress(LandedError):
            if not names or self.offline or not (source := self.source):
                return
            branches = self.branches_of(source)
            short = {name: name.removeprefix(f"{source.name}/") for name in names}
            refs = [
                HEADS + short[name] if short[name] in branches else _tag_or_ref(name)
                for name in names
            ]
            self._fetch_once(source, refs)
            source.obtain(self.store, {n: n for n in names if _FULL_ID.fullmatch(n)})


def _tag_or_ref(name: str) -> str:
    return name if name.startswith("refs/") else f"refs/tags/{name}"


def is_ref_name(name: str) -> bool:
    return not _NOT_IN_REFS.search(name)


def _key(source: "Remote") -> tuple[Path, str]:
    return source.repo.common_dir, source.name
