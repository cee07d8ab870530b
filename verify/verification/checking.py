"""`landed check`: did this work land in that target?

One name is checked as a list of one. The names of a list share one walk and one fetch,
and nothing else.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git.run import Oid
from landed.verify.judge.prover import Prover
from landed.verify.judge.ranges import WorkNames
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.support.cores import map_on_every_core
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.wipes.undone import add_later_wipes

if TYPE_CHECKING:
    from landed.verify.proof.patch import Patch
    from landed.verify.support.tally import Tally

MOST_COMMITS = 1000  # for `each`; more is a whole history, named by mistake


class CheckResult(NamedTuple):
    """All that `check` says about one name."""

    finding: Finding
    commits: Sequence[tuple[str, Finding]] = ()  # for `each`: a subject and a finding
    patch: "Patch | None" = None  # for `diff`


def check(
    path: Path,
    rev: str,
    into: str | None = None,
    *,
    offline: bool = False,
    each: bool = False,
    diff: bool = False,
) -> CheckResult:
    """Return the result of proving a commit, range or pull request against `into`.

    Without `into`, the target is the base that the branch was made for, or else the
    usual one. `each` adds a finding for every commit, and `diff` a patch of what is
    missing. Any error gives `unknown`.
    """
    (result,) = check_names(path, [rev], into, offline=offline, each=each, diff=diff)
    return result


def check_names(
    path: Path,
    names: Sequence[str],
    into: str | None,
    *,
    offline: bool,
    each: bool,
    diff: bool,
    in_a_list: bool = False,
    tally: "Tally | None" = None,
) -> list[CheckResult]:
    """Return a result for each name. An error gives `unknown` to those it concerns.

    `each` adds a finding for every commit, and `diff` a patch of what is missing.
    `in_a_list` fetches for all names at once, and never takes a number for a commit's
    id. `tally` counts the proofs, for a progress bar.
    """
    tips: dict[str, Tip] = {}
    results: dict[str, CheckResult] = {}
    try:
        with Revisions(path, into, offline) as revisions:
            work_names = WorkNames(revisions, in_a_list)
            if in_a_list:
                # Raise now, or each name would wait for a silent remote in its turn.
                _ = revisions.target
                work_names.prefetch(set(names))
            for name in dict.fromkeys(names):
                try:
                    tips[name] = work_names.resolve(name)
                except Exception as error:
                    explained = _point_to_numbered_landing(revisions, name, error)
                    results[name] = _unknown_result(explained)
            if tips:
                distinct = list(dict.fromkeys(tips.values()))
                by_tip = _check_tips(revisions, distinct, tally, each=each, diff=diff)
                results |= {name: by_tip[tip] for name, tip in tips.items()}
    except Exception as error:
        for name in names:
            results.setdefault(name, _unknown_result(error, tips.get(name)))
    return [results[name] for name in names]


def _point_to_numbered_landing(
    revisions: Revisions, name: str, error: Exception
) -> Exception:
    """Return the error for a name, adding the commit that may stand for a missing ref.

    That commit is not judged in its place, since a number in a message is only a claim.
    """
    from landed.verify.judge.pull_request_names import NoPullRequestRef
    from landed.verify.releases.numbered_landings import find_numbered_landing

    if not isinstance(error, NoPullRequestRef):
        return error
    try:
        landing = find_numbered_landing(revisions, name)
    except LandedError:
        return error
    if not landing:
        return error
    change = f"{short_id(landing)}^!"
    into = ("--into", revisions.into) if revisions.into else ()
    ask = argv("landed", "check", change, *into, "--repo", revisions.repo.path)
    return LandedError(
        f"{error.cause}; a commit's message has that number, so try '{change}'",
        local("check that commit's change", ask),
    )


def _check_tips(
    revisions: Revisions,
    tips: list[Tip],
    tally: "Tally | None",
    *,
    each: bool,
    diff: bool,
) -> dict[Tip, CheckResult]:
    """Return each tip's result. Those that have one target are proved together."""
    findings: dict[Tip, Finding] = {}
    tips_by_target: dict[tuple[Prover, Oid], list[Tip]] = {}
    _ = revisions.target  # raise now if it is unknown, and not once for each tip
    for tip in tips:
        try:
            prover, target = revisions.prover_for(tip), revisions.target_for(tip).commit
        except LandedError as error:
            findings[tip] = Finding.unknown(error, tip.commit)
        else:
            tips_by_target.setdefault((prover, target), []).append(tip)
    if tally:
        tally.expect(len(tips) - len(findings))
    for (prover, target), group in tips_by_target.items():
        if tally:
            proved = prover.prove_all(group, target, tick=tally.tick)
        else:
            proved = prover.prove_all(group, target)
        findings.update(zip(group, proved, strict=True))

    def complete(tip: Tip) -> CheckResult:
        """Return the tip's whole result, or `unknown` after an error."""
        try:
            return _build_result(revisions, tip, findings[tip], each=each, diff=diff)
        except Exception as error:
            return _unknown_result(error, tip)

    results = map_on_every_core(complete, tips, alone=not revisions.store.is_full_clone)
    return dict(zip(tips, results, strict=True))


