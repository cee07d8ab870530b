"""What is known of one repo of a slot. Each value is read once, when first wanted.

Whoever changes the repo makes a new `RepoState`.
"""

from pathlib import Path
from typing import Self

from landed.verify.config import config, own_config
from landed.verify.config.config import Config
from landed.verify.destination.chosen_base import choose_destination
from landed.verify.destination.destination import Destination
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge.checkout_files import CheckoutFiles
from landed.verify.judge.judge import Judge
from landed.verify.judge.tips import Role, Tip
from landed.verify.records import pins
from landed.verify.records.claims import is_stamp
from landed.verify.records.pins import is_at_test_checkout
from landed.verify.remote.store import FetchingStore
from landed.verify.slot.original import find_original
from landed.verify.slot.slot import Member, Slot, match_name
from landed.verify.support.threads import cached_property


class RepoState:
    """One repo of a slot, with its store, config, destination, judge and tips.

    `store` is one that the caller has already opened on the repo, and may fetch into.
    Leaving the `with` block removes the scratch repository.
    """

    def __init__(
        self,
        slot: Slot,
        member: Member,
        offline: bool = False,
        store: FetchingStore | None = None,
    ) -> None:
        self.slot = slot
        self.member = member
        self.repo = member.repo
        self.offline = offline
        self.original = find_original(self.repo, in_slot=bool(slot.file))
        self.store = self._open_store(store)
        self.files = CheckoutFiles(self.repo, self.original.path, member.serves)

    @classmethod
    def for_path(cls, path: Path, offline: bool = False) -> Self:
        """Return the state of the repository at a path, under any slot's rules."""
        slot = Slot(path)
        member = slot.find_member(path) or Member(path.name, Repo(path), True, None)
        return cls(slot, member, offline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Remove the store's scratch repository."""
        self.store.__exit__()

    def _open_store(self, given: FetchingStore | None) -> FetchingStore:
        """Return a store with the objects of the repo, its original and `given`.

        That is `given` itself, unless the original keeps its objects apart.
        """
        if not given:
            return FetchingStore(self.repo, self.original, offline=self.offline)
        if self.original.common_dir == self.repo.common_dir:
            return given
        fetched = Repo(given.git.path)
        return FetchingStore(self.repo, self.original, fetched, offline=self.offline)

    # Its rules, and where its work has to arrive.

    @cached_property
    def own_config(self) -> Config | None:
        """Return the repo's own `landed.toml`, from its default branch or open close.

        That is None if it has none, or if a config given from outside stands alone.
        """
        slot, name = self.slot, self.member.name
        if slot.overrides.config:
            return None
        if slot.record and name in slot.record.own_configs:
            text = slot.record.own_configs[name]
            return config.parse(text, f"the pinned config of {name}") if text else None
        return own_config.read(self.original, self.store, slot.config.base)

    @cached_property
    def own_config_on_the_base(self) -> Config | None:
        """Return the repo's own `landed.toml` as the destination's base has it now.

        Its required steps come from this one, as the original may lag behind. An open
        close keeps the file that it has pinned.
        """
        if self.slot.overrides.config or self.slot.record:
            return self.own_config
        return own_config.read_from_base(
            self.store, self.base, self.destination.known_tips
        )

    @cached_property
    def config(self) -> Config:
        """Return the config in force for this repo: the slot's, added to its own."""
        return self.slot.repo_config(self.member.name, self.own_config)

    @cached_property
    def destination(self) -> Destination:
        """Return where this repo's work has to arrive. Online, that asks the remote."""
        return choose_destination(
            self.slot, self.member, self.original, self.config, self.store, self.offline
        )

    @property
    def base(self) -> str:
        """Return the name of the branch on which this repo's work has to land."""
        return self.destination.base

    @cached_property
    def judge(self) -> Judge:
        """Return the judge of this repo's work, to which state files are exempt."""
        destination = self.destination
        return Judge(
            self.store,
            self.repo,
            destination.base,
            lambda: destination,
            self.files.is_state_change,
            self._known_private_commits,
        )

    def _known_private_commits(self) -> list[Oid]:
        """List the original's unpushed commits that the open close has recorded."""
        record = self.slot.record
        return record.unpushed.get(self.member.name, []) if record else []

    # Which of its commits are work.

    @cached_property
    def branch(self) -> str | None:
        """Return the name of the branch for this repo's work, even if it is gone.

        It is the slot's branch, or else the one that is checked out here. It is None if
        the work is done on the base, or on no branch.
        """
        base, slot = self.base, self.slot
        named, branches = slot.branch, self.repo.branches
        is_first = self.member.name == slot.members[0].name
        # A lone project's workspace need not share its branch.
        if named and (slot.file or is_first or named in branches):
            found: str | None = match_name(named, branches) or named
        else:
            found = self.repo.branch
        return None if found == base else found

    @cached_property
    def branch_tips(self) -> list[Tip]:
        """List the tips of the work's branch, the local base, and a HEAD elsewhere.

        Any of the three may be absent.
        """
        repo, branch, base = self.repo, self.branch, self.base
        tips = []
        if branch and branch in repo.branches:
            tips.append(Tip(Role.BRANCH, branch, repo.branches[branch]))
        # A worktree's base is other people's business, unless it is checked out here.
        if base in repo.branches and (not repo.linked or repo.branch == base):
            tips.append(Tip(Role.BASE, base, repo.branches[base]))
        repo.read_reflogs(["HEAD", *(HEADS + tip.name for tip in tips)])
        is_elsewhere = repo.branch not in [tip.name for tip in tips]
        if repo.head and is_elsewhere and not is_at_test_checkout(repo):
            tips.append(Tip(Role.OTHER, repo.branch or "HEAD", repo.head))
        return tips

    @cached_property
    def pins(self) -> list[pins.Pin]:
        """List the commits that an open close has pinned in this checkout."""
        return pins.list_checkout_pins(self.repo, "open")

    @property
    def tips(self) -> list[Tip]:
        """List all that has to land: `branch_tips`, then any other pinned commits."""
        current = {tip.commit for tip in self.branch_tips}
        pinned = [
            Tip(Role.PIN, pin.branch, pin.commit)
            for pin in self.pins
            if pin.commit not in current
        ]
        return [*self.branch_tips, *pinned]

    @cached_property
    def tip_to_land(self) -> Tip | None:
        """Return the one tip that a close lands, or None if there is none.

        It is the work's branch, or the local base if there is no such branch. It is
        also the local base if that has unlanded work, once the branch has landed and
        either has its stamp or has no work. Private commits of the base never are.
        """
        by_role = {tip.role: tip for tip in self.branch_tips}
        branch, base = by_role.get(Role.BRANCH), by_role.get(Role.BASE)
        if base and self._is_base_beside_the_work and not self.judge.has_landed(base):
            return branch
        if not (branch and base):
            return branch or base
        if self.judge.has_landed(base) or not self.judge.has_landed(branch):
            return branch
        has_work = self.judge.work_start(branch)
        awaits_its_stamp = has_work and not is_stamp(self.store, branch.commit)
        return branch if awaits_its_stamp else base

    @property
    def _is_base_beside_the_work(self) -> bool:
        """Return whether the local base is the original's, and not what is worked on.

        It is worked on if it is checked out, or the close began on it. In a slot's
        clone, it has only what was done for that slot.
        """
        if self.repo.common_dir != self.original.common_dir:
            return False
        return self.base not in (self.repo.branch, self.slot.branch)
