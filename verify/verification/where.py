"""`where`: which lines have this work, and which release had it first?"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.mainline import Mainline
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid, network_limit
from landed.verify.judge.inquiry import Inquiry
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.problem import Problem, as_problem
from landed.verify.verification.revision import Revision

_TAG = re.compile(r"(?m)^(\w+)\srefs/tags/(.+?)(?:\^\{\})?$")


class OnLine(NamedTuple):
    branch: str
    finding: Finding
    released_in: str | None  # the first tag that has the landing


class Reach(NamedTuple):
    commit: Oid | None
    lines: list[OnLine]  # the base first, then the newest version first
    problem: Problem | None = None

    @property
    def exit_code(self) -> int:
        codes = {line.finding.exit_code for line in self.lines}
        return 3 if self.problem or 3 in codes else min(codes)


def where(path: Path, rev: str, show: Callable[[str], None]) -> Reach:
    try:
        with Inquiry(path, into=None) as inquiry:
            revision, findings = Revision(inquiry, rev), {}
            for name, tip in _lines(inquiry).items():
                show(name)
                findings[name] = revision.in_line(Mainline(inquiry.store, tip), name)
            landings = {
                name: finding.landing
                for name, finding in findings.items()
                if finding.verdict is Verdict.LANDED and finding.landing
            }
            tags = _tags(inquiry) if landings else {}
            firsts = {
                landing: _first_tag(inquiry, tags, landing)
                for landing in set(landings.values())
            }
            lines = [
                OnLine(name, finding, firsts.get(landings.get(name, "")))
                for name, finding in findings.items()
            ]
            return Reach(revision.work.tip, lines)
    except Exception as error:
        return Reach(None, [], as_problem(error))


def _as_version(name: str) -> list[str]:
    """So that 1.10 sorts after 1.9."""
    return [part.zfill(20) for part in re.split(r"(\d+)", name)]


def _lines(inquiry: Inquiry) -> dict[str, Oid]:
    base = inquiry.target.commit
    bound = inquiry.state.destination
    _fetch_absent(inquiry, {HEADS + name: tip for name, tip in bound.lines.items()})
    names = sorted(bound.lines, key=_as_version, reverse=True)
    return {bound.base: base, **{name: bound.lines[name] for name in names}}


def _fetch_absent(inquiry: Inquiry, refs: Mapping[str, Oid]) -> None:
    absent = [ref for ref, commit in refs.items() if not inquiry.store.find(commit)]
    if absent and inquiry.source:
        inquiry.store.fetch(*inquiry.source, absent)


def _tags(inquiry: Inquiry) -> dict[Oid, str]:
    """The remote's, by commit: a tag that was never pushed released nothing."""
    if inquiry.source:
        repo, remote = inquiry.source
        listed = repo.git("ls-remote", "--tags", "--", remote, timeout=network_limit())
    else:
        listed = inquiry.state.original.git("show-ref", "--tags", "-d", ok=(0, 1))
    # An annotated tag comes twice, and the second time with its commit.
    commits = {name: commit for commit, name in _TAG.findall(listed)}
    _fetch_absent(inquiry, {f"refs/tags/{n}": oid for n, oid in commits.items()})
    while inquiry.store.deepen():
        pass
    names = sorted(commits, key=_as_version, reverse=True)
    return {commits[name]: name for name in names}


def _first_tag(inquiry: Inquiry, tags: Mapping[Oid, str], landing: Oid) -> str | None:
    asked = "".join(f"{rev}\n" for rev in (*tags, f"^{landing}")).encode()
    flags = ("--ancestry-path", "--date-order", "--reverse", "--stdin")
    later = inquiry.store.git("rev-list", *flags, stdin=asked).split() if tags else []
    return next((tags[commit] for commit in (landing, *later) if commit in tags), None)
