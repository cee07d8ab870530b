"""The things that pruning deals with, and what became of them."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.support.remedy import Remedy


class Kind(StrEnum):
    WORKTREE = "worktree"
    BRANCH = "branch"
    REMOTE_BRANCH = "remote_branch"
    SLOT = "slot"
    REPOSITORY = "repository"  # only ever one that could not be read


class Item(NamedTuple):
    kind: Kind
    repo: Path  # or the slot
    name: str  # of a branch, or the path of anything else
    commit: Oid = ""  # the id that was proved
    branch: str | None = None  # the local branch that it goes with
    remote: str | None = None
    why: str = ""
    remedies: tuple[Remedy, ...] = ()

    def because(self, why: str, *remedies: Remedy) -> "Item":
        return self._replace(why=why, remedies=remedies)

    def as_json(self) -> dict[str, object]:
        remedies = [remedy.as_json() for remedy in self.remedies]
        return {**self._asdict(), "commit": self.commit or None, "remedies": remedies}


@dataclass
class Outcome:
    """Of a plan, a run or an undo."""

    items: list[Item] = field(default_factory=list)  # to remove, removed or restored
    spared: list[Item] = field(default_factory=list)
    failed: list[Item] = field(default_factory=list)
    unknown: list[Item] = field(default_factory=list)

    def include(self, other: "Outcome") -> None:
        self.items += other.items
        self.spared += other.spared
        self.failed += other.failed
        self.unknown += other.unknown

    def add(self, item: Item, reason_to_spare: str | None) -> None:
        if reason_to_spare:
            self.spared.append(item.because(reason_to_spare))
        else:
            self.items.append(item)

    @property
    def exit_code(self) -> int:
        if self.failed:
            return 1
        return 3 if self.unknown else 0

    def as_json(self) -> dict[str, object]:
        return {
            key: [item.as_json() for item in items] for key, items in vars(self).items()
        }


def of_kind(items: list[Item], kind: Kind) -> list[Item]:
    return [item for item in items if item.kind is kind]
