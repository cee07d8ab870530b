"""`check`: did this commit or range land in that target?"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git.mainline import Mainline
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.inquiry import Inquiry, is_ref_name
from landed.verify.judge.ranges import one_commit, parse_range
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.proof.prove import prove
from landed.verify.support.problem import Problem, as_problem
from landed.verify.support.remedy import Remedy
from landed.verify.support.threads import cached_property
from landed.verify.wipes.undone import with_undone

if TYPE_CHECKING:
    from landed.verify.judge.reviews import Reviews
    from landed.verify.proof.patch import Patch

MOST_COMMITS = 1000  # for `each`; more is a whole history, named by mistake


class Answer(NamedTuple):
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
) -> Answer:
    """Any error gives `unknown`."""
    tip = None
    try:
        with Inquiry(path, into, offline) as inquiry:
            revision = Revision(inquiry, rev)
            tip = revision.work.tip
            finding = revision.in_the_target()
            if finding.verdict is Verdict.UNKNOWN:
                return Answer(finding)
            commits = revision.each_commit(finding) if each else ()
            return Answer(finding, commits, revision.patch(finding) if diff else None)
    except Exception as error:
        return Answer(Finding.unknown(as_problem(error), tip))


class Revision:
    def __init__(self, inquiry: Inquiry, rev: str) -> None:
        self._inquiry = inquiry
        self._rev = rev
        self.work = parse_range(inquiry, rev)

    @cached_property
    def _branch(self) -> str | None:
        """What the work's branch is called, if the work was named by one."""
        end = self._rev.rpartition("..")[2] or "HEAD"
        if end in ("HEAD", "@"):
            return self._inquiry.repo.branch
        is_an_id = len(end) >= 7 and self.work.tip.startswith(end)
        return end.removeprefix(HEADS) if is_ref_name(end) and not is_an_id else None

    def in_the_target(self) -> Finding:
        inquiry = self._inquiry
        target = inquiry.target
        finding = self.in_line(inquiry.line, target.name)
        if target.stale_because:
            note = f"{inquiry.into} is as it was last fetched: {target.stale_because}"
            finding = finding._replace(stale=True, notes=(note, *finding.notes))
        if finding.ok:
            return with_undone(inquiry.line, finding, inquiry.repo.path, inquiry.into)
        return finding._replace(remedies=finding.remedies or self._remedies(finding))

    def in_line(self, line: Mainline, name: str | None) -> Finding:
        """`name` is that of the line's branch, or None for the base."""
        tip, since = self.work
        finding = prove(line, tip, self._fork, since=since)
        if finding.landing == tip and not since and self._was_just_made(name):
            finding = prove(line, tip, just_made=True)
        return self._reconsider(line, [finding], are_ranges=bool(since))[0]

    def _fork(self) -> Oid | None:
        # A branch with no commit made here may have come from elsewhere with work.
        start = self._branch and self._inquiry.repo.fork(self._branch)
        return None if start == self.work.tip else start

    def _was_just_made(self, target_name: str | None) -> bool:
        base = target_name or self._inquiry.state.base
        if not self._branch or self._branch == base:
            return False
        return self._inquiry.repo.just_made(self._branch, base)

    def _reconsider(
        self, line: Mainline, direct: list[Finding], are_ranges: bool
    ) -> list[Finding]:
        if not any(finding.verdict is Verdict.NOT_LANDED for finding in direct):
            return direct
        named = [(self._branch, finding) for finding in direct]
        try:
            return self._reviews.reconsider(line, named, are_ranges=are_ranges)
        except Problem as problem:
            note = f"could not look for a review: {problem.cause}"
            return [f if f.ok else f._replace(notes=(*f.notes, note)) for f in direct]

    @cached_property
    def _reviews(self) -> "Reviews":
        from landed.verify.judge.reviews import Reviews

        inquiry = self._inquiry
        original, remote = inquiry.source or (inquiry.repo, None)
        branches, offline = inquiry.remote_branches, inquiry.offline
        return Reviews(inquiry.store, inquiry.repo, original, remote, branches, offline)

    def _remedies(self, finding: Finding) -> tuple[Remedy, ...]:
        from landed.verify.remedies.revision_remedies import for_revision

        inquiry, is_range = self._inquiry, bool(self.work.since)
        try:
            into = inquiry.target.name
            return for_revision(inquiry.state, self._rev, finding, into, is_range)
        except Problem as problem:
            advice = f"merge the work by hand, as no command can be made: {problem}"
            return (Remedy(advice),)

    def each_commit(self, whole: Finding) -> list[tuple[str, Finding]]:
        """A finding for what each commit changes from its first parent."""
        inquiry, store, line = self._inquiry, self._inquiry.store, self._inquiry.line
        commits = self._commits_after(self.work.since or whole.base)
        if len(commits) > MOST_COMMITS:
            limit = f"--each answers for {MOST_COMMITS} at most"
            cause = f"{self._rev} has {len(commits)} commits, and {limit}"
            raise Problem(cause, "name a shorter range")
        line.expect(commits)
        works = (one_commit(inquiry, commit) for commit in commits)
        direct = [prove(line, work.tip, since=work.since) for work in works]
        findings = self._reconsider(line, direct, are_ranges=True)
        return [
            (store.commit(commit).subject, finding._replace(stale=whole.stale))
            for commit, finding in zip(commits, findings, strict=True)
        ]

    def _commits_after(self, start: Oid | None) -> list[Oid]:
        tip = self.work.tip
        if start:
            return self._inquiry.store.commits(tip, [start])
        return self._inquiry.line.divergence(tip).own or [tip]

    def patch(self, finding: Finding) -> "Patch":
        from landed.verify.proof.patch import patch_for

        return patch_for(self._inquiry.line, finding, self.work.since)