def _unknown_result(error: Exception, tip: Tip | None = None) -> CheckResult:
    """Return an `unknown` result whose cause is this error."""
    commit = tip.commit if tip else None
    return CheckResult(Finding.unknown(as_landed_error(error), commit))


def _build_result(
    revisions: Revisions, tip: Tip, finding: Finding, *, each: bool, diff: bool
) -> CheckResult:
    """Return the finding, with all else that `check` says of the work.

    A yes is searched for later wipes, and a no gets its remedies.
    """
    if stale_because := revisions.target.stale_because:
        note = f"{revisions.into} is as it was last fetched: {stale_because}"
        finding = finding._replace(stale=True, notes=(note, *finding.notes))
    if finding.verdict is Verdict.UNKNOWN:
        return CheckResult(finding)
    prover, target = revisions.prover_for(tip), revisions.target_for(tip)
    history, into = prover.history(target.commit), revisions.into
    if prover is not revisions.prover:
        into = prover.destination.qualified_name(prover.destination.base)
        note = f"{tip.name} was made for {target.name}, so that is the target"
        finding = finding._replace(notes=(note, *finding.notes))
    if finding.ok:
        finding = add_later_wipes(history, finding, revisions.repo.path, into)
    else:
        finding = _add_remedies(revisions, tip, finding)
    commits = _prove_each_commit(revisions, tip, finding) if each else ()
    if not diff:
        return CheckResult(finding, commits)
    from landed.verify.proof.patch import make_patch

    return CheckResult(finding, commits, make_patch(history, finding, tip.since))


def _add_remedies(revisions: Revisions, tip: Tip, no: Finding) -> Finding:
    """Return the no with its remedies, or with advice if no command can be made."""
    from landed.verify.remedies.case import Case
    from landed.verify.remedies.table import add_remedies

    try:
        state, target = revisions.state, revisions.target_for(tip)
        into = target.name or state.base
        return add_remedies(Case(state, tip, no, into, target.remote))
    except LandedError as error:
        advice = f"merge the work by hand, as no command can be made: {error}"
        return no._replace(remedies=(Remedy(advice),))


def _prove_each_commit(
    revisions: Revisions, tip: Tip, whole: Finding
) -> list[tuple[str, Finding]]:
    """List the subject and the finding of each commit of the work, oldest first.

    A commit's work is what it changes from its first parent. `whole` is the finding for
    all of them together.
    """
    store, prover = revisions.store, revisions.prover_for(tip)
    target = revisions.target_for(tip).commit
    if start := tip.since or whole.base:
        commits = store.commits(tip.commit, [start])
    else:
        commits = prover.history(target).divergence(tip.commit).own or [tip.commit]
    if len(commits) > MOST_COMMITS:
        limit = f"--each answers for {MOST_COMMITS} at most"
        cause = f"the work has {len(commits)} commits, and {limit}"
        raise LandedError(cause, "name a shorter range")
    parts = [
        tip._replace(commit=commit, since=revisions.first_parent(commit))
        for commit in commits
    ]
    findings = prover.prove_all(parts, target)
    return [
        (store.commit(commit).subject, finding._replace(stale=whole.stale))
        for commit, finding in zip(commits, findings, strict=True)
    ]
