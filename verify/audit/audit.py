"""Every branch, worktree and slot under a folder, with its state."""

import contextlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from landed.verify.audit.discover import (
    assess_tips,
    checked_out_submodules,
    discover,
    document_exemption,
    local_tips,
    tips_worked_on_in_submodule,
)
from landed.verify.audit.lost_worktrees import LostWorktreeFinder
from landed.verify.audit.report import (
    Audit,
    AuditedBranch,
    AuditedCheckout,
    AuditedSlot,
)
from landed.verify.audit.worktrees import assess_checkout, inspect_checkouts
from landed.verify.git.message import Message
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.judge.policy import Assessment, Context, WorkState, assess
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip, stash_tips
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.records import pins
from landed.verify.records.claims import STAMP
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.tally import Tally
from landed.verify.support.threads import parallel


class AuditOptions(NamedTuple):
    """What an audit may ask the remote, and how much detail each state's rows get."""

    offline: bool = False
    remotes: bool = False  # list the remote-tracking branches too
    count_commits: frozenset[WorkState] = frozenset()  # it takes a git call for each
    shown: frozenset[WorkState] = frozenset(WorkState)  # the others get only a state


class _RepoRows(NamedTuple):
    """The audit's rows for one repository."""

    branches: list[AuditedBranch]
    checkouts: list[AuditedCheckout]


class _Urgency(NamedTuple):
    """A row's sort key. False sorts first, so the rows most at risk lead."""

    has_no_false_stamp: bool
    is_not_stranded: bool
    is_ok: bool


def audit(path: Path, options: AuditOptions, tally: Tally) -> Audit:
    """Return the state of every branch, checkout and slot under a path.

    The rows most at risk come first. Nothing is changed.
    """
    found = discover(path)
    finder = LostWorktreeFinder(found.checkouts)
    tally.expect(len(found.slots))
    repos = found.repos
    branches: list[AuditedBranch] = []
    checkouts: list[AuditedCheckout] = []
    for rows in parallel(lambda repo: _audit_repo(repo, options, finder, tally), repos):
        branches += rows.branches
        checkouts += rows.checkouts
    checkouts.sort(key=_urgency)

    inside = checked_out_submodules(row.path for row in checkouts)
    submodules = sorted(set(inside) - set(repos))
    for more in parallel(
        lambda each: _audit_submodule(each, options, tally), submodules
    ):
        branches += more
    branches.sort(key=_urgency)

    slots = []
    for slot in found.slots:
        empty = not any(repo.is_relative_to(slot) for repo in found.checkouts)
        worst_state = _worst_stranded_state(slot, branches, checkouts)
        slots.append(_audit_slot(slot, empty, worst_state, options.offline))
        tally.tick(slot.name)
    slots.sort(key=lambda slot: not slot.stranded)
    return Audit(found.root, branches, checkouts, slots)


def _urgency(row: AuditedBranch | AuditedCheckout) -> _Urgency:
    """Return a sort key: false stamps first, then stranded work, then other noes."""
    false_stamp = isinstance(row, AuditedBranch) and row.false_stamp
    return _Urgency(not false_stamp, not row.stranded, row.assessment.finding.ok)


def _audit_slot(
    root: Path, empty: bool, worst_state: WorkState | None, offline: bool
) -> AuditedSlot:
    """Verify a slot, and return its row of the audit."""
    from landed.verify.verification.verifier import verify_path

    report = verify_path(root, offline=offline)
    return AuditedSlot(report, Location(root).archived, empty, worst_state)


def _worst_stranded_state(
    slot: Path, branches: list[AuditedBranch], checkouts: list[AuditedCheckout]
) -> WorkState | None:
    """Return the most at-risk state of the stranded work in a slot, or None if none."""
    assessments = [row.assessment for row in branches if row.repo.is_relative_to(slot)]
    assessments += [
        row.assessment for row in checkouts if row.path.is_relative_to(slot)
    ]
    states = [assessment.state for assessment in assessments if assessment.stranded]
    return min(states, key=list(WorkState).index, default=None)


