"""`receipt`: which commits of a line were tested?"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.judge.inquiry import Inquiry
from landed.verify.judge.ranges import Range, parse_range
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
        with Inquiry(path, None, offline) as inquiry:
            asked = parse_range(inquiry, rev) if rev else Range(inquiry.target.commit)
            trees, subjects = _first_parents(inquiry, asked)
            if not trees:
                raise Problem(f"{rev} has no commits", "put the older commit first")
            receipts = Receipts(inquiry.store)
            found = receipts.covering(trees, heads=())
            so_far = Answer(subjects, found, receipts.unreadable)
            if not so_far.exit_code:
                return so_far
            if not offline and (source := inquiry.state.destination.source):
                receipts.add_those_of(source)
            found = receipts.covering(trees, _lines_with(inquiry, asked.tip))
            return so_far._replace(receipts=found)
    except Exception as error:
        return so_far._replace(problem=as_problem(error))


def _first_parents(
    inquiry: Inquiry, asked: Range
) -> tuple[dict[Oid, Oid], dict[Oid, str]]:
    """The tree and the subject of each commit, oldest first."""
    store = inquiry.store
    limit = f"^{asked.since}" if asked.since else "--max-count=1"
    form = ("--first-parent", "--reverse", "--no-commit-header", "--format=%H %T %s")
    while True:
        listed = store.git("rev-list", *form, asked.tip, limit)
        rows = [row.split(" ", 2) for row in listed.split("\n") if row]
        if not (asked.since and rows and rows[0][0] in store.shallow_boundary):
            return {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows}
        if not inquiry.deepen():
            raise store.too_shallow()


def _lines_with(inquiry: Inquiry, commit: Oid) -> list[Oid] | None:
    """A receipt for a descendant that never landed says nothing of a line's commit."""
    found = inquiry.state.destination
    if found.source and not inquiry.offline:
        found.source.obtain_branches(inquiry.store, found.lines)
    tips = found.lines.values()
    return [tip for tip in tips if inquiry.store.reaches(tip, commit)] or None
