"""`landed receipt`: finding which first-parent commits of a range were tested."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Git, Oid
from landed.verify.judge.ranges import resolve_range
from landed.verify.judge.revisions import Revisions
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.threads import run_in_background


class TestedCommits(NamedTuple):
    """The answer of `landed receipt`: the commits asked about, and their receipts."""

    subjects: Mapping[Oid, str]  # of the commits asked about, oldest first
    receipts: Mapping[Oid, Receipt]  # of those that were tested
    unreadable: Mapping[Oid, str]  # what is wrong with the note on a commit
    error: LandedError | None = None  # why others may have been tested too

    @property
    def exit_code(self) -> int:
        """Return 0 if every commit was tested, 1 if any was not, or 3 on an error."""
        if self.error:
            return 3
        return 0 if len(self.receipts) == len(self.subjects) else 1


def find_tested_commits(
    path: Path, rev: str | None, offline: bool = False
) -> TestedCommits:
    """Find the receipts that cover a commit, or the first parents of a range.

    With no `rev`, it asks about the tip of the base. The remote's receipts are fetched
    if ours are not enough. Any error is in the answer, and is not raised.
    """
    so_far = TestedCommits({}, {}, {})
    try:
        with Revisions(path, None, offline) as revisions:
            tip, since = resolve_range(
                revisions, rev or revisions.state.destination.target
            )
            rev_range = _rev_list_range(revisions, tip, since)
            git = revisions.store.git  # made here, or each thread would make its own
            named: dict[Oid, str] = {}
            with run_in_background(partial(_read_subjects, named, git, rev_range)):
                trees = _format_first_parents(git, rev_range, "%T")
                receipts = Receipts(revisions.store)
                found = receipts.find_covering(trees, heads=())
            if not trees:
                raise LandedError(f"{rev} has no commits", "put the older commit first")
            subjects = dict.fromkeys(trees, "") | named
            so_far = TestedCommits(subjects, found, receipts.unreadable)
            if not so_far.exit_code:
                return so_far
            if not offline and (source := revisions.state.destination.source):
                receipts.fetch(source)
            found = receipts.find_covering(
                trees, _long_lived_tips_containing(revisions, tip)
            )
            return so_far._replace(receipts=found)
    except Exception as error:
        return so_far._replace(error=as_landed_error(error))


def _rev_list_range(
    revisions: Revisions, tip: Oid, since: Oid | None
) -> tuple[str, str]:
    """Return the arguments of `git rev-list` for `since..tip`, or for `tip` alone.

    A shallow clone is deepened until it has all of the range.
    """
    if not since:
        return tip, "--max-count=1"
    store = revisions.store
    while store.shallow_boundary and not set(store.shallow_boundary).isdisjoint(
        store.commits(tip, [since], "--first-parent")
    ):
        revisions.deepen()
    return tip, f"^{since}"


def _format_first_parents(
    git: Git, rev_range: tuple[str, str], field: str
) -> dict[Oid, str]:
    """Map each first-parent commit of a range, oldest first, to a field like `%T`."""
    flags = ("--first-parent", "--reverse", "--no-commit-header")
    listed = git("rev-list", *flags, f"--format=%H {field}", *rev_range)
    return dict(row.split(" ", 1) for row in listed.split("\n") if row)


def _read_subjects(
    subjects: dict[Oid, str], git: Git, rev_range: tuple[str, str]
) -> None:
    """Put the subject of each commit of a range into `subjects`, ignoring errors.

    This unpacks every commit, and no verdict depends on it.
    """
    with suppress(LandedError):
        subjects |= _format_first_parents(git, rev_range, "%s")


def _long_lived_tips_containing(revisions: Revisions, commit: Oid) -> list[Oid] | None:
    """List the tips of the long-lived branches that have a commit, or None if none has.

    The receipt of a descendant that never landed says nothing of such a commit.
    """
    destination = revisions.state.destination
    branches = destination.long_lived_branches
    if destination.source and not revisions.offline:
        destination.source.fetch_missing_branches(revisions.store, branches)
    tips = branches.values()
    containing = [tip for tip in tips if revisions.store.reaches(tip, commit)]
    return containing or None