def _audit_repo(
    path: Path, options: AuditOptions, finder: LostWorktreeFinder, tally: Tally
) -> _RepoRows:
    """Return the rows of one repository. Any error gives one row that is unknown."""
    try:
        with RepoState.for_path(path, options.offline) as state:
            return _assess_repo(state, options, finder, tally)
    except Exception as error:
        return _RepoRows([_unreadable_repo_row(path, error)], [])


def _unreadable_repo_row(path: Path, error: Exception) -> AuditedBranch:
    """Return the row, of unknown state, for a repository that could not be read."""
    return AuditedBranch(
        path, None, assess(Finding.unknown(as_landed_error(error)), Context())
    )


def _audit_submodule(
    path: Path, options: AuditOptions, tally: Tally
) -> list[AuditedBranch]:
    """List the rows for the work that was done in a submodule, and has not landed.

    Its remote is asked only if somebody has worked in it.
    """
    try:
        tips = tips_worked_on_in_submodule(Repo(path))
        if not tips:
            return []
        with RepoState.for_path(path, options.offline) as state:
            rows = _branch_rows(state, assess_tips(state, tips, tally), options)
            return [row for row in rows if not row.finding.ok]
    except Exception as error:
        return [_unreadable_repo_row(path, error)]


def _assess_repo(
    state: RepoState, options: AuditOptions, finder: LostWorktreeFinder, tally: Tally
) -> _RepoRows:
    """Judge a repository's tips, inspect its checkouts, and return the rows of both."""
    worktrees = state.repo.worktrees()
    with ThreadPoolExecutor(1) as meanwhile:
        folders = meanwhile.submit(inspect_checkouts, state, worktrees, finder)
        meanwhile.shutdown(wait=False)  # while its thread lives, proofs use one core
        tips = local_tips(state.repo, state.base, worktrees)
        tips += _other_tips(state.repo, state.base, tips, options.remotes)
        shows_all = len(options.shown) == len(WorkState)
        assessments = assess_tips(state, tips, tally, explain=shows_all)
        if state.offline and state.destination.remote:
            assessments |= _reassess_against_tracking_refs(state, assessments)
    checkouts = [
        assess_checkout(folder, state.base, assessments) for folder in folders.result()
    ]
    edited = {checkout.branch for checkout in checkouts if checkout.uncommitted}
    listed = {
        tip: _with_uncommitted_edits(assessment) if tip.name in edited else assessment
        for tip, assessment in assessments.items()
        if not _is_its_own_target(state, tip)
    }
    return _RepoRows(_branch_rows(state, listed, options), checkouts)


def _branch_rows(
    state: RepoState, assessments: Mapping[Tip, Assessment], options: AuditOptions
) -> list[AuditedBranch]:
    """Return a row for each tip: in detail if its state is shown, and else bare."""
    shown = {
        tip: assessment.finding
        for tip, assessment in assessments.items()
        if assessment.state in options.shown
    }
    explained = state.judge.explain_noes(shown, document_exemption(state))
    rows = []
    for tip, assessment in assessments.items():
        if tip in shown:
            with_explanation = assessment._replace(finding=explained[tip])
            rows.append(_detailed_row(state, tip, with_explanation, options))
        else:
            base = state.judge.base_for(tip)
            rows.append(AuditedBranch(state.repo.path, tip.name, assessment, base))
    return rows


def _other_tips(repo: Repo, base: str, tips: list[Tip], remotes: bool) -> list[Tip]:
    """List open closes' pins, stashes and, if `remotes`, the remote-tracking branches.

    A pin at the commit of one of `tips` is left out, and so are the remotes' HEAD and
    their branches named `base`.
    """
    known = {tip.commit for tip in tips}
    others = [
        Tip(Role.PIN, pin.ref, pin.commit)
        for pin in pins.list_repository_pins(repo, "open")
        if pin.commit not in known
    ]
    others += stash_tips(repo)
    if remotes:
        for name, commit in repo.refs_with_prefix("refs/remotes/").items():
            if name.partition("/")[2] not in ("HEAD", base):
                others.append(Tip(Role.BRANCH, name, commit))
    return others


