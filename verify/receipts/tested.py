"""`receipt`: which commits of a line were tested?"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Git, Oid
from landed.verify.judge.ranges import ends_of
from landed.verify.judge.revisions import Revisions
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.threads import meanwhile


class TestedCommits(NamedTuple):
    subjects: Mapping[Oid, str]  # of the commits asked about, oldest first
    receipts: Mapping[Oid, Receipt]  # of those that were tested
    unreadable: Mapping[Oid, str]
    error: LandedError | None = None  # why others may have been tested too

    @property
    def exit_code(self) -> int:
        if self.error:
            return 3
        return 0 if len(self.receipts) == len(self.subjects) else 1


def answer(path: Path, rev: str | None, offline: bool = False) -> TestedCommits:
    """With no `rev`, for the tip of the base. Any error is in the answer."""
    so_far = TestedCommits({}, {}, {})
    try:
        with Revisions(path, None, offline) as revisions:
            tip, since = ends_of(revisions, rev or revisions.state.destination.target)
            span = _span(revisions, tip, since)
            git = revisions.store.git  # made here, or each thread would make its own
            named: dict[Oid, str] = {}
            with meanwhile(partial(_name, named, git, span)):
                trees = _first_parents(git, span, "%T")
                receipts = Receipts(revisions.store)
                found = receipts.covering(trees, heads=())
            if not trees:
                raise LandedError(f"{rev} has no commits", "put the older commit first")
            subjects = dict.fromkeys(trees, "") | named
            so_far = TestedCommits(subjects, found, receipts.unreadable)
            if not so_far.exit_code:
                return so_far
            if not offline and (source := revisions.state.destination.source):
                receipts.add_those_of(source)
            found = receipts.covering(trees, _lines_with(revisions, tip))
            return so_far._replace(receipts=found)
    except Exception as error:
        return so_far._replace(error=as_landed_error(error))


def _span(revisions: Revisions, tip: Oid, since: Oid | None) -> tuple[str, str]:
    """For rev-list. A shallow clone is deepened until it has all of the range."""
    if not since:
        return tip, "--max-count=1"
    store = revisions.store
    while store.shallow_boundary and not set(store.shallow_boundary).isdisjoint(
        store.commits(tip, [since], "--first-parent")
    ):
        revisions.deepen()
    return tip, f"^{since}"


def _first_parents(git: Git, span: tuple[str, str], field: str) -> dict[Oid, str]:
    """That field of each commit, oldest first."""
    flags = ("--first-parent", "--reverse", "--no-commit-header")
    listed = git("rev-list", *flags, f"--format=%H {field}", *span)
    return dict(row.split(" ", 1) for row in listed.split("\n") if row)


def _name(subjects: dict[Oid, str], git: Git, span: tuple[str, str]) -> None:
    """This unpacks every commit, and no verdict depends on it."""
    with suppress(LandedError):
        subjects |= _first_parents(git, span, "%s")


def _lines_with(revisions: Revisions, commit: Oid) -> list[Oid] | None:
    """A receipt for a descendant that never landed says nothing of a line's commit."""
    found = revisions.state.destination
    if found.source and not revisions.offline:
        found.source.obtain_branches(revisions.store, found.long_lived_branches)
    tips = found.long_lived_branches.values()
    return [tip for tip in tips if revisions.store.reaches(tip, commit)] or None
