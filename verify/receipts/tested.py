"""`receipt`: which commits of a line were tested?"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.judge.ranges import ends_of
from landed.verify.judge.revisions import Revisions
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt
from landed.verify.support.problem import Problem, as_problem


class Answer(NamedTuple):
    subjects: Mapping[Oid, str]  # of the commits asked about, oldest first
    receipts: Mapping[Oid, Receipt]  # of those that were tested
    unreadable: Mapping[Oid, str]
    problem: Problem | None = None  # why others may have been tested too

    @property
    def exit_code(self) -> int:
        if self.problem:
            return 3
        return 0 if len(self.receipts) == len(self.subjects) else 1


def answer(path: Path, rev: str | None, offline: bool = False) -> Answer:
    """With no `rev`, for the tip of the base. Any error is in the answer."""
    so_far = Answer({}, {}, {})
    try:
        with Revisions(path, None, offline) as revisions:
            tip, since = ends_of(revisions, rev or revisions.target.commit)
            trees, subjects = _first_parents(revisions, tip, since)
            if not trees:
                raise Problem(f"{rev} has no commits", "put the older commit first")
            receipts = Receipts(revisions.store)
            found = receipts.covering(trees, heads=())
            so_far = Answer(subjects, found, receipts.unreadable)
            if not so_far.exit_code:
                return so_far
            if not offline and (source := revisions.state.destination.source):
                receipts.add_those_of(source)
            found = receipts.covering(trees, _lines_with(revisions, tip))
            return so_far._replace(receipts=found)
    except Exception as error:
        return so_far._replace(problem=as_problem(error))


def _first_parents(
    revisions: Revisions, tip: Oid, since: Oid | None
) -> tuple[dict[Oid, Oid], dict[Oid, str]]:
    """The tree and the subject of each commit, oldest first."""
    store = revisions.store
    limit = f"^{since}" if since else "--max-count=1"
    form = ("--first-parent", "--reverse", "--no-commit-header", "--format=%H %T %s")
    while True:
        listed = store.git("rev-list", *form, tip, limit)
        rows = [row.split(" ", 2) for row in listed.split("\n") if row]
        if not (since and rows and rows[0][0] in store.shallow_boundary):
            return {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows}
        revisions.deepen()


def _lines_with(revisions: Revisions, commit: Oid) -> list[Oid] | None:
    """A receipt for a descendant that never landed says nothing of a line's commit."""
    found = revisions.state.destination
    if found.source and not revisions.offline:
        found.source.obtain_branches(revisions.store, found.lines)
    tips = found.lines.values()
    return [tip for tip in tips if revisions.store.reaches(tip, commit)] or None
