"""What is known of one repo of a slot. Each value is read once, when first wanted.

Whoever changes the repo makes a new one.
"""

from pathlib import Path
from typing import Self

from landed.verify.config import config, own_config
from landed.verify.config.config import Config
from landed.verify.destination.chosen_base import destination_of
from landed.verify.destination.destination import Destination
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge import work
from landed.verify.judge.checkout_files import CheckoutFiles
from landed.verify.judge.judge import Judge
from landed.verify.judge.tips import Tip
from landed.verify.records import pins
from landed.verify.remote.store import FetchingStore
from landed.verify.slot.original import original_of
from landed.verify.slot.slot import Member, Slot
from landed.verify.support.threads import cached_property


class RepoState:
    def __init__(self, slot: Slot, member: Member, offline: bool = False) -> None:
        self.slot = slot
        self.member = member
        self.repo = member.repo
        self.offline = offline
        self.original = original_of(self.repo, in_slot=bool(slot.file))
        self.store = FetchingStore(self.repo, self.original, offline=offline)
        self.files = CheckoutFiles(self.repo, self.original.path, member.serves)

    @classmethod
    def at(cls, path: Path, offline: bool = False) -> Self:
        """Of one repository, under the rules of the slot that it is in, if any."""
        slot = Slot(path)
        member = slot.member_at(path) or Member(path.name, Repo(path), True, None)
        return cls(slot, member, offline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.__exit__()

    @cached_property
    def own_config(self) -> Config | None:
        """The repo's own `landed.toml`. A config given from outside stands alone."""
        slot, name = self.slot, self.member.name
        if slot.overrides.config:
            return None
        if slot.record and name in slot.record.own_configs:
            text = slot.record.own_configs[name]
            return config.parse(text, f"the pinned config of {name}") if text else None
        return own_config.read(self.original, self.store, slot.config.base)

    @cached_property
    def own_config_on_the_base(self) -> Config | None:
        """The same for its required steps, as the original may lag behind."""
        if self.slot.overrides.config or self.slot.record:
            return self.own_config
        return own_config.on_base(self.store, self.base, self.destination.known_tips)

    @cached_property
    def config(self) -> Config:
        return self.slot.config_under(self.member.name, self.own_config)

    @cached_property
    def destination(self) -> Destination:
        return destination_of(
            self.slot, self.member, self.original, self.config, self.store, self.offline
        )

    @property
    def base(self) -> str:
        return self.destination.base

    @cached_property
    def judge(self) -> Judge:
        bound, is_exempt = self.destination, self.files.is_state
        return Judge(
            self.store,
            self.repo,
            bound.base,
            lambda: bound,
            is_exempt,
            self._known_private,
        )

    def _known_private(self) -> list[Oid]:
        record = self.slot.record
        return record.unpushed.get(self.member.name, []) if record else []

    @cached_property
    def branch(self) -> str | None:
        """The branch for this repo's work, whether or not it exists."""
        return work.branch(self.slot, self.member, self.base)

    @cached_property
    def branch_tips(self) -> list[Tip]:
        return work.current_tips(self.repo, self.branch, self.base)

    @cached_property
    def pins(self) -> list[pins.Pin]:
        return pins.of_checkout(self.repo, "open")

    @property
    def tips(self) -> list[Tip]:
        return work.with_pinned(self.branch_tips, self.pins)

    @cached_property
    def tip_to_land(self) -> Tip | None:
        return work.tip_to_land(self.branch_tips, self.judge, self.store)
