"""`compare`: which landings of one branch have not reached another?

Each landing's change is put to the judge, as a range. They share one walk.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.verify.destination.base import choose_remote
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ranges import resolve_current_range
from landed.verify.judge.revisions import Revisions
from landed.verify.proof.finding import Finding
from landed.verify.releases import ignore_file, landings, reverts
from landed.verify.releases.ignore_file import IgnoreFile
from landed.verify.releases.landings import Landing
from landed.verify.support.errors import LandedError
from landed.verify.support.tally import Tally


class ComparedLanding(NamedTuple):
    """One landing of the source, and whether the target has it."""

    landing: Landing
    finding: Finding
    ignored: str | None  # the reason that `.landed-ignore` gives
    withdrawn_by: Oid | None  # the source's own revert of all of it

    @property
    def is_lacking(self) -> bool:
        """Return whether the target may lack a change that the source has."""
        return not (self.finding.ok or self.withdrawn_by)

    @property
    def exit_code(self) -> int:
        """Return the finding's exit code, or 0 if the row is ignored or withdrawn."""
        return 0 if self.ignored or self.withdrawn_by else self.finding.exit_code

    def as_json(self) -> dict[str, object]:
        """Return the row as `compare --json` prints it."""
        landing, finding = self.landing, self.finding
        return {
            "commit": landing.commit,
            "request": landing.pull_request,
            "subject": landing.subject,
            "author": landing.author,
            "verdict": finding.verdict,
            "missing": finding.missing,
            "ignored": self.ignored,
            "withdrawn_by": self.withdrawn_by,
            "landing": finding.landing,
            "cause": finding.cause,
        }


class Comparison(NamedTuple):
    """The answer of `compare`."""

    source: Oid
    target: Oid
    target_branch: str | None  # as `backport --into` takes it, if it does
    rows: list[ComparedLanding]  # oldest first
    warnings: list[str]

    @property
    def exit_code(self) -> int:
        """Return 1 if any row is a no, else 3 if any is unknown, and else 0."""
        codes = {row.exit_code for row in self.rows}
        return 1 if 1 in codes else max(codes, default=0)

    def as_json(self) -> dict[str, object]:
        """Return what `compare --json` prints."""
        return {
            "schema": 1,
            "source": self.source,
            "target": self.target,
            "landings": [row.as_json() for row in self.rows],
            "warnings": self.warnings,
        }


def compare(
    path: Path,
    source_name: str,
    target_name: str,
    patterns: Sequence[str],
    tally: Tally,
    offline: bool = False,
) -> Comparison:
    """Judge each landing of the source, or of a range, against the target.

    With `patterns`, only the landings that change a matching path are asked about.
    Without a range, those that the target has merged get a row only if it lost them.
    """
    with Revisions(path, target_name, offline) as revisions:
        store, target = revisions.store, revisions.target.commit
        source, since = resolve_current_range(revisions, source_name)
        while revisions.deepen():
            pass
        if not store.merge_bases(source, target):
            cause = f"{source_name} and {target_name} share no history"
            raise LandedError(cause, "name two branches of one project")
        merged: list[Landing] = []
        if since:
            listed = landings.in_range(store, since, source)
        else:
            merged, unmerged = landings.since_parting(store, source, target)
            merged = landings.touching_differences(store, merged, source, target)
            listed = merged + unmerged
        listed = landings.without_merges_of(store, listed, target)

        ignored = ignore_file.read(store, target)
        warnings = ignored.warnings + _unmatched(revisions, ignored, source, listed)
        if stale_because := revisions.target.stale_because:
            warnings.append(f"{target_name} is as it was last fetched: {stale_because}")
        if patterns:
            _require_matches(store, patterns, [source, target])
            listed = landings.touching(store, listed, patterns)

        tally.expect(len(listed))
        works = [each.as_work for each in listed]
        findings = revisions.prover.prove_all(
            works, target, ignore_file.is_change_to_it, tick=tally.tick, explain=False
        )
        rows = _rows(
            revisions, dict(zip(listed, findings, strict=True)), source, ignored
        )
        quiet = set(merged)
        rows = [row for row in rows if row.is_lacking or row.landing not in quiet]
        return Comparison(source, target, _backport_branch(revisions), rows, warnings)


def _rows(
    revisions: Revisions,
    findings: Mapping[Landing, Finding],
    source: Oid,
    ignored: IgnoreFile,
) -> list[ComparedLanding]:
    """Return a row for each finding, with whatever excuses a no."""
    noes = [each.commit for each, found in findings.items() if found.exit_code == 1]
    withdrawn = reverts.find_withdrawals(revisions, noes, source)
    return [
        ComparedLanding(
            each,
            finding,
            ignored.reason_for(each) if finding.exit_code == 1 else None,
            withdrawn.get(each.commit),
        )
        for each, finding in findings.items()
    ]


def _backport_branch(revisions: Revisions) -> str | None:
    """Return the target's name if it is a branch where work lands, and else None.

    A tag is none, nor is a branch of another remote, or one that was never pushed.
    """
    name, target = revisions.target_name, revisions.target
    try:
        home = choose_remote(revisions.state.original, revisions.state.config)
    except LandedError:
        return None
    if target.remote:
        return name if home and target.remote.is_same_as(home) else None
    if not home:
        return name if name in revisions.repo.branches else None
    return name if f"refs/remotes/{home.name}/{name}" in home.repo.refs else None


def _require_matches(store: Store, patterns: Sequence[str], tips: list[Oid]) -> None:
    """Raise if a pattern matches no path that these histories have ever had.

    A misspelt one would leave nothing to ask about, which would pass for a yes.
    """
    for pattern in patterns:
        if not store.git("rev-list", "-1", *tips, "--", pattern):
            raise LandedError(
                f"--path {pattern} matches no file of either branch",
                "write it from the top of the repository, as in 'src/*.py'",
            )


def _unmatched(
    revisions: Revisions, ignored: IgnoreFile, source: Oid, listed: Sequence[Landing]
) -> list[str]:
    """Return a warning for each entry whose commit or pull request does not exist.

    An entry may be meant for another source, so every branch here is looked at.
    """
    store, repo = revisions.store, revisions.repo
    numbers = {each.pull_request for each in listed}
    if any(e.pull_request and e.pull_request not in numbers for e in ignored.entries):
        branches = {
            *repo.branches.values(),
            *repo.refs_with_prefix("refs/remotes/").values(),
        }
        everything = landings.read(store, "--first-parent", source, *branches)
        numbers |= {each.pull_request for each in everything}
    warnings = []
    for entry in ignored.entries:
        if entry.commit and not store.find_commit(entry.commit):
            cause = f"{entry.commit} names no commit, or more than one"
        elif entry.pull_request and entry.pull_request not in numbers:
            cause = f"no landing names #{entry.pull_request}"
        else:
            continue
        warnings.append(ignore_file.warning_about(entry.line_number, cause))
    return warnings
