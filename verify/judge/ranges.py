"""The three ways to name work: a commit, `A..B` and `C^!`."""

from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.judge.inquiry import Inquiry
from landed.verify.support.problem import Problem


class Range(NamedTuple):
    tip: Oid
    since: Oid | None = None  # without it, the work is all that the target lacks


def parse_range(inquiry: Inquiry, rev: str) -> Range:
    if rev.endswith("^!"):
        return one_commit(inquiry, inquiry.commit(rev.removesuffix("^!")))
    if ".." not in rev or rev.startswith(":/"):
        return Range(inquiry.commit(rev))
    start, _, end = rev.partition("..")
    if end.startswith("."):
        raise Problem(f"{rev} is not one change", "write a range with two dots")
    since, tip = inquiry.commit(start or "HEAD"), inquiry.commit(end or "HEAD")
    while not (bases := inquiry.store.merge_bases(since, tip)):
        if not inquiry.deepen():
            cause = f"the ends of {rev} are unrelated: they share no history"
            raise Problem(cause, "begin the range at an ancestor of its end")
    if since != tip and tip in bases:
        cause = f"{rev} is empty, as its start already has its end"
        raise Problem(cause, "put the older commit first, or name the end alone")
    return Range(tip, since)


def one_commit(inquiry: Inquiry, commit: Oid) -> Range:
    """What it changes from its first parent."""
    while commit in inquiry.store.shallow_boundary:
        inquiry.deepen()
    return Range(commit, inquiry.store.first_parent(commit))