def _is_its_own_target(state: RepoState, tip: Tip) -> bool:
    """Return whether the tip is the base of an original that has no remote.

    With nowhere further to go, it would only be compared with itself.
    """
    is_original = state.original.common_dir == state.repo.common_dir
    return tip.role is Role.BASE and is_original and not state.destination.remote


def _reassess_against_tracking_refs(
    state: RepoState, assessments: Mapping[Tip, Assessment]
) -> dict[Tip, Assessment]:
    """Return new assessments for the landed tips that the remote may not have.

    Offline, work is proved against the local base, which may never have been pushed. So
    each landed tip is proved again against the remote-tracking ref, and returned if
    that fails.
    """
    remote, found = state.destination.remote, {}
    for tip, assessment in assessments.items():
        if assessment.state is not WorkState.LANDED:
            continue
        judge = state.judge.for_tip(tip)
        branch = assessment.landed_on or judge.destination.base
        fetched = state.original.refs.get(f"refs/remotes/{remote}/{branch}")
        if fetched:
            finding = judge.prove(tip, fetched.id, document_exemption(state))
        else:
            cause = f"{branch} of {remote} has never been fetched"
            finding = Finding.unknown(
                LandedError(cause, "leave --offline out"), tip.commit
            )
        if not finding.ok:
            found[tip] = assess(finding, Context())
    return found


def _with_uncommitted_edits(assessment: Assessment) -> Assessment:
    """Return a branch's assessment, given that its checkout has uncommitted files.

    `pushed` becomes `only_here`, as the work is not all on the remote while its
    checkout has more. Any other state stays.
    """
    if assessment.state is not WorkState.PUSHED:
        return assessment
    return assess(assessment.finding, assessment.context._replace(uncommitted=True))


def _detailed_row(
    state: RepoState, tip: Tip, assessment: Assessment, options: AuditOptions
) -> AuditedBranch:
    """Return a tip's row with its subject, author and time, and any remedies.

    Only stranded and given-up work gets remedies. Commits are counted only for the
    states that the options name.
    """
    finding, base = assessment.finding, state.judge.base_for(tip)
    row = AuditedBranch(state.repo.path, tip.name, assessment, base)
    if assessment.stranded or assessment.state is WorkState.DROPPED:
        from landed.verify.remedies.case import Case
        from landed.verify.remedies.table import add_remedies

        finding = add_remedies(Case(state, tip, finding, base))
        row = row._replace(
            assessment=assessment._replace(finding=finding),
            false_stamp=_is_false_stamp(state.store, tip, finding),
        )
    with contextlib.suppress(LandedError):  # its verdict already names the damage
        message = Message.read(state.store, state.store.skip_empty_commits(tip.commit))
        row = row._replace(
            committed=message.committed,
            subject=message.subject,
            author=message.author_name,
        )
        if assessment.state in options.count_commits and not tip.name.startswith(
            "stash@{"
        ):
            row = row._replace(commits=_count_commits(state.store, finding))
    return row


def _count_commits(store: Store, finding: Finding) -> int | None:
    """Count the finding's commits since its base or, if it has none, since its target.

    Return None if it has neither, or names no commit.
    """
    start = finding.base or finding.target
    if not (start and finding.commit):
        return None
    return len(store.commits(finding.commit, [start]))


def _is_false_stamp(store: Store, tip: Tip, finding: Finding) -> bool:
    """Return whether the tip's subject is a stamp's, and its verdict is `not_landed`.

    A stamp that says "superseded" claims no landing, and so is never false.
    """
    subject = store.commit(tip.commit).subject
    claims_landing = subject.startswith(STAMP) and "superseded" not in subject
    return claims_landing and finding.verdict is Verdict.NOT_LANDED
