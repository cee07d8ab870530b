"""A repo of a slot: its rules, where its work is bound, and which files are work."""

from collections.abc import Collection
from typing import Self

from landed.verify.git.run import Oid
from landed.verify.git.status import FileStatus
from landed.verify.git.store import Change, Store
from landed.verify.judge.checkout_files import is_work
from landed.verify.slot import config, destination, own_config, work_end
from landed.verify.slot.base import checked_destination
from landed.verify.slot.config import Config
from landed.verify.slot.destination import Destination, Hop
from landed.verify.slot.slot import Member, Slot
from landed.verify.support.problem import Problem
from landed.verify.support.text import did_you_mean
from landed.verify.support.threads import cached_property


class BoundRepo:
    def __init__(self, slot: Slot, member: Member, offline: bool = False) -> None:
        self.slot = slot
        self.member = member
        self.repo = member.repo
        self.offline = offline
        self.original = destination.original_of(self.repo, in_slot=bool(slot.file))
        self.store = Store(self.repo, self.original, offline=offline)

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
    def config(self) -> Config:
        return own_config.filled_in(self.slot.config, self.own_config)

    @cached_property
    def destination(self) -> Destination:
        return checked_destination(
            self.slot, self.member, self.original, self.config, self.store, self.offline
        )

    @property
    def base(self) -> str:
        return self.destination.base

    @property
    def deciding_hops(self) -> tuple[Hop, ...]:
        """Outside a slot the remote decides, and the local base may lag."""
        remote_decides = self.original is self.repo or not self.slot.file
        return self.destination.hops[-1:] if remote_decides else self.destination.hops

    def line_tip(self, name: str) -> Oid:
        """A line's tip at the last hop, readable in the store."""
        lines, remote = self.destination.lines, self.destination.remote
        if name not in lines:
            raise Problem(
                f"there is no line {name}{did_you_mean(name, lines)}",
                f"name one of: {', '.join(lines)}",
            )
        if not remote or self.offline:
            return lines[name]
        return destination.obtain(self.store, self.original, remote, name, lines[name])

    @cached_property
    def _state_folders(self) -> Collection[str] | None:
        if self.member.serves is not None:
            return self.member.serves.values()
        return () if work_end.has_plan(self.repo.path) else None

    def is_state_file(self, path: str) -> bool:
        """One of work-end's own files, in a repo where work-end keeps them."""
        folders = self._state_folders
        return folders is not None and work_end.is_state_file(path, folders)

    def is_state(self, change: Change) -> bool:
        return self.is_state_file(change.path)

    def uncommitted(self, files: list[FileStatus] | None = None) -> list[FileStatus]:
        """What `git status` shows, less what is nobody's work."""
        files = self.repo.status() if files is None else files
        return [
            file
            for file in files
            if not self.is_state_file(file.path)
            and is_work(self.repo, file, self.original.path)
        ]

    def dirty(self) -> list[str]:
        return [file.path for file in self.uncommitted()]

    @cached_property
    def status_as_found(self) -> list[FileStatus]:
        """For those who only read. In a large checkout, each look is slow."""
        return self.repo.status()

    @cached_property
    def is_idle_checkout(self) -> bool:
        """No slot, close, change or unfinished operation depends on what is in it."""
        is_taken = self.slot.file or self.slot.record or self.repo.bare
        return not (is_taken or self.repo.unfinished() or self.status_as_found)
