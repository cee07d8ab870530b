"""Every branch, worktree and slot under a folder, with its state."""

import contextlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from landed.verify.audit import lost_worktrees, submodules
from landed.verify.audit import worktrees as audit_worktrees
from landed.verify.audit.discover import assessments_of, discover, exemptions, tips_of
from landed.verify.audit.report import Audit, AuditedBranch, AuditedSlot, Checkout
from landed.verify.git.message import Message
from landed.verify.git.repo import Repo
from landed.verify.judge.policy import Assessment, Context, WorkState, assess
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip, stashes
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.records import pins
from landed.verify.records.claims import STAMP
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.tally import Tally
from landed.verify.support.threads import parallel


class AuditOptions(NamedTuple):
    offline: bool = False
    remotes: bool = False  # list the remote-tracking branches too
    count_commits: frozenset[WorkState] = frozenset()  # it takes a git call for each
    shown: frozenset[WorkState] = frozenset(WorkState)  # the others get only a state


def audit(path: Path, choices: AuditOptions, tally: Tally) -> Audit:
    found = discover(path)
    finder = lost_worktrees.Finder(found.checkouts)
    tally.expect(len(found.slots))
    rows = parallel(lambda repo: _of_a_repo(repo, choices, finder, tally), found.repos)
    branches = [row for each, _ in rows for row in each]
    checkouts = sorted((row for _, each in rows for row in each), key=_urgency)
    inside = set(submodules.under(row.path for row in checkouts)) - {*found.repos}
    for each in parallel(lambda p: _of_a_submodule(p, choices, tally), sorted(inside)):
        branches += each
    audited = Audit(found.root, sorted(branches, key=_urgency), checkouts, [])
    slots = []
    for slot in found.slots:
        empty = not any(repo.is_relative_to(slot) for repo in found.checkouts)
        slots.append(_of_a_slot(slot, empty, audited, choices.offline))
        tally.tick(slot.name)
    return audited._replace(slots=sorted(slots, key=lambda slot: not slot.stranded))


def _urgency(row: AuditedBranch | Checkout) -> tuple[bool, ...]:
    lies = isinstance(row, AuditedBranch) and row.false_stamp
    return not lies, not row.stranded, row.assessment.finding.ok


def _of_a_slot(root: Path, empty: bool, audited: Audit, offline: bool) -> AuditedSlot:
    from landed.verify.verification.verifier import verify_path

    report = verify_path(root, offline=offline)
    return AuditedSlot(report, Location(root).archived, empty, _worst_in(root, audited))


def _worst_in(slot: Path, audited: Audit) -> WorkState | None:
    branches = [row for row in audited.branches if row.repo.is_relative_to(slot)]
    checkouts = [row for row in audited.checkouts if row.path.is_relative_to(slot)]
    rulings = [row.assessment for row in branches] + [
        row.assessment for row in checkouts
    ]
    states = [ruling.state for ruling in rulings if ruling.stranded]
    return min(states, key=list(WorkState).index, default=None)


def _of_a_repo(
    path: Path, choices: AuditOptions, finder: lost_worktrees.Finder, tally: Tally
) -> tuple[list[AuditedBranch], list[Checkout]]:
    try:
        with RepoState.at(path, choices.offline) as state:
            return _rows(state, choices, finder, tally)
    except Exception as error:
        return [_unreadable(path, error)], []


def _unreadable(path: Path, error: Exception) -> AuditedBranch:
    return AuditedBranch(
        path, None, assess(Finding.unknown(as_landed_error(error)), Context())
    )


def _of_a_submodule(
    path: Path, choices: AuditOptions, tally: Tally
) -> list[AuditedBranch]:
    """Its remote is asked only if somebody has worked in it."""
    try:
        repo = Repo(path)
        tips = [Tip(Role.BRANCH, *branch) for branch in repo.branches.items()]
        if repo.head and not repo.branch and repo.head not in repo.branches.values():
            tips.append(Tip(Role.OTHER, "HEAD", repo.head))
        tips = [tip for tip in tips if submodules.is_own_work(repo, tip)]
        if not (tips := tips + stashes(repo)):
            return []
        with RepoState.at(path, choices.offline) as state:
            rulings = assessments_of(state, tips, tally)
            return [
                row for row in _branches(state, rulings, choices) if not row.finding
            ]
    except Exception as error:
        return [_unreadable(path, error)]


