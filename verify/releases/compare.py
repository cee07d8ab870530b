"""`compare`: which landings of one branch have not reached another?

Each landing's change is put to the judge, as a range. They share one walk.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from landed.verify.destination.base import choose_remote
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ranges import resolve_current_range
from landed.verify.judge.revisions import Revisions
from landed.verify.proof.finding import Finding, short_id
from landed.verify.releases import (
    ignore_file,
    landings,
    lost_parts,
    path_patterns,
    reverts,
    shared_landings,
)
from landed.verify.releases.ignore_file import IgnoreFile
from landed.verify.releases.landings import Landing
from landed.verify.support.cores import map_on_every_core
from landed.verify.support.errors import LandedError
from landed.verify.support.tally import Tally
from landed.verify.support.text import listing


class ComparedLanding(NamedTuple):
    """One landing of the source, and whether the target has it."""

    landing: Landing
    finding: Finding
    ignored: str | None  # the reason that `.landed-ignore` gives
    withdrawn_by: Oid | None  # the source's own revert of all of it
    notes: list[str]  # what the target has lost of a landing that counts as landed

    @property
    def is_lacking(self) -> bool:
        """Return whether the target may lack a change that the source has."""
        return not (self.finding.ok or self.withdrawn_by)

    @property
    def needs_attention(self) -> bool:
        """Return whether any of it may be missing, with nothing to excuse that."""
        return (self.is_lacking or bool(self.notes)) and not self.ignored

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
            "notes": self.notes,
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
    Without a range, those that are in the target's history get a row only if it has
    lost them, or a part of them.
    """
    with Revisions(path, target_name, offline) as revisions:
        store, target = revisions.store, revisions.target.commit
        source, since = resolve_current_range(revisions, source_name)
        while revisions.deepen():
            pass
        if not store.merge_bases(source, target):
            cause = f"{source_name} and {target_name} share no history"
            raise LandedError(cause, "name two branches of one project")
        patterns = [
            path_patterns.resolve(store, revisions.repo.path, each, [source, target])
            for each in patterns
        ]
        chosen = _choose_landings(revisions, source, since)
        listed = chosen.shared + chosen.merged + chosen.unmerged

        ignored = _read_ignore_file(revisions, source, listed)
        warnings = list(ignored.warnings)
        if stale_because := revisions.target.stale_because:
            warnings.append(f"{target_name} is as it was last fetched: {stale_because}")
        merges = [m for m in chosen.merges_of_target if not ignored.reason_for(m)]
        if patterns:
            listed = landings.touching(store, listed, patterns)
            merges = landings.touching(store, merges, patterns)
        warnings += _warnings_of_edited_merges(store, merges, source, target)

        tally.expect(len(listed))
        works = [each.as_work for each in listed]
        findings = revisions.prover.prove_all(
            works, target, ignore_file.is_change_to_it, tick=tally.tick, explain=False
        )
        found = dict(zip(listed, findings, strict=True))
        for landing in chosen.shared:
            if landing in found and _is_lost_by_both(revisions, found[landing], source):
                del found[landing]
        quiet = {*chosen.shared, *chosen.merged}
        rows = [
            row
            for row in _rows(revisions, found, source, ignored)
            if row.is_lacking or row.notes or row.landing not in quiet
        ]
        return Comparison(source, target, _backport_branch(revisions), rows, warnings)


class _ChosenLandings(NamedTuple):
    """The landings that a comparison looks at. Each list has the oldest first."""

    shared: list[Landing]  # first parents of the target, which it may have undone
    merged: list[Landing]  # the source's, which a merge brought to the target
    unmerged: list[Landing]  # the source's others, or all those of a range
    merges_of_target: list[Landing]  # these count as no landings


def _choose_landings(
    revisions: Revisions, source: Oid, since: Oid | None
) -> _ChosenLandings:
    """Return the landings of `since..source`, or all that the target may lack."""
    store, target = revisions.store, revisions.target.commit
    shared: list[Landing] = []
    merged: list[Landing] = []
    if since:
        unmerged = landings.in_range(store, since, source)
    else:
        merged, unmerged = landings.since_parting(store, source, target)
        merged = landings.touching_differences(store, merged, source, target)
        history = revisions.prover.history
        shared = shared_landings.find_suspects(history(source), history(target))
    counted = set(landings.without_merges_of(store, merged + unmerged, target))
    return _ChosenLandings(
        shared,
        merged=[each for each in merged if each in counted],
        unmerged=[each for each in unmerged if each in counted],
        merges_of_target=[each for each in unmerged if each not in counted],
    )


def _is_lost_by_both(revisions: Revisions, in_target: Finding, source: Oid) -> bool:
    """Return whether the source too has lost a shared landing that the target lost.

    A revert from before they parted counts for both. If the source has applied the
    change again, that is a landing of its own.
    """
    if in_target.exit_code != 1:
        return False
    assert in_target.commit
    commit, history = in_target.commit, revisions.prover.history(source)
    revert = in_target.reverted_by
    if revert and history.has(revert) and revert in history:
        return True
    own_revert = reverts.find(revisions, [commit], source).get(commit)
    if not own_revert:
        return False
    return not reverts.may_have_moved(history, commit, own_revert)


def _rows(
    revisions: Revisions,
    findings: Mapping[Landing, Finding],
    source: Oid,
    ignored: IgnoreFile,
) -> list[ComparedLanding]:
    """Return a row for each finding, with what excuses a no or is gone of a yes."""
    noes = [each.commit for each, found in findings.items() if found.exit_code == 1]
    withdrawn = reverts.find_withdrawals(revisions, noes, source)
    describe_lost_parts = partial(
        lost_parts.describe,
        source=revisions.prover.history(source),
        target=revisions.prover.history(revisions.target.commit),
    )
    all_notes = map_on_every_core(
        describe_lost_parts,
        list(findings.values()),
        alone=not revisions.store.is_full_clone,
    )
    rows = []
    for (landing, finding), notes in zip(findings.items(), all_notes, strict=True):
        differs = finding.exit_code == 1 or notes
        reason = ignored.reason_for(landing) if differs else None
        revert = withdrawn.get(landing.commit)
        rows.append(ComparedLanding(landing, finding, reason, revert, notes))
    return rows


def _warnings_of_edited_merges(
    store: Store, merges: Sequence[Landing], source: Oid, target: Oid
) -> list[str]:
    """Return a warning for each merge of the target that made a change of its own.

    Such a merge is no landing, so nothing else would tell of that change.
    """
    warnings = []
    for merge in merges:
        paths = [
            path
            for path in landings.edits_beside_conflicts(store, merge)
            if path != ignore_file.NAME
            and store.entry(source, path) != store.entry(target, path)
        ]
        if paths:
            commit = short_id(merge.commit)
            warnings.append(
                f"the merge {commit} is not compared, but it changes {listing(paths)}, "
                f"which had no conflict. To see that: git show --remerge-diff {commit}"
            )
    return warnings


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


def _read_ignore_file(
    revisions: Revisions, source: Oid, listed: Sequence[Landing]
) -> IgnoreFile:
    """Return the target's ignore file, with a warning for each line that is unclear."""
    store, target = revisions.store, revisions.target.commit
    ignored = ignore_file.read(store, target)
    ignored.warnings.extend(_unmatched(revisions, ignored, source, listed))
    if not any(entry.pull_request for entry in ignored.entries):
        return ignored
    # A range may leave out the landing for which a line was written.
    unmerged = landings.read(store, "--first-parent", source, f"^{target}")
    return ignored.without_ambiguous(dict.fromkeys([*listed, *unmerged]))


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
