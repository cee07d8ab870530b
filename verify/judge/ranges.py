"""The ways to name work: a commit, `A..B`, `C^!` and a request."""

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.revisions import Revisions, is_ref_name
from landed.verify.judge.tips import Role, Tip
from landed.verify.support.problem import Problem


def work_named(revisions: Revisions, rev: str) -> Tip:
    commit, since = ends_of(revisions, rev)
    name = _branch_named(revisions, rev, commit)
    is_base = name and not since and name == revisions.target_name
    return Tip(Role.BASE if is_base else Role.BRANCH, name, commit, since)


def _branch_named(revisions: Revisions, rev: str, commit: Oid) -> str:
    """What the work's branch is called, if the work was named by one."""
    end = rev.rpartition("..")[2] or "HEAD"
    if end in ("HEAD", "@"):
        return revisions.repo.branch or ""
    is_an_id = len(end) >= 7 and commit.startswith(end)
    return end.removeprefix(HEADS) if is_ref_name(end) and not is_an_id else ""


def ends_of(revisions: Revisions, rev: str) -> tuple[Oid, Oid | None]:
    """Its tip and, for a range, its start."""
    if rev.endswith("^!"):
        commit = revisions.commit(rev.removesuffix("^!"))
        return commit, parent_of(revisions, commit)
    if ".." not in rev or rev.startswith(":/"):
        return revisions.commit(rev), None
    start, _, end = rev.partition("..")
    if end.startswith("."):
        raise Problem(f"{rev} is not one change", "write a range with two dots")
    since, tip = revisions.commit(start or "HEAD"), revisions.commit(end or "HEAD")
    while not (bases := revisions.store.merge_bases(since, tip)):
        if not revisions.deepen():
            cause = f"the ends of {rev} are unrelated: they share no history"
            raise Problem(cause, "begin the range at an ancestor of its end")
    if since != tip and tip in bases:
        cause = f"{rev} is empty, as its start already has its end"
        raise Problem(cause, "put the older commit first, or name the end alone")
    return tip, since


def parent_of(revisions: Revisions, commit: Oid) -> Oid | None:
    while commit in revisions.store.shallow_boundary:
        revisions.deepen()
    return revisions.store.first_parent(commit)
