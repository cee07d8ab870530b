"""`check`: did this commit or range land in that target?"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.judge.ranges import WorkNames, parent_of
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy
from landed.verify.wipes.undone import with_undone

if TYPE_CHECKING:
    from landed.verify.proof.patch import Patch

MOST_COMMITS = 1000  # for `each`; more is a whole history, named by mistake


class CheckResult(NamedTuple):
    finding: Finding
    commits: Sequence[tuple[str, Finding]] = ()  # each with its subject
    patch: "Patch | None" = None


def check(
    path: Path,
    rev: str,
    into: str | None = None,
    *,
    offline: bool = False,
    each: bool = False,
    diff: bool = False,
) -> CheckResult:
    """Any error gives `unknown`."""
    work = None
    try:
        with Revisions(path, into, offline) as revisions:
            work = WorkNames(revisions).work(rev)
            finding = revisions.judge.prove(work, revisions.target.commit)
            return answer(revisions, work, finding, each=each, diff=diff)
    except Exception as error:
        return CheckResult(
            Finding.unknown(as_landed_error(error), work.commit if work else None)
        )


def answer(
    revisions: Revisions, work: Tip, finding: Finding, *, each: bool, diff: bool
) -> CheckResult:
    """The judge's finding, with all else that `check` says of the work."""
    target = revisions.target
    line = revisions.judge.history(target.commit)
    if target.stale_because:
        note = f"{revisions.into} is as it was last fetched: {target.stale_because}"
        finding = finding._replace(stale=True, notes=(note, *finding.notes))
    if finding.verdict is Verdict.UNKNOWN:
        return CheckResult(finding)
    if finding.ok:
        finding = with_undone(line, finding, revisions.repo.path, revisions.into)
    else:
        finding = _with_remedies(revisions, work, finding)
    commits = _each_commit(revisions, work, finding) if each else ()
    if not diff:
        return CheckResult(finding, commits)
    from landed.verify.proof.patch import patch_for

    return CheckResult(finding, commits, patch_for(line, finding, work.since))


def _with_remedies(revisions: Revisions, work: Tip, no: Finding) -> Finding:
    from landed.verify.remedies.case import Case
    from landed.verify.remedies.table import with_remedies

    try:
        state, target = revisions.state, revisions.target
        into = target.name or state.base
        return with_remedies(Case(state, work, no, into, target.remote))
    except LandedError as problem:
        advice = f"merge the work by hand, as no command can be made: {problem}"
        return no._replace(remedies=(Remedy(advice),))


def _each_commit(
    revisions: Revisions, work: Tip, whole: Finding
) -> list[tuple[str, Finding]]:
    """A finding for what each commit changes from its first parent."""
    store, judge, target = revisions.store, revisions.judge, revisions.target.commit
    if start := work.since or whole.base:
        commits = store.commits(work.commit, [start])
    else:
        commits = judge.history(target).divergence(work.commit).own or [work.commit]
    if len(commits) > MOST_COMMITS:
        limit = f"--each answers for {MOST_COMMITS} at most"
        cause = f"the work has {len(commits)} commits, and {limit}"
        raise LandedError(cause, "name a shorter range")
    parts = [
        work._replace(commit=commit, since=parent_of(revisions, commit))
        for commit in commits
    ]
    return [
        (store.commit(commit).subject, finding._replace(stale=whole.stale))
        for commit, finding in zip(commits, judge.prove_all(parts, target), strict=True)
    ]
