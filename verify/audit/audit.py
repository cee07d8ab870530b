"""Every branch, worktree and slot under a folder, with its state."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from landed.verify.audit import lost_worktrees
from landed.verify.audit import worktrees as audit_worktrees
from landed.verify.audit.discover import discover, rulings_of, tips_of
from landed.verify.audit.report import Audit, AuditedSlot, Branch, Checkout
from landed.verify.git.message import Message
from landed.verify.judge.policy import Context, Ruling, WorkState, rule
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.slot import pins
from landed.verify.slot.claims import STAMP
from landed.verify.slot.location import Location
from landed.verify.support.problem import Problem, as_problem
from landed.verify.support.tally import Tally
from landed.verify.support.threads import parallel


class Choices(NamedTuple):
    offline: bool = False
    remotes: bool = False  # list the remote-tracking branches too
    count_commits: frozenset[WorkState] = frozenset()  # it takes a git call for each


def audit(path: Path, choices: Choices, tally: Tally) -> Audit:
    found = discover(path)
    finder = lost_worktrees.Finder(found.checkouts)
    tally.expect(len(found.slots))
    rows = parallel(lambda repo: _of_a_repo(repo, choices, finder, tally), found.repos)
    branches = sorted((row for each, _ in rows for row in each), key=_urgency)
    checkouts = sorted((row for _, each in rows for row in each), key=_urgency)
    audited = Audit(found.root, branches, checkouts, [])
    slots = []
    for slot in found.slots:
        empty = not any(repo.is_relative_to(slot) for repo in found.checkouts)
        slots.append(_of_a_slot(slot, empty, audited, choices.offline))
        tally.tick(slot.name)
    return audited._replace(slots=sorted(slots, key=lambda slot: not slot.stranded))


def _urgency(row: Branch | Checkout) -> tuple[bool, ...]:
    lies = isinstance(row, Branch) and row.false_stamp
    return not lies, not row.stranded, row.ruling.finding.ok


def _of_a_slot(root: Path, empty: bool, audited: Audit, offline: bool) -> AuditedSlot:
    from landed.verify.verification.verifier import verify_path

    report = verify_path(root, offline=offline)
    return AuditedSlot(report, Location(root).archived, empty, _worst_in(root, audited))


def _worst_in(slot: Path, audited: Audit) -> WorkState | None:
    branches = [row for row in audited.branches if row.repo.is_relative_to(slot)]
    checkouts = [row for row in audited.checkouts if row.path.is_relative_to(slot)]
    rulings = [row.ruling for row in branches] + [row.ruling for row in checkouts]
    states = [ruling.state for ruling in rulings if ruling.stranded]
    return min(states, key=list(WorkState).index, default=None)


def _of_a_repo(
    path: Path, choices: Choices, finder: lost_worktrees.Finder, tally: Tally
) -> tuple[list[Branch], list[Checkout]]:
    try:
        with RepoState.at(path, choices.offline) as state:
            return _rows(state, choices, finder, tally)
    except Exception as error:
        unknown = rule(Finding.unknown(as_problem(error)), Context())
        return [Branch(path, None, unknown)], []


def _rows(
    state: RepoState, choices: Choices, finder: lost_worktrees.Finder, tally: Tally
) -> tuple[list[Branch], list[Checkout]]:
    worktrees = state.repo.worktrees()
    with ThreadPoolExecutor(1) as meanwhile:
        folders = meanwhile.submit(audit_worktrees.folders, state, worktrees, finder)
        tips = tips_of(state, worktrees)
        tips += _other_tips(state, tips, choices.remotes)
        rulings = rulings_of(state, tips, tally, explain=True)
    checkouts = [
        audit_worktrees.judged(state, folder, rulings) for folder in folders.result()
    ]
    edited = {checkout.branch for checkout in checkouts if checkout.uncommitted}
    branches = [
        _branch(state, tip, _with_edits(ruling, tip.name in edited), choices)
        for tip, ruling in rulings.items()
        if not _is_the_target(state, tip)
    ]
    return branches, checkouts


def _other_tips(state: RepoState, tips: list[Tip], remotes: bool) -> list[Tip]:
    """What an open close has pinned and, on request, the remote-tracking branches."""
    known = {tip.commit for tip in tips}
    pinned = pins.of_repository(state.repo, "open")
    others = [Tip(Role.PIN, p.ref, p.commit) for p in pinned if p.commit not in known]
    tracking = state.repo.under("refs/remotes/") if remotes else {}
    for name, commit in tracking.items():
        if name.partition("/")[2] not in ("HEAD", state.base):
            others.append(Tip(Role.BRANCH, name, commit))
    return others


def _is_the_target(state: RepoState, tip: Tip) -> bool:
    """With nowhere further to go, the base would only be compared with itself."""
    is_original = state.original.common_dir == state.repo.common_dir
    return tip.role is Role.BASE and is_original and len(state.destination.hops) == 1


def _with_edits(ruling: Ruling, edited: bool) -> Ruling:
    """Work is not all on the remote while its checkout has more."""
    if edited and ruling.state is WorkState.PUSHED:
        return rule(ruling.finding, ruling.context._replace(uncommitted=True))
    return ruling


def _branch(state: RepoState, tip: Tip, ruling: Ruling, choices: Choices) -> Branch:
    finding = ruling.finding
    row = Branch(state.repo.path, tip.name, ruling, state.base)
    if ruling.stranded or ruling.state is WorkState.DROPPED:
        from landed.verify.remedies.revision_remedies import for_revision

        finding = finding._replace(remedies=for_revision(state, tip, finding))
        row = row._replace(
            ruling=ruling._replace(finding=finding),
            false_stamp=_is_false_stamp(state, tip, finding),
        )
    if ruling.state in choices.count_commits:
        with contextlib.suppress(Problem):  # its verdict already names the damage
            row = row._replace(committed=commit_time(state, tip.commit))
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


def commit_time(state: RepoState, commit: str) -> int:  # FORMER NAMES
    return Message.of(state.store, commit).committed
