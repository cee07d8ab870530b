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
    """What sort of thing pruning removes, spares or fails on."""

    WORKTREE = "worktree"
    BRANCH = "branch"
    REMOTE_BRANCH = "remote_branch"
    SLOT = "slot"
    REPOSITORY = "repository"  # only ever one that could not be read


class PruneItem(NamedTuple):
    """One branch, worktree or slot that pruning deals with, and why.

    The field names are keys of the JSON answer, and some are stored in the journal.
    """

    kind: ItemKind
    repo: Path  # the repository or slot that it belongs to
    name: str  # of a branch, or the path of anything else
    commit: Oid = ""  # the id that was proved
    branch: str | None = None  # the local branch that it goes with
    remote: str | None = None
    why: str = ""  # it goes, stays or failed
    remedies: tuple[Remedy, ...] = ()
    url: str | None = None  # of the repository that a remote branch is deleted from
    ignored: tuple[str, ...] = ()  # a worktree's files that go for good
    # What an undo needs besides the commit. These are not shown.
    reflog: tuple[ReflogEntry, ...] = ()
    layout: Layout | None = None  # of a worktree

    def with_reason(self, why: str, *remedies: Remedy) -> "PruneItem":
        """Return a copy of the item with this reason and these remedies."""
        return self._replace(why=why, remedies=remedies)

    def with_error(self, error: LandedError) -> "PruneItem":
        """Return a copy of the item with the error's cause and remedies."""
        return self.with_reason(error.cause, *error.remedies)

    def as_json(self) -> dict[str, object]:
        """Return the item for `landed prune --json`, without its reflog and layout."""
        shown = self._asdict()
        del shown["reflog"], shown["layout"]
        remedies = [remedy.as_json() for remedy in self.remedies]
        return {**shown, "commit": self.commit or None, "remedies": remedies}


@dataclass
class PruneResult:
    """The items of a plan, a pruning or an undo, grouped by what became of them.

    The field names are keys of the JSON answer.
    """

    items: list[PruneItem] = field(
        default_factory=list
    )  # to remove, removed or restored
    spared: list[PruneItem] = field(default_factory=list)
    failed: list[PruneItem] = field(default_factory=list)
    unknown: list[PruneItem] = field(default_factory=list)

    def extend(self, other: "PruneResult") -> None:
        """Append each group of another result to the same group of this one."""
        self.items += other.items
        self.spared += other.spared
        self.failed += other.failed
        self.unknown += other.unknown

    def add(self, item: PruneItem, reason_to_spare: str | None) -> None:
        """Add the item to those to remove or, given a reason, to those that stay."""
        if reason_to_spare:
            self.spared.append(item.with_reason(reason_to_spare))
        else:
            self.items.append(item)

    @contextmanager
    def attempt(self, item: PruneItem) -> Iterator[None]:
        """Record the item as done if the block succeeds, and as failed if it raises.

        The error is swallowed, so that one item's failure leaves the others to go on.
        """
        try:
            yield
        except (LandedError, OSError) as error:
            self.failed.append(item.with_error(as_landed_error(error)))
        else:
            self.items.append(item)

    @property
    def exit_code(self) -> int:
        """Return 1 if anything failed, else 3 if anything is unknown, else 0."""
        if self.failed:
            return 1
        return 3 if self.unknown else 0

    def as_json(self) -> dict[str, object]:
        """Return each group's items as JSON, under the group's name."""
        return {
            key: [item.as_json() for item in items] for key, items in vars(self).items()
        }


def items_of_kind(items: list[PruneItem], kind: ItemKind) -> list[PruneItem]:
    """List those of the items that are of this kind."""
    return [item for item in items if item.kind is kind]


def item_for_path(path: Path, kind: ItemKind = ItemKind.REPOSITORY) -> PruneItem:
    """Return an item that stands for a whole repository or slot."""
    return PruneItem(kind, path, str(path))


def tip_contains_item(repo: Repo, tip: Oid | None, item: PruneItem) -> bool:
    """Return whether the tip is the item's commit, or a descendant of it."""
    if not tip:
        return False
    if tip == item.commit:
        return True
    is_ancestor = ("merge-base", "--is-ancestor", item.commit, tip)
    return repo.git.call(*is_ancestor, ok=(0, 1)).returncode == 0


def replay_reflog(repo: Repo, ref: str, item: PruneItem) -> None:
    """Move a ref wherever the item has been, so that git writes its reflog again.

    The ref ends at the item's commit.
    """
    entries = list(item.reflog)
    if not entries or entries[-1].commit != item.commit:
        # Like any branch made at an old commit, it is not taken for a fresh one.
        entries.append(ReflogEntry(item.commit, f"branch: Created from {item.commit}"))
    for commit, why in entries:
        reason = ("-m", why) if why else ()
        repo.git("update-ref", "--no-deref", "--create-reflog", *reason, ref, commit)