def _rows(
    state: RepoState, choices: AuditOptions, finder: lost_worktrees.Finder, tally: Tally
) -> tuple[list[AuditedBranch], list[Checkout]]:
    worktrees = state.repo.worktrees()
    with ThreadPoolExecutor(1) as meanwhile:
        folders = meanwhile.submit(audit_worktrees.folders, state, worktrees, finder)
        meanwhile.shutdown(wait=False)  # while its thread lives, proofs use one core
        tips = tips_of(state, worktrees)
        tips += _other_tips(state, tips, choices.remotes)
        shows_all = len(choices.shown) == len(WorkState)
        rulings = assessments_of(state, tips, tally, explain=shows_all)
        if state.offline and state.destination.remote:
            rulings |= _unpushed(state, rulings)
    checkouts = [
        audit_worktrees.judged(state, folder, rulings) for folder in folders.result()
    ]
    edited = {checkout.branch for checkout in checkouts if checkout.uncommitted}
    of_branches = {
        tip: _with_edits(ruling, tip.name in edited)
        for tip, ruling in rulings.items()
        if not _is_the_target(state, tip)
    }
    return _branches(state, of_branches, choices), checkouts


def _branches(
    state: RepoState, rulings: Mapping[Tip, Assessment], choices: AuditOptions
) -> list[AuditedBranch]:
    shown = {t: r.finding for t, r in rulings.items() if r.state in choices.shown}
    explained = state.judge.explained(shown, exemptions(state))
    return [
        _shown(state, tip, ruling._replace(finding=explained[tip]), choices)
        if tip in shown
        else AuditedBranch(state.repo.path, tip.name, ruling, state.base)
        for tip, ruling in rulings.items()
    ]


def _other_tips(state: RepoState, tips: list[Tip], remotes: bool) -> list[Tip]:
    """An open close's pins, stashes and, on request, the remote-tracking branches."""
    known = {tip.commit for tip in tips}
    pinned = pins.of_repository(state.repo, "open")
    others = [Tip(Role.PIN, p.ref, p.commit) for p in pinned if p.commit not in known]
    others += stashes(state.repo)
    tracking = state.repo.under("refs/remotes/") if remotes else {}
    for name, commit in tracking.items():
        if name.partition("/")[2] not in ("HEAD", state.base):
            others.append(Tip(Role.BRANCH, name, commit))
    return others


def _is_the_target(state: RepoState, tip: Tip) -> bool:
    """With nowhere further to go, the base would only be compared with itself."""
    is_original = state.original.common_dir == state.repo.common_dir
    return tip.role is Role.BASE and is_original and not state.destination.remote


def _unpushed(
    state: RepoState, rulings: Mapping[Tip, Assessment]
) -> dict[Tip, Assessment]:
    """Return new rulings for what is on a local branch, and was not when last fetched.

    Offline, work is proved against the local base, which may never have been pushed.
    """
    remote, found = state.destination.remote, {}
    for tip, ruling in rulings.items():
        if ruling.state is not WorkState.LANDED:
            continue
        branch = ruling.landed_on or state.base
        fetched = state.original.refs.get(f"refs/remotes/{remote}/{branch}")
        if fetched:
            finding = state.judge.prove(tip, fetched.id, exemptions(state))
        else:
            cause = f"{branch} of {remote} has never been fetched"
            finding = Finding.unknown(
                LandedError(cause, "leave --offline out"), tip.commit
            )
        if not finding.ok:
            found[tip] = assess(finding, Context())
    return found


def _with_edits(ruling: Assessment, edited: bool) -> Assessment:
    """Work is not all on the remote while its checkout has more."""
    if edited and ruling.state is WorkState.PUSHED:
        return assess(ruling.finding, ruling.context._replace(uncommitted=True))
    return ruling


def _shown(
    state: RepoState, tip: Tip, ruling: Assessment, choices: AuditOptions
) -> AuditedBranch:
    finding = ruling.finding
    row = AuditedBranch(state.repo.path, tip.name, ruling, state.base)
    if ruling.stranded or ruling.state is WorkState.DROPPED:
        from landed.verify.remedies.case import Case
        from landed.verify.remedies.table import with_remedies

        finding = with_remedies(Case(state, tip, finding, state.base))
        row = row._replace(
            assessment=ruling._replace(finding=finding),
            false_stamp=_is_false_stamp(state, tip, finding),
        )
    with contextlib.suppress(LandedError):  # its verdict already names the damage
        said = Message.of(state.store, state.store.past_empty(tip.commit))
        row = row._replace(
            committed=said.committed, subject=said.subject, author=said.author_name
        )
        if ruling.state in choices.count_commits and not tip.name.startswith("stash@{"):
            row = row._replace(commits=_count_commits(state, finding))
    return row


def _count_commits(state: RepoState, finding: Finding) -> int | None:
    start = finding.base or finding.target
    if not (start and finding.commit):
        return None
    return len(state.store.commits(finding.commit, [start]))


def _is_false_stamp(state: RepoState, tip: Tip, finding: Finding) -> bool:
    subject = state.store.commit(tip.commit).subject
    claims_landing = subject.startswith(STAMP) and "superseded" not in subject
    return claims_landing and finding.verdict is Verdict.NOT_LANDED
