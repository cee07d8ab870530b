"""The things that pruning deals with, and what became of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.prune.layout import Layout
from landed.verify.git.reflog import ReflogEntry
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy


class ItemKind(StrEnum):
    WORKTREE = "worktree"
    BRANCH = "branch"
    REMOTE_BRANCH = "remote_branch"
    SLOT = "slot"
    REPOSITORY = "repository"  # only ever one that could not be read


class Item(NamedTuple):
    kind: ItemKind
    repo: Path  # or the slot
    name: str  # of a branch, or the path of anything else
    commit: Oid = ""  # the id that was proved
    branch: str | None = None  # the local branch that it goes with
    remote: str | None = None
    why: str = ""
    remedies: tuple[Remedy, ...] = ()
    url: str | None = None  # of the repository that a remote branch is deleted from
    ignored: tuple[str, ...] = ()  # a worktree's files that go for good
    # What an undo needs besides the commit. These are not shown.
    reflog: tuple[ReflogEntry, ...] = ()
    layout: Layout | None = None  # of a worktree

    def because(self, why: str, *remedies: Remedy) -> "Item":
        return self._replace(why=why, remedies=remedies)

    def failing(self, problem: LandedError) -> "Item":
        return self.because(problem.cause, *problem.remedies)

    def as_json(self) -> dict[str, object]:
        remedies = [remedy.as_json() for remedy in self.remedies]
        shown = {
            k: v for k, v in self._asdict().items() if k not in ("reflog", "layout")
        }
        return {**shown, "commit": self.commit or None, "remedies": remedies}


@dataclass
class PruneResult:
    """Of a plan, a run or an undo."""

    items: list[Item] = field(default_factory=list)  # to remove, removed or restored
    spared: list[Item] = field(default_factory=list)
    failed: list[Item] = field(default_factory=list)
    unknown: list[Item] = field(default_factory=list)

    def include(self, other: "PruneResult") -> None:
        self.items += other.items
        self.spared += other.spared
        self.failed += other.failed
        self.unknown += other.unknown

    def add(self, item: Item, reason_to_spare: str | None) -> None:
        if reason_to_spare:
            self.spared.append(item.because(reason_to_spare))
        else:
            self.items.append(item)

    @contextmanager
    def attempt(self, item: Item) -> Iterator[None]:
        """One item's failure leaves the others to go on."""
        try:
            yield
        except (LandedError, OSError) as error:
            self.failed.append(item.failing(as_landed_error(error)))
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


def of_kind(items: list[Item], kind: ItemKind) -> list[Item]:
    return [item for item in items if item.kind is kind]


def whole(path: Path, kind: ItemKind = ItemKind.REPOSITORY) -> Item:
    return Item(kind, path, str(path))


def has_its_work(repo: Repo, tip: Oid | None, item: Item) -> bool:
    """The tip is the item's commit, or has been built on that since."""
    if not tip or tip == item.commit:
        return bool(tip)
    asked = ("merge-base", "--is-ancestor", item.commit, tip)
    return repo.git.call(*asked, ok=(0, 1)).returncode == 0


def replay_reflog(repo: Repo, ref: str, item: Item) -> None:
    """Move a ref wherever the item has been, so that git writes its reflog again."""
    moves = list(item.reflog)
    if not moves or moves[-1].commit != item.commit:
        # Like any branch made at an old commit, it is not taken for a fresh one.
        moves.append(ReflogEntry(item.commit, f"branch: Created from {item.commit}"))
    for commit, why in moves:
        reason = ("-m", why) if why else ()
        repo.git("update-ref", "--no-deref", "--create-reflog", *reason, ref, commit)
