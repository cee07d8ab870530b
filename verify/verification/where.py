"""`where`: which lines have this work, and which release had it first?"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Oid, as_input
from landed.verify.judge.ranges import WorkNames
from landed.verify.judge.revisions import Revisions
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError, as_landed_error


class OnBranch(NamedTuple):
    branch: str
    finding: Finding
    released_in: str | None  # the first tag that has the landing


class Reach(NamedTuple):
    commit: Oid | None
    branches: list[OnBranch]  # the base first, then the newest version first
    error: LandedError | None = None

    @property
    def exit_code(self) -> int:
        codes = {line.finding.exit_code for line in self.branches}
        return 3 if self.error or 3 in codes else min(codes)


def where(path: Path, rev: str, show: Callable[[str], None]) -> Reach:
    try:
        with Revisions(path, into=None) as revisions:
            names, findings = WorkNames(revisions), {}
            work = names.work(rev)
            for name, tip in _lines(revisions).items():
                show(name)
                findings[name] = revisions.judge.prove(names.work(rev, tip), tip)
            landings = {
                name: finding.landing
                for name, finding in findings.items()
                if finding.verdict is Verdict.LANDED and finding.landing
            }
            tags = _tags(revisions) if landings else {}
            firsts = {
                landing: _first_tag(revisions, tags, landing)
                for landing in set(landings.values())
            }
            lines = [
                OnBranch(name, finding, firsts.get(landings.get(name, "")))
                for name, finding in findings.items()
            ]
            return Reach(work.commit, lines)
    except Exception as error:
        return Reach(None, [], as_landed_error(error))


def _as_version(name: str) -> list[str]:
    """So that 1.10 sorts after 1.9."""
    return [part.zfill(20) for part in re.split(r"(\d+)", name)]


def _lines(revisions: Revisions) -> dict[str, Oid]:
    base = revisions.target.commit
    bound = revisions.state.destination
    names = sorted(bound.long_lived_branches, key=_as_version, reverse=True)
    return {bound.base: base, **bound.long_lived_tips(revisions.store, names)}


def _tags(revisions: Revisions) -> dict[Oid, str]:
    """The remote's, by commit: a tag that was never pushed released nothing."""
    source = revisions.source or Remote(revisions.state.original, ".")
    commits = source.tags()
    source.obtain(
        revisions.store, {f"refs/tags/{n}": oid for n, oid in commits.items()}
    )
    while revisions.store.deepen():
        pass
    names = sorted(commits, key=_as_version, reverse=True)
    return {commits[name]: name for name in names}


def _first_tag(
    revisions: Revisions, tags: Mapping[Oid, str], landing: Oid
) -> str | None:
    asked = as_input([*tags, f"^{landing}"])
    flags = ("--ancestry-path", "--date-order", "--reverse", "--stdin")
    later = revisions.store.git("rev-list", *flags, stdin=asked).split() if tags else []
    return next((tags[commit] for commit in (landing, *later) if commit in tags), None)
